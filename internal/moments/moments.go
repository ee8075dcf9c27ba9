// Package moments sums up numbers a batch at a time: their count, range, mean and spread.
package moments

import "math"

// Number is a type that holds every value of its kind exactly.
type Number interface{ int64 | uint64 | float64 }

// Summary describes some numbers. Its zero value describes none.
type Summary[T Number] struct {
	N, NaNs  int64 // N leaves out the NaNs, as the rest does
	Min, Max T
	Mean     float64
	squares  float64 // of the distances from the mean
}

// Std is the population's standard deviation.
func (s Summary[T]) Std() float64 { return math.Sqrt(s.squares / float64(s.N)) }

// Of sums up values, which it may overwrite. It passes over them twice, so they should fit in a cache.
func Of[T Number](values []T) (s Summary[T]) {
	if s.scan(values); math.IsNaN(s.Mean) {
		kept := 0
		for _, v := range values {
			if values[kept] = v; !math.IsNaN(float64(v)) {
				kept++
			}
		}
		values, s.NaNs = values[:kept], int64(len(values)-kept)
		s.scan(values)
	}
	if math.IsInf(s.Mean, 0) || math.IsNaN(s.Mean) { // perhaps only a sum overflowed
		s.Mean = 0
		for _, v := range values {
			s.Mean += float64(v) / float64(s.N)
		}
	}
	s.squares = squares(values, s.Mean)
	return s
}

// scan finds all but the spread. Like squares it keeps four sums, so that no
// addition waits for the one before it.
func (s *Summary[T]) scan(values []T) {
	if s.N = int64(len(values)); s.N == 0 {
		return
	}
	// The sums are of distances from the first value, which overflow later and keep more digits.
	least, most, first := values[0], values[0], float64(values[0])
	distance := func(v T) float64 {
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
		return float64(v) - first
	}
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+distance(values[0]), b+distance(values[1]), c+distance(values[2]), d+distance(values[3])
	}
	for _, v := range values {
		a += distance(v)
	}
	s.Min, s.Max, s.Mean = least, most, first+(a+b+(c+d))/float64(s.N)
}

func squares[T Number](values []T, mean float64) float64 {
	square := func(v T) float64 {
		d := float64(v) - mean
		return float64(d * d) // rounded, so that no processor fuses it with the sum
	}
	var a, b, c, d float64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d = a+square(values[0]), b+square(values[1]), c+square(values[2]), d+square(values[3])
	}
	for _, v := range values {
		a += square(v)
	}
	return a + b + (c + d)
}

// Add takes in the numbers of o by Chan's update, which loses no digits when the mean is far from zero.
func (s *Summary[T]) Add(o Summary[T]) {
	s.NaNs += o.NaNs
	switch {
	case o.N == 0:
	case s.N == 0:
		o.NaNs = s.NaNs
		*s = o
	default:
		share, delta := float64(o.N)/float64(s.N+o.N), o.Mean-s.Mean
		s.squares += o.squares + float64(delta*delta*float64(s.N)*share)
		if math.IsInf(delta, 0) || math.IsNaN(delta) {
			s.Mean = float64(s.Mean*(1-share)) + float64(o.Mean*share)
		} else {
			s.Mean += float64(delta * share)
		}
		s.N, s.Min, s.Max = s.N+o.N, min(s.Min, o.Min), max(s.Max, o.Max)
	}
}
