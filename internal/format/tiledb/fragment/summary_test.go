package fragment

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/recast"
)

func kernelsAgree[T float32 | float64](t *testing.T) {
	rng, inf := rand.New(rand.NewPCG(1, 1)), T(math.Inf(1))
	for n := range 200 {
		values := make([]T, n)
		for i := range values {
			if values[i] = T(rng.IntN(2000)-1000) / 8; n%3 == 0 && rng.IntN(9) == 0 {
				values[i] = T(math.NaN())
			}
		}
		least, most, sum := scanFloats(values, inf, -inf)
		wantLeast, wantMost, wantSum := scanFloatsPortable(values, inf, -inf)
		if least != wantLeast || most != wantMost || sum != wantSum && math.IsNaN(sum) != math.IsNaN(wantSum) || n%3 > 0 && sum != wantSum {
			t.Fatalf("%v: %v %v %v, want %v %v %v", values, least, most, sum, wantLeast, wantMost, wantSum)
		}
	}
}

func TestKernelsAgree(t *testing.T) {
	kernelsAgree[float32](t)
	kernelsAgree[float64](t)
}

func TestSummaries(t *testing.T) {
	nan, most := math.NaN(), math.MaxFloat64
	for _, c := range []struct {
		t           datatype.Type
		cells       []byte
		valid       []byte
		least, most any
		sum, nulls  uint64
	}{
		{datatype.Int8, recast.Slice[byte]([]int8{-100, 5, -100, 127}), []byte{1, 1, 1, 0}, int64(-100), int64(5), 1<<64 - 195, 1},
		{datatype.Int64, recast.Slice[byte]([]int64{1 << 62, 1 << 62, -5}), nil, int64(-5), int64(1 << 62), math.MaxInt64, 0},
		{datatype.Int64, recast.Slice[byte]([]int64{math.MinInt64, -1, 5}), nil, int64(math.MinInt64), int64(5), 1 << 63, 0},
		{datatype.Uint64, recast.Slice[byte]([]uint64{1 << 63, 1 << 63}), nil, uint64(1 << 63), uint64(1 << 63), math.MaxUint64, 0},
		{datatype.Uint16, recast.Slice[byte]([]uint16{3}), []byte{0}, uint64(math.MaxUint16), uint64(0), 0, 1},
		{datatype.Float64, recast.Slice[byte]([]float64{1, nan, 3}), nil, 1.0, 3.0, math.Float64bits(nan), 0},
		{datatype.Float64, recast.Slice[byte]([]float64{most, most, -1}), nil, -1.0, most, math.Float64bits(most), 0},
	} {
		f := &field{Field: schema.Field{Type: c.t, Count: 1, Nullable: c.valid != nil}}
		cells := format.Column{Size: c.t.Size(), Data: c.cells, Valid: c.valid}
		s := f.summarize(cells, All(cells.Len()))
		if least, most := f.ends(s); c.t.Value(least) != c.least || c.t.Value(most) != c.most || s.sum != c.sum || s.nulls != c.nulls {
			t.Errorf("%+v: got %v to %v, sum %#x, %d nulls", c, c.t.Value(least), c.t.Value(most), s.sum, s.nulls)
		}
	}
}

func TestNames(t *testing.T) {
	const uuid = "0123456789abcdef0123456789abcdef"
	for text, want := range map[string][3]uint64{
		"__" + uuid + "_7": {7, 7, 2}, "__" + uuid + "_7_9": {9, 9, 2}, "__1_2_" + uuid: {1, 2, 4}, "__1_2_" + uuid + "_22": {1, 2, 22},
		"__fragment_meta": {}, "__2_1_" + uuid: {}, "__1_2_../x_22": {},
	} {
		n, ok := ParseName(text)
		if got := [3]uint64{n.Start, n.End, uint64(n.Version)}; ok != (want[2] > 0) || ok && got != want {
			t.Errorf("%s: %v, %v", text, got, ok)
		}
	}
}
