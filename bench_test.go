package ndslab_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// BenchmarkSmallRead is the fixed cost of a read, whose chunk is in the cache.
func BenchmarkSmallRead(b *testing.B) {
	a := must(ndslab.OpenArray(b.Context(), "examples/stack/scans/scan0.h5/entry/object", nil))
	defer a.Close()
	sel := nd.Selection{nd.Between(3, 7), nd.Between(3, 7)}
	dst := nd.New(a.Type(), sel.Shape())
	b.ReportAllocs()
	for b.Loop() {
		if err := a.ReadInto(b.Context(), dst, sel); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkSmallWrites shows how the cost of one small write grows with those before it.
func BenchmarkSmallWrites(b *testing.B) {
	row := counting(0, 1, 100)
	for _, name := range []string{"a.h5/x", "a.zarr", "a.tdb"} {
		b.Run("append/"+name, func(b *testing.B) {
			location := filepath.Join(b.TempDir(), name)
			err := ndslab.Save(b.Context(), location, row, ndslab.Spec{}, nil)
			for err == nil && b.Loop() {
				w := must(ndslab.Edit(b.Context(), location, nil))
				err = errors.Join(w.Append(b.Context(), row), w.Commit(b.Context()))
			}
			must(0, err)
		})
	}
	b.Run("save/consolidated", func(b *testing.B) {
		dir, spec := b.TempDir(), ndslab.Spec{Settings: map[string]string{"consolidated": "true"}}
		for i := 0; b.Loop(); i++ {
			must(0, ndslab.Save(b.Context(), fmt.Sprint(dir, "/a.zarr/x", i), row, spec, nil))
			spec.Settings = nil
		}
	})
}
