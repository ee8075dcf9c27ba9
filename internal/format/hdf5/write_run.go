package hdf5

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

const (
	maxSlab = 1 << 20
	// maxMoved is how many bytes of a run an edit may always copy to leave the old ones whole.
	maxMoved = 4 << 20
)

// run is the cells of a contiguous or compact array, which are written a slab at a
// time. An edit writes them all to a new place or, if that would take far longer
// than the edit itself, turns the old slabs into chunks where they lie.
type run struct {
	mu    sync.Mutex
	own   bool           // the layout's address is one that this change handed out
	dirty bool           // that space has been used before, and so holds no zeros
	done  map[int64]bool // the offsets of the slabs that hold their cells there
	old   format.ReaderAt
	oldAt int64
}

// runGrid cuts a run into slabs of at most some cells. Where it can, they divide
// their axis evenly, since only whole ones can become chunks with no copying.
func runGrid(shape nd.Shape, cells int64) nd.Grid {
	grid := nd.Slabs(shape, max(cells, 1))
	for i := len(grid) - 1; i > 0; i-- {
		for n := grid[i]; n < shape[i] && n > grid[i]/8; n-- {
			if shape[i]%n == 0 {
				grid[i] = n
				break
			}
		}
	}
	return grid
}

// inheritRun finds the cells that an edited array has.
func (w *arrayWriter) inheritRun(ctx context.Context) (err error) {
	old, size := w.old, w.old.info.Shape.Bytes(w.typ.Stored.Size)
	w.d.layout.Size, w.d.layout.CellSize = size, int64(w.typ.Stored.Size)
	if old.layout.Size >= 0 && old.layout.Size < size {
		return format.Corruptf("%d bytes do not hold %v cells of %d bytes", old.layout.Size, old.info.Shape, w.typ.Stored.Size)
	}
	if w.run.old = old.bytes; old.layout.Addr != wire.Undefined {
		w.run.old = old.file.reader
		w.run.oldAt, err = old.file.source.Locate(ctx, "the data", old.layout.Addr, size)
	}
	return err
}

func (w *arrayWriter) tooLargeToMove(box nd.Box) bool {
	return w.old != nil && !w.run.own && w.d.layout.Size > maxMoved && box.Shape().Cells() < w.d.info.Shape.Cells()/2
}

// claimSlab is the address of a slab that is about to be written.
func (w *arrayWriter) claimSlab(slab nd.Box) int64 {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	w.ownRun()
	offset := offsetOf(slab.Lo, w.d.info.Shape, w.typ.Stored.Size)
	w.run.done[offset] = true
	return w.d.layout.Addr + offset
}

// clearSlab gives a slab of a new array the fill value. Only one that was written needs a write.
func (w *arrayWriter) clearSlab(slab nd.Box) func(context.Context) error {
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	offset, cells := w.slabAt(slab)
	if !w.run.done[offset] {
		return nil
	}
	return func(ctx context.Context) error {
		data, err := w.filled(ctx, cells)
		w.tx.sink.Write(ctx, w.d.layout.Addr+offset, data)
		return cmp.Or(err, w.tx.sink.Err())
	}
}

func (w *arrayWriter) ownRun() {
	if l := &w.d.layout; !w.run.own {
		w.run.own, w.run.done = true, map[int64]bool{}
		end := w.tx.sink.End()
		l.Class, l.Addr, w.d.bytes = message.Contiguous, w.tx.sink.Alloc(l.Size), nil
		w.run.dirty = l.Addr < end
	}
}

func (w *arrayWriter) planRun(ctx context.Context, sel nd.Selection, p format.Planner) error {
	if err := w.completeRun(ctx, sel); err != nil {
		return err
	}
	w.run.mu.Lock()
	view := w.view(ctx)
	w.run.mu.Unlock()
	return view.Plan(ctx, sel, p)
}

// completeRun gives the selected slabs that were never written their old cells, or the fill value.
func (w *arrayWriter) completeRun(ctx context.Context, sel nd.Selection) error {
	r, sink := &w.run, w.tx.sink
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.own || r.old == nil && !r.dirty && w.d.info.Fill.Type.Kind == nd.Invalid {
		return nil
	}
	for slab := range w.grid.Touched(sel) {
		offset, cells := w.slabAt(slab)
		if r.done[offset] {
			continue
		}
		data, err := w.filled(ctx, cells)
		if r.done[offset] = true; err == nil && r.old != nil {
			err = r.old.ReadAt(ctx, data, r.oldAt+offset)
		}
		if err != nil {
			return err
		}
		if sink.Write(ctx, w.d.layout.Addr+offset, data); sink.Err() != nil {
			break
		}
	}
	return sink.Err()
}

// slabAt gives a slab's offset in the run, and counts its cells within the array.
func (w *arrayWriter) slabAt(slab nd.Box) (offset, cells int64) {
	shape := w.d.info.Shape
	return offsetOf(slab.Lo, shape, w.typ.Stored.Size), slab.Intersect(shape.Box()).Shape().Cells()
}

// filled is the stored form of n cells that hold the fill value.
func (w *arrayWriter) filled(ctx context.Context, n int64) ([]byte, error) {
	if w.d.info.Fill.Type.Kind == nd.Invalid {
		return make([]byte, n*int64(w.typ.Stored.Size)), nil
	}
	fill, err := w.d.info.Fill.Broadcast(nd.Shape{n})
	if err != nil {
		return nil, err
	}
	return w.cells.encodeAny(ctx, fill)
}

// runToChunks makes each slab a chunk. Only those that the array's edge cuts short move.
func (w *arrayWriter) runToChunks(ctx context.Context) (err error) {
	l, shape, sink := &w.d.layout, w.d.info.Shape, w.tx.sink
	if l.Class == message.Compact {
		w.ownRun()
	}
	if err := w.completeRun(ctx, shape.All()); err != nil {
		return err
	}
	if w.old != nil && w.run.own {
		if err := format.UnlessDamage(w.tx.freeCells(ctx, w.old)); err != nil {
			return err
		}
	}
	if w.table, err = index.NewTable(shape, nd.Shape(w.grid)); err != nil {
		return err
	}
	l.Class, l.Chunks, w.d.info.Chunks = message.Chunked, slices.Clone(nd.Shape(w.grid)), nd.Shape(w.grid)
	if w.d.space.Max == nil {
		w.d.space.Max = growable(shape)
	}
	if w.old == nil {
		w.d.fill.AllocTime = message.AllocByChunk
	}
	if l.Addr == wire.Undefined {
		return nil
	}
	for slab := range w.grid.Touched(shape.All()) {
		offset, cells := w.slabAt(slab)
		e := index.Entry{Addr: l.Addr + offset, Size: l.Chunks.Bytes(int(l.CellSize))}
		if cells < l.Chunks.Cells() {
			data, err := w.filled(ctx, l.Chunks.Cells())
			if err == nil {
				err = sink.ReadAt(ctx, data[:cells*l.CellSize], sink.Base+e.Addr)
			}
			if err != nil {
				return err
			}
			sink.Free(wire.Extent{Addr: e.Addr, Size: cells * l.CellSize})
			e.Addr = sink.Append(ctx, data)
		}
		w.table.Set(w.grid.Index(slab.Lo), e)
	}
	return sink.Err()
}

// growable is the maximum shape of a run that states none. libhdf5's always state one, so it was not meant to have any.
func growable(shape nd.Shape) nd.Shape { return append(nd.Shape{wire.Unlimited}, shape[1:]...) }
