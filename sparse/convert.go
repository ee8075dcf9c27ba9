package sparse

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// convert gives cells another type. Only floats are ever rounded; any other
// value that would change is a RowError, which counts from the column's first row.
func convert(c column.Column, from, to nd.Type) (column.Column, error) {
	if from.Equal(to) || predicate.IsText(from) && predicate.IsText(to) && from.IsSpan() && to.IsSpan() {
		return c, nil
	}
	out, cell := format.NewColumn(to), converter(from, to)
	var buffer []byte
	for i := range c.Len() {
		if c.Null(i) {
			column.Pad(&out, 1)
			continue
		}
		ok := cell != nil
		if ok {
			buffer, ok = cell(buffer[:0], c.Cell(i))
		}
		if !ok {
			return out, &RowError{Row: int64(i), Err: format.Markf(nd.ErrConvert, "%s is not a value of %s", predicate.Show(&c, i, from), typeName(to))}
		}
		out.Add(buffer)
	}
	out.Valid = c.Valid
	return out, nil
}

// checkExact refuses integers that a float would round.
func checkExact(c column.Column, from, to nd.Type) error {
	for from.Elem != nil && to.Elem != nil {
		from, to = *from.Elem, *to.Elem
	}
	check := func(data []byte) error {
		return nd.CheckExact(nd.Wrap(from, nd.Shape{int64(len(data) / from.Size)}, data), to)
	}
	if to.Kind != nd.Float || from.Kind != nd.Int && from.Kind != nd.Uint || check(c.Data) == nil {
		return nil
	}
	for i := range c.Len() {
		if err := check(c.Cell(i)); err != nil && !c.Null(i) {
			return &RowError{Row: int64(i), Err: err}
		}
	}
	return nil
}

// checkCoordinates refuses a float64 that a float32 dimension would show as another number,
// since its cell would move. One such as 0.1 shows as itself.
func checkCoordinates(c column.Column, from, to nd.Type) error {
	if !from.Equal(nd.Float64) || !to.Equal(nd.Float32) {
		return nil
	}
	for i := range c.Len() {
		v := math.Float64frombits(recast.Bits(c.Cell(i)))
		if float64(float32(v)) == v || math.IsNaN(v) || c.Null(i) {
			continue
		}
		if shown, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', -1, 32), 64); shown != v {
			return &RowError{Row: int64(i), Err: format.Markf(nd.ErrConvert, "the coordinate %v is not a value of float32", v)}
		}
	}
	return nil
}

func typeName(t nd.Type) string { return Field{Type: t}.TypeName() }

// cellConverter appends to dst the converted form of a cell, if it has one.
type cellConverter func(dst, cell []byte) (_ []byte, ok bool)

// converter is nil if no value of one type is a value of the other.
func converter(from, to nd.Type) cellConverter {
	a, b := column.CodingOf(from), column.CodingOf(to)
	switch {
	case predicate.IsText(from) && predicate.IsText(to):
		return func(dst, cell []byte) ([]byte, bool) {
			if from.Kind == nd.Bytes {
				cell = bytes.TrimRight(cell, "\x00")
			}
			if dst = append(dst, cell...); to.IsSpan() {
				return dst, true
			}
			return append(dst, make([]byte, max(to.Size-len(cell), 0))...), len(cell) <= to.Size
		}
	case from.Kind == nd.String && b.Size > 0:
		return func(dst, cell []byte) ([]byte, bool) {
			value, err := predicate.Cell(string(cell), to)
			return append(dst, value...), err == nil
		}
	case predicate.IsText(from) || predicate.IsText(to):
	case from.Elem != nil && to.Elem != nil:
		return listConverter(from, to)
	case isTime(from) && from.Kind == to.Kind:
		rescale := rescaler(from.Unit, to.Unit)
		return func(dst, cell []byte) ([]byte, bool) {
			v, ok := int64(recast.Bits(cell)), true
			if v != notATime {
				v, ok = rescale(v)
			}
			return appendBits(dst, uint64(v), 8), ok
		}
	case a.Size > 0 && b.Size > 0 && !isTime(from):
		return numberConverter(a, b, to.Kind == nd.Bool)
	}
	return nil
}

func appendBits(dst []byte, bits uint64, size int) []byte {
	dst = slices.Grow(dst, size)[:len(dst)+size]
	putBits(dst[len(dst)-size:], bits)
	return dst
}

func listConverter(from, to nd.Type) cellConverter {
	element, size := converter(*from.Elem, *to.Elem), from.Elem.Size
	if element == nil {
		return nil
	}
	return func(dst, cell []byte) (_ []byte, ok bool) {
		for ok = to.IsSpan() || len(cell)/size == to.Size/to.Elem.Size; ok && len(cell) > 0; cell = cell[size:] {
			dst, ok = element(dst, cell[:size])
		}
		return dst, ok
	}
}

func numberConverter(from, to column.Coding, toBool bool) cellConverter {
	most := to.Max() - to.Zero()
	if toBool {
		most = 1
	}
	return func(dst, cell []byte) ([]byte, bool) {
		key := from.Key(cell)
		f, negative := from.Number(key), key < from.Zero()
		switch {
		case to.Float() && to.Size == 4:
			return appendBits(dst, uint64(math.Float32bits(float32(f))), 4), math.IsInf(float64(float32(f)), 0) == math.IsInf(f, 0)
		case to.Float():
			return appendBits(dst, math.Float64bits(f), 8), true
		}
		size, whole := max(key, from.Zero())-min(key, from.Zero()), true
		if from.Float() {
			size, whole = uint64(math.Abs(f)), f == math.Trunc(f) && math.Abs(f) < 1<<64
		}
		if negative {
			return appendBits(dst, -size, to.Size), whole && size <= to.Zero()
		}
		return appendBits(dst, size, to.Size), whole && size <= most
	}
}
