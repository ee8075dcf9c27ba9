// Package netcdf shows a netCDF-4 file as netCDF's users know it. Such a file is
// HDF5 in which each dimension is a dataset, called a scale, and attributes hold
// references between variables and scales. The view turns these into the names
// of axes, and hides the bookkeeping. It works on any format.Container. The
// formats here wrap HDF5, and keep those books true through every change.
package netcdf

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/ndslab/ndslab/internal/format"
)

// renamed starts the stored name of a variable that has the name of a dimension,
// but is not its coordinates.
const renamed = "_nc4_non_coord_"

// Detect reports whether a container, whose file has the given name, is netCDF-4.
// What cannot be read is taken for no sign of it.
func Detect(ctx context.Context, c format.Container, name string) bool {
	// Files from before netCDF 4.4.1 are marked only in their dimensions.
	const members = 256
	found, _ := c.Lookup(ctx, "/")
	root, ok := found.(format.Group)
	if !ok {
		return false
	}
	marked := func(o format.Object) bool {
		a, _ := attrsOf(ctx, o)
		return a.marked()
	}
	if ending := strings.ToLower(path.Ext(name)); ending == ".nc" || ending == ".nc4" || marked(root) {
		return true
	}
	links, _ := root.Links(ctx)
	return slices.ContainsFunc(links[:min(len(links), members)], func(link format.Link) bool {
		if link.Kind != format.Hard {
			return false
		}
		member, err := root.Open(ctx, link)
		return err == nil && marked(member)
	})
}

// Tied reports whether a dataset has dimension scales, or is one that is in use.
func Tied(ctx context.Context, o format.Object) bool {
	a, _ := attrsOf(ctx, o)
	return a.has(scalesAttr) || a.has(usersAttr)
}

// View shows c as netCDF. Closing the view closes c.
func View(c format.Container) format.Container {
	recent, _ := lru.New[string, beneath](recentObjects) // only a size below 1 fails
	return &view{Container: c, recent: recent}
}

type view struct {
	format.Container
	lengths sync.Map // of dimensions, by the paths of their scales
	recent  *lru.Cache[string, beneath]
	plain   sync.Map // the paths of the groups that are known to have no renamed member
}

func (v *view) Lookup(ctx context.Context, at string) (format.Object, error) {
	at = path.Clean("/" + at)
	if _, plain := v.plain.Load(path.Dir(at)); !plain && at != "/" {
		other := path.Join(path.Dir(at), renamed+path.Base(at))
		if found, err := v.lookup(ctx, other); err == nil {
			return v.wrap(ctx, found, other)
		}
	}
	found, err := v.lookup(ctx, at)
	if err != nil {
		return nil, err
	}
	return v.wrap(ctx, found, at)
}

// wrap shows the object that is stored at a path.
func (v *view) wrap(ctx context.Context, o format.Object, at string) (format.Object, error) {
	switch o := o.(type) {
	case format.Dataset:
		return v.variable(ctx, o, at)
	case format.Group:
		return &group{o, v, at}, nil
	}
	return o, nil
}

type group struct {
	format.Group
	view *view
	path string
}

func (g *group) Attrs(ctx context.Context) ([]format.Attr, error) {
	a, err := attrsOf(ctx, g.Group)
	return a.shown(), err
}

// Links leaves out the dimensions that have no coordinates. Each link's Tag is the stored link.
func (g *group) Links(ctx context.Context) ([]format.Link, error) {
	stored, err := g.Group.Links(ctx)
	var links []format.Link
	for _, link := range stored {
		// A member that cannot be read stays, so that opening it says why.
		if member, err := g.member(ctx, link); err == nil {
			if a, _ := g.view.attrsAt(ctx, member, path.Join(g.path, link.Name)); a.isBareDimension() {
				continue
			}
		}
		shown := link
		shown.Name, shown.Tag = strings.TrimPrefix(link.Name, renamed), link
		links = append(links, shown)
	}
	if err == nil && !slices.ContainsFunc(stored, func(link format.Link) bool { return strings.HasPrefix(link.Name, renamed) }) {
		g.view.plain.Store(g.path, true)
	}
	return links, err
}

func (g *group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	if stored, ok := link.Tag.(format.Link); ok {
		link = stored
	}
	member, err := g.member(ctx, link)
	if err != nil {
		return nil, err
	}
	return g.view.wrap(ctx, member, path.Join(g.path, link.Name))
}
