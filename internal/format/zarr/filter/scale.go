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
	switch {
	case t.Kind == nd.Int:
		s.convert = unscaler(scale, offset, unscaleIntegers[int64])
	case t.Kind == nd.Uint:
		s.convert = unscaler(scale, offset, unscaleIntegers[uint64])
	case t.Kind != nd.Float:
		return nil, format.Unsupportedf("%v cannot be scaled", t)
	case t.Size == 2:
		s.convert = unscaler(scale, offset, unscaleHalves)
	case t.Size == 4:
		s.convert = unscaler(scale, offset, unscaleFloats[float32])
	default:
		s.convert = unscaler(scale, offset, unscaleFloats[float64])
	}
	return s, nil
}

// unscaling changes values in place. It returns the index of one that has no result, or -1.
type unscaling[T any] func(values []T, scale, offset T) int

func unscaleFloats[T float32 | float64](values []T, scale, offset T) int {
	for i, v := range values {
		values[i] = v/scale + offset
	}
	return -1
}

// unscaleHalves rounds each step twice, which does no harm to one sum or quotient.
func unscaleHalves(values []float32, scale, offset float32) int {
	round := func(v float32) float32 { return float16.Fromfloat32(v).Float32() }
	for i, v := range values {
		values[i] = round(round(v/scale) + offset)
	}
	return -1
}

func unscaleIntegers[T int64 | uint64](values []T, scale, offset T) int {
	for i, v := range values {
		if scale == 0 || v%scale != 0 {
			return i
		}
		quotient := v / scale
		sum := quotient + offset
		if wrapped := v < 0 && scale < 0 && quotient < 0 || (sum < quotient) != (offset < 0); wrapped {
			return i
		}
		values[i] = sum
	}
	return -1
}

// unscaler applies a function to cells, as a type that holds them all.
func unscaler[T int64 | uint64 | float32 | float64](scale, offset nd.Array, apply unscaling[T]) func(dst, src []byte) error {
	t := scale.Type
	a, _ := nd.Values[T](scale)
	b, _ := nd.Values[T](offset)
	return func(dst, src []byte) error {
		values := make([]T, len(src)/t.Size)
		if err := convert(nd.From(values), cellsOf(t, src)); err != nil {
			return err
		}
		if bad := apply(values, a[0], b[0]); bad >= 0 {
			return format.Corruptf("%v/%v + %v is not a value of %v", values[bad], a[0], b[0], t)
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
