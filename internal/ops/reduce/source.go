package reduce

import (
	"context"
	"math"
	"math/big"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// source is an array of numbers, the bins that its cells fall in, and which of them count.
type source struct {
	array    *object.Array
	data     format.Dataset
	number   nd.Type // what a cell holds
	depth    int     // how many of those
	nullable bool
	read     nd.Type // what cells are read as, so that the machine has their numbers' type
	kernels  kernels

	unpacking *join.Conversion // from the cells that are read to numbers; nil if they are those

	widths    nd.Shape   // of a bin; the last on an axis may be shorter
	bins      nd.Shape   // how many there are
	low, high *big.Float // the valid range; nil for no bound

	nulls atomic.Int64 // met so far
}

// newSource puts all the cells in one bin.
func newSource(ctx context.Context, a *object.Array) (*source, error) {
	s := &source{array: a, data: a.Data, depth: 1}
	info := s.data.Info()
	t := info.Type.Native()
	if s.nullable = t.Kind == nd.Nullable; s.nullable {
		t = *t.Elem
	}
	if s.number = t; t.Kind == nd.Vector {
		s.number, s.depth = *t.Elem, int(t.Dims.Cells())
	}
	if s.number.Kind == nd.Record {
		return nil, format.Unsupportedf("statistics need numbers; choose a field of %v", s.number)
	} else if !s.number.IsNumber() || s.depth == 0 {
		return nil, format.Unsupportedf("statistics need numbers, and the cells are %v", t)
	}
	s.read, s.kernels = kernelsFor(s.number)
	if t.Kind == nd.Vector {
		s.read = nd.VectorOf(s.read, t.Dims...)
	}
	if s.nullable {
		s.read = nd.NullableOf(s.read)
	}
	s.bins = slices.Repeat(nd.Shape{1}, len(info.Shape))
	for _, n := range info.Shape {
		s.widths = append(s.widths, max(n, 1))
	}
	return s, s.takeMeaning(ctx)
}

// bin cuts an axis into bins.
func (s *source) bin(axis int, width int64) {
	n := s.data.Info().Shape[axis]
	s.widths[axis] = min(width, max(n, 1))
	s.bins[axis] = nd.Grid{width}.Counts(nd.Shape{n})[0]
}

// gaps reports whether a bin may come to have fewer values than it spans, or none.
func (s *source) gaps() bool {
	return s.number.Kind >= nd.Float || s.nullable || s.low != nil || s.high != nil ||
		s.data.Info().Shape.Cells() == 0 && s.bins.Cells() > 0
}

// cellsOf is the cells that some bins span.
func (s *source) cellsOf(bins nd.Box) nd.Box {
	cells := bins.Clone()
	for i, n := range s.data.Info().Shape {
		cells.Lo[i] *= s.widths[i]
		cells.Hi[i] = min(nd.Shape{cells.Hi[i], s.widths[i]}.Cells(), n)
	}
	return cells
}

// binsOf is the bins that some cells lie in.
func (s *source) binsOf(cells nd.Box) nd.Box {
	bins := cells.Clone()
	for i, width := range s.widths {
		bins.Lo[i], bins.Hi[i] = cells.Lo[i]/width, (cells.Hi[i]-1)/width+1
	}
	return bins
}

// limits is the least and the greatest value of a type.
func limits[T moments.Real]() (least, most T) {
	switch t := nd.TypeOf[T](); t.Kind {
	case nd.Float:
		return T(math.Inf(-1)), T(math.Inf(1))
	case nd.Int:
		return T(int64(math.MinInt64) >> (64 - 8*t.Size)), T(int64(math.MaxInt64) >> (64 - 8*t.Size))
	default:
		return 0, T(uint64(math.MaxUint64) >> (64 - 8*t.Size))
	}
}

// validRange is the least and the greatest value of T that count, among numbers of a type.
// If none does, the first is the greater.
func validRange[T moments.Real](number nd.Type, low, high *big.Float) (least, most T) {
	least, most = limits[T]()
	if nd.TypeOf[T]().Kind == nd.Float {
		return nearest(number, low, least), nearest(number, high, most)
	}
	bottom, top := exactly(least), exactly(most)
	if low != nil && low.Cmp(top) > 0 || high != nil && high.Cmp(bottom) < 0 {
		return most, least
	}
	if low != nil && low.Cmp(bottom) > 0 {
		if least = truncated[T](low); exactly(least).Cmp(low) < 0 {
			least++
		}
	}
	if high != nil && high.Cmp(top) < 0 {
		if most = truncated[T](high); exactly(most).Cmp(high) > 0 {
			most--
		}
	}
	return least, most
}

// nearest rounds a bound to a type of floats, as NumPy does to compare them, but keeps it finite.
func nearest[T moments.Real](floats nd.Type, bound *big.Float, otherwise T) T {
	if bound == nil {
		return otherwise
	}
	f, _ := bound.Float64()
	largest, narrow := map[int]float64{2: 65504, 4: math.MaxFloat32}[floats.Size]
	if !narrow || bound.IsInf() {
		return T(f)
	}
	rounded, _ := nd.Scalar(min(max(f, -largest), largest)).Convert(floats) // it fits
	return T(rounded.Value(rounded.Data).(float32))
}

func exactly[T moments.Real](integer T) *big.Float {
	if integer < 0 {
		return new(big.Float).SetInt64(int64(integer))
	}
	return new(big.Float).SetUint64(uint64(integer))
}

func truncated[T moments.Real](f *big.Float) T {
	whole, _ := f.Int(nil)
	if whole.Sign() < 0 {
		return T(whole.Int64())
	}
	return T(whole.Uint64())
}

// ParseBound reads one end of a valid range: an integer exactly, and a decimal as the nearest float64.
func ParseBound(text string) (*big.Float, error) {
	if whole, ok := new(big.Int).SetString(text, 10); ok {
		return new(big.Float).SetInt(whole), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(f) {
		return nil, invalidf("a valid range ends in numbers, not %q", text)
	}
	return big.NewFloat(f), nil
}
