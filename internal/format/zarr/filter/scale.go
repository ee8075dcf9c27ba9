package filter

import (
	"bytes"
	"math"
	"slices"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Unscale gives cell/scale + offset in the arithmetic of their type, which is that of both scalars.
func Unscale(name string, scale, offset nd.Array) (*Step, error) {
	t := scale.Type
	s := &Step{Name: name, From: t.Size, To: t.Size}
	switch t.Kind {
	case nd.Int:
		s.convert = unscaler(scale, offset, unscaleInteger[int64])
	case nd.Uint:
		s.convert = unscaler(scale, offset, unscaleInteger[uint64])
	case nd.Float:
		s.convert = unscaler(scale, offset, func(v, scale, offset float64) (float64, bool) {
			return round(round(v/scale, t.Size)+offset, t.Size), true
		})
	default:
		return nil, format.Unsupportedf("%v cannot be scaled", t)
	}
	return s, nil
}

// round gives the nearest float of a size. For one sum or quotient of such floats, rounding twice does no harm.
func round(v float64, size int) float64 {
	switch size {
	case 2:
		return float64(float16.Fromfloat32(float32(v)).Float32())
	case 4:
		return float64(float32(v))
	}
	return v
}

func unscaleInteger[T int64 | uint64](v, scale, offset T) (_ T, ok bool) {
	if scale == 0 || v%scale != 0 {
		return 0, false
	}
	quotient := v / scale
	sum := quotient + offset
	wrapped := v < 0 && scale < 0 && quotient < 0 || (sum < quotient) != (offset < 0)
	return sum, !wrapped
}

// unscaler applies a function to cells, as the widest type of their kind.
func unscaler[T int64 | uint64 | float64](scale, offset nd.Array, apply func(v, scale, offset T) (T, bool)) func(dst, src []byte) error {
	t := scale.Type
	a, _ := nd.Values[T](scale) // T holds every value of t
	b, _ := nd.Values[T](offset)
	return func(dst, src []byte) error {
		values := make([]T, len(src)/t.Size)
		if err := convert(nd.From(values), cellsOf(t, src)); err != nil {
			return err
		}
		for i, v := range values {
			var ok bool
			if values[i], ok = apply(v, a[0], b[0]); !ok {
				return format.Corruptf("%v/%v + %v is not a value of %v", v, a[0], b[0], t)
			}
		}
		return convert(cellsOf(t, dst), nd.From(values))
	}
}

// Pair maps a stored scalar to a decoded one.
type Pair struct{ From, To nd.Array }

// CastValue is the codec cast_value. Apart from the pairs, it gives what the decoded type
// holds exactly, or with nearest, the nearest float. Hardly any other value can have been stored.
func CastValue(from, to nd.Type, pairs []Pair, nearest bool) *Step {
	mapped := map[uint64][]byte{}
	for _, p := range slices.Backward(pairs) { // the first for a value counts
		mapped[keyOf(from, p.From.Data)] = p.To.Data
	}
	exact := nd.Lossless(from, to) || nearest && to.Kind == nd.Float
	return &Step{Name: "cast_value", From: from.Size, To: to.Size, convert: func(dst, src []byte) error {
		var places []int
		plain := src
		if len(mapped) > 0 {
			plain = bytes.Clone(src)
			for i := range len(src) / from.Size {
				if mapped[keyOf(from, src[i*from.Size:])] != nil {
					places = append(places, i)
					clear(plain[i*from.Size:][:from.Size])
				}
			}
		}
		err := nd.Copy(cellsOf(to, dst), cellsOf(from, plain))
		if err == nil && !exact {
			err = restores(cellsOf(to, dst), cellsOf(from, plain))
		}
		if err != nil {
			return format.Unsupportedf("cast_value would have to round, clamp or wrap a stored value: %v", err)
		}
		for _, i := range places {
			copy(dst[i*to.Size:], mapped[keyOf(from, src[i*from.Size:])])
		}
		return nil
	}}
}

// restores fails unless converted cells have the values of the original ones.
func restores(converted, original nd.Array) error {
	t := original.Type
	back, err := converted.Convert(t)
	for at := 0; err == nil && at < len(original.Data); at += t.Size {
		if keyOf(t, back.Data[at:]) != keyOf(t, original.Data[at:]) {
			err = nd.ErrConvert
		}
	}
	return err
}

// keyOf is the same for cells of one value: for both zeros, and for every NaN.
func keyOf(t nd.Type, cell []byte) uint64 {
	bits := load(t, cell)
	if t.Kind != nd.Float {
		return bits
	}
	infinity := [...]uint64{2: 0x7c00, 4: 0xff << 23, 8: 0x7ff << 52}[t.Size]
	switch magnitude := bits &^ (1 << (8*t.Size - 1)); {
	case magnitude == 0:
		return 0
	case magnitude > infinity:
		return math.MaxUint64
	}
	return bits
}
