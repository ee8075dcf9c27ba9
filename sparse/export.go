package sparse

import (
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// exporter turns batches into Arrow's. Where the layouts agree they share memory.
type exporter struct {
	schema *arrow.Schema
	fields []*format.Field
	labels []arrow.ArrayData // for each field that is exported as a dictionary
	Select
}

func newExporter(schema *format.Schema, fields []int, sel Select) (*exporter, error) {
	e := &exporter{Select: sel, labels: make([]arrow.ArrayData, len(fields))}
	var list []arrow.Field
	for i, field := range fields {
		f := &schema.Fields[field]
		out := arrow.Field{Name: f.Name, Type: e.arrowType(f.Type), Nullable: f.Nullable}
		if isTime(f.Type) {
			out.Metadata = arrow.NewMetadata([]string{typeKey}, []string{f.Type.String()})
			out.Nullable = f.Nullable || !sel.Raw
		}
		if f.Enum != nil && !sel.Raw {
			var err error
			if e.labels[i], err = e.data(f.Enum.Values, f.Enum.Type); err != nil {
				return nil, fmt.Errorf("the labels of %q: %w", f.Name, err)
			}
			out.Type = &arrow.DictionaryType{IndexType: e.arrowType(indexType(f)), ValueType: e.labels[i].DataType(), Ordered: f.Enum.Ordered}
			out.Nullable = true
		}
		list, e.fields = append(list, out), append(e.fields, f)
	}
	e.schema = arrow.NewSchema(list, nil)
	return e, nil
}

func indexType(f *format.Field) nd.Type {
	if f.Type.Kind == nd.Bool {
		return nd.Uint8
	}
	return f.Type
}

// export makes a record batch of b, or of as much of it as 32-bit offsets allow.
func (e *exporter) export(b column.Batch) (_ arrow.RecordBatch, rest column.Batch, err error) {
	if !e.LargeOffsets {
		n := b.Fit(math.MaxInt32)
		b, rest = b.Slice(0, n), b.Slice(n, b.Len())
	}
	columns := make([]arrow.Array, len(b))
	for i, f := range e.fields {
		var data arrow.ArrayData
		if e.labels[i] == nil {
			data, err = e.data(b[i], f.Type)
		} else {
			data, err = e.dictionary(b[i], i)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%q: %w", f.Name, err)
		}
		columns[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(e.schema, columns, int64(b.Len())), rest, nil
}

const askRaw = "; a raw query gives the cells as they are stored"

func (e *exporter) dictionary(c column.Column, i int) (arrow.ArrayData, error) {
	f := e.fields[i]
	coding, count := column.CodingOf(f.Type), uint64(f.Enum.Values.Len())
	labelled, rest := column.Bitmap{}.Full(c.Len()), column.Bitmap{}.Full(c.Len())
	if count > 0 {
		coding.Between(labelled, c.Data, coding.Zero(), coding.Zero()+min(count-1, coding.Max()-coding.Zero()))
		rest.AndNot(labelled)
	}
	for _, row := range rest.Rows(nil) {
		// As in pandas, a negative index is a missing value. The highest unsigned one is TileDB's fill value.
		key := coding.Key(c.Cell(int(row)))
		if !c.Null(int(row)) && key >= coding.Zero() && (key != coding.Max() || coding.Zero() != 0) {
			return nil, format.Corruptf("a cell has index %d, but there are %d labels"+askRaw, key-coding.Zero(), count)
		}
		setNull(&c, int(row))
		clear(c.Cell(int(row)))
	}
	valid, nulls := validity(c.Valid)
	labels := e.labels[i].(*array.Data)
	return array.NewDataWithDictionary(e.schema.Field(i).Type, c.Len(), []*memory.Buffer{valid, memory.NewBufferBytes(c.Data)}, nulls, 0, labels), nil
}

func setNull(c *column.Column, row int) {
	if c.Valid == nil {
		c.Valid = slices.Repeat([]byte{1}, c.Len())
	}
	c.Valid[row] = 0
}

// pack makes a bit of each byte.
func pack(flags []byte) *memory.Buffer {
	bits := column.Bitmap{}.Full(len(flags))
	column.Coding{Size: 1}.Between(bits, flags, 1, math.MaxUint8)
	return memory.NewBufferBytes(recast.Slice[byte](bits))
}

func validity(valid []byte) (bits *memory.Buffer, nulls int) {
	for _, v := range valid {
		if v == 0 {
			nulls++
		}
	}
	if nulls == 0 {
		return nil, 0
	}
	return pack(valid), nulls
}

func (e *exporter) data(c column.Column, t nd.Type) (_ arrow.ArrayData, err error) {
	n := c.Len()
	if isTime(t) && !e.Raw {
		if c, err = exportTimes(c, t); err != nil {
			return nil, err
		}
	}
	valid, nulls := validity(c.Valid)
	buffers, values := []*memory.Buffer{valid}, c.Data
	if t.IsSpan() {
		var offsets []byte
		if offsets, values, err = e.offsets(c, t); err != nil {
			return nil, err
		}
		buffers = append(buffers, memory.NewBufferBytes(offsets))
	}
	var children []arrow.ArrayData
	switch {
	case t.Kind == nd.Bool:
		buffers = append(buffers, pack(values))
	case t.Elem != nil && t.Elem.Kind != nd.Opaque:
		child, err := e.data(column.Column{Size: t.Elem.Size, Data: values}, *t.Elem)
		if err != nil {
			return nil, err
		}
		children = append(children, child)
	default:
		buffers = append(buffers, memory.NewBufferBytes(values))
	}
	return array.NewData(e.arrowType(t), n, buffers, children, nulls, 0), nil
}

// offsets is Arrow's form of cells that vary: their offsets, in elements from 0, and their values.
func (e *exporter) offsets(c column.Column, t nd.Type) (offsets, values []byte, err error) {
	if c.Len() == 0 {
		c.Offsets = []uint64{0}
	}
	first, size := c.Offsets[0], uint64(1)
	values = c.Data[first:c.Offsets[c.Len()]]
	if t.Kind == nd.List {
		size = uint64(t.Elem.Size)
	}
	if t.Kind == nd.String && !e.Raw {
		if err := checkText(c, values); err != nil {
			return nil, nil, err
		}
	}
	switch {
	case e.LargeOffsets && first == 0 && size == 1:
		return recast.Slice[byte](c.Offsets), values, nil
	case e.LargeOffsets:
		return rebase[uint64](c.Offsets, size), values, nil
	case uint64(len(values))/size > math.MaxInt32:
		return nil, nil, format.Markf(format.ErrLimit, "%d bytes are too many for 32-bit offsets; ask for large ones", len(values))
	}
	return rebase[uint32](c.Offsets, size), values, nil
}

func rebase[T uint32 | uint64](offsets []uint64, size uint64) []byte {
	out := make([]T, len(offsets))
	for i, offset := range offsets {
		if offset -= offsets[0]; size > 1 {
			offset /= size
		}
		out[i] = T(offset)
	}
	return recast.Slice[byte](out)
}

// checkText refuses what Arrow's consumers would trust to be UTF-8, and is not.
func checkText(c column.Column, values []byte) error {
	sound := utf8.Valid(values)
	for i := 0; sound && i < c.Len(); i++ {
		sound = c.Offsets[i] == c.Offsets[i+1] || utf8.RuneStart(c.Data[c.Offsets[i]])
	}
	for i := 0; !sound && i < c.Len(); i++ {
		if !c.Null(i) && !utf8.Valid(c.Cell(i)) {
			return format.Markf(nd.ErrConvert, "%.40q is not UTF-8"+askRaw, c.Cell(i))
		}
	}
	return nil
}
