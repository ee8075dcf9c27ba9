package object

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/netcdf"
)

// NetCDF views a group, and all that is opened through it, as netCDF-4 shows
// it: arrays have the names and lengths of their dimensions, and bookkeeping
// attributes and dimensions with no coordinates are hidden. The view must be closed too.
func (g *Group) NetCDF(ctx context.Context) (*Group, error) {
	return Ask(g.Handle, func() (*Group, error) {
		whole := g.Container
		whole.users.Add(1)
		view := &Container{Container: netcdf.View(borrowed{whole}), Target: whole.Target, Options: whole.Options, netcdf: true}
		if !g.Capabilities().Scales { // its arrays have the names of their axes as it is
			view.Container = borrowed{whole}
		}
		view.users.Store(1)
		defer func() { _ = view.release() }() // it was only read
		return As[*Group](view.Find(ctx, g.Name))
	})
}

// borrowed is a container that has other users.
type borrowed struct{ *Container }

func (b borrowed) Close() error { return b.release() }
