package moments

import (
	"math"
	"math/rand/v2"
	"testing"
)

// includesAlike compares whole rows, which kernels may take, with single numbers, which they never do.
func includesAlike[V Real](t *testing.T) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, 2))
	rows, singly := make([]Spread[float64], 300), make([]Spread[float64], 300)
	for range 200 {
		from := r.IntN(len(rows))
		values := make([]V, r.IntN(len(rows)-from))
		for i := range values {
			values[i] = V(1000 + 50*r.NormFloat64())
			IncludeEach(singly[from+i:], values[i:i+1])
		}
		IncludeEach(rows[from:], values)
	}
	for i, s := range rows {
		if s != singly[i] || s.count > 50 && math.Abs(s.Std()-50) > 20 {
			t.Fatalf("spread %d is %+v, and %+v one by one", i, s, singly[i])
		}
	}
}

func TestRowsAreIncludedAsSingleNumbersAre(t *testing.T) {
	includesAlike[float64](t)
	includesAlike[float32](t)
	includesAlike[uint16](t)
}
