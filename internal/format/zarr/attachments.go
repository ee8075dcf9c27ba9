package zarr

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/internal/lazy"
	"github.com/ndslab/ndslab/storage"
)

// keyStart matches the first part of the key of a chunk, in any encoding.
var keyStart = lazy.Regexp(`^(c|\d+)(\.\d+)*$`)

// isOwn reports whether an entry of an object's folder is a part of it.
func isOwn(name string, array bool) bool {
	return slices.Contains(nodeFiles, name) || name == meta.AttrsFile || name == meta.ConsolidatedFile ||
		folder.IsOwn(name) || array && keyStart().MatchString(name)
}

// Attachments implements format.Container.
func (c *container) Attachments(ctx context.Context, at string) ([]format.Attachment, error) {
	at = clean(at)
	return folder.ListFiles(ctx, c.store, c.folder(at), func(ctx context.Context, name string, entries []storage.Info) ([]storage.Info, error) {
		if name != "" && slices.ContainsFunc(entries, folder.IsMarker) {
			return nil, nil
		} else if name != "" {
			return entries, nil
		}
		if entries = slices.DeleteFunc(entries, func(e storage.Info) bool { return isOwn(e.Name, false) }); len(entries) == 0 {
			return nil, nil
		}
		found, err := c.Lookup(ctx, at)
		if _, ok := found.(*array); ok || err != nil {
			return slices.DeleteFunc(entries, func(e storage.Info) bool { return isOwn(e.Name, true) }), err
		}
		members, err := c.members(ctx, at)
		return slices.DeleteFunc(entries, func(e storage.Info) bool {
			_, member := slices.BinarySearch(members, e.Name)
			return member
		}), err
	})
}

// Attach implements format.Tx.
func (t *tx) Attach(ctx context.Context, node format.Node, a format.Attachment) error {
	c := node.(*txNode)
	first, _, _ := strings.Cut(strings.ToLower(a.Name), "/")
	if !c.folder.Hidden() || isOwn(first, c.array != nil) || slices.Contains(nodeFiles, path.Base(a.Name)) {
		return format.Unsupportedf("Zarr has no place for the file %q", a.Name)
	}
	return folder.StoreFile(ctx, t.store, c.folder.Dir(), a)
}
