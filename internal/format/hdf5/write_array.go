package hdf5

import (
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// arrayWriter is a format.ArrayWriter. It overwrites nothing that the file had:
// each chunk goes to free space, and the commit gives it a new index.
type arrayWriter struct {
	encoder
	tx      *tx
	changed bool     // its cells or its shape have
	old     *dataset // as it was, or nil if it is new
	twin    *dataset // what it copies, if a chunk that is missing there can be missing here

	table *index.Table // nil unless it is chunked
	run   run          // unless it is chunked
}

func (t *tx) newArrayWriter(d dataset, typ newType) (_ *arrayWriter, err error) {
	w := &arrayWriter{tx: t}
	w.describedAs(d, typ)
	w.cells, w.grid = t.cellWriter(typ), nd.Grid(d.layout.Chunks)
	if d.layout.Class == message.Chunked {
		w.table, err = index.NewTable(d.info.Shape, d.layout.Chunks)
	} else {
		w.grid = runGrid(d.info.Shape, min(maxSlab, max(t.opts.Cache, minCache))/int64(weight(typ.Mapping)))
	}
	return w, err
}

// Edit implements format.Tx.
func (t *tx) Edit(ctx context.Context, stored format.Node, _ []byte) (format.ArrayWriter, error) {
	n := stored.(*node)
	found, err := n.base.classify(ctx, nil)
	if err != nil {
		return nil, err
	}
	old := found.(*dataset)
	if old.virtual != nil || old.header.Find(header.ExternalFiles) != nil {
		return nil, format.Unsupportedf("its cells lie in other datasets or files; change those, or copy it to an ordinary dataset")
	}
	if old.layout.Chunks.Bytes(old.stored.Stored.Size) > index.MaxChunk && old.layout.Class == message.Chunked {
		return nil, format.Markf(format.ErrLimit, "its chunks have 4 GiB or more; copy it with smaller ones")
	}
	w, err := t.newArrayWriter(*old, newType{old.stored.Mapping, typeKey{old.file, wire.Undefined}})
	if err != nil {
		return nil, err
	}
	w.cells.ours = func(int64) bool { return true } // those that it has may be to deleted objects
	w.old = old
	if w.table == nil && old.space.Max == nil && len(old.space.Shape) > 0 {
		w.d.info.MaxShape = growable(old.space.Shape)
	}
	if err := w.inherit(ctx); err != nil {
		return nil, err
	}
	n.array = w
	return w, nil
}

// inherit finds the cells that an edited array has.
func (w *arrayWriter) inherit(ctx context.Context) error {
	old := w.old
	if w.table == nil {
		return w.inheritRun(ctx)
	} else if old.layout.Addr == wire.Undefined {
		return nil
	}
	w.d.layout.Flags = 0 // the table has a mask for each chunk that skipped the filters
	x, err := old.index(ctx)
	if err != nil {
		return err
	}
	return w.table.Inherit(ctx, x, &old.layout, old.info.Shape)
}

// Layout implements format.ArrayWriter.
func (w *arrayWriter) Layout() format.Layout {
	fill := w.d.fill
	return format.Layout{Grid: w.grid, Skips: w.old == nil && fill.WriteTime != message.FillNever && !fill.Undefined, CheckText: datatype.CheckText}
}

// Resize implements format.ArrayWriter.
func (w *arrayWriter) Resize(ctx context.Context, shape nd.Shape, _ bool) error {
	if _, err := w.tx.spaceFor(shape, false); err != nil {
		return err
	}
	table, err := index.NewTable(shape, nd.Shape(w.grid))
	if err != nil {
		return err
	}
	if w.table == nil {
		err = w.runToChunks(ctx)
	}
	// A table numbers its chunks by all axes but the first, and cannot drop those of its tree.
	old := w.d.space.Shape
	if err == nil && (shape[0] < old[0] || !slices.Equal(shape[1:], old[1:])) {
		err = w.table.MoveTo(ctx, table, w.grid.Counts(shape), func(e index.Entry) error { return w.freeChunk(ctx, e) })
		w.table = table
	}
	if err != nil {
		return format.Partial{Cause: err}
	}
	shape = slices.Clone(shape)
	w.d.space.Shape, w.d.info.Shape, w.changed = shape, shape, true
	return nil
}

// Plan implements format.Dataset.
func (w *arrayWriter) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	if w.table == nil {
		return w.planRun(ctx, sel, p)
	}
	return w.view(ctx).planIndex(ctx, w.table, sel, p)
}

// view is the dataset as it stands, for one read.
func (w *arrayWriter) view(ctx context.Context) *dataset {
	t, d := w.tx, w.d
	if d.info.Type.HasSpans() {
		t.heapMu.Lock()
		t.heap.Flush(ctx)
		t.heapMu.Unlock()
	}
	d.file = &file{container: &container{store: t.at.Store}, name: t.at.Name, reader: &unfinished{t.sink}}
	if t.edit != nil {
		d.file.container = t.edit.old.container
	}
	d.file.source = wire.NewSource(t.sink, math.MaxInt64/2, wire.NewCache(max(t.opts.Cache/8, minCache)))
	d.file.source.Sizes, d.file.source.Base = t.sink.Sizes, t.sink.Base
	d.file.paths.names = map[int64]pathName{} // so that references come as addresses
	return &d
}

// unfinished is the file being written, as a storage.Reader.
type unfinished struct{ *wire.Sink }

func (u *unfinished) Size() int64     { return u.Base + u.End() }
func (u *unfinished) Version() string { return "" }
func (u *unfinished) Close() error    { return nil }

// Begin implements format.ArrayWriter.
func (w *arrayWriter) Begin(ctx context.Context, box nd.Box) (_ format.Batch, err error) {
	b := &batch{w, w.grid.Touched(box.Selection())}
	w.changed = true
	if w.table == nil && w.tooLargeToMove(box) {
		err = w.runToChunks(ctx)
	} else if w.twin != nil && box.Equal(w.d.info.Shape.Box()) {
		err = b.leaveHoles(ctx)
	}
	return b, err
}

// finish stores what the layout still lacks: the rest of a run, or the index.
func (w *arrayWriter) finish(ctx context.Context, changes *phases) error {
	t, old := w.tx, w.old
	if err := w.finishFill(ctx); err != nil {
		return err
	}
	if w.table == nil {
		if err := w.completeRun(ctx, w.d.info.Shape.All()); err != nil || !w.run.own || old == nil {
			return err
		}
		return format.UnlessDamage(t.freeCells(ctx, old))
	}
	if old != nil && !w.changed {
		return nil
	}
	if err := format.UnlessDamage(w.freeReplaced(ctx)); err != nil {
		return err
	}
	wasTree1 := old != nil && old.layout.Class == message.Chunked && old.layout.Index == message.BTree1
	wasNewer := old != nil && old.layout.Class == message.Chunked && !wasTree1
	late, err := w.table.Store(ctx, index.Target{
		Sink: t.sink, Layout: &w.d.layout, Limits: w.d.space.Limits(), Filters: len(w.d.pipeline),
		ChunkK: t.chunkK, Classic: wasTree1 || t.classic && !wasNewer, Edited: old != nil,
	})
	changes.late = append(changes.late, late...)
	return err
}

// finishFill stores a new array's fill value if it holds references, whose targets
// may have been made since. If it varies in length, it also stores every missing
// chunk, which libhdf5 cannot read in a file that it may not write.
func (w *arrayWriter) finishFill(ctx context.Context) (err error) {
	fill := w.d.info.Fill
	if w.old != nil || !fill.Type.HasSpans() {
		return nil
	}
	if hasReferences(fill.Type) {
		w.d.fill.Value, err = w.cells.encodeAny(ctx, fill)
	}
	if err != nil || w.table == nil || w.twin != nil || fill.Type.Kind == nd.Ref {
		return err
	}
	find := w.table.Finder()
	for chunk := range w.grid.Touched(w.d.info.Shape.All()) {
		if e, err := find(ctx, w.grid.Index(chunk.Lo)); err != nil {
			return err
		} else if e.Addr != wire.Undefined {
			continue
		}
		if err := w.putFilled(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (w *arrayWriter) putFilled(ctx context.Context, chunk nd.Box) error {
	data, err := w.filled(ctx, chunk.Shape().Cells())
	if err != nil {
		return err
	}
	p, err := w.encodeNow(data)
	if err != nil {
		return err
	}
	write, err := (&batch{arrayWriter: w}).Put(chunk, p)
	if err != nil {
		return err
	}
	return write(ctx)
}

// describe adds a new dataset's messages, or replaces those of an old one that have changed.
func (w *arrayWriter) describe(ctx context.Context, messages []header.Message, changes *phases) ([]header.Message, error) {
	sizes, d := w.tx.sink.Sizes, &w.d
	space := header.Message{Type: header.Dataspace, Data: d.space.Encode(sizes)}
	layout := header.Message{Type: header.Layout, Data: d.layout.Encode(sizes)}
	if w.old != nil {
		return w.revise(messages, space, layout), nil
	}
	typ, shared, err := w.tx.typeMessage(ctx, w.typ, changes)
	messages = append(messages, space,
		header.Message{Type: header.Datatype, Flags: header.Constant | wire.Flag(shared, header.Shared), Data: typ},
		header.Message{Type: header.Fill, Flags: header.Constant, Data: d.fill.Encode()})
	if len(d.pipeline) > 0 {
		messages = append(messages, header.Message{Type: header.Pipeline, Flags: header.Constant, Data: d.pipeline.Encode()})
	}
	return append(messages, layout), err
}

func (w *arrayWriter) revise(messages []header.Message, space, layout header.Message) []header.Message {
	old, now := &w.old.layout, &w.d.layout
	reshaped := !slices.Equal(w.old.space.Shape, w.d.space.Shape) || !slices.Equal(w.old.space.Max, w.d.space.Max)
	for i, m := range messages {
		switch {
		case m.Type == header.Dataspace && reshaped:
			messages[i] = space
		case m.Type != header.Layout || old.Addr == now.Addr && old.Class == now.Class:
		case w.table != nil && w.table.Shares(): // the old tree's version says how to read its entries
			messages[i].Data = slices.Clone(m.Data)
			wire.Put(messages[i].Data[old.AddrAt:][:w.tx.sink.Offset], now.Addr)
		default:
			messages[i] = layout
		}
	}
	return messages
}
