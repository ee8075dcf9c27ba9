package hdf5

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/ref"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// typeModel is the type of what a dataset, an attribute or a named type copies.
type typeModel struct {
	file *file
	storedType
}

// typeKey is a named type in a file that is being copied.
type typeKey struct {
	file *file
	addr int64
}

// newType is the type of something being written.
type newType struct {
	datatype.Mapping
	// model is where its cells come from, if that is HDF5 of the same type. If that
	// type is a named one that the change also copies, this one is the copy.
	model typeKey
}

// typeFor chooses how to store cells of a type: as the model does, if there is one and that is possible.
func (t *tx) typeFor(cells nd.Type, model *typeModel, refs datatype.RefKind) (typ newType, err error) {
	if model != nil && model.Type.Equal(cells) {
		typ = newType{model.Mapping, typeKey{model.file, model.committed}}
		if !cells.HasSpans() || model.file.source.Offset == t.sink.Offset { // spans are stored as addresses
			return typ, nil
		}
		refs = model.Stored.Refs()
	}
	typ.Mapping, err = datatype.For(t.sink.Sizes, cells, refs)
	return typ, err
}

// useType counts a use of a named type.
func (t *tx) useType(typ newType) {
	if named := t.types[typ.model]; named != nil {
		named.count++
	}
}

// typeMessage is a datatype message, or a shared one that points to a named type.
func (t *tx) typeMessage(ctx context.Context, typ newType, changes *phases) (data []byte, shared bool, err error) {
	named := t.types[typ.model]
	if named == nil {
		return typ.Stored.Raw, false, nil
	}
	err = t.place(ctx, named, changes)
	return message.SharedIn(t.sink.Sizes, named.addr), true, err
}

func (t *tx) spaceFor(shape nd.Shape, null bool) (message.Dataspace, error) {
	switch {
	case null:
		return message.Dataspace{Null: true}, nil
	case len(shape) > message.MaxRank:
		return message.Dataspace{}, format.Unsupportedf("HDF5 holds at most %d axes, not %d", message.MaxRank, len(shape))
	case len(shape) > 0 && slices.Max(shape) > wire.Largest(t.sink.Length):
		return message.Dataspace{}, format.Markf(format.ErrLimit, "shape %v does not fit the file's lengths of %d bytes; copy it to a new file, which has wider ones", shape, t.sink.Length)
	}
	return message.Dataspace{Shape: shape}, nil
}

// cellWriter makes the stored form of cells of one type. It is safe for concurrent use.
type cellWriter struct {
	tx *tx
	newType
	store datatype.Storer
	// ours, if set, reports whether a reference that has no path can be to an address of this file.
	ours func(addr int64) bool
}

func (t *tx) cellWriter(typ newType) cellWriter {
	return cellWriter{tx: t, newType: typ, store: typ.Storer()}
}

// encodeAny is the stored form of an array of any layout, in memory of its own.
func (c cellWriter) encodeAny(ctx context.Context, a nd.Array) ([]byte, error) {
	a, err := a.Convert(c.Type)
	if err != nil {
		return nil, err
	}
	return c.encode(ctx, a, a.Shape.Box())
}

// encode is the stored form of adjacent cells, which may share their memory. Those outside a box may be left as zeros.
func (c cellWriter) encode(ctx context.Context, cells nd.Array, box nd.Box) ([]byte, error) {
	data, _ := cells.Bytes()
	if c.Plain() {
		return data, nil
	}
	if !c.Type.HasSpans() {
		return c.encodeInto(ctx, nil, cells, box)
	}
	// Values that fill collections of their own keep no other worker waiting.
	const fillsCollection = 32 << 10
	t := c.tx
	into := &heap.Collector{Sink: t.sink, Expect: datatype.HeapCost(t.sink.Sizes, c.Type, data, cells.Heap)}
	if into.Expect >= fillsCollection && box.Equal(cells.Shape.Box()) {
		defer into.Flush(ctx)
	} else {
		t.heapMu.Lock()
		defer t.heapMu.Unlock()
		into = &t.heap
	}
	return c.encodeInto(ctx, into, cells, box)
}

func (c cellWriter) encodeInto(ctx context.Context, into *heap.Collector, cells nd.Array, box nd.Box) ([]byte, error) {
	data, _ := cells.Bytes()
	stored := make([]byte, cells.Shape.Bytes(c.Stored.Size))
	w := &datatype.Writer{Context: ctx, From: cells.Heap, Collector: into, Reference: c.reference}
	if box.Equal(cells.Shape.Box()) {
		return stored, c.store.Run(w, c.Mapping, stored, data, int(cells.Shape.Cells()))
	}
	shape := box.Shape()
	length := shape[len(shape)-1]
	for row := range nd.Slabs(shape, length).Touched(box.Selection()) {
		first := int(offsetOf(row.Lo, cells.Shape, 1))
		if err := c.store.Run(w, c.Mapping, stored[first*c.Stored.Size:], data[first*c.Type.Size:], int(length)); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// offsetOf is where a cell of size bytes lies in a C-order array.
func offsetOf(cell []int64, shape nd.Shape, size int) (offset int64) {
	for i, v := range cell {
		offset = offset*shape[i] + v
	}
	return offset * int64(size)
}

func hasReferences(t nd.Type) bool {
	return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Ref })
}

// reference stores a reference in the layout that [file.parseReference] reads.
func (c cellWriter) reference(w *datatype.Writer, t *datatype.Type, cell []byte, text string) error {
	to, err := ref.Parse(text)
	if err != nil {
		return err
	}
	addr, err := c.target(w.Context, to)
	if err != nil {
		return fmt.Errorf("the reference to %.200q: %w", text, err)
	}
	sizes := c.tx.sink.Sizes
	switch {
	case t.Ref >= datatype.Object2 && len(cell) >= sizes.Offset+10:
		storeReference2(w, cell, to, addr)
	case t.Ref == datatype.Object && to == ref.Ref{Path: to.Path} && len(cell) >= sizes.Offset:
		wire.Put(cell[:sizes.Offset], addr)
	case t.Ref == datatype.Region && to.Region != nil && to.File == "" && len(cell) >= sizes.Offset+4:
		w.Collector.Add(w.Context, cell, sizes.Encoder("").Addr(addr).Bytes(to.Region.Encode()...).Data)
	default:
		return fmt.Errorf("%w %.200q to the stored type, %v; a new array takes the setting references: object, region or any", nd.ErrConvert, text, t)
	}
	return nil
}

func storeReference2(w *datatype.Writer, cell []byte, to ref.Ref, addr int64) {
	sizes := w.Collector.Sink.Sizes
	kind, e := datatype.Object2, sizes.Encoder("").Bytes(byte(sizes.Offset)).Addr(addr)
	if to.File != "" {
		e.Counted(to.File)
	}
	if to.Attr != "" {
		kind = datatype.Attribute2
		e.Counted(to.Attr)
	} else if to.Region != nil {
		selection := to.Region.Encode()
		kind = datatype.Region2
		e.U32(len(selection)).U32(to.Region.Rank()).Bytes(selection...)
	}
	if cell[0], cell[1] = byte(kind), wire.Flag(to.File != "", 1); kind == datatype.Object2 && to.File == "" {
		copy(cell[2:], e.Data)
		return
	}
	wire.Put(cell[2:6], int64(len(e.Data)))
	w.Collector.Add(w.Context, cell[6:], e.Data)
}

func (t *tx) isReferred(addr int64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.referred[addr]
}

// target is the address of the object that a reference names.
func (c cellWriter) target(ctx context.Context, to ref.Ref) (int64, error) {
	if digits, ok := strings.CutPrefix(to.Path, "#"); ok {
		addr, err := strconv.ParseInt(digits, 10, 64)
		if to.File == "" && (c.ours == nil || !c.ours(addr)) {
			return 0, format.Unsupportedf("its target has been deleted, or has no path")
		}
		return addr, err
	}
	if to.File != "" {
		if c.model.file == nil {
			return 0, format.Unsupportedf("only a copy or an edit can refer to another file")
		}
		other, err := c.model.file.linked(ctx, to.File)
		if err != nil {
			return 0, err
		}
		o, err := other.lookup(ctx, to.Path)
		if err != nil {
			return 0, err
		}
		return o.header.Addr, nil
	}
	t := c.tx
	t.mu.Lock()
	defer t.mu.Unlock()
	found, err := t.opts.Resolve(ctx, to.Path)
	if err != nil {
		return 0, err
	}
	n := found.(*node).holder()
	t.referred[t.address(n)] = true
	return n.addr, nil
}
