package compare

import (
	"math"
	"testing"

	"github.com/ndslab/ndslab/nd"
)

func TestCells(t *testing.T) {
	as := func(a nd.Array, to nd.Type) nd.Array {
		b, err := a.Convert(to)
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	nan, inf := math.NaN(), math.Inf(1)
	for name, c := range map[string]struct {
		a, b nd.Array
		tol  Tolerance
		want int64
	}{
		"NaNs and zeros":        {nd.From([]float64{nan, 0, inf}), nd.From([]float32{float32(-nan), float32(math.Copysign(0, -1)), float32(inf)}), Tolerance{}, 0},
		"NaN is near nothing":   {nd.From([]float64{nan, 1, inf}), nd.From([]float64{1, inf, 1}), Tolerance{1e9, 1e9}, 3},
		"within tolerance":      {nd.From([]float64{100, 100}), nd.From([]int32{101, 103}), Tolerance{Relative: 0.02}, 1},
		"large integers":        {nd.From([]int64{1 << 60, -1}), nd.From([]uint64{1<<60 + 1, math.MaxUint64}), Tolerance{}, 2},
		"an integer as a float": {nd.From([]int64{1<<60 + 1, 1 << 60}), nd.From([]float64{1 << 60, 1 << 60}), Tolerance{}, 1},
		"complex":               {nd.From([]complex128{1, 1i}), nd.From([]float64{1, 0}), Tolerance{}, 1},
		"text":                  {nd.From([]string{"a", "bc"}), as(nd.From([]string{"a", "b"}), nd.Type{Kind: nd.Bytes, Size: 4}), Tolerance{}, 1},
		"a null is not zero":    {nd.New(nd.NullableOf(nd.Int8), nd.Shape{1}), nd.From([]int8{0}), Tolerance{}, 1},
		"JSON spacing":          {as(nd.Scalar(`{"a":1,"b":2}`), nd.JSONText), as(nd.Scalar(`{"b": 2, "a": 1}`), nd.JSONText), Tolerance{}, 0},
	} {
		if got := Cells(c.a, c.b, c.tol); got.Count != c.want {
			t.Errorf("%s: %+v, want %d cells to differ", name, got, c.want)
		}
	}
}
