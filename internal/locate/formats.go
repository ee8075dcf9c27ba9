package locate

import (
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5"
	"github.com/ndslab/ndslab/internal/format/netcdf"
	"github.com/ndslab/ndslab/internal/format/npy"
	"github.com/ndslab/ndslab/internal/format/tiledb"
	"github.com/ndslab/ndslab/internal/format/zarr"
)

// formats is every format. A new one needs only its line here.
var formats = []format.Format{
	netcdf.Plain{HDF5: hdf5.Format{}}, netcdf.Format{HDF5: hdf5.Format{}}, tiledb.Format{}, zarr.Format{}, npy.Format{},
	netcdf.Classic{HDF5: hdf5.Format{}},
}

// Extension is the format that a name's ending stands for, or nil.
func Extension(name string) format.Format {
	ending := strings.ToLower(path.Ext(name))
	for _, f := range formats {
		if slices.Contains(f.Extensions(), ending) {
			return f
		}
	}
	return nil
}

func extensions() string {
	var all []string
	for _, f := range formats {
		all = append(all, f.Extensions()...)
	}
	return strings.Join(all, " ")
}
