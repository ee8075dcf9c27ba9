package tiledb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/condition"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/internal/recast"
)

// EditSparse implements format.Tx.
func (t *tx) EditSparse(ctx context.Context, node format.Node) (format.SparseEditor, error) {
	n := node.(*txNode)
	if n.kind != directory.IsArray {
		return nil, errors.New("it is a group, not a sparse array")
	}
	a, err := t.openArray(ctx, n.folder.Dir())
	if err != nil {
		return nil, err
	}
	if !a.Schema.Sparse {
		return nil, errors.New("it is a dense array, not a sparse one")
	}
	n.change, err = a.Change()
	return sparseEditor{sparseArray{a}, n.change}, err
}

type sparseEditor struct {
	sparseArray
	change *directory.Change
}

func (e sparseEditor) Time() uint64              { return e.change.Time }
func (e sparseEditor) Exclusive()                { e.change.Exclusive() }
func (e sparseEditor) Extend()                   { e.change.Extend() }
func (e sparseEditor) Append() format.TileWriter { return &tileWriter{change: e.change} }

func (e sparseEditor) Merge(marked bool) format.TileWriter {
	return &tileWriter{change: e.change, merges: true, marked: marked}
}

func (e sparseEditor) Delete(keep format.Cond) error {
	if !e.testable(keep) {
		return format.Unsupportedf("libtiledb cannot evaluate this condition")
	}
	// A merged fragment whose cells have no times of their own would lose later cells too.
	for _, f := range e.Fragments {
		if !f.Timed && f.Name.Start <= e.Time() && e.Time() < f.Name.End {
			return fmt.Errorf("time %d lies within fragment %s, whose cells have no times of their own", e.Time(), f.Name.Text)
		}
	}
	return e.change.Delete(condition.Encode(keep, e.fields()))
}

// testable reports whether libtiledb can compare the cells that a condition tests, and does as the engine.
func (e sparseEditor) testable(c format.Cond) bool {
	s := e.Array.Schema
	if c.Op == format.And || c.Op == format.Or {
		return !slices.ContainsFunc(c.Args, func(arg format.Cond) bool { return !e.testable(arg) })
	}
	if c.Field < len(s.Dims) {
		return true
	}
	f := &s.Attrs[c.Field-len(s.Dims)]
	// In an Or, libtiledb lets a field that a fragment lacks fail the tests before it as well.
	if slices.ContainsFunc(e.Fragments, func(old *fragment.Fragment) bool { _, ok := old.Attr(f); return !ok }) {
		return false
	}
	return f.Count == 1 && f.Type.IsNumber() || f.Varies() && f.Type.IsText() && f.Type != datatype.WKT
}

// tileWriter writes a fragment of a sparse array.
type tileWriter struct {
	change         *directory.Change
	merges, marked bool
	to             *fragment.Writer

	mu      sync.Mutex
	deletes map[uint64]uint64 // for each time, the index of its delete in to.Conditions
}

func (w *tileWriter) Start(ctx context.Context, s *format.Schema) (err error) {
	if err := w.evolve(ctx, s); err != nil {
		return err
	}
	if !w.merges {
		w.to, err = w.change.NewFragment(ctx)
		return err
	}
	w.deletes = map[uint64]uint64{math.MaxUint64: math.MaxUint64}
	for i, d := range slices.Backward(w.change.Base.Deletes) {
		w.deletes[d.Time] = uint64(i)
	}
	w.to, err = w.change.NewMerged(ctx, w.change.Base.Fragments, w.marked)
	return err
}

// evolve stores what the cells have taught of the schema: new labels, and which attributes have nulls.
func (w *tileWriter) evolve(ctx context.Context, s *format.Schema) error {
	next, changed := w.change.Schema.Clone(), false
	var longer []*schema.Enumeration
	for i, f := range s.Fields[s.Rank:] {
		attr := &next.Attrs[i]
		changed, attr.Nullable = changed || f.Nullable != attr.Nullable, f.Nullable
		if f.Enum == nil {
			continue
		}
		old, err := w.change.Base.Enumeration(ctx, attr.Enum)
		if err != nil {
			return err
		}
		if f.Enum.Values.Len() == old.Values.Len() {
			continue
		}
		if slices.ContainsFunc(longer, func(e *schema.Enumeration) bool { return e.Name == old.Name }) {
			return format.Unsupportedf("two attributes that share enumeration %q both have new labels; add them in two writes", old.Name)
		}
		e := *old
		e.Values = f.Enum.Values
		longer, changed = append(longer, &e), true
	}
	if !changed {
		return nil
	}
	return w.change.Evolve(next, longer)
}

func (w *tileWriter) Split(tile []format.Column) (*format.Payload, error) {
	slots, rank := make([]format.Column, w.to.Slots()), len(w.to.Schema.Dims)
	copy(slots[w.to.DimSlot(0):], tile[:rank])
	n := rank + copy(slots[:len(w.to.Schema.Attrs)], tile[rank:])
	if copy(slots[w.to.TimeSlot():], tile[n:]); w.marked {
		slots[w.to.DeleteIndexSlot()] = w.deleteIndexes(tile[n+1])
	}
	return w.to.Split(slots, nil), nil
}

// deleteIndexes says which delete removed each cell, given when. One that was never stored is given a name.
func (w *tileWriter) deleteIndexes(times format.Column) format.Column {
	w.mu.Lock()
	defer w.mu.Unlock()
	indexes := slices.Clone(recast.Slice[uint64](times.Data))
	for i, time := range indexes {
		if time == math.MaxUint64 {
			continue
		}
		index, ok := w.deletes[time]
		if !ok {
			index = uint64(len(w.to.Conditions))
			w.to.Conditions = append(w.to.Conditions, "__commits/"+fragment.NewName(time, time, w.to.Version).Text+".del")
			w.deletes[time] = index
		}
		indexes[i] = index
	}
	return format.Column{Size: 8, Data: recast.Slice[byte](indexes)}
}

func (w *tileWriter) Put(p *format.Payload) (func(context.Context) error, error) {
	return w.to.Put(p), nil
}

func (w *tileWriter) Finish(ctx context.Context) error {
	if w.to.Tiles() == 0 {
		w.change.Drop(w.to)
		return nil
	}
	if _, err := w.change.Finish(ctx, w.to, nil); err != nil {
		return err
	}
	if _, marksAnew := w.deletes[w.change.Time]; !marksAnew {
		return nil
	}
	// libtiledb may ignore the marks of an array that has no delete, so it gets one that keeps every cell.
	dim := w.to.Schema.Dims[0]
	all := format.Cond{Op: format.GreaterEqual, Values: format.Column{Size: dim.CellSize()}}
	all.Values.Add(dim.Domain.Lo)
	return w.change.Delete(condition.Encode(all, []format.Field{{Name: dim.Name}}))
}
