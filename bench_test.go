package ndslab_test

import (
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
