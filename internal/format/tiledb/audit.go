package tiledb

import (
	"context"
	"fmt"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
)

// Audit implements format.Container. It names the whole fragments that have no commit. One that
// may as well be of a write that is running, or was interrupted, is named by an error that is no damage.
func (c *container) Audit(ctx context.Context, path string) (found []error, err error) {
	dir, kind, err := c.find(ctx, path)
	if err != nil || kind != directory.IsArray {
		return nil, err
	}
	orphans, err := c.env.Orphans(ctx, dir)
	for _, o := range orphans {
		switch {
		case o.Lost:
			found = append(found, format.Corruptf("fragment %s has lost its commit, so its cells are not read; "+
				"to restore them, make the empty file %s", o.Text, o.Commit()))
		case o.Whole:
			found = append(found, fmt.Errorf("fragment %s has no commit, so its cells are not read: "+
				"its write is running or was interrupted, or else the empty file %s was lost", o.Text, o.Commit()))
		}
	}
	return found, err
}
