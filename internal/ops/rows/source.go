package rows

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// source is a dense array as one column. Axes after the first make vectors.
type source struct {
	format.Field
	array   *object.Array
	read    nd.Type           // what its cells are read as
	indexes map[uint64]uint32 // of an enum's labels, by the bits of their values
	refusal error             // why it cannot be read, which does not keep other columns from it

	nanIsNull bool
	marks     *view.Coding // of integers that are their own values, but for those that are missing
}

// lasting is an array that can be read for as long as anything keeps its container open.
func lasting(h *object.Handle, d format.Dataset) *object.Array {
	return &object.Array{Handle: &object.Handle{Container: h.Container, Stored: h.Stored, Name: h.Name}, Data: d}
}

func newSource(h *object.Handle, name string, d format.Dataset) *source {
	s := &source{Field: format.Field{Name: name}, array: lasting(h, d)}
	t, inner := s.array.Type(), d.Info().Shape[1:]
	if s.Nullable = t.Kind == nd.Nullable; s.Nullable {
		t = *t.Elem
	}
	t, ok := columnType(t)
	if s.Type, s.read = t, t; s.Nullable {
		s.read = nd.NullableOf(t)
	}
	switch {
	case len(inner) > 0:
		ok = ok && isScalar(t) && t.Labels == nil && !s.Nullable && inner.Cells() > 0 && inner.Bytes(t.Size) < 1<<30
		s.Type = nd.VectorOf(t, inner...)
	case t.Labels != nil:
		s.Type, s.Enum, s.indexes = nd.Int32, &format.Enum{Type: nd.Text}, map[uint64]uint32{}
		for i, label := range t.Labels {
			s.Enum.Values.Add([]byte(label.Name))
			s.indexes[uint64(label.Value)&column.CodingOf(t).Max()] = uint32(i)
		}
	}
	if !ok {
		s.Type = nd.Type{Kind: nd.Opaque, Size: 1}
		s.refusal = format.Unsupportedf("a table cannot have rows of %v with shape %v; choose other columns", s.array.Type(), inner)
	}
	return s
}

func isScalar(t nd.Type) bool { return column.CodingOf(t).Size > 0 }

// columnType is the type that holds the values of t, among those that sparse arrays have.
func columnType(t nd.Type) (_ nd.Type, ok bool) {
	switch t.Kind {
	case nd.Bool, nd.Int, nd.Uint:
		return t, true
	case nd.Float:
		if t.Size == 2 {
			t = nd.Float32
		}
		return t, t.Size <= 8
	case nd.Time, nd.Duration:
		_, ok := predicate.UnitSeconds[t.Unit]
		return t, ok || t.Unit == "Y" || t.Unit == "M"
	case nd.Bytes, nd.Runes, nd.String, nd.JSON, nd.Ref:
		return nd.Text, true
	case nd.Opaque:
		return t, t.Size > 0
	case nd.List, nd.Vector:
		elem, ok := columnType(*t.Elem)
		ok = ok && elem.Labels == nil && (isScalar(elem) || t.Kind == nd.List && elem.Kind == nd.Opaque && elem.Size == 1)
		if t.Kind == nd.List {
			return nd.ListOf(elem), ok
		}
		return nd.VectorOf(elem, t.Dims...), ok && t.Size > 0
	}
	return t, false
}

// cellBytes is the memory that a cell takes to read. That of one that varies is a guess.
func (s *source) cellBytes() int64 {
	if s.Type.IsSpan() {
		return 96
	}
	if s.marks != nil {
		return int64(s.Type.Size+nd.Float32.Size) + 1
	}
	if s.Nullable || s.Enum != nil {
		return int64(s.read.Size+s.Type.Size) + 1
	}
	return int64(s.Type.Size)
}

// stored is some rows as a tile. The dense engine fetches and decodes them, so their one part is empty.
func (s *source) stored(start, count int64) format.Stored {
	l := &loader{source: s, rows: nd.Between(start, start+count)}
	return format.Stored{
		Parts: []format.Blob{{File: l}}, Size: count * s.cellBytes(),
		Assemble: func([][]byte) (format.Column, error) { return s.column(l.cells, int(count)) },
	}
}

// loader reads a tile's cells when its part is read.
type loader struct {
	*source
	rows  nd.Range
	cells nd.Array
}

func (l *loader) ReadAt(ctx context.Context, _ []byte, _ int64) error {
	sel := l.array.Shape().All()
	sel[0] = l.rows
	l.cells = nd.New(l.read, sel.Shape())
	return l.array.ReadInto(exec.WithProgress(ctx, nil), l.cells, sel)
}

func (s *source) column(cells nd.Array, count int) (format.Column, error) {
	c := format.NewColumn(s.Type)
	if s.nanIsNull {
		c.Data, c.Valid = cells.Data, notNaN(cells)
		return c, nil
	}
	if s.marks != nil {
		values := nd.New(nd.Float32, cells.Shape)
		err := s.marks.Apply(values, cells)
		c.Data, c.Valid = cells.Data, notNaN(values)
		return c, err
	}
	if c.Size > 0 && !s.Nullable && s.Enum == nil {
		c.Data = cells.Data
		return c, nil
	}
	var valid []byte
	c.Data = make([]byte, 0, count*c.Size)
	for cell := range slices.Chunk(cells.Data, s.read.Size) {
		if s.Nullable {
			last := len(cell) - 1
			if valid, cell = append(valid, cell[last]), cell[:last]; valid[len(valid)-1] == 0 {
				column.Pad(&c, 1)
				continue
			}
		}
		switch {
		case s.Enum != nil:
			index, ok := s.indexes[recast.Bits(cell)]
			if !ok {
				return c, format.Markf(nd.ErrConvert, "a cell of the enum holds %#x, which has no label", recast.Bits(cell))
			}
			c.Data = binary.LittleEndian.AppendUint32(c.Data, index)
		case c.Size == 0:
			c.Add(cells.Heap.Get(cell))
		default:
			c.Add(cell)
		}
	}
	c.Valid = valid
	return c, nil
}

// meant is the column of the values that the cells mean, in which those that are marked as missing are null.
func (s *source) meant(ctx context.Context) (*source, error) {
	stored := s.array.Data
	decoded, err := view.Decode(ctx, stored)
	if err != nil {
		return nil, err
	}
	attrs, err := stored.Attrs(ctx)
	if err != nil {
		return nil, err
	}
	if kind := s.Type.Kind; (kind == nd.Int || kind == nd.Uint) && decoded.Info() != stored.Info() {
		// They stay integers if they can, since floats would make large ones equal.
		coding, err := view.ReadCoding(stored.Info(), attrs)
		if !coding.Scaled() {
			m := *s
			m.Type, m.Nullable, m.marks = coding.Counts, true, &coding
			return &m, err
		}
	}
	marks := stored.Info().Masks || slices.ContainsFunc(attrs, func(a format.Attr) bool { return a.Name == "_FillValue" || a.Name == "missing_value" })
	m := newSource(s.array.Handle, s.Name, decoded)
	if m.Type.Kind == nd.Float && !m.Nullable && (marks || decoded.Info() != stored.Info()) {
		m.Nullable, m.nanIsNull = true, true
	}
	return m, nil
}

// notNaN is 1 for each of some floats that is a number.
func notNaN(floats nd.Array) []byte {
	coding, valid := column.CodingOf(floats.Type), make([]byte, floats.Shape.Cells())
	numbers := column.Bitmap{}.Full(len(valid))
	lo, hi := coding.Limits()
	coding.Between(numbers, floats.Data, lo, hi)
	for _, row := range numbers.Rows(nil) {
		valid[row] = 1
	}
	return valid
}
