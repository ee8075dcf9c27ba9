package tiledb

import (
	"context"
	"fmt"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
)

// Audit implements format.Container. It names the whole fragments that have no commit. One that
// may as well be of a write that is running, or was interrupted, is named by an error that is no damage.
func (c *container) Audit(ctx context.Context, path string) (found []error, err error) {
	dir, kind, err := c.findAgain(ctx, path)
	if err != nil {
		return nil, err
	} else if kind == directory.IsGroup {
		return c.lostMembers(ctx, dir)
	}
	orphans, err := c.env.Orphans(ctx, dir)
	for _, o := range orphans {
		switch {
		case o.Lost:
			found = append(found, o.Err())
		case o.Whole:
			found = append(found, fmt.Errorf("fragment %s has no commit, so its cells are not read: "+
				"its write is running or was interrupted, or else the empty file %s was lost", o.Text, o.Commit()))
		}
	}
	return found, err
}

// lostMembers names a local group's members that lie outside the container, and are gone.
func (c *container) lostMembers(ctx context.Context, dir string) (found []error, err error) {
	if c.env.Store.Traits().Root != "" {
		return nil, nil
	}
	g, err := c.openGroup(ctx, dir)
	if err != nil {
		return nil, format.UnlessDamage(err)
	}
	for _, m := range g.Members {
		name := strings.TrimPrefix(m.URI, "file://")
		if _, inside := g.folderOf(m); inside || strings.Contains(name, "://") {
			continue
		}
		if m.Relative {
			name = dir + "/" + name
		}
		if _, err := c.env.Store.Stat(ctx, name); isMissing(err) {
			found = append(found, format.Markf(format.ErrNoObject, "member %q is listed, but %s is missing", linkName(m), name))
		}
	}
	return found, ctx.Err()
}
