package fragment

import (
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func TestScanStaysInItsBuffer(t *testing.T) {
	scanGuarded[float32](t)
	scanGuarded[float64](t)
}

func scanGuarded[T float32 | float64](t *testing.T) {
	region := guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := 1; n < 100; n++ {
			values := guard.Values[T](region, side, n)
			clear(values)
			values[n-1] = 7
			if _, most, sum := scanFloats(values, 0, 0); most != 7 || sum != 7 {
				t.Fatalf("of %d values, the greatest is %v and the sum %v", n, most, sum)
			}
		}
	}
}
