package tiledb

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/nd"
)

// writer writes a dense array, a fragment for each batch.
type writer struct {
	*dense
	change *directory.Change
	recent []nd.Box // the boxes that were written at the change's time
	// replaces is set if the next batch is to take the place of these fragments.
	replaces []*fragment.Fragment
	crops    bool               // and only from the change's time on
	merged   *fragment.Fragment // what has taken it
}

func newWriter(d *dense, change *directory.Change) (*writer, error) {
	for _, attr := range change.Schema.Attrs {
		if attr.Sorted != 0 {
			return nil, format.Unsupportedf("attribute %q must stay sorted, as a dimension label's does; ndslab cannot write it", attr.Name)
		}
	}
	return &writer{dense: d, change: change}, nil
}

func (w *writer) Layout() format.Layout {
	return format.Layout{Grid: w.grid[:len(w.info.Shape)], Exact: true, CheckText: checkText}
}

func (w *writer) Begin(ctx context.Context, box nd.Box) (_ format.Batch, err error) {
	if written := w.description.written; written != nil {
		if !box.Overlaps(*written) {
			return noBatch{}, nil
		}
		box = box.Intersect(*written)
	}
	b := &batch{writer: w, box: w.place(box.Selection()).Bounds()}
	if w.crops {
		b.fragment, err = w.change.NewCropped(ctx, w.replaces)
	} else if w.replaces != nil {
		b.fragment, err = w.change.NewMerged(ctx, w.replaces, false)
	} else if err = w.chooseTime(b.box); err == nil {
		b.fragment, err = w.change.NewFragment(ctx)
	}
	return b, err
}

// chooseTime makes the change's time one at which a box is sure to show. libtiledb
// puts fragments of one time in no certain order, so those must not overlap.
func (w *writer) chooseTime(box nd.Box) error {
	if !w.Env.Dated {
		if slices.ContainsFunc(w.recent, box.Overlaps) {
			w.change.Time, w.recent = w.change.Time+1, nil
		}
		w.recent = append(w.recent, box)
		return nil
	}
	for _, l := range w.layers {
		switch at, name := w.change.Time, l.Name; {
		case !l.box.Overlaps(box):
		case name.Start < name.End && at <= name.End:
			return fmt.Errorf("these cells were consolidated up to time %d; write them at a later time", name.End)
		case name.Start == at:
			return fmt.Errorf("some of these cells already have a write at time %d, and TileDB cannot order two; use a later time", at)
		}
	}
	return nil
}

// noBatch has no chunks, and so is asked for nothing else.
type noBatch struct{ format.Batch }

func (noBatch) Chunks() iter.Seq[nd.Box]     { return func(func(nd.Box) bool) {} }
func (noBatch) Finish(context.Context) error { return nil }

// batch writes one fragment.
type batch struct {
	*writer
	box      nd.Box
	fragment *fragment.Writer

	// The statistics of the fragment that tiles last moved from.
	statsOf *fragment.Reader
	stats   fragment.Stats
}

func (b *batch) Chunks() iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		rank := len(b.info.Shape)
		for tile := range b.tiles(b.box) {
			for i, start := range b.bounds.Lo {
				tile.Lo[i], tile.Hi[i] = tile.Lo[i]-start, tile.Hi[i]-start
			}
			if !yield(nd.Box{Lo: tile.Lo[:rank], Hi: tile.Hi[:rank]}) {
				return
			}
		}
	}
}

func (b *batch) Accepts(c *format.Chunk) bool {
	from, ok := c.Tag.(storedTile)
	return ok && b.plain() && slices.Equal(from.cellOrder, b.cellOrder) && b.fragment.Takes(from.column)
}

func (b *batch) Split(_ context.Context, chunk nd.Box, cells nd.Array) (_ *format.Payload, err error) {
	tile := b.place(chunk.Selection()).Bounds()
	runs := b.runs(b.box.Intersect(tile).Within(tile.Lo), nd.Shape(b.grid))
	if b.cellOrder[0] != 0 {
		if cells, err = cells.Transpose(b.cellOrder).Convert(cells.Type); err != nil {
			return nil, err
		}
	}
	cells.Data, _ = cells.Bytes()
	stored := make([]format.Column, len(b.columns))
	for i, c := range b.columns {
		if b.plain() {
			stored[i] = format.Column{Size: cells.Type.Size, Data: cells.Data}
		} else if stored[i], err = c.gather(cells, runs); err != nil {
			return nil, err
		}
		if !c.attr.Varies() {
			pad(stored[i], runs, c.attr.Filters.Picky())
		}
	}
	return b.fragment.Split(stored, runs), nil
}

// pad sets the cells outside the runs, which nobody reads: to zero as libtiledb
// does, or for a filter that might refuse that, to their neighbour's value.
func pad(c format.Column, runs fragment.Runs, repeat bool) {
	done := 0
	set := func(end int) {
		gap := c.Data[done*c.Size : end*c.Size]
		if !repeat {
			clear(gap)
			return
		}
		neighbour := end
		if done > 0 {
			neighbour = done - 1
		}
		for cell := range slices.Chunk(gap, c.Size) {
			copy(cell, c.Cell(neighbour))
		}
	}
	for lo, hi := range runs {
		set(lo)
		done = hi
	}
	set(c.Len())
}

func (b *batch) Put(_ nd.Box, p *format.Payload) (_ func(context.Context) error, err error) {
	if p.From != nil {
		from := p.From.Tag.(storedTile)
		if b.statsOf != from.reader {
			if b.stats, err = from.reader.Stats(context.Background(), from.column.Slot()); err != nil {
				return nil, err
			}
			b.statsOf = from.reader
		}
		if p.Tag, err = b.fragment.Moved(b.stats, from.position); err != nil {
			return nil, err
		}
	}
	return b.fragment.Put(p), nil
}

func (b *batch) Finish(ctx context.Context) error {
	f, err := b.change.Finish(ctx, b.fragment, b.domain(b.box))
	b.merged = f
	if err == nil && b.replaces == nil {
		b.layers = append(b.layers, layer{Fragment: f, box: b.box})
	}
	return err
}
