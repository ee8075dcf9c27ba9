package predicate

import (
	"math"
	"testing"

	"github.com/ndslab/ndslab/nd"
)

func TestIntegersGiveTheRangeThatExactNumbersDo(t *testing.T) {
	ends := []int64{math.MinInt64, -129, -128, -1, 0, 1, 127, 128, 255, 256, math.MaxInt64}
	for _, cell := range []nd.Type{nd.Int8, nd.Uint8, nd.Int64, nd.Uint64, nd.Float32, nd.TypeOf[bool]()} {
		for _, a := range ends {
			for _, b := range ends {
				lo, hi, err := numberRange(Range{a, b}, cell)
				wantLo, wantHi, wantErr := numberRange(Range{newNumber().SetInt64(a), newNumber().SetInt64(b)}, cell)
				if lo != wantLo || hi != wantHi || (err == nil) != (wantErr == nil) {
					t.Errorf("%d to %d of %v: got %d, %d, %v; want %d, %d, %v", a, b, cell, lo, hi, err, wantLo, wantHi, wantErr)
				}
			}
		}
	}
}
