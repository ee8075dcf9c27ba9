package zarr

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
)

// impliedGroup opens a folder that has no documents as a group, if it lies in one
// and has objects beneath it. The rows of many OME-Zarr plates are such folders.
func (c *container) impliedGroup(ctx context.Context, at string) (format.Object, error) {
	for _, above := range lineage(path.Dir(at)) {
		n, err := c.readNode(ctx, above)
		if errors.Is(err, format.ErrNoObject) {
			continue
		} else if err != nil || n.IsArray() {
			break
		}
		if holds, err := c.holdsObjects(ctx, c.folder(at)); err != nil {
			return nil, err
		} else if holds {
			return c.object(ctx, at, node{Node: meta.NewGroup(n.Version(), meta.Object{})}, nil)
		}
		break
	}
	return nil, format.ErrNoObject
}

// holdsObjects reports whether a finished array or group lies at any depth in a folder.
func (c *container) holdsObjects(ctx context.Context, dir string) (bool, error) {
	if info, err := c.store.Stat(ctx, dir); err != nil || !info.Dir {
		return false, c.unlessHidden(err)
	}
	entries, err := c.store.List(ctx, dir)
	if err != nil || slices.ContainsFunc(entries, folder.IsMarker) {
		return false, c.unlessHidden(err)
	}
	for _, e := range entries {
		if !e.Dir || folder.IsOwn(e.Name) || !isName(e.Name) {
			continue
		}
		holds, err := Format{}.Detect(ctx, format.Place{Store: c.store, Name: dir + "/" + e.Name}, true)
		if !holds && err == nil && !e.Link {
			holds, err = c.holdsObjects(ctx, dir+"/"+e.Name)
		}
		if holds || err != nil {
			return holds, err
		}
	}
	return false, nil
}

func (c *container) unlessHidden(err error) error {
	if folder.CannotList(c.store, err) {
		return nil
	}
	return unlessMissing(err)
}
