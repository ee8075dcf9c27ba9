package moments

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func inBatches[T Number](values []T, batch int) string {
	var s Summary[T]
	for part := range slices.Chunk(slices.Clone(values), batch) {
		s.Add(Of(part))
	}
	if s.N == 0 {
		return fmt.Sprint(s.N, s.NaNs)
	}
	return fmt.Sprintf("%d %d %v %v %.12g %.6g", s.N, s.NaNs, s.Min, s.Max, s.Mean(), s.Std())
}

func TestBatchesOfAnySizeGiveOneSummary(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for want, values := range map[string][]float64{
		"8 0 2 9 5 2":                {2, 4, 4, 4, 5, 5, 7, 9},
		"8 3 2 9 5 2":                {nan, 9, 4, 4, nan, 4, 5, 5, 7, 2, nan},
		"0 5":                        {nan, nan, nan, nan, nan},
		"3 1 1 +Inf +Inf NaN":        {inf, 1, nan, 2},
		"5 0 -Inf +Inf NaN NaN":      {1, inf, 2, -inf, 3},
		"2 0 1e+308 1e+308 1e+308 0": {1e308, 1e308},
		"2 0 1e+09 1.000000001e+09 1000000000.5 0.5": {1e9, 1e9 + 1},
	} {
		for batch := 1; batch <= len(values); batch++ {
			if got := inBatches(values, batch); got != want {
				t.Errorf("%v in batches of %d: got %s, want %s", values, batch, got, want)
			}
		}
	}
}

func TestTheMeanSurvivesDistancesThatOverflow(t *testing.T) {
	for want, values := range map[string][]float64{
		"4 0 -1e+308 1e+308 5e+307 +Inf": {-1e308, 1e308, 1e308, 1e308},
		"3 0 -1e+308 +Inf +Inf NaN":      {1e308, -1e308, math.Inf(1)},
	} {
		for batch := 1; batch <= len(values); batch++ {
			if got := inBatches(values, batch); got != want {
				t.Errorf("%v in batches of %d: got %s, want %s", values, batch, got, want)
			}
		}
	}
}

func TestTheRangeOfIntegersIsExact(t *testing.T) {
	s := Of([]uint64{1<<64 - 2, 1<<64 - 1, 1<<64 - 4, 1<<64 - 3, 1<<64 - 5})
	if s.Min != 1<<64-5 || s.Max != 1<<64-1 {
		t.Errorf("got %d to %d", s.Min, s.Max)
	}
}

func TestFloatsOfAnyCountAgreeWithExactArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for n := 2; n < 70; n++ {
		values, sum := make([]float64, n), newSum()
		for i := range values {
			values[i] = math.Ldexp(r.NormFloat64(), r.IntN(n))
			sum.Add(sum, big.NewFloat(values[i]))
		}
		s := Of(slices.Clone(values))
		var squares float64
		for _, v := range values {
			squares += (v - s.Mean()) * (v - s.Mean())
		}
		std := math.Sqrt(squares / float64(n))
		if s.sum.Cmp(sum) != 0 || s.Min != slices.Min(values) || s.Max != slices.Max(values) || math.Abs(s.Std()/std-1) > 1e-12 {
			t.Errorf("%v: got %v to %v, sum %v, std %v", values, s.Min, s.Max, s.sum, s.Std())
		}
	}
}
