package sparse

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

var errIndex = errors.New("its index is outside its dictionary")

// importColumn is an Arrow array as cells of t, which is [typeOf] its type. They
// may share its memory. Here a RowError counts from the array's first row.
func importColumn(a arrow.Array, t nd.Type) (c column.Column, err error) {
	c, n := format.NewColumn(t), a.Len()
	if n == 0 {
		return c, nil
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return importColumn(a.Storage(), t)
	case *array.Dictionary:
		return importDictionary(a, t)
	case *array.Null:
		column.Pad(&c, n)
		c.Valid = make([]byte, n)
		return c, nil
	case *array.Boolean:
		c.Data = flags(n, a.Value)
	case *array.Float16:
		c.Data = widen(a.Values(), func(i int) float32 { return a.Value(i).Float32() })
	case *array.Date32:
		c.Data = widen(a.Date32Values(), func(i int) int64 { return int64(a.Value(i)) })
	case *array.Time32:
		c.Data = widen(a.Time32Values(), func(i int) int64 { return int64(a.Value(i)) })
	case *array.FixedSizeBinary:
		c.Data = fixedValues(a, t.Size)
	case interface{ Value(int) string }:
		for i := range n {
			c.Data = append(c.Data, a.Value(i)...)
			c.Add(nil)
		}
	case interface{ Value(int) []byte }:
		for i := range n {
			c.Add(a.Value(i))
		}
	case array.ListLike:
		c, err = importList(a, t)
	default:
		c.Data = fixedValues(a, t.Size)
	}
	if a.NullN() > 0 {
		c.Valid = flags(n, a.IsValid)
	}
	return c, err
}

func fixedValues(a arrow.Array, size int) []byte {
	return a.Data().Buffers()[1].Bytes()[a.Data().Offset()*size:][:a.Len()*size]
}

func flags(n int, flag func(int) bool) []byte {
	out := make([]byte, n)
	for i := range out {
		if flag(i) {
			out[i] = 1
		}
	}
	return out
}

func widen[F, T any](from []F, value func(int) T) []byte {
	out := make([]T, len(from))
	for i := range out {
		out[i] = value(i)
	}
	return recast.Slice[byte](out)
}

func importDictionary(a *array.Dictionary, t nd.Type) (column.Column, error) {
	c := format.NewColumn(t)
	values, err := importColumn(a.Dictionary(), t)
	if err != nil {
		return c, err
	}
	if values.Len() == 0 {
		column.Pad(&values, 1)
	}
	rows := make([]uint32, a.Len())
	for i := range rows {
		if a.IsNull(i) {
			continue
		}
		index := a.GetValueIndex(i)
		if index < 0 || index >= min(a.Dictionary().Len(), math.MaxUint32) {
			return c, &RowError{Row: int64(i), Err: errIndex}
		}
		rows[i] = uint32(index)
	}
	column.Take(&c, &values, rows)
	for i := 0; a.NullN() > 0 && i < len(rows); i++ {
		if a.IsNull(i) {
			setNull(&c, i)
		}
	}
	return c, nil
}

func importList(a array.ListLike, t nd.Type) (column.Column, error) {
	first, last := int64(math.MaxInt64), int64(0) // a slice of lists keeps all of their values
	for i := range a.Len() {
		if start, end := a.ValueOffsets(i); a.IsValid(i) {
			first, last = min(first, start), max(last, end)
		}
	}
	first = min(first, last)
	used := array.NewSlice(a.ListValues(), first, last)
	defer used.Release()
	c := format.NewColumn(t)
	values, err := importColumn(used, *t.Elem)
	for i := 0; i < a.Len() && err == nil; i++ {
		if a.IsNull(i) {
			column.Pad(&c, 1)
			continue
		}
		start, end := a.ValueOffsets(i)
		cell := values.Slice(int(start-first), int(end-first))
		if _, nulls := validity(cell.Valid); nulls > 0 {
			err = &RowError{Row: int64(i), Err: format.Markf(nd.ErrConvert, "a list holds a null")}
		}
		c.Add(cell.Data)
	}
	return c, err
}

// putBits writes the low bytes of a number to a cell.
func putBits(cell []byte, bits uint64) {
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], bits)
	copy(cell, b[:])
}
