package tiledb

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/condition"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// sparseArray is a sparse array. Its fields are the schema's dimensions, and then its attributes.
type sparseArray struct{ *array }

func openSparse(a *array) (format.Object, error) { return sparseArray{a}, nil }

var sparseOrders = []schema.Order{format.RowMajor: schema.RowMajor, format.ColMajor: schema.ColMajor, format.Hilbert: schema.Hilbert}

// Schema implements format.Sparse.
func (a sparseArray) Schema(ctx context.Context) (*format.Schema, error) {
	s := a.Array.Schema
	if s.Capacity > maxCapacity {
		return nil, format.Markf(format.ErrLimit, "its capacity is %d cells; the limit is %d", s.Capacity, maxCapacity)
	}
	out := &format.Schema{
		Fields: a.fields(), Rank: len(s.Dims), Capacity: int(s.Capacity), Duplicates: s.Duplicates,
		CellOrder: format.Order(slices.Index(sparseOrders, s.CellOrder)),
		TileOrder: format.Order(max(slices.Index(sparseOrders[:format.Hilbert], s.TileOrder), 0)),
	}
	return out, a.Env.Each(ctx, len(s.Attrs), func(ctx context.Context, i int) error {
		if s.Attrs[i].Enum == "" {
			return nil
		}
		e, err := a.Enumeration(ctx, s.Attrs[i].Enum)
		if err == nil {
			out.Fields[out.Rank+i].Enum = &format.Enum{Type: sparseType(e.Type, e.Count), Values: e.Values, Ordered: e.Ordered}
		}
		return err
	})
}

// maxCapacity lets a cell's place in its tile be 32 bits.
const maxCapacity = 1<<31 - 1

// fields is those of the schema, without their enumerations.
func (a sparseArray) fields() []format.Field {
	s := a.Array.Schema
	fields := make([]format.Field, len(s.Dims)+len(s.Attrs))
	for i, f := range slices.Concat(s.Dims, s.Attrs) {
		out := &fields[i]
		*out = format.Field{Name: f.Name, Type: sparseType(f.Type, f.Count), Nullable: f.Nullable, Codec: f.Filters.Spec()}
		if i >= len(s.Dims) {
			continue
		}
		if len(f.Filters.Filters) == 0 {
			out.Codec = s.Coords.Spec()
		}
		if f.Varies() {
			out.Type = nd.Text
		} else {
			out.Domain, out.Extent = endsOf(&f, f.Domain), format.Column{Size: f.CellSize(), Data: f.Extent}
		}
		if s.Current != nil {
			out.Current = endsOf(&f, s.Current[i])
		}
	}
	return fields
}

func endsOf(dim *schema.Field, r schema.Range) format.Column {
	c := format.Column{Size: dim.CellSize()}
	c.Add(r.Lo)
	c.Add(r.Hi)
	return c
}

// sparseType is the type of cells of count elements. As in TileDB-Py, chars are bytes, not text.
func sparseType(t datatype.Type, count uint32) nd.Type {
	switch varies := count == schema.Varying; {
	case varies && t.IsText() && t != datatype.Char:
		text := nd.Text
		text.ASCII = t == datatype.ASCII
		return text
	case varies && (t.IsText() || t.IsBytes()):
		return nd.ListOf(nd.Type{Kind: nd.Opaque, Size: 1})
	case varies:
		return nd.ListOf(t.Element())
	case t.IsText():
		return nd.Type{Kind: nd.Bytes, Size: int(count)}
	case t.IsBytes():
		return nd.Type{Kind: nd.Opaque, Size: int(count)}
	case count > 1:
		return nd.VectorOf(t.Element(), int64(count))
	}
	return t.Element()
}

// History implements format.Sparse.
func (a sparseArray) History(ctx context.Context) (*format.History, error) {
	h := &format.History{Now: a.Env.Until, Fragments: make([]format.Fragment, len(a.Fragments)), Deletes: make([]format.Delete, len(a.Deletes))}
	dims := a.Array.Schema.Dims
	for i, f := range a.Fragments {
		if f.Dense || f.Tiles() < 1 || f.Tiles() > maxCapacity || f.Cells(f.Tiles()-1) < 1 || max(f.Cells(0), f.Cells(f.Tiles()-1)) > maxCapacity {
			return nil, format.Corruptf("fragment %s is dense, or has a number of tiles or cells that cannot be", f.Name.Text)
		}
		out := &h.Fragments[i]
		*out = format.Fragment{
			Name: f.Name.Text, First: f.Name.Start, Last: f.Name.End, Timed: f.Timed, Marked: f.Marked,
			Tiles: f.Tiles(), Cells: int64(f.Tiles()-1)*int64(f.Cells(0)) + int64(f.Cells(f.Tiles()-1)),
			Bounds: make([]format.Column, len(dims)),
			Open: func(context.Context) (format.Tiles, error) {
				return &sparseTiles{reader: f.Open(), schema: a.Array.Schema}, nil
			},
		}
		for d := range dims {
			out.Bounds[d] = endsOf(&dims[d], f.Domain[d])
		}
	}
	fields := a.fields()
	return h, a.Env.Each(ctx, len(a.Deletes), func(ctx context.Context, i int) error {
		d := a.Deletes[i]
		content, err := a.Condition(ctx, d)
		if err != nil {
			return err
		}
		h.Deletes[i] = format.Delete{Time: d.Time, Tag: d.Marker}
		if h.Deletes[i].Keep, err = condition.Parse(content, fields); err != nil {
			return fmt.Errorf("%s: %w", d.Marker, err)
		}
		return nil
	})
}
