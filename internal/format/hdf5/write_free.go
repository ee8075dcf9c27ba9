package hdf5

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// What a change replaces or removes is freed, and later changes use the space again.
// What cannot be read is only left as it is.

// freeContents frees what an object has, but for its header.
func (t *tx) freeContents(ctx context.Context, n *node) error {
	if n.array != nil {
		if err := n.array.freeAll(ctx); err != nil {
			return err
		}
	}
	if n.base == nil {
		return nil
	}
	if n.array == nil && n.kind == format.ArrayKind {
		found, err := n.base.classify(ctx, nil)
		if err != nil {
			return err
		}
		if err := t.freeCells(ctx, found.(*dataset)); err != nil {
			return err
		}
	}
	return cmp.Or(linkKind.freeDense(ctx, t.sink, n.base.file, n.links.info), attrKind.freeDense(ctx, t.sink, n.base.file, n.attrs.info))
}

// freeDense frees the heap and the trees that hold an object's links, or attributes.
func (k *memberKind) freeDense(ctx context.Context, s *wire.Sink, f *file, where message.Dense) error {
	if where.Heap == wire.Undefined {
		return nil
	}
	d, err := f.openDense(ctx, where, k.byName.kind, k.byName.size)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.heap.Free(ctx, s), d.tree.Free(ctx, s)); err != nil || !where.IndexesOrder || where.ByOrder == wire.Undefined {
		return err
	}
	byOrder, err := btree.ReadTree2(ctx, f.source, where.ByOrder)
	if err != nil {
		return err
	}
	return byOrder.Free(ctx, s)
}

// freeCells frees all the cells of a stored dataset, and their index.
func (t *tx) freeCells(ctx context.Context, d *dataset) error {
	l := &d.layout
	switch {
	case d.virtual != nil || d.bytes != nil || l.Addr == wire.Undefined:
		return nil
	case l.Class != message.Chunked:
		return t.freeRun(ctx, d, wire.Extent{Addr: l.Addr, Size: d.info.Shape.Bytes(d.stored.Stored.Size)})
	}
	x, err := d.index(ctx)
	if err != nil {
		return err
	}
	if err := x.Walk(ctx, func(_ []int64, e index.Entry) error { return t.freeChunk(ctx, d, e) }); err != nil {
		return err
	}
	return index.Free(ctx, x, t.sink, t.chunkK)
}

func (t *tx) freeRun(ctx context.Context, d *dataset, run wire.Extent) error {
	t.sink.Free(run)
	step := int64(max(maxSlab/d.stored.Stored.Size, 1) * d.stored.Stored.Size)
	for at := int64(0); at < run.Size && d.info.Type.HasSpans(); at += step {
		cells, err := d.file.fetch(ctx, run.Addr+at, min(step, run.Size-at))
		if err != nil {
			return err
		}
		t.values.add(t.sink.Sizes, d.stored.Stored, cells)
	}
	return nil
}

// freeChunk frees a chunk of d, which is nil if the change has made the array.
func (t *tx) freeChunk(ctx context.Context, d *dataset, e index.Entry) error {
	t.sink.Free(wire.Extent{Addr: e.Addr, Size: e.Size})
	if d == nil || d.layout.Class != message.Chunked || !d.info.Type.HasSpans() || !t.edit.had(e.Addr) {
		return nil
	}
	cells, err := d.decodeChunk(ctx, d.layout.Chunks.Box(), e)
	if err == nil {
		t.values.add(t.sink.Sizes, d.stored.Stored, cells)
	}
	return format.UnlessDamage(err)
}

func (w *arrayWriter) freeChunk(ctx context.Context, e index.Entry) error {
	return w.tx.freeChunk(ctx, w.old, e)
}

// freeReplaced frees the chunks that the array no longer has, and an index that it no longer shares.
func (w *arrayWriter) freeReplaced(ctx context.Context) error {
	err := w.table.Replaced(ctx, func(e index.Entry) error { return w.freeChunk(ctx, e) })
	return cmp.Or(err, index.Free(ctx, w.table.Left(), w.tx.sink, w.tx.chunkK))
}

// freeAll frees an array that the change has written and then removed.
func (w *arrayWriter) freeAll(ctx context.Context) error {
	if w.table == nil {
		if w.run.own {
			w.tx.sink.Free(wire.Extent{Addr: w.d.layout.Addr, Size: w.d.layout.Size})
		}
		if w.old == nil {
			return nil
		}
		return w.tx.freeCells(ctx, w.old)
	}
	none, err := index.NewTable(w.d.info.Shape, nd.Shape(w.grid))
	if err == nil {
		err = w.table.MoveTo(ctx, none, make(nd.Shape, len(w.grid)), func(e index.Entry) error { return w.freeChunk(ctx, e) })
	}
	if err != nil {
		return err
	}
	w.table = none
	return w.freeReplaced(ctx)
}

// garbage is objects of the global heap, by the address of their collection. One
// collection may hold the values of many arrays, so it is freed only if all are here.
type garbage map[int64]map[uint32]bool

// add notes the values that stored cells of a type hold.
func (g *garbage) add(s wire.Sizes, t *datatype.Type, cells []byte) {
	offsets := valueOffsets(t)
	for at := 0; len(offsets) > 0 && at+t.Size <= len(cells); at += t.Size {
		for _, offset := range offsets {
			c := s.Cursor("", cells[at+offset:])
			c.Skip(4) // the value's length
			addr, index := c.Addr(), c.U32()
			if c.Err() != nil || addr <= 0 {
				continue
			}
			if *g == nil {
				*g = garbage{}
			}
			if (*g)[addr] == nil {
				(*g)[addr] = map[uint32]bool{}
			}
			(*g)[addr][index] = true
		}
	}
}

// valueOffsets lists where in a cell the variable-length values lie, other than those within arrays or each other.
func valueOffsets(t *datatype.Type) (offsets []int) {
	if t.Class == datatype.VarLen {
		return []int{0}
	}
	for _, m := range t.Members {
		for _, offset := range valueOffsets(m.Type) {
			offsets = append(offsets, m.Offset+offset)
		}
	}
	return offsets
}

func (g garbage) free(ctx context.Context, s *wire.Sink, from *wire.Source) error {
	for addr, indexes := range g {
		collection, err := heap.ReadCollection(ctx, from, addr)
		if format.IsDamage(err) {
			continue
		} else if err != nil {
			return err
		}
		if place, all := collection.Within(indexes); all {
			s.Free(place)
		}
	}
	return nil
}
