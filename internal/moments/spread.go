package moments

import "math"

// Real is a type of number that the machine has.
type Real interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Spread is how far some numbers lie from their mean. Its zero value describes none.
type Spread[T Number] struct {
	// It is measured from one number near the mean, so that large numbers keep their last digits.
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

// gap is a - b, with one rounding.
func gap[T Number](a, b T) float64 {
	if floats := T(1)/2 != 0; floats {
		return float64(a) - float64(b)
	}
	return distance(a, b, farApart(a, b))
}

// Include takes in one number, by Welford's update.
func (s *Spread[T]) Include(v T) {
	if s.count == 0 {
		s.centre = v
	}
	s.count++
	x := gap(v, s.centre)
	delta := x - s.offset
	s.offset += delta / s.count
	s.squares += float64(delta * (x - s.offset))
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
