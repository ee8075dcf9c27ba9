// Package rows presents dense data as rows: a table as a sparse array of one
// fragment, for the query engine, and a matrix in compressed sparse rows.
package rows

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// tileRows is about how many rows a tile has, if the budget and the chunks allow.
const tileRows = 1 << 16

// Table is columns of one length. Its one dimension numbers the rows.
type Table struct {
	format.Object
	schema  format.Schema
	columns []*source
	rows    int64
	first   int64 // the index of the first row in the columns
	origin  int64 // its number
	records bool  // its columns have no attributes of their own
}

// AsTable views an object as a sparse array, which shares its handle: closing either closes both.
func AsTable(ctx context.Context, obj object.Object) (*object.Sparse, error) {
	if s, ok := obj.(*object.Sparse); ok {
		return s, nil
	}
	h := obj.Base()
	return object.Ask(h, func() (_ *object.Sparse, err error) {
		t := &Table{Object: h.Stored}
		dim := format.Field{Name: "row", Type: nd.Int64}
		switch obj := obj.(type) {
		case *object.Array:
			err = t.addMembers(obj, &dim)
		case *object.Group:
			err = t.addArrays(ctx, obj)
		default:
			err = notTable("it is %s", object.KindOf(obj))
		}
		if err != nil {
			return nil, err
		}
		t.describe(dim, h.Container.Options.Memory)
		return &object.Sparse{Handle: h, Storage: t}, nil
	})
}

func notTable(why string, args ...any) error {
	return format.Markf(object.ErrWrongKind, why+"; a table is a sparse array, an array with one axis, or a group of arrays of one length", args...)
}

// addMembers makes a column of each member of an array's records.
func (t *Table) addMembers(a *object.Array, dim *format.Field) error {
	info := a.Data.Info()
	if len(info.Shape) != 1 {
		return notTable("it has %d axes", len(info.Shape))
	}
	t.first, t.rows = writtenRows(a)
	t.origin = t.first
	if info.Dims != nil && info.Dims[0] != "" {
		dim.Name = info.Dims[0]
	}
	if info.Origin != nil {
		if t.origin += info.Origin[0]; info.UnsignedOrigin && (t.origin < 0 || t.origin+t.rows < 0) {
			dim.Type = nd.Uint64
		}
	}
	if info.Type.Kind != nd.Record {
		name := info.Settings["attribute"]
		if name == "" {
			name = "value"
		}
		t.columns = []*source{newSource(a.Handle, name, a.Data)}
		return nil
	}
	t.records = true
	for _, f := range info.Type.Fields {
		member, err := view.Member(a.Data, f.Name)
		if err != nil {
			return err
		}
		t.columns = append(t.columns, newSource(a.Handle, f.Name, member))
	}
	return nil
}

// writtenRows is the cells of an array with one axis that count as rows. All of a slice do.
func writtenRows(a *object.Array) (first, count int64) {
	shape := a.Data.Info().Shape
	if whole := a.Stored.(format.Dataset).Info(); whole.Occupied != nil && slices.Equal(shape, whole.Shape) {
		box := whole.Occupied
		return box.Lo[0], box.Hi[0] - box.Lo[0]
	}
	return 0, shape[0]
}

// addArrays makes a column of each member of a group.
func (t *Table) addArrays(ctx context.Context, g *object.Group) error {
	links, err := g.StoredLinks(ctx)
	if err != nil {
		return err
	}
	if len(links) == 0 {
		return notTable("it is an empty group")
	}
	for i, link := range links {
		obj, err := g.Follow(ctx, link)
		if err != nil {
			return err
		}
		_ = obj.Close() // the group keeps the container open
		a, ok := obj.(*object.Array)
		if !ok {
			return notTable("its member %q is %s", link.Name, object.KindOf(obj))
		}
		shape := a.Shape()
		if len(shape) == 0 {
			return notTable("its member %q has no axes", link.Name)
		}
		if i > 0 && shape[0] != t.rows {
			return notTable("its member %q has shape %v, where %q has %d rows", link.Name, shape, links[0].Name, t.rows)
		}
		t.rows, t.columns = shape[0], append(t.columns, newSource(a.Handle, link.Name, a.Data))
	}
	return nil
}

// describe makes the schema. A tile is whole chunks, unless the budget is too small for that.
func (t *Table) describe(dim format.Field, memory int64) {
	chunk, rowBytes := int64(1), int64(8)
	fields := []format.Field{dim}
	for _, c := range t.columns {
		fields, rowBytes = append(fields, c.Field), rowBytes+c.cellBytes()
		if chunks := c.array.Data.Info().Chunks; len(chunks) > 0 {
			chunk = max(chunk, chunks[0])
		}
	}
	for slices.ContainsFunc(fields[1:], func(f format.Field) bool { return f.Name == fields[0].Name }) {
		fields[0].Name += "_"
	}
	capacity := max(min(max(tileRows, chunk), memory/64/rowBytes, 1<<24), 1)
	if capacity > chunk {
		capacity -= capacity % chunk
	}
	t.schema = format.Schema{Fields: fields, Rank: 1, Capacity: int(capacity)}
}

// Meant is the table of the values that the cells mean: unpacked, and null where they are marked as missing.
func (t *Table) Meant(ctx context.Context) (*Table, error) {
	if t.records {
		return t, nil
	}
	m := *t
	m.columns, m.schema.Fields = nil, slices.Clone(t.schema.Fields)
	for i, c := range t.columns {
		meant, err := c.meant(ctx)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		m.columns, m.schema.Fields[i+1] = append(m.columns, meant), meant.Field
	}
	return &m, nil
}

// Schema implements format.Sparse.
func (t *Table) Schema(context.Context) (*format.Schema, error) { return &t.schema, nil }

// History implements format.Sparse.
func (t *Table) History(context.Context) (*format.History, error) {
	if t.rows == 0 {
		return &format.History{}, nil
	}
	return &format.History{Fragments: []format.Fragment{{
		Name: "of all rows", Tiles: tiles{t}.count(), Cells: t.rows, Bounds: numbers(t.origin, t.origin+t.rows-1),
		Open: func(context.Context) (format.Tiles, error) { return tiles{t}, nil },
	}}}, nil
}

func numbers(values ...int64) []format.Column {
	return []format.Column{{Size: 8, Data: recast.Slice[byte](values)}}
}

// tiles is a table's one fragment.
type tiles struct{ *Table }

func (t tiles) count() int { return int((t.rows-1)/int64(t.schema.Capacity)) + 1 }

func (t tiles) start(tile int) int64 { return int64(tile) * int64(t.schema.Capacity) }

func (t tiles) Cells(tile int) int { return int(min(int64(t.schema.Capacity), t.rows-t.start(tile))) }

func (t tiles) Bounds(context.Context) ([]format.Column, error) {
	ends := make([]int64, 0, 2*t.count())
	for tile := range t.count() {
		first := t.origin + t.start(tile)
		ends = append(ends, first, first+int64(t.Cells(tile))-1)
	}
	return numbers(ends...), nil
}

func (tiles) Has(field int) bool                                     { return field >= 0 }
func (tiles) Stats(context.Context, int) ([]format.TileStats, error) { return nil, nil }
func (tiles) Sums(context.Context, int) ([]uint64, error)            { return nil, nil }
func (tiles) TextBounds(context.Context, int) (format.Column, error) { return format.Column{}, nil }
func (tiles) Applied(context.Context, format.Delete) (bool, error)   { return false, nil }
func (tiles) Close() error                                           { return nil }

func (t tiles) Locate(_ context.Context, field int) (func(int) (format.Stored, error), error) {
	if field > 0 {
		c := t.columns[field-1]
		return func(tile int) (format.Stored, error) {
			return c.stored(t.first+t.start(tile), int64(t.Cells(tile))), nil
		}, c.refusal
	}
	return func(tile int) (format.Stored, error) {
		return format.Stored{Size: 8 * int64(t.Cells(tile)), Assemble: func([][]byte) (format.Column, error) {
			rows, first := make([]int64, t.Cells(tile)), t.origin+t.start(tile)
			for i := range rows {
				rows[i] = first + int64(i)
			}
			return numbers(rows...)[0], nil
		}}, nil
	}, nil
}
