package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Options has the fields of ndslab.Options, which documents them, so that one
// converts to the other.
type Options struct {
	Memory         int64
	Workers        int
	Overwrite      bool
	Format         string
	Key            []byte
	At             time.Time
	Store          storage.Store
	StorageOptions map[string]string
	FillMissing    bool
	ExternalDirs   []string
	Decode         bool
	Raw            bool
}

// Settle checks the options, which may be nil, and returns a copy with defaults
// filled in, and with a key that was given among the storage options moved to Key.
func Settle(given *Options) (Options, error) {
	var o Options
	if given != nil {
		o = *given
	}
	if o.Memory < 0 {
		return o, fmt.Errorf("the memory budget of %d bytes is negative", o.Memory)
	}
	o.Memory = cmp.Or(o.Memory, exec.DefaultMemory())
	o.StorageOptions = maps.Clone(o.StorageOptions)
	for _, name := range []string{"key", "sm.encryption_key"} {
		if key := o.StorageOptions[name]; key != "" {
			if o.Key != nil && string(o.Key) != key {
				return o, format.Markf(format.ErrKey, "two different keys were given")
			}
			o.Key = []byte(key)
		}
		delete(o.StorageOptions, name)
	}
	switch kind := o.StorageOptions["sm.encryption_type"]; {
	case o.Key != nil && len(o.Key) == 0:
		return o, format.Markf(format.ErrKey, "the key is empty")
	case kind == "" || kind == "NO_ENCRYPTION" && o.Key == nil || kind == "AES_256_GCM" && o.Key != nil:
		delete(o.StorageOptions, "sm.encryption_type")
	default:
		return o, format.Markf(format.ErrKey, "sm.encryption_type must be AES_256_GCM with a key, or NO_ENCRYPTION without one")
	}
	return o, nil
}

// Job starts the workers and the budget of one call that uses the given stores.
func (o Options) Job(ctx context.Context, stores ...storage.Store) *dense.Job {
	c := exec.Config{Memory: o.Memory, Workers: o.Workers, Secret: o.Key != nil, Progress: exec.ProgressOf(ctx)}
	for _, s := range stores {
		t := s.Traits()
		c.Traits = storage.Traits{Requests: max(c.Traits.Requests, t.Requests), Gap: max(c.Traits.Gap, t.Gap)}
	}
	return dense.NewJob(c)
}

// For is what a target's format needs of the options. A key is of no use in
// reading a format that has no encryption, but is refused in writing one.
func (o Options) For(t Target, writing bool) (format.Options, error) {
	name := t.Format.Name()
	if !t.Format.Capabilities().Encryption && o.Key != nil {
		if writing {
			return format.Options{}, format.Unsupportedf("a key was given, but %s cannot be encrypted; TileDB can", name)
		}
		o.Key = nil
	}
	if !t.KeepsHistory() && !o.At.IsZero() {
		return format.Options{}, format.Unsupportedf("a time was given, but %s keeps no history; TileDB does", name)
	}
	return format.Options{
		Key: o.Key, At: o.At, FillMissing: o.FillMissing, ExternalDirs: o.ExternalDirs,
		Cache: exec.MetadataShare(o.Memory),
		Each: func(ctx context.Context, n int, do func(context.Context, int) error) error {
			// A task's own job has the workers, if it was made for a store as slow.
			if j := exec.Running(ctx); j != nil && j.Traits().Requests >= t.Place.Store.Traits().Requests {
				return j.Each(ctx, n, do)
			}
			return o.Job(ctx, t.Place.Store).Each(ctx, n, do)
		},
	}, nil
}

// KeepsHistory reports whether the target's format honours Options.At.
func (t Target) KeepsHistory() bool { return t.Format.Capabilities().History }

// chosen is the format that the options name, or nil.
func (o Options) chosen() (format.Format, error) {
	if o.Format == "" {
		return nil, nil
	} else if f := Extension("." + strings.TrimPrefix(o.Format, ".")); f != nil {
		return f, nil
	}
	for _, f := range formats {
		if f.Extensions() != nil && strings.EqualFold(o.Format, f.Name()) {
			return f, nil
		}
	}
	return nil, errors.New("unknown format " + o.Format + "; there are hdf5, netcdf, tiledb, zarr, npy")
}
