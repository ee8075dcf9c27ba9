package nd

import (
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func TestKernelsStayInTheirBuffers(t *testing.T) {
	a, b := guard.New(t, 1024), guard.New(t, 1024)
	for _, side := range guard.Sides {
		for n := 1; n < 100; n++ {
			counts, singles := guard.Values[uint16](a, side, n), guard.Values[float32](b, side, n)
			counts[n-1] = 7
			floatCounts(singles, counts)
			doubles := guard.Values[float64](a, side, n)
			widen(doubles, singles)
			swap(a.Take(side, 8*n), 8)
			swap(a.Take(side, 8*n), 8)
			clear(singles)
			if narrow(singles, doubles); singles[n-1] != 7 {
				t.Fatalf("the last of %d values has become %v", n, singles[n-1])
			}
		}
	}
}
