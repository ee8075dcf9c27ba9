package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/netcdf"
)

// forFormat gives an object as another format should get it. Only HDF5 can hold the
// references that tie a netCDF-4 file together, so the others get the names of axes.
// The object must be its container's only one, and the result is closed apart from it.
func forFormat(ctx context.Context, obj Object, other string) (Object, error) {
	o := obj.base()
	return ask(o, func() (Object, error) {
		c := o.container
		if o.Format() == "hdf5" && other != "hdf5" && netcdf.Detect(ctx, c.Container, c.target.Place.Name) {
			c.Container = netcdf.View(c.Container)
		}
		return c.lookup(ctx, o.path)
	})
}
