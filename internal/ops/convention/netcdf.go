package convention

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/netcdf"
	"github.com/ndslab/ndslab/internal/object"
)

// IsNetCDF reports whether an object lies in a netCDF-4 file. Ask before [ForFormat], whose view hides the signs.
func IsNetCDF(ctx context.Context, obj object.Object) (bool, error) {
	o := obj.Base()
	return object.Ask(o, func() (bool, error) {
		return o.Capabilities().Scales && netcdf.Detect(ctx, o.Container.Container, o.Container.Target.Place.Name), nil
	})
}

// ForFormat gives an object as another format should get it. Only one with scales and links can hold the
// references that tie a netCDF-4 file together, so the others get the names of axes.
// So does HDF5, for one array that is taken apart from its dimension scales.
// The object must be its container's only one, and the result is closed apart from it.
func ForFormat(ctx context.Context, obj object.Object, other format.Capabilities, apart bool) (object.Object, error) {
	o := obj.Base()
	return object.Ask(o, func() (object.Object, error) {
		c := o.Container
		_, array := obj.(*object.Array)
		if o.Capabilities().Scales && (array && apart && netcdf.Tied(ctx, o.Stored) ||
			(!other.Scales || !other.Links) && netcdf.Detect(ctx, c.Container, c.Target.Place.Name)) {
			c.Container = netcdf.View(c.Container)
		}
		return c.Find(ctx, o.Name)
	})
}
