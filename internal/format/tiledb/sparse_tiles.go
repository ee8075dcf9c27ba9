package tiledb

import (
	"context"
	"math"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/recast"
)

// sparseTiles is an open fragment, seen through the array's schema, which may be later than its own.
type sparseTiles struct {
	reader  *fragment.Reader
	schema  *schema.Schema
	applied map[string]bool // the deletes that it accounts for, once read
}

func (t *sparseTiles) Bounds(ctx context.Context) ([]format.Column, error) {
	return t.reader.Bounds(ctx)
}
func (t *sparseTiles) Cells(tile int) int { return t.reader.Cells(tile) }
func (t *sparseTiles) Close() error       { return t.reader.Close() }

// slot is where the fragment stores a field; ok is false if it does not.
func (t *sparseTiles) slot(field int) (slot int, ok bool) {
	l, s := t.reader.Layout, t.schema
	switch {
	case field == format.Written:
		return l.TimeSlot(), l.Timed
	case field == format.Deleted:
		return l.DeleteTimeSlot(), l.Marked
	case field < len(s.Dims):
		return l.DimSlot(field), true
	}
	return l.Attr(&s.Attrs[field-len(s.Dims)])
}

func (t *sparseTiles) Has(field int) bool {
	_, ok := t.slot(field)
	return ok
}

func (t *sparseTiles) Stats(ctx context.Context, field int) ([]format.TileStats, error) {
	slot, ok := t.slot(field)
	// The statistics are of the cells that were given, and not of those that the filter has rounded.
	if !ok || t.reader.Schema.Attrs[slot].Filters.Rounds() {
		return nil, nil
	}
	stored, err := t.reader.Stats(ctx, slot)
	attr, n := &t.reader.Schema.Attrs[slot], t.reader.Tiles()
	if err != nil || min(stored.Min.Len(), stored.Max.Len(), len(stored.Sums)) < n || attr.Nullable && len(stored.Nulls) < n {
		return nil, err
	}
	stats := make([]format.TileStats, n)
	for i := range stats {
		// A NaN makes libtiledb forget the least and greatest value so far. It shows
		// in the sum, unless that had already stopped at its limit.
		sound := !attr.Type.IsFloat() || math.Abs(math.Float64frombits(stored.Sums[i])) < math.MaxFloat64
		stats[i] = format.TileStats{Known: sound, Min: recast.Bits(stored.Min.Cell(i)), Max: recast.Bits(stored.Max.Cell(i))}
		if attr.Nullable {
			stats[i].Nulls = int(stored.Nulls[i])
		}
	}
	return stats, nil
}

// Sums is the sum of each tile of an attribute that has Stats, as the bits of an int64, uint64 or float64.
func (t *sparseTiles) Sums(ctx context.Context, field int) ([]uint64, error) {
	slot, _ := t.slot(field)
	return t.reader.Sums(ctx, slot)
}

// TextBounds is the least and greatest text of each tile of an attribute in turn, or null where they are not known.
func (t *sparseTiles) TextBounds(ctx context.Context, field int) (format.Column, error) {
	slot, ok := t.slot(field)
	if !ok {
		return format.Column{}, nil
	}
	return t.reader.TextBounds(ctx, slot)
}

func (t *sparseTiles) Locate(ctx context.Context, field int) (func(int) (format.Stored, error), error) {
	slot, ok := t.slot(field)
	if !ok {
		attr := &t.schema.Attrs[field-len(t.schema.Dims)]
		return func(tile int) (format.Stored, error) { return filled(attr, t.Cells(tile)), nil }, nil
	}
	column, err := t.reader.Column(ctx, slot)
	if err != nil {
		return nil, err
	}
	joining := column.Field().Varies() || t.reader.Version == 1
	return func(tile int) (stored format.Stored, err error) {
		if stored.Parts, err = column.Parts(tile); err != nil {
			return stored, err
		}
		for _, part := range stored.Parts {
			if stored.Size += part.Size; part.Size < 0 || stored.Size < 0 || stored.Size > math.MaxInt64/2 {
				return stored, format.Corruptf("it claims %d bytes", uint64(part.Size))
			}
		}
		stored.Plain = len(stored.Parts) == 1 && !joining && t.reader.Version >= 5
		if joining {
			stored.Size += 8 * int64(t.Cells(tile)+1)
		}
		stored.Assemble = func(parts [][]byte) (format.Column, error) { return column.Join(tile, parts) }
		return stored, nil
	}, nil
}

// filled is a tile of an attribute's fill value.
func filled(attr *schema.Field, cells int) format.Stored {
	return format.Stored{Size: int64(cells+1) * int64(len(attr.Fill)+9), Assemble: func([][]byte) (format.Column, error) {
		c := format.Column{Size: attr.CellSize(), Data: slices.Repeat(attr.Fill, cells)}
		if attr.Varies() {
			c.Offsets = make([]uint64, cells+1)
			for i := range c.Offsets {
				c.Offsets[i] = uint64(i * len(attr.Fill))
			}
		}
		if attr.Nullable && !attr.FillValid {
			c.Valid = make([]byte, cells)
		}
		return c, nil
	}}
}

func (t *sparseTiles) Applied(ctx context.Context, d format.Delete) (bool, error) {
	marker, stored := d.Tag.(string)
	if !stored || !t.reader.Marked {
		return false, nil
	}
	if t.applied == nil {
		markers, err := t.reader.Conditions(ctx)
		if err != nil {
			return false, err
		}
		t.applied = map[string]bool{}
		for _, marker := range markers {
			t.applied[path.Base(marker)] = true
		}
	}
	return t.applied[path.Base(marker)], nil
}
