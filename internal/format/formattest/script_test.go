package formattest

import (
	"errors"
	"os"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var subjects = map[string]Subject{
	"hdf5":   {Location: "c.h5"},
	"tiledb": {Location: "c.tdb"},
	"zarr":   {Location: "c.zarr"},
	"zarr2":  {Location: "c.zarr", Spec: ndslab.Spec{Settings: map[string]string{"version": "2", "consolidated": "true"}}},
	"shards": {Location: "c.zarr", Spec: ndslab.Spec{Shards: nd.Shape{4, 4}}},
}

var stores = map[string]func() storage.Store{
	"disk":   func() storage.Store { return storagetest.NewDisk() },
	"bucket": func() storage.Store { return storagetest.Remote(storage.NewMemory()) },
	"no exchange": func() storage.Store {
		d := storagetest.NewDisk()
		d.Before = func(c storagetest.Call) error {
			if c.Op == "Exchange" || c.Op == "RenameNew" {
				return errors.ErrUnsupported
			}
			return nil
		}
		return d
	},
}

// eachSubject runs a test on each format in each store that can change it. fresh gives an empty one.
func eachSubject(t *testing.T, test func(t *testing.T, fresh func() Subject)) {
	for name, c := range subjects {
		for where, newStore := range stores {
			if name == "hdf5" && where != "disk" {
				continue
			}
			t.Run(name+"/"+where, func(t *testing.T) {
				t.Parallel()
				test(t, func() Subject {
					c := c
					c.Options.Store = newStore()
					return c
				})
			})
		}
	}
}

func rounds(quick int) int {
	if os.Getenv("NDSLAB_LONG") != "" {
		return 20 * quick
	}
	return quick
}

func TestScripts(t *testing.T) {
	eachSubject(t, func(t *testing.T, fresh func() Subject) {
		for seed := range uint64(rounds(15)) {
			if err := Script(t.Context(), fresh(), seed, 12); err != nil {
				t.Fatalf("seed %d:\n%v", seed, err)
			}
		}
	})
}
