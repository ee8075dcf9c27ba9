package tiledb

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// mapping says how attributes make up the cells of a dense array.
type mapping struct {
	cell    nd.Type
	columns []*column
}

// column is one attribute, and its place in a cell.
type column struct {
	attr      *schema.Field
	offset    int
	value     nd.Type // if the attribute is nullable, a byte follows it
	labels    *labels // set if the attribute holds indexes of values
	emptyFill bool
}

func (c *column) leafType() nd.Type {
	if c.attr.Nullable {
		return nd.NullableOf(c.value)
	}
	return c.value
}

// anonymous is the name that attributes with none had before TileDB 2.
const anonymous = "__attr"

// assemble lays columns side by side: as a record, unless there is only one.
func assemble(columns []*column) *mapping {
	if len(columns) == 1 {
		return &mapping{columns[0].leafType(), columns}
	}
	fields := make([]nd.Field, len(columns))
	for i, c := range columns {
		fields[i] = nd.Field{Name: c.attr.Name, Type: c.leafType()}
	}
	m := &mapping{nd.RecordOf(fields...), columns}
	for i, c := range columns {
		c.offset = m.cell.Fields[i].Offset
	}
	return m
}

// mapCells reads attributes as the description says, or if that no longer fits them, as TileDB-Py does.
func mapCells(ctx context.Context, attrs []schema.Field, d description,
	enumeration func(context.Context, string) (*schema.Enumeration, error)) (*mapping, error) {
	columns := make([]*column, len(attrs))
	for i := range attrs {
		attr := &attrs[i]
		c := &column{attr: attr, value: cellType(attr), emptyFill: slices.Contains(d.EmptyFill, attr.Name)}
		if attr.Enum != "" {
			e, err := enumeration(ctx, attr.Enum)
			if err != nil {
				return nil, err
			}
			c.labels, c.value = &labels{Enumeration: e}, cellType(&schema.Field{Type: e.Type, Count: e.Count})
		}
		columns[i] = c
	}
	if d.Type == nil {
		return assemble(columns), nil
	}
	parts := leaves(d.Type.Type, "", 0)
	if !slices.EqualFunc(parts, attrs, func(l leaf, attr schema.Field) bool {
		f, err := storeAs(l.t)
		return err == nil && f.Type == attr.Type && f.Count == attr.Count && f.Nullable == attr.Nullable && attr.Enum == ""
	}) {
		return assemble(columns), nil
	}
	for i, c := range columns {
		if c.offset, c.value = parts[i].offset, parts[i].t; c.attr.Nullable {
			c.value = *c.value.Elem
		}
	}
	return &mapping{d.Type.Type, columns}, nil
}

// verbatim maps the same attributes as their stored bytes, which come back exactly as they were.
func (m *mapping) verbatim() *mapping {
	columns := make([]*column, len(m.columns))
	for i, c := range m.columns {
		columns[i] = &column{attr: c.attr, value: nd.Type{Kind: nd.Opaque, Size: c.attr.CellSize()}, emptyFill: c.emptyFill}
		if c.attr.Varies() {
			columns[i].value = nd.ListOf(nd.Uint8)
		}
	}
	return assemble(columns)
}

// member maps one member of the cells alone; ok is false if there is none of the name.
func (m *mapping) member(name string) (_ *mapping, ok bool) {
	f, ok := m.cell.Field(name)
	if first := m.columns[0]; len(m.columns) == 1 && first.leafType().Equal(m.cell) {
		return m, name == first.attr.Name || name == "" && first.attr.Name == anonymous
	}
	part := &mapping{cell: f.Type}
	for _, c := range m.columns {
		if moved := *c; c.offset >= f.Offset && c.offset < f.Offset+f.Type.Size {
			moved.offset -= f.Offset
			part.columns = append(part.columns, &moved)
		}
	}
	return part, ok
}

// plain reports whether the cells are the bytes of one attribute.
func (m *mapping) plain() bool {
	c := m.columns[0]
	return len(m.columns) == 1 && !c.attr.Nullable && c.labels == nil && c.attr.CellSize() == m.cell.Size
}

// fill is the cell of the attributes' fill values.
func (m *mapping) fill() (nd.Array, error) {
	cell := nd.New(m.cell, nil)
	for _, c := range m.columns {
		if err := c.scatter(cell, 0, c.fill(), 0, 1); err != nil {
			return nd.Array{}, err
		}
	}
	return cell, nil
}
