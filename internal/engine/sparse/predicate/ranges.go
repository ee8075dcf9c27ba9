package predicate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Range is the coordinates from Lo to Hi, both included. An end is any Go
// number, a time.Time or time.Duration, text, or nil for no limit. Text is read
// as the dimension's type, so "7" and "2024-05-01" work where numbers and dates do.
// For a datetime, "2024" is the year.
type Range struct{ Lo, Hi any }

// Ranges is the condition that a cell lies in one of the ranges of each named dimension.
func Ranges(ranges map[string][]Range, schema *format.Schema) (format.Cond, error) {
	var all []format.Cond
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		dim, err := Find(schema.Fields[:schema.Rank], name)
		if err != nil {
			return format.Cond{}, fmt.Errorf("a range needs a dimension: %w", err)
		}
		cond, err := within(ranges[name], dim, schema.Fields[dim].Type)
		if err != nil {
			return format.Cond{}, fmt.Errorf("%w: a range of %q: %w", nd.ErrIndex, name, err)
		}
		all = append(all, cond)
	}
	return Join(format.And, all...), nil
}

func within(ranges []Range, dim int, t nd.Type) (format.Cond, error) {
	coding := column.CodingOf(t)
	pairs := format.NewColumn(t)
	var endless []format.Cond // text has no highest value to end a pair with
	for _, r := range ranges {
		if coding.Size > 0 {
			lo, hi, err := numberRange(r, t)
			if err != nil {
				return format.Cond{}, err
			}
			if lo <= hi {
				pairs.Add(coding.Cell(lo))
				pairs.Add(coding.Cell(hi))
			}
			continue
		}
		if r.Lo == nil {
			r.Lo = ""
		}
		lo, _, err := nearest(r.Lo, t)
		if err != nil {
			return format.Cond{}, err
		}
		if r.Hi == nil {
			endless = append(endless, format.Cond{Op: format.GreaterEqual, Field: dim})
			endless[len(endless)-1].Values.Add(lo)
			continue
		}
		hi, _, err := nearest(r.Hi, t)
		if err != nil {
			return format.Cond{}, err
		}
		if string(lo) > string(hi) {
			return format.Cond{}, fmt.Errorf("it starts at %q, after its end at %q", lo, hi)
		}
		pairs.Add(lo)
		pairs.Add(hi)
	}
	return Join(format.Or, append(endless, format.Cond{Op: format.Within, Field: dim, Values: pairs})...), nil
}

// integerKey is the key of an integer that the column can hold. Long lists are of these, and need no rounding.
func integerKey(v any, coding column.Coding) (key uint64, ok bool) {
	n, ok := v.(int64)
	if small, isInt := v.(int); isInt {
		n, ok = int64(small), true
	}
	key = uint64(n) + coding.Zero()
	wraps := (n < 0) != (key < coding.Zero())
	return key, ok && !coding.Float() && !wraps && key <= coding.Max()
}

// numberRange is the keys of the first and last value in a range; lo > hi if it has none.
func numberRange(r Range, t nd.Type) (lo, hi uint64, err error) {
	coding := column.CodingOf(t)
	if lo, ok := integerKey(r.Lo, coding); ok {
		if hi, ok := integerKey(r.Hi, coding); ok && lo <= hi {
			return lo, hi, nil
		}
	}
	ends := [2]any{r.Lo, r.Hi}
	for i, end := range ends {
		if ends[i], err = fromText(end, t); err != nil {
			return 0, 0, err
		}
	}
	if a, ok := number(ends[0], t); ok {
		if b, ok := number(ends[1], t); ok && a.Cmp(b) > 0 {
			return 0, 0, fmt.Errorf("it starts at %v, after its end at %v", r.Lo, r.Hi)
		}
	}
	var keys [2]uint64
	keys[0], keys[1] = coding.Limits()
	empty := false
	for i, inward := range [2]int{1, -1} {
		if ends[i] == nil {
			continue
		}
		cell, cmp, err := nearest(ends[i], t)
		if err != nil {
			return 0, 0, err
		}
		if keys[i] = coding.Key(cell); cmp == inward {
			empty = empty || keys[i] == [2]uint64{coding.Max(), 0}[i]
			keys[i] += uint64(inward)
		}
	}
	if empty {
		return 1, 0, nil
	}
	return keys[0], keys[1], nil
}
