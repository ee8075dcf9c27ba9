package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/netcdf"
)

// forFormat gives an object as another format should get it. Only HDF5 can hold the
// references that tie a netCDF-4 file together, so the others get the names of axes.
// So does HDF5, for one array that is taken apart from its dimension scales.
// The object must be its container's only one, and the result is closed apart from it.
func forFormat(ctx context.Context, obj Object, other string, apart bool) (Object, error) {
	o := obj.base()
	return ask(o, func() (Object, error) {
		c := o.container
		_, array := obj.(*Array)
		if o.Format() == "hdf5" && (array && apart && netcdf.Tied(ctx, o.stored) ||
			other != "hdf5" && netcdf.Detect(ctx, c.Container, c.target.Place.Name)) {
			c.Container = netcdf.View(c.Container)
		}
		return c.lookup(ctx, o.path)
	})
}
