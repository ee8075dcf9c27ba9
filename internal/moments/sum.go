package moments

import (
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// newSum is a zero with digits enough for any sum of floats.
func newSum() *big.Float { return new(big.Float).SetPrec(1024 + 1074 + 64) }

// exactSum adds up fewer than 2³¹ finite values, which it may overwrite. None is larger in size than most.
func exactSum[T Number](values []T, most float64) *big.Float {
	if floats, ok := any(values).([]float64); ok {
		return floatSum(floats, most)
	}
	var high, low int64
	for _, v := range values {
		if signed := T(0)-1 < 0; signed {
			high += int64(v) >> 32
		} else {
			high += int64(uint64(v) >> 32)
		}
		low += int64(v) & (1<<32 - 1)
	}
	sum := newSum().SetInt64(high)
	return sum.Add(sum.SetMantExp(sum, 32), new(big.Float).SetInt64(low))
}

// floatSum takes from each value the digits above some place, whose sum then has no
// rounding, and goes on with what is left (Rump, Ogita and Oishi's extraction).
func floatSum(values []float64, most float64) *big.Float {
	sum, headroom := newSum(), bits.Len(uint(len(values)))+1
	for most != 0 {
		_, exponent := math.Frexp(most)
		pivot := math.Ldexp(1, exponent+headroom)
		if math.IsInf(pivot, 0) {
			for _, v := range values {
				sum.Add(sum, big.NewFloat(v))
			}
			break
		}
		var taken float64
		taken, most = extract(values, pivot)
		sum.Add(sum, big.NewFloat(taken))
	}
	return sum
}

// extract gives the sum of what it takes, and the size of the largest value that it leaves.
func extract(values []float64, pivot float64) (taken, most float64) {
	var left uint64 // the bits of the largest, which order as its size does
	if part := vectorPart(values); len(part) > 0 {
		var sums, sizes lanes
		extractVector(part, pivot, &sums, &sizes)
		taken, left = sums.sum(), math.Float64bits(slices.Max(sizes[:]))<<1
		values = values[len(part):]
	}
	for i, v := range values {
		high := (pivot + v) - pivot
		rest := v - high
		values[i], taken, left = rest, taken+high, max(left, math.Float64bits(rest)<<1)
	}
	return taken, math.Float64frombits(left >> 1)
}
