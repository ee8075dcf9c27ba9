package moments

import (
	"math"
	"slices"
)

// Real is a type of number that the machine has.
type Real interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Spread is how far some numbers lie from their mean. Its zero value describes none.
type Spread[T Number] struct {
	// It is measured from one number near the mean, so that large numbers keep their last digits.
	// Assembly knows the order of the fields.
	centre  T
	count   float64
	offset  float64 // of the mean from the centre
	squares float64 // of the distances from the mean
}

// Same is the spread of n numbers that are all v.
func Same[T Number](v T, n int64) Spread[T] {
	return Spread[T]{centre: v, count: float64(n), squares: distance(v, v, false)} // NaN for an infinity
}

// SpreadOf passes twice over values, of which there is at least one.
func SpreadOf[T Number, V Real](values []V) Spread[T] {
	const long = 32 // values, which repay a copy for the vector kernels
	if floats := T(1)/2 != 0; floats && len(values) >= long {
		return spreadOfMany[T](values)
	}
	s := Spread[T]{centre: T(values[0]), count: float64(len(values))}
	for _, v := range values {
		s.offset += gap(T(v), s.centre)
	}
	s.offset /= s.count
	for _, v := range values {
		d := gap(T(v), s.centre) - s.offset
		s.squares += float64(d * d) // rounded, so that no processor fuses them
	}
	return s
}

func spreadOfMany[T Number, V Real](values []V) (s Spread[T]) {
	var room [256]T
	for part := range slices.Chunk(values, len(room)) {
		wide := room[:len(part)]
		for i, v := range part {
			wide[i] = T(v)
		}
		mean := wide[0] + T(spreadAbout(wide[0], wide, false).offset)
		s.Add(spreadAbout(mean, wide, false))
	}
	return s
}

// gap is a - b, with one rounding.
func gap[T Number](a, b T) float64 {
	if floats := T(1)/2 != 0; floats {
		return float64(a) - float64(b)
	}
	return distance(a, b, farApart(a, b))
}

// IncludeEach takes one number into each spread, by Welford's update.
func IncludeEach[T Number, V Real](spreads []Spread[T], values []V) {
	done := includeVectors(spreads, values)
	spreads, values = spreads[done:len(values)], values[done:]
	var count, share float64 // neighbours mostly have the same count, and so need one division
	for i, v := range values {
		s := &spreads[i]
		if s.count == 0 {
			s.centre = T(v)
		}
		if s.count+1 != count {
			count, share = s.count+1, 1/(s.count+1)
		}
		x := float64(v) - float64(s.centre)
		if floats := T(1)/2 != 0; !floats {
			x = gap(T(v), s.centre)
		}
		delta := x - s.offset
		offset := s.offset + float64(delta*share)
		s.count, s.offset, s.squares = count, offset, s.squares+float64(delta*(x-offset))
	}
}

// Add takes in the numbers of o by Chan's update, which loses no digits when the mean is far from zero.
func (s *Spread[T]) Add(o Spread[T]) {
	switch {
	case o.count == 0:
	case s.count == 0:
		*s = o
	default:
		share := o.count / (s.count + o.count)
		delta := gap(o.centre, s.centre) + (o.offset - s.offset)
		s.squares += o.squares + float64(delta*delta*s.count*share)
		s.offset += float64(delta * share)
		s.count += o.count
	}
}

// Std is the population's standard deviation, or NaN if there are no numbers.
func (s Spread[T]) Std() float64 { return math.Sqrt(s.squares / s.count) }
