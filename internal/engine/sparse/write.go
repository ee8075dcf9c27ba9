package sparse

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// RowError is a row of a table that cannot be written.
type RowError struct {
	Row int64 // from 0
	Err error
}

func (e *RowError) Error() string { return fmt.Sprintf("row %d (counting from 0): %v", e.Row, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

// ErrDuplicate marks two cells in one place, where the array allows none.
var ErrDuplicate = errors.New("duplicate coordinates")

// Source gives cells to emit, with a column for each field.
type Source = func(ctx context.Context, emit Emit) error

// Write sorts the cells of a source, which it only borrows and expects at least so many of, writes them as a
// fragment, and counts them. The source may change the schema as w allows.
func Write(ctx context.Context, job *exec.Job, schema *format.Schema, w format.TileWriter, source Source, expected int) (int64, error) {
	tileJob, sortJob := split(job, job.Limit()/3)
	sorter := order.NewSorter(sortJob, order.Global(schema))
	defer sorter.Close()
	// A duplicate shows only after the sort, and must be named by its row.
	sorter.Unit, sorter.Expected, sorter.Numbered = schema.Capacity, expected, !schema.Duplicates
	var count int64
	err := source(ctx, func(b column.Batch) error {
		if err := checkDomain(schema, b, count); err != nil {
			return err
		}
		count += int64(b.Len())
		job.Expect(b.Bytes())
		return sorter.Add(ctx, b)
	})
	if err != nil {
		return 0, err
	}
	t := tiler{job: tileJob, schema: schema, to: w, numbered: !schema.Duplicates, recycle: sorter.Recycle}
	return count, t.write(ctx, sorter.Drain)
}

func checkDomain(schema *format.Schema, b column.Batch, first int64) error {
	for d, f := range schema.Fields[:schema.Rank] {
		domain, name := f.Domain, "domain"
		if f.Current.Len() > 0 {
			domain, name = f.Current, "current domain"
		}
		if domain.Len() == 0 {
			continue
		}
		inside := predicate.Compile(format.Cond{Op: format.Within, Field: d, Values: domain}, schema)
		outside := column.Bitmap{}.Full(b.Len())
		if err := predicate.Not(inside).Apply(outside, given(b), new(predicate.Scratch)); err != nil {
			return err
		}
		if rows := outside.Rows(nil); len(rows) > 0 {
			return &RowError{first + int64(rows[0]), format.Markf(nd.ErrIndex, "%q is %s, outside its %s of %s to %s",
				f.Name, predicate.Show(&b[d], int(rows[0]), f.Type), name, predicate.Show(&domain, 0, f.Type), predicate.Show(&domain, 1, f.Type))}
		}
	}
	return nil
}

// given is cells in memory, of which nothing is known.
type given column.Batch

func (given) Summary(int) predicate.Summary              { return predicate.Summary{Present: predicate.Some} }
func (g given) Column(field int) (*column.Column, error) { return &g[field], nil }

// Place writes a row's coordinates: (x=1, y="a").
func Place(schema *format.Schema, b column.Batch, row int) string {
	parts := make([]string, schema.Rank)
	for d := range parts {
		parts[d] = schema.Fields[d].Name + "=" + predicate.Show(&b[d], row, schema.Fields[d].Type)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// tiler cuts cells that are in global order into tiles, and encodes them on the workers.
type tiler struct {
	job      *exec.Job
	schema   *format.Schema
	to       format.TileWriter
	numbered bool               // the last column is the rows' numbers, and duplicates are an error
	recycle  func(column.Batch) // if set, takes each batch once it is written

	steps   *exec.Ordered
	partial column.Batch // the start of a tile
	last    column.Batch // the row before it
}

func (t *tiler) write(ctx context.Context, source Source) error {
	if err := t.to.Start(ctx, t.schema); err != nil {
		return err
	}
	err := t.job.InOrder(ctx, t.job.Budget, func(ctx context.Context, steps *exec.Ordered) error {
		t.steps = steps
		add := func(b column.Batch) error {
			if err := t.add(ctx, b); err != nil || t.recycle == nil {
				return err
			}
			steps.Then(func() { t.recycle(b) })
			return nil
		}
		if err := source(ctx, add); err != nil || t.partial == nil {
			return err
		}
		return t.put(ctx, t.partial)
	})
	if err != nil {
		return err
	}
	return t.to.Finish(ctx)
}

func (t *tiler) add(ctx context.Context, b column.Batch) error {
	for capacity := t.schema.Capacity; b.Len() > 0; {
		n := min(capacity-t.partial.Len(), b.Len())
		tile := b.Slice(0, n)
		if b = b.Slice(n, b.Len()); n < capacity {
			if t.partial == nil {
				t.partial = b.Like()
			}
			if err := t.job.Fits(tileCopies * (t.partial.Bytes() + tile.Bytes())); err != nil {
				return fmt.Errorf("the first %d of a tile's %d cells: %w", t.partial.Len()+n, capacity, err)
			}
			if t.partial.Append(tile); t.partial.Len() < capacity {
				continue
			}
			tile, t.partial = t.partial, nil
		}
		if err := t.put(ctx, tile); err != nil {
			return err
		}
	}
	return nil
}

// tileCopies is the memory that a tile takes while it is encoded, in its own size.
const tileCopies = 2

func (t *tiler) put(ctx context.Context, tile column.Batch) error {
	before := t.last
	t.last = tile.Slice(tile.Len()-1, tile.Len()).Clone()
	return t.steps.Add(tileCopies*tile.Bytes(), func(context.Context) (func() error, error) {
		if t.numbered {
			if duplicate := t.findDuplicate(before, tile); duplicate != nil {
				return func() error { return duplicate }, nil //nolint:nilerr // in its turn, so that it is the same one each time
			}
			tile = tile[:len(tile)-1]
		}
		payload, err := t.to.Split(tile)
		if err != nil {
			return nil, err
		}
		free, err := dense.EncodeParts(t.job, payload.Parts)
		return func() error {
			defer free()
			write, err := t.to.Put(payload)
			if t.job.Advance(tile.Bytes()); err != nil {
				return err
			}
			return write(ctx)
		}, err
	})
}

func (t *tiler) findDuplicate(before, tile column.Batch) *RowError {
	cs := codings(t.schema)
	number := func(b column.Batch, row int) int64 { return recast.Slice[int64](b[len(b)-1].Data)[row] }
	for row, earlier := 0, 0; row < tile.Len(); before, earlier, row = tile, row, row+1 {
		if before != nil && cs.Same(before, earlier, tile, row) {
			return &RowError{number(tile, row), fmt.Errorf("%w: row %d is also at %s; remove one, or use an array that allows duplicates",
				ErrDuplicate, number(before, earlier), Place(t.schema, tile, row))}
		}
	}
	return nil
}
