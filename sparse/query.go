package sparse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	engine "github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
)

// Select chooses cells, and how they are returned. The zero value is all of them.
type Select struct {
	// Ranges limits the named dimensions. A cell in two ranges comes once, and an empty list selects nothing.
	Ranges map[string][]Range
	// Where is a condition in TileDB-Py's syntax, such as `v > 0.5 and kind in ["a", "b"]`.
	Where string
	// NaNGreatest makes a NaN pass > and >= in Where, as in SQL and Polars.
	NaNGreatest bool
	// Columns are the dimensions and attributes to return, in order. The default is all.
	Columns []string
	// Order is the order of the cells.
	Order Order
	// Limit, if not nil, is the most rows to return. The query stops once it has them.
	Limit *int64
	// Aggregates, and the columns to group By, take the place of Columns. There is then one row for
	// each group, in the order of By, with nulls first. Without By there is one row, even of no cells.
	Aggregates []Aggregate
	By         []string
	// Part further limits the first dimension; see [Partition].
	Part Range
	// LargeOffsets gives text, bytes and lists 64-bit offsets, not 32-bit ones.
	LargeOffsets bool
	// Raw returns cells as they are stored: times as int64 counts of their unit,
	// text as bytes, and enumerated attributes as their indexes.
	Raw bool
}

// Order is an order of cells.
type Order string

// The orders. The zero value is Any.
const (
	Any    Order = "any"    // whichever is fastest
	Global Order = "global" // the array's own: by space tile and then cell, or along its Hilbert curve
	Row    Order = "row"    // by the first dimension, then the second, and so on
	Col    Order = "col"    // by the last dimension first
)

func (sel Select) resolve(schema *format.Schema) (q engine.Query, err error) {
	if q.Ranges, err = predicate.Ranges(sel.Ranges, schema); err != nil {
		return q, err
	}
	if sel.Part.Lo != nil || sel.Part.Hi != nil {
		part, err := predicate.Ranges(map[string][]Range{schema.Fields[0].Name: {sel.Part}}, schema)
		if err != nil {
			return q, err
		}
		q.Ranges = predicate.Join(format.And, q.Ranges, part)
	}
	if strings.TrimSpace(sel.Where) != "" {
		if q.Where, err = predicate.Parse(sel.Where, schema); err != nil {
			return q, err
		}
		if sel.NaNGreatest {
			q.Where = predicate.NaNGreatest(q.Where, schema)
		}
	}
	if q.Limit = sel.Limit; q.Limit != nil {
		if q.Limit = new(*sel.Limit); *q.Limit < 0 {
			return q, fmt.Errorf("a limit of %d is negative", *q.Limit)
		}
	}
	if len(sel.Aggregates)+len(sel.By) > 0 {
		q.Group, err = sel.grouping(schema)
		return q, err
	}
	for _, name := range sel.Columns {
		field, err := predicate.Find(schema.Fields, name)
		if err != nil {
			return q, fmt.Errorf("column %w", err)
		}
		if slices.Contains(q.Fields, field) {
			return q, fmt.Errorf("column %q is asked for twice", name)
		}
		q.Fields = append(q.Fields, field)
	}
	if q.Fields == nil {
		q.Fields = engine.AllFields(schema)
	}
	switch sel.Order {
	case "", Any:
	case Global:
		q.Order = order.Global(schema)
	case Row:
		q.Order = order.Plain(schema, format.RowMajor)
	case Col:
		q.Order = order.Plain(schema, format.ColMajor)
	default:
		return q, fmt.Errorf("there is no order %q; there are any, global, row and col", sel.Order)
	}
	return q, nil
}

// use resolves a selection, and runs work while the array is held open.
func use[T any](ctx context.Context, a *Array, sel Select, work func(object.Held, engine.Query) (T, error)) (result T, err error) {
	held, err := object.Of(a).(*object.Sparse).Hold(ctx)
	if err != nil {
		return result, err
	}
	defer held.Release()
	err = held.Guard(func() (err error) {
		if held.Array, err = sel.meant(ctx, held.Array); err != nil {
			return err
		}
		q, err := sel.resolve(held.Schema)
		if err == nil {
			result, err = work(held, q)
		}
		return err
	})
	return result, err
}

// Count counts the cells that a query would give, and decodes only what decides that.
func Count(ctx context.Context, a *Array, sel Select) (int64, error) {
	return use(ctx, a, sel, func(held object.Held, q engine.Query) (int64, error) { return held.Count(ctx, held.Job, q) })
}

// Partition cuts a query into at most n of about equal work, and at least one.
// Each has one of the returned ranges as its Part. They rise, and do not overlap.
// Their ends are nil, int64, uint64, float64 or string; times are counts of their unit.
func Partition(ctx context.Context, a *Array, sel Select, n int) ([]Range, error) {
	return use(ctx, a, sel, func(held object.Held, q engine.Query) ([]Range, error) {
		if q.Limit != nil || q.Group != nil {
			return nil, errors.New("a query with a limit or aggregates cannot be cut into parts")
		}
		return held.Partition(ctx, held.Job, q, max(n, 1))
	})
}

// Query checks a selection, and returns a reader of its cells, which starts to
// work when first asked. The array may be closed at once. The reader keeps to the
// array's memory budget; a batch that it has returned is the caller's to count.
func Query(ctx context.Context, a *Array, sel Select) (*Reader, error) {
	return use(ctx, a, sel, func(held object.Held, q engine.Query) (_ *Reader, err error) {
		r := &Reader{ctx: ctx, query: q}
		if r.held, err = object.Of(a).(*object.Sparse).Hold(ctx); err != nil {
			return nil, err
		}
		r.held.Array, r.query.Stats = held.Array, &r.stats
		r.users.Store(1)
		r.release = sync.OnceFunc(r.held.Release)
		schema, fields := r.held.Schema, q.Fields
		if q.Group != nil {
			schema = q.Group.Result
			fields = engine.AllFields(schema)
		}
		if r.exporter, err = newExporter(schema, fields, sel); err != nil {
			r.release()
			return nil, err
		}
		return r, nil
	})
}

// Reader is a query's cells, as Arrow record batches, none of them empty. It
// frees its workers, files and memory at the end, or when it is released.
type Reader struct {
	ctx      context.Context
	held     object.Held
	query    engine.Query
	exporter *exporter
	stats    engine.Stats
	users    atomic.Int64
	release  func()

	stream  *engine.Stream
	rest    column.Batch // what was too much for one record batch
	current arrow.RecordBatch
	ended   bool
	err     error
}

var _ array.RecordReader = (*Reader)(nil)

// Schema is that of every batch.
func (r *Reader) Schema() *arrow.Schema { return r.exporter.schema }

// Next makes the next batch current. When it returns false, check Err.
func (r *Reader) Next() bool {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
	if !r.ended {
		r.err = r.held.Guard(r.advance)
	}
	if r.current == nil {
		r.end()
	}
	return r.current != nil
}

func (r *Reader) advance() (err error) {
	if r.stream == nil {
		r.stream = r.held.Stream(r.ctx, r.held.Job, r.query)
	}
	if r.rest.Len() == 0 {
		if r.rest, err = r.stream.Next(); r.rest == nil {
			return err
		}
	}
	r.current, r.rest, err = r.exporter.export(r.rest)
	return err
}

func (r *Reader) end() {
	if r.stream != nil {
		r.stream.Close()
	}
	r.ended, r.stream, r.rest = true, nil, nil
	r.release()
}

// RecordBatch is the current batch. Retain it to use it after Next.
func (r *Reader) RecordBatch() arrow.RecordBatch { return r.current }

// Record is RecordBatch, by the older name that array.RecordReader still requires.
func (r *Reader) Record() arrow.RecordBatch { return r.current }

// Err is what ended the query early, if anything did.
func (r *Reader) Err() error { return r.err }

// Retain adds a user, who must call Release.
func (r *Reader) Retain() { r.users.Add(1) }

// Release stops the query, once its last user calls it.
func (r *Reader) Release() {
	if r.users.Add(-1) == 0 {
		r.end()
		r.Next() // only to release the current batch
	}
}

// Stats is a query's work so far.
type Stats struct {
	Cells           int64 `json:"cells"`
	Fragments       int64 `json:"fragments"`
	FragmentsPruned int64 `json:"fragments_pruned"` // never opened
	Tiles           int64 `json:"tiles"`
	TilesPruned     int64 `json:"tiles_pruned"` // not searched; some may have been read to hide older cells
	BytesRead       int64 `json:"bytes_read"`   // of tiles, not of metadata
	BytesDecoded    int64 `json:"bytes_decoded"`
	BytesSpilled    int64 `json:"bytes_spilled"` // to scratch files, for sorting
	PeakMemory      int64 `json:"peak_memory"`   // the most of the budget that was reserved
}

// Stats may be called at any time, from any goroutine. What is not yet reached counts as pruned.
func (r *Reader) Stats() Stats {
	s := &r.stats
	opened, read := s.FragmentsOpened.Load(), s.TilesRead.Load()
	return Stats{
		Cells:     s.Cells.Load(),
		Fragments: s.Fragments.Load(), FragmentsPruned: s.Fragments.Load() - opened,
		Tiles: s.Tiles.Load(), TilesPruned: max(s.Tiles.Load()-read, 0),
		BytesRead: s.BytesRead.Load(), BytesDecoded: s.BytesDecoded.Load(), BytesSpilled: s.BytesSpilled.Load(),
		PeakMemory: r.held.Job.Peak(),
	}
}
