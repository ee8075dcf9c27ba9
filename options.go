package ndslab

import (
	"context"
	"time"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/storage"
)

// Options are the settings that every call shares. A nil *Options means the
// defaults. An open object keeps those that it was opened with.
type Options struct {
	// Memory bounds, in bytes, all that a call keeps alive but for its result.
	// The default is 1 GiB, or a quarter of what the process may use if that is less.
	Memory int64
	// Workers is how many cores a call may use. The default is all.
	Workers int
	// Overwrite lets a write replace the object that it names.
	Overwrite bool
	// Format is that of a new container, if not the one that its extension stands
	// for: "hdf5", "netcdf", "tiledb", "zarr" or "npy".
	Format string
	// Key is the 32 bytes that a TileDB array is, or is to be, encrypted with.
	Key []byte
	// At is the time to read or write a TileDB array at. The default is now.
	At time.Time
	// Store, if set, holds the location, which is then just a name in it.
	Store storage.Store
	// StorageOptions configure a remote store.
	StorageOptions map[string]string
	// FillMissing reads a missing source of an HDF5 virtual dataset as fill values,
	// where it would be an error.
	FillMissing bool
	// ExternalDirs are folders, beyond the file's own, that HDF5 raw external storage may lie in.
	ExternalDirs []string
	// Decode shows the values that an array's cells mean by the CF conventions: floats,
	// scaled and offset, with NaN for those that are missing or outside the valid range.
	Decode bool
	// Raw hides the attributes that Decode applies, so that statistics, reductions and
	// pictures go by the cells as stored. Decode overrides it.
	Raw bool
}

func (o *Options) inner() *object.Options { return (*object.Options)(o) }

// WithProgress returns a context under which long calls report the bytes of
// cells that they have handled, and the total as far as it is known. Reports
// come from any goroutine, one at a time and a few times a second.
func WithProgress(ctx context.Context, report func(done, total int64)) context.Context {
	return exec.WithProgress(ctx, report)
}
