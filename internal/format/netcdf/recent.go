package netcdf

import (
	"context"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// recentObjects is how many stored objects a view keeps. Listing a group, opening its
// variables and measuring their dimensions all meet the same ones.
const recentObjects = 64

// beneath is a stored object. Its attributes are nil until they have been read.
type beneath struct {
	format.Object
	attrs attrs
}

// lookup finds the stored object at a clean path.
func (v *view) lookup(ctx context.Context, at string) (format.Object, error) {
	if known, ok := v.recent.Get(at); ok {
		return known.Object, nil
	}
	found, err := v.Container.Lookup(ctx, at)
	if err == nil {
		v.recent.Add(at, beneath{Object: found})
	}
	return found, err
}

// member opens a stored link of a group.
func (g *group) member(ctx context.Context, link format.Link) (format.Object, error) {
	if known, ok := g.view.recent.Get(path.Join(g.path, link.Name)); ok && link.Kind == format.Hard {
		return known.Object, nil
	}
	return g.Group.Open(ctx, link)
}

// attrsAt reads the attributes of the stored object at a path. Callers do not change them.
func (v *view) attrsAt(ctx context.Context, o format.Object, at string) (attrs, error) {
	if known, ok := v.recent.Get(at); ok && known.attrs != nil {
		return known.attrs, nil
	}
	a, err := attrsOf(ctx, o)
	// A failure may pass, so it is not kept.
	if err == nil && !slices.ContainsFunc(a, func(attr format.Attr) bool { return attr.Err != nil }) {
		v.recent.Add(at, beneath{o, a})
	}
	return a, err
}
