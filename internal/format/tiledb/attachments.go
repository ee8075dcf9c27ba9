package tiledb

import (
	"context"
	"path"
	"slices"
	"strings"
	"weak"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/loose"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/storage"
)

// Attachments implements format.Container.
func (c *container) Attachments(ctx context.Context, where string) ([]format.Attachment, error) {
	dir, kind, err := c.findAgain(ctx, where)
	if err != nil {
		return nil, err
	}
	members := map[string]bool{}
	if kind == folder.IsGroup {
		if members, err = c.memberFolders(ctx, dir); err != nil {
			return nil, err
		}
	}
	return loose.List(ctx, c.env.Store, dir, func(_ context.Context, name string, entries []storage.Info) ([]storage.Info, error) {
		if name != "" && slices.ContainsFunc(entries, isClaim) {
			return nil, nil
		}
		return slices.DeleteFunc(entries, func(e storage.Info) bool {
			return name == "" && folder.IsOwn(e.Name) || members[dir+"/"+path.Join(name, e.Name)]
		}), nil
	})
}

// listings keeps the folders of the members of the last few groups, by name. A copy asks
// about each member in turn, and would otherwise read the whole group each time.
var listings, _ = lru.New[listingKey, map[string]string](16)

type listingKey struct {
	container weak.Pointer[container]
	path      string
}

// findAgain is find, for many members of one group.
func (c *container) findAgain(ctx context.Context, where string) (string, folder.Kind, error) {
	key := listingKey{weak.Make(c), path.Dir(where)}
	dirs, known := listings.Get(key)
	if !known && where != "/" {
		dirs = map[string]string{}
		// On any failure, find says why.
		if parent, err := c.Lookup(ctx, key.path); err == nil {
			if g, ok := parent.(*group); ok {
				links, _ := g.Links(ctx)
				for _, link := range links {
					dirs[link.Name], _ = link.Tag.(string)
				}
			}
		}
		listings.Add(key, dirs)
	}
	dir := dirs[path.Base(where)]
	if dir == "" {
		return c.find(ctx, where)
	}
	kind, err := folder.Detect(ctx, c.env.Store, dir)
	return dir, kind, err
}

// memberFolders is where the members of a group lie, and those that it has removed.
func (c *container) memberFolders(ctx context.Context, dir string) (map[string]bool, error) {
	g, err := c.openGroup(ctx, dir)
	if err != nil {
		return nil, err
	}
	folders := map[string]bool{}
	for _, m := range g.Former {
		member, _ := g.folderOf(m)
		folders[member] = true
	}
	links, err := g.Links(ctx)
	for _, link := range links {
		member, _ := link.Tag.(string)
		folders[member] = true
	}
	return folders, err
}

// Attach implements format.Tx. A file would lie in the clear, so an encrypted object takes none.
func (t *tx) Attach(ctx context.Context, where string, a format.Attachment) error {
	n := t.byPath[where]
	first, _, _ := strings.Cut(strings.ToLower(a.Name), "/")
	taken := func(child *node) bool { return strings.EqualFold(path.Base(child.Dir), first) }
	if n == nil || !n.Fresh || t.env.Key != nil || folder.IsOwn(first) || slices.ContainsFunc(n.children, taken) {
		return format.Unsupportedf("TileDB has no place for the file %q", a.Name)
	}
	if err := loose.Store(ctx, t.env.Store, n.Dir, a); err != nil {
		return err
	}
	if n.folders == nil {
		n.folders = map[string]bool{}
	}
	n.folders[first] = true
	return nil
}
