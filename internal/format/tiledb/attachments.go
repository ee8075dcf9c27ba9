package tiledb

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/storage"
)

// Attachments implements format.Container.
func (c *container) Attachments(ctx context.Context, where string) ([]format.Attachment, error) {
	dir, kind, err := c.findAgain(ctx, where)
	if err != nil {
		return nil, err
	}
	members := map[string]bool{}
	if kind == directory.IsGroup {
		if members, err = c.memberFolders(ctx, dir); err != nil {
			return nil, err
		}
	}
	labelled := false
	files, err := folder.ListFiles(ctx, c.env.Store, dir, func(_ context.Context, name string, entries []storage.Info) ([]storage.Info, error) {
		if name != "" && slices.ContainsFunc(entries, folder.IsMarker) {
			return nil, nil
		}
		return slices.DeleteFunc(entries, func(e storage.Info) bool {
			labelled = labelled || name == "" && e.Name == schema.LabelsDir && kind == directory.IsArray
			return name == "" && directory.IsOwn(e.Name) || members[dir+"/"+path.Join(name, e.Name)]
		}), nil
	})
	if err != nil || !labelled {
		return files, err
	}
	labels, err := c.labelFiles(ctx, dir)
	return append(files, labels...), err
}

// findAgain is find, for many members of one group.
func (c *container) findAgain(ctx context.Context, where string) (string, directory.Kind, error) {
	key := path.Dir(where)
	dirs, known := c.listings.Get(key)
	if !known && where != "/" {
		dirs = map[string]string{}
		// On any failure, find says why.
		if parent, err := c.Lookup(ctx, key); err == nil {
			if g, ok := parent.(*group); ok {
				links, _ := g.Links(ctx)
				for _, link := range links {
					dirs[link.Name], _ = link.Tag.(string)
				}
			}
		}
		c.listings.Add(key, dirs)
	}
	dir := dirs[path.Base(where)]
	if dir == "" {
		return c.find(ctx, where)
	}
	kind, err := directory.Detect(ctx, c.env.Store, dir)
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

// Attach implements format.Tx. It refuses under a key, since the file would lie in the clear.
func (t *tx) Attach(ctx context.Context, node format.Node, a format.Attachment) error {
	n := node.(*txNode)
	first, _, _ := strings.Cut(strings.ToLower(a.Name), "/")
	label := strings.HasPrefix(a.Name, schema.LabelsDir+"/") && n.change != nil
	if !n.folder.Hidden() || t.env.Key != nil || directory.IsOwn(first) && !label || n.taken[first] == memberFolder {
		return format.Unsupportedf("TileDB has no place for the file %q", a.Name)
	}
	if label && a.Name == labelsFile {
		return n.importLabels(ctx, a)
	}
	if err := folder.StoreFile(ctx, t.env.Store, n.folder.Dir(), a); err != nil {
		return err
	}
	n.taken[first] = otherFile
	return nil
}
