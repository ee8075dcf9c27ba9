package fragment

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// Runs yields the cells of a tile that were written, as ranges from a first to an end.
type Runs = iter.Seq2[int, int]

// All is every one of n cells.
func All(n int) Runs { return func(yield func(int, int) bool) { yield(0, n) } }

// summary is the statistics of some cells of one field. libtiledb answers
// aggregates from them without looking at the cells.
type summary struct {
	min, max []byte // nil if there is no value
	sum      uint64 // the bits of an int64, uint64 or float64
	nulls    uint64
}

// ordered reports whether libtiledb keeps the least and greatest value of an attribute.
func (f *field) ordered() bool {
	return f.Type == datatype.Char || f.Type == datatype.ASCII || f.Count == 1 && f.Type.IsNumber()
}

// summed reports whether libtiledb keeps the sum of a field.
func (f *field) summed() bool { return f.Count == 1 && (f.Type.IsNumber() || f.Type == datatype.Char) }

func (f *field) summarize(cells format.Column, runs Runs) (s summary) {
	var nulls uint64
	if f.Nullable && cells.Valid != nil {
		for lo, hi := range runs {
			nulls += uint64(bytes.Count(cells.Valid[lo:hi], []byte{0}))
		}
		runs = present(runs, cells.Valid)
	}
	if f.summed() {
		s = summarizeNumbers(f.Type, cells.Data, runs)
	}
	if f.ordered() && !f.Type.IsNumber() {
		s.min, s.max = extremes(cells, runs)
	}
	s.nulls = nulls
	return s
}

// present is the runs less their nulls.
func present(runs Runs, valid []byte) Runs {
	return func(yield func(int, int) bool) {
		for lo, hi := range runs {
			for lo < hi {
				n := bytes.IndexByte(valid[lo:hi], 0)
				if n < 0 {
					n = hi - lo
				}
				if n > 0 && !yield(lo, lo+n) {
					return
				}
				lo += n + 1
			}
		}
	}
}

func extremes(cells format.Column, runs Runs) (least, most []byte) {
	seen := false
	for lo, hi := range runs {
		for i := lo; i < hi; i++ {
			switch cell := cells.Cell(i); {
			case !seen:
				least, most, seen = cell, cell, true
			case bytes.Compare(cell, least) < 0:
				least = cell
			case bytes.Compare(cell, most) > 0:
				most = cell
			}
		}
	}
	if !seen {
		return nil, nil
	}
	return append([]byte{}, least...), append([]byte{}, most...)
}

func summarizeNumbers(t datatype.Type, data []byte, runs Runs) summary {
	switch size := t.Size(); {
	case t == datatype.Float32:
		return floats(recast.Slice[float32](data), runs)
	case t == datatype.Float64:
		return floats(recast.Slice[float64](data), runs)
	case size == 1 && t.IsSigned():
		return integers(t, recast.Slice[int8](data), runs)
	case size == 1:
		return integers(t, data, runs)
	case size == 2 && t.IsSigned():
		return integers(t, recast.Slice[int16](data), runs)
	case size == 2:
		return integers(t, recast.Slice[uint16](data), runs)
	case size == 4 && t.IsSigned():
		return integers(t, recast.Slice[int32](data), runs)
	case size == 4:
		return integers(t, recast.Slice[uint32](data), runs)
	case t.IsSigned():
		return integers(t, recast.Slice[int64](data), runs)
	}
	return integers(t, recast.Slice[uint64](data), runs)
}

func integers[T wire.Integer](t datatype.Type, values []T, runs Runs) (s summary) {
	var ends []T
	count := 0
	for lo, hi := range runs {
		least, most, sum := scanIntegers(values[lo:hi])
		if ends == nil {
			ends = []T{least, most}
		}
		ends[0], ends[1], s.sum, count = min(ends[0], least), max(ends[1], most), s.sum+sum, count+hi-lo
	}
	if ends == nil {
		return s
	}
	s.min, s.max = recast.Slice[byte](ends[:1]), recast.Slice[byte](ends[1:])
	if reach := max(-float64(ends[0]), float64(ends[1])); reach*float64(count) >= 1<<62 { // it may have overflowed
		s.sum = careful(t, values, runs, func(v T) uint64 { return uint64(v) })
	}
	return s
}

func scanIntegers[T wire.Integer](values []T) (least, most T, sum uint64) {
	least, most = values[0], values[0]
	for _, v := range values {
		least, most, sum = min(least, v), max(most, v), sum+uint64(v)
	}
	return least, most, sum
}

// floats leaves NaNs out of the least and greatest value, unless there is nothing else.
func floats[T float32 | float64](values []T, runs Runs) (s summary) {
	ends, total, seen := []T{T(math.Inf(1)), T(math.Inf(-1))}, 0.0, false
	for lo, hi := range runs {
		var sum float64
		ends[0], ends[1], sum = scanFloats(values[lo:hi], ends[0], ends[1])
		total, seen = total+sum, true
	}
	if !seen {
		return s
	}
	if ends[0] > ends[1] {
		ends[0], ends[1] = T(math.NaN()), T(math.NaN())
	}
	s = summary{min: recast.Slice[byte](ends[:1]), max: recast.Slice[byte](ends[1:]), sum: math.Float64bits(total)}
	if math.IsInf(total, 0) || math.IsInf(float64(ends[0]), 0) || math.IsInf(float64(ends[1]), 0) {
		s.sum = careful(datatype.Float64, values, runs, func(v T) uint64 { return math.Float64bits(float64(v)) })
	}
	return s
}

// scanFloatsPortable keeps four sums, so that no addition waits for the one before it.
func scanFloatsPortable[T float32 | float64](values []T, least, most T) (_, _ T, sum float64) {
	var s0, s1, s2, s3 float64
	widen := func(v T) float64 {
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
		return float64(v)
	}
	for ; len(values) >= 4; values = values[4:] {
		s0, s1, s2, s3 = s0+widen(values[0]), s1+widen(values[1]), s2+widen(values[2]), s3+widen(values[3])
	}
	for _, v := range values {
		s0 += widen(v)
	}
	return least, most, (s0 + s1) + (s2 + s3)
}

// careful sums as libtiledb does: in order, stopping at the limit of the sum's type.
func careful[T wire.Number](t datatype.Type, values []T, runs Runs, bits func(T) uint64) (sum uint64) {
	for lo, hi := range runs {
		for _, v := range values[lo:hi] {
			var full bool
			if sum, full = add(t, sum, bits(v)); full {
				return sum
			}
		}
	}
	return sum
}

// add adds two sums of a field of type t; full says that the result stopped at its limit.
func add(t datatype.Type, a, b uint64) (sum uint64, full bool) {
	sum = a + b
	switch {
	case t.IsFloat():
		f := math.Float64frombits(a) + math.Float64frombits(b)
		return math.Float64bits(max(min(f, math.MaxFloat64), -math.MaxFloat64)), math.IsInf(f, 0)
	case !t.IsSigned() && sum < a:
		return math.MaxUint64, true
	case t.IsSigned() && int64((sum^a)&(sum^b)) < 0:
		return math.MaxInt64 + a>>63, true
	}
	return sum, false
}

// total is the summary of a whole fragment.
type total struct {
	summary
	full bool
}

func (t *total) add(f *field, s summary) {
	t.nulls += s.nulls
	if f.summed() && !t.full {
		t.sum, t.full = add(f.Type, t.sum, s.sum)
	}
	if s.min == nil {
		return
	}
	nan := func(v []byte) bool { return f.Type.IsFloat() && math.IsNaN(f.Type.Float(v)) }
	if t.min == nil || nan(t.min) || !nan(s.min) && f.Type.Compare(s.min, t.min) < 0 {
		t.min = slices.Clone(s.min)
	}
	if t.max == nil || f.Type.Compare(s.max, t.max) > 0 { // Compare puts NaN lowest
		t.max = slices.Clone(s.max)
	}
}

// ends is the least and greatest value to store. With no values, a number's are
// its limits, the wrong way round.
func (f *field) ends(s summary) (least, most []byte) {
	switch {
	case s.min != nil:
		return s.min, s.max
	case f.Type.IsNumber():
		most, least = f.Type.Limits()
		return least, most
	}
	return make([]byte, f.CellSize()), make([]byte, f.CellSize())
}
