package sparse

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
)

// reader is one task, at one of its tiles.
type reader struct {
	summaries
	ctx     context.Context
	fields  []int
	out     column.Batch
	columns map[int]*column.Column // of this tile, as far as they are decoded
	held    buffers
	own     *coordinates
	ahead   []*tile // this one, and those after it
	fetched fetched

	live    column.Bitmap // the cells that go into the batch
	match   column.Bitmap // for the field matched
	deleted []uint64      // for the field Deleted
	bitmaps predicate.Scratch
	rows    []uint32
	wanted  column.Batch
	hashes  []uint64
	sifted  []uint32
}

// read makes one batch of the matches of some tiles.
func (s *scan) read(ctx context.Context, tiles []*tile, fields []int) (column.Batch, error) {
	r := &reader{
		summaries: summaries{scan: s}, ctx: ctx, fields: fields, out: s.newBatch(fields),
		columns: map[int]*column.Column{}, wanted: column.NewBatch(s.Schema.Fields[:s.Schema.Rank]),
	}
	if slices.Contains(fields, matched) {
		r.match = column.Bitmap{}
	}
	left := 0
	for _, t := range tiles {
		left += t.cells()
	}
	defer r.fetched.free()
	for i, t := range tiles {
		r.tile, r.ahead = t, tiles[i:]
		err := r.add(left)
		r.finish()
		if err != nil {
			return nil, err
		}
		left -= t.cells()
	}
	return r.out, nil
}

// add adds the tile's matches to the batch. left counts the cells from this tile to the task's end.
func (r *reader) add(left int) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	r.scan.stats.TilesRead.Add(1)
	before := r.out.Len()
	err := r.choose()
	if err == nil {
		err = r.gather(left)
	}
	if err == nil || r.scan.query.lose == nil {
		return err
	}
	for i := range r.out {
		if c := &r.out[i]; c.Len() > before {
			if *c = c.Slice(0, before); c.Size == 0 {
				c.Data = c.Data[:c.Offsets[before]]
			}
		}
	}
	if err := r.scan.query.lose(r.scan.covers(r.bounds, r.number), err); err != nil || r.match == nil {
		return err
	}
	// The lost cells must still hide older ones, if their coordinates can be read.
	r.live = r.live.Full(r.cells())
	r.match = r.match.Full(r.cells())
	clear(r.match)
	return r.gather(left)
}

// finish frees what the tile needed.
func (r *reader) finish() {
	clear(r.columns)
	r.held.free()
	r.own.drop()
	r.own = nil
	if r.link != nil {
		for _, rival := range r.link.rivals {
			r.scan.leave(rival.link)
		}
		r.scan.leave(r.link)
	}
}

func (r *reader) coordinates() (_ *coordinates, err error) {
	if r.own == nil {
		if err := r.fetch(firstFields(r.scan.Schema.Rank)...); err != nil {
			return nil, err
		}
		r.own, err = r.scan.coordinatesOf(r.ctx, r.tile, &r.fetched)
	}
	return r.own, err
}

// Column implements predicate.Tile.
func (r *reader) Column(field int) (*column.Column, error) {
	if r.link != nil && r.scan.isDimension(field) {
		own, err := r.coordinates()
		if err != nil {
			return nil, err
		}
		return &own.cells[field], nil
	}
	if r.columns[field] == nil {
		if err := r.fetch(field); err != nil {
			return nil, err
		}
		col, err := r.scan.decode(r.ctx, r.tile, field, nil, &r.fetched, &r.held)
		if err != nil {
			return nil, err
		}
		r.columns[field] = &col
	}
	return r.columns[field], nil
}

// choose finds the cells that go into the batch.
func (r *reader) choose() error {
	s := r.scan
	r.live = r.live.Full(r.cells())
	if s.query.history {
		return r.markDeleted()
	}
	if r.Timed && r.Last > s.History.Now {
		if err := r.keepTimes(r.live, format.Written, 0, s.History.Now); err != nil {
			return err
		}
	}
	match := r.live
	if r.match != nil {
		if err := s.ranges.Apply(r.live, r, &r.bitmaps); err != nil {
			return err
		}
		r.match = append(r.match[:0], r.live...)
		match = r.match
	}
	if err := s.filter.Apply(match, r, &r.bitmaps); err != nil {
		return err
	}
	if r.Marked {
		if err := r.keepTimes(match, format.Deleted, min(s.History.Now, math.MaxUint64-1)+1, math.MaxUint64); err != nil {
			return err
		}
	}
	for _, d := range r.deletes {
		if err := r.applyDelete(match, d); err != nil {
			return err
		}
	}
	if r.link == nil || len(r.link.rivals) == 0 || r.live.Empty() {
		return nil
	}
	return r.hide()
}

// keepTimes drops the cells whose time is not from lo to hi.
func (r *reader) keepTimes(live column.Bitmap, field int, lo, hi uint64) error {
	if live.Empty() {
		return nil
	}
	times, err := r.Column(field)
	if err != nil {
		return err
	}
	within := r.bitmaps.Get(live)
	defer r.bitmaps.Put(within)
	column.Coding{Size: 8}.Between(within, times.Data, lo, hi)
	live.And(within)
	return nil
}

// asWritten is a tile as deletes see it. TileDB keeps no cell for what a delete
// says of a field that the cell's fragment lacks.
type asWritten struct{ *reader }

func (r asWritten) Summary(field int) predicate.Summary {
	s := r.reader.Summary(field)
	s.Void = !r.source.Has(field)
	return s
}

func (r *reader) applyDelete(live column.Bitmap, d deletion) error {
	var cells predicate.Tile = asWritten{r}
	if d.exact {
		cells = r
	}
	if !r.Timed || d.Time >= r.Last {
		return d.keep.Apply(live, cells, &r.bitmaps)
	}
	later := r.bitmaps.Get(live)
	defer r.bitmaps.Put(later)
	if err := r.keepTimes(later, format.Written, d.Time+1, math.MaxUint64); err != nil {
		return err
	}
	err := d.keep.Apply(live, cells, &r.bitmaps)
	live.Or(later)
	return err
}

// markDeleted finds when each cell was first deleted.
func (r *reader) markDeleted() error {
	if !slices.Contains(r.fields, format.Deleted) {
		return nil
	}
	r.deleted = column.Resize(r.deleted, r.cells())
	column.Fill(r.deleted, math.MaxUint64)
	if r.Marked {
		marks, err := r.Column(format.Deleted)
		if err != nil {
			return err
		}
		copy(r.deleted, recast.Slice[uint64](marks.Data))
	}
	kept, gone := r.bitmaps.Get(r.live), r.bitmaps.Get(r.live)
	defer r.bitmaps.Put(kept)
	defer r.bitmaps.Put(gone)
	for _, d := range r.deletes {
		copy(gone, kept)
		if err := r.applyDelete(kept, d); err != nil {
			return err
		}
		gone.AndNot(kept)
		r.rows = gone.Rows(r.rows)
		for _, row := range r.rows {
			r.deleted[row] = min(r.deleted[row], d.Time)
		}
	}
	return nil
}

// gather adds the live cells to the batch.
func (r *reader) gather(left int) error {
	if r.rows = r.live.Rows(r.rows); len(r.rows) == 0 {
		return nil
	}
	if err := r.fetch(r.fields...); err != nil {
		return err
	}
	for i, field := range r.fields {
		dst := &r.out[i]
		if dst.Size > 0 && cap(dst.Data)-len(dst.Data) < len(r.rows)*dst.Size {
			// The tiles to come will probably match as this one does.
			dst.Data = slices.Grow(dst.Data, min(left, left/r.cells()*len(r.rows)*5/4+len(r.rows)/4)*dst.Size)
		}
		if err := r.gatherField(dst, field); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) gatherField(dst *column.Column, field int) error {
	src := r.columns[field]
	switch {
	case field == matched:
		for _, row := range r.rows {
			dst.Data = append(dst.Data, byte(r.match[row/64]>>(row%64)&1))
		}
		return nil
	case field == format.Written && !r.Timed:
		for range r.rows {
			dst.Data = binary.LittleEndian.AppendUint64(dst.Data, r.First)
		}
		return nil
	case field == format.Deleted:
		src = &column.Column{Size: 8, Data: recast.Slice[byte](r.deleted)}
	case field >= r.scan.Schema.Rank && r.match != nil && r.match.Empty(): // the cells only hide others
		column.Pad(dst, len(r.rows))
		return nil
	case r.link != nil && r.scan.isDimension(field):
		own, err := r.coordinates()
		if err != nil {
			return err
		}
		src = &own.cells[field]
	case src == nil: // its memory serves the next field, while still in the cache
		var held buffers
		defer held.free()
		col, err := r.scan.decode(r.ctx, r.tile, field, r.rows, &r.fetched, &held)
		if err != nil {
			return err
		}
		src = &col
	}
	if len(r.rows) == r.cells() {
		column.Append(dst, src)
	} else {
		column.Take(dst, src, r.rows)
	}
	return nil
}
