// Package moments sums up numbers a batch at a time: their count, range, mean and spread.
package moments

import (
	"math"
	"math/big"
)

// Number is a type that holds every value of its kind exactly.
type Number interface{ int64 | uint64 | float64 }

// Summary describes some numbers. Its zero value describes none.
type Summary[T Number] struct {
	N, NaNs  int64 // N leaves out the NaNs, as the rest does
	Min, Max T
	sum      *big.Float // exact; nil if a number is infinite
	spread   Spread[T]
}

// Mean is the float nearest to the true mean, in whatever order the numbers came.
func (s Summary[T]) Mean() float64 {
	if s.sum == nil {
		return float64(s.Min) + float64(s.Max)
	}
	mean, _ := new(big.Float).SetPrec(53).Quo(s.sum, new(big.Float).SetInt64(s.N)).Float64()
	return mean
}

// Std is the population's standard deviation.
func (s Summary[T]) Std() float64 {
	if s.sum == nil {
		return math.NaN()
	} else if math.IsNaN(s.spread.squares) { // distances overflowed
		return math.Inf(1)
	}
	return s.spread.Std()
}

// Of sums up values, which it may overwrite. It passes over them several times, so they should fit in a cache.
func Of[T Number](values []T) (s Summary[T]) {
	rough := s.scan(values)
	if math.IsNaN(rough) {
		kept := 0
		for _, v := range values {
			if values[kept] = v; !math.IsNaN(float64(v)) {
				kept++
			}
		}
		values, s.NaNs = values[:kept], int64(len(values)-kept)
		rough = s.scan(values)
	}
	if s.N == 0 || math.IsInf(float64(s.Min), 0) || math.IsInf(float64(s.Max), 0) {
		return s
	}
	centre := s.Min
	if rough > float64(s.Min) && rough < float64(s.Max) {
		centre = T(rough)
	}
	s.spread = spreadAbout(centre, values, farApart(s.Min, s.Max))
	s.sum = exactSum(values, max(math.Abs(float64(s.Min)), math.Abs(float64(s.Max))))
	return s
}

// Repeated sums up n numbers that are all v, which is not NaN.
func Repeated[T Number](v T, n int64) Summary[T] {
	s := Of([]T{v})
	s.N, s.spread = n, Same(v, n)
	if s.sum != nil {
		s.sum.Mul(s.sum, new(big.Float).SetInt64(n))
	}
	return s
}

// lanes are four running results, so that no step waits for the one before it.
// A value goes to the same lane with vectors or without, so that all machines round alike.
type lanes [4]float64

func (l *lanes) sum() float64 { return l[0] + l[1] + (l[2] + l[3]) }

// scan finds the count and the range, and returns a rough mean.
func (s *Summary[T]) scan(values []T) float64 {
	if s.N = int64(len(values)); s.N == 0 {
		return 0
	}
	least, most := values[0], values[0]
	see := func(v T) float64 {
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
		return float64(v)
	}
	var sums lanes
	if part := vectorPart(values); len(part) > 0 {
		var lows, highs lanes
		scanVector(part, &sums, &lows, &highs)
		for i := range lows {
			see(T(lows[i]))
			see(T(highs[i]))
		}
		values = values[len(part):]
	}
	a, b, c, d := sums[0], sums[1], sums[2], sums[3]
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+see(values[0]), b+see(values[1]), c+see(values[2]), d+see(values[3])
	}
	for _, v := range values {
		a += see(v)
	}
	s.Min, s.Max = least, most
	return (&lanes{a, b, c, d}).sum() / float64(s.N)
}

// distance is a - b. Integers are subtracted before they are rounded, unless that would overflow.
func distance[T Number](a, b T, far bool) float64 {
	if floats := T(1)/2 != 0; floats || far {
		return float64(a) - float64(b)
	}
	return float64(int64(a - b))
}

func farApart[T Number](a, b T) bool { return math.Abs(float64(a)-float64(b)) >= 1<<62 }

// spreadAbout needs only one pass, given a centre near the mean.
func spreadAbout[T Number](centre T, values []T, far bool) Spread[T] {
	s := Spread[T]{centre: centre, count: float64(len(values))}
	var sums, squares lanes
	if part := vectorPart(values); len(part) > 0 {
		spreadVector(part, float64(centre), &sums, &squares)
		values = values[len(part):]
	}
	for i, v := range values {
		d := distance(v, centre, far)
		sums[i&3] += d
		squares[i&3] += float64(d * d) // rounded, so that no processor fuses them
	}
	s.offset, s.squares = sums.sum()/s.count, squares.sum()
	if !math.IsInf(s.squares, 1) {
		s.squares = max(s.squares-float64(s.offset*sums.sum()), 0)
	}
	return s
}

// Add takes in the numbers of o.
func (s *Summary[T]) Add(o Summary[T]) {
	s.NaNs += o.NaNs
	switch {
	case o.N == 0:
	case s.N == 0:
		o.NaNs = s.NaNs
		*s = o
	default:
		s.spread.Add(o.spread)
		if s.sum != nil && o.sum != nil {
			s.sum = newSum().Add(s.sum, o.sum)
		} else {
			s.sum = nil
		}
		s.N, s.Min, s.Max = s.N+o.N, min(s.Min, o.Min), max(s.Max, o.Max)
	}
}
