package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/netcdf"
)

// NetCDF views an HDF5 group, and all that is opened through it, as netCDF-4 shows
// it: arrays have the names and lengths of their dimensions, and bookkeeping
// attributes and dimensions with no coordinates are hidden. The view must be closed too.
func (g *Group) NetCDF(ctx context.Context) (*Group, error) {
	return ask(g.object, func() (*Group, error) {
		if g.Format() != "hdf5" {
			return nil, format.Unsupportedf("netCDF-4 is HDF5, and this is %s", g.Format())
		}
		whole := g.container
		whole.users.Add(1)
		view := &container{Container: netcdf.View(borrowed{whole}), target: whole.target, options: whole.options}
		view.users.Store(1)
		defer func() { _ = view.release() }() // it was only read
		return as[*Group](view.lookup(ctx, g.path))
	})
}

// borrowed is a container that has other users.
type borrowed struct{ *container }

func (b borrowed) Close() error { return b.release() }
