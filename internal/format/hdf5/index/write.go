package index

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// MaxChunk is the size of the largest chunk that HDF5 before 2.0 reads, encoded or not.
const MaxChunk = math.MaxUint32

// Target is the dataset that a [Table] is stored for.
type Target struct {
	Sink    *wire.Sink
	Layout  *message.Layout // which is given the index's kind, settings and address
	Limits  nd.Shape        // the maximum shape
	Filters int             // how many the pipeline has
	ChunkK  int             // half the capacity of the file's version 1 nodes
	Classic bool            // only a version 1 tree will do
	// Edited says that the dataset has been changed, and so may be again. An array
	// index is written whole each time, so a large one gives way to a tree.
	Edited bool
}

// Store writes the table's index. The patches are for after the switch to it; see [btree.Tree1.Update].
func (t *Table) Store(ctx context.Context, to Target) (late []wire.Patch, err error) {
	w := &indexWriter{Target: to, ctx: ctx, table: t, chunks: t.stored()}
	l := to.Layout
	size := l.Chunks.Bytes(int(l.CellSize))
	w.entries = entryFormat{size: to.Sink.Offset, offsetSize: to.Sink.Offset, plainSize: size}
	if to.Filters > 0 { // libhdf5 leaves a byte for chunks that grow
		w.entries.size += min(wire.Width(size)+1, 8) + 4
	}
	if t.base == nil {
		l.Addr, l.Flags, l.Index = wire.Undefined, 0, w.choose()
	}
	switch l.Index {
	case message.BTree1:
		return w.tree1()
	case message.BTree2:
		return nil, w.tree2()
	case message.SingleChunk:
		w.single()
	case message.FixedArray:
		w.fixed()
	default:
		w.extensible()
	}
	return nil, w.err
}

type indexWriter struct {
	Target
	ctx     context.Context
	table   *Table
	chunks  []numbered
	order   *Order // of an array index
	entries entryFormat
	err     error
}

// choose picks the index that libhdf5 would, or else the version 1 tree, which suits any dataset.
func (w *indexWriter) choose() message.IndexKind {
	const rewritable, sparsest = 1 << pageBits, 64
	unlimited := len(w.Limits) - len(slices.DeleteFunc(slices.Clone(w.Limits), func(n int64) bool { return n == wire.Unlimited }))
	if w.Classic {
		return message.BTree1
	} else if unlimited > 1 {
		return message.BTree2
	} else if slices.Equal(w.Limits, w.Layout.Chunks) && len(w.chunks) == 1 {
		return message.SingleChunk
	}
	// libhdf5 lists an array's chunks at the wrong places if its unlimited axis is not the first.
	order, err := NewOrder(w.Limits, w.Layout.Chunks)
	if err != nil || slices.Contains(w.Limits, 0) || slices.Contains(w.Limits[1:], wire.Unlimited) {
		return message.BTree1
	}
	kind, slots := message.FixedArray, order.Count
	if order.Unlimited {
		kind = message.ExtensibleArray
		for position := range w.table.All {
			slots = max(slots, order.Number(position))
		}
	}
	if slots > 4*rewritable+sparsest*int64(len(w.chunks)) || slots >= 1<<numberBits || w.Edited && slots > rewritable {
		return message.BTree1
	}
	if !slices.Equal(order.strides, w.table.order.strides) {
		w.chunks = make([]numbered, 0, len(w.chunks))
		for position, e := range w.table.All {
			w.chunks = append(w.chunks, numbered{order.Number(position), e})
		}
	}
	w.order = order
	return kind
}

// mask is an entry's, with no bit beyond the pipeline.
func (w *indexWriter) mask(e Entry) int64 { return int64(e.Mask) & (1<<w.Filters - 1) }

// entry adds an entry of an array or of a version 2 tree.
func (w *indexWriter) entry(e *wire.Encoder, entry Entry) {
	e.Addr(entry.Addr)
	if width := w.entries.size - w.entries.offsetSize - 4; width > 0 {
		if wire.Width(entry.Size) > width {
			w.err = format.Markf(format.ErrLimit, "a chunk of %d bytes is encoded in %d, which its index cannot record; use larger chunks", w.entries.plainSize, entry.Size)
		}
		e.Int(entry.Size, width).Int(w.mask(entry), 4)
	}
}

func (w *indexWriter) single() {
	l, e := w.Layout, w.chunks[0].Entry
	if l.Addr, l.Settings = e.Addr, nil; w.Filters > 0 {
		l.Flags, l.Size, l.Mask = message.FilteredSingle, e.Size, uint32(w.mask(e))
	}
}

func (w *indexWriter) tree1() (late []wire.Patch, err error) {
	l := w.Layout
	if len(w.chunks) == 0 {
		return nil, nil
	}
	x, ok := w.table.base.(*tree1)
	if !ok {
		x = openTree1(nil, l)
	}
	change := btree.Update1{Capacity: 2 * w.ChunkK, Items: make([]btree.Item, 0, len(w.chunks))}
	keys := wire.Encoder{Data: make([]byte, 0, len(w.chunks)*x.KeySize)}
	for position, e := range w.table.All {
		keys.Int(e.Size, 4).Int(w.mask(e), 4)
		for i, p := range position {
			keys.Int(p*l.Chunks[i], 8)
		}
		keys.Int(0, 8)
		change.Items = append(change.Items, btree.Item{Key: keys.Data[len(keys.Data)-x.KeySize:], Addr: e.Addr})
	}
	corner := make([]int64, len(l.Chunks))
	change.Compare = func(a, b []byte) int {
		coordinates(corner, b[keyCorner:])
		return compare(a[keyCorner:], corner)
	}
	change.After = func(key []byte) []byte { // the same corner, and one cell further along the axis of bytes
		after := append(make([]byte, keyCorner), key[keyCorner:len(key)-8]...)
		return binary.LittleEndian.AppendUint64(after, uint64(l.CellSize))
	}
	l.Addr, late, err = x.Update(w.ctx, w.Sink, change)
	return late, err
}

func (w *indexWriter) tree2() (err error) {
	const nodeSize = 2048
	l, rank := w.Layout, len(w.Limits)
	kind := btree.PlainChunks + wire.Flag(w.Filters > 0, 1)
	tree := btree.NewTree2(kind, nodeSize, w.entries.size+8*rank)
	if x, ok := w.table.base.(*tree2); ok {
		tree, w.entries = x.Tree2, x.entries
	}
	l.Settings = w.Sink.Encoder("").U32(tree.NodeSize).Bytes(tree.Split, tree.Merge).Data
	if err := tree.ExpectExactly(kind, tree.RecordSize); err != nil || len(w.chunks) == 0 {
		return err
	}
	records := make([][]byte, 0, len(w.chunks))
	all := &wire.Encoder{Sizes: w.Sink.Sizes, Data: make([]byte, 0, len(w.chunks)*tree.RecordSize)}
	for position, e := range w.table.All {
		w.entry(all, e)
		for _, p := range position {
			all.Int(p, 8)
		}
		records = append(records, all.Data[len(all.Data)-tree.RecordSize:])
	}
	if w.err != nil {
		return w.err
	}
	position := make([]int64, rank)
	l.Addr, err = tree.Update(w.ctx, w.Sink, records, func(old []byte, i int) int {
		coordinates(position, records[i][w.entries.size:])
		return compare(old[w.entries.size:], position)
	})
	return err
}
