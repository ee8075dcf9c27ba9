package hdf5

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"iter"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// invitation is what a guest needs to know of the file.
type invitation struct {
	Array sharedArray
	Name  string
	Sizes wire.Sizes
	Base  int64
}

// sharedArray is what a guest needs to know of an array.
type sharedArray struct {
	Info     format.Info
	Stored   []byte
	Pipeline message.Pipeline
	Grid     nd.Grid
	Run      int64 // the address of contiguous cells, or wire.Undefined
}

func pack(v any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(v)
	return b.Bytes(), err
}

func unpack[T any](data []byte) (v T, err error) {
	err = gob.NewDecoder(bytes.NewReader(data)).Decode(&v)
	return v, err
}

var errNotShared = format.Unsupportedf("several processes can write one HDF5 file only on a file system that they share")

// Invite implements format.Tx.
func (t *tx) Invite(ctx context.Context, n format.Node) ([]byte, error) {
	w := n.(*node).array
	if hasReferences(w.typ.Type) {
		return nil, format.Unsupportedf("references can be written by only one process")
	}
	var own wire.File
	name := t.at.Name
	if t.draft != nil {
		draft, ok := t.draft.Writer.(storage.Draft)
		if !ok {
			return nil, errNotShared
		}
		name, own = draft.DraftName(), t.draft.Writer
	} else {
		if err := t.edit.begin(ctx); err != nil {
			return nil, err
		}
		own = t.edit.file
	}
	if file, ok := own.(storage.Sharer); ok {
		if err := file.Share(); err != nil {
			return nil, err
		}
	}
	shared := sharedArray{w.d.info, w.typ.Stored.Raw, w.d.pipeline, w.grid, wire.Undefined}
	w.changed = true
	if w.table == nil && w.d.layout.Size > 0 {
		w.ownRun()
		shared.Run = w.d.layout.Addr
	}
	return pack(invitation{shared, name, t.sink.Sizes, t.sink.Base})
}

// Reserve implements format.Tx.
func (t *tx) Reserve(n int64) (int64, error) {
	addr := t.sink.Alloc(n)
	return addr, t.sink.Err()
}

// A receipt is a list of chunks, in varints: position, address, size and mask.

// Adopt implements format.Tx.
func (t *tx) Adopt(_ context.Context, n format.Node, receipt []byte) error {
	w, r := n.(*node).array, bytes.NewReader(receipt)
	rank, counts := len(w.grid), w.grid.Counts(w.d.info.Shape)
	for fields := make([]int64, rank+3); r.Len() > 0; {
		for i := range fields {
			v, err := binary.ReadVarint(r)
			if err != nil || v < 0 || i < rank && v >= counts[i] {
				return fmt.Errorf("another process has written chunks that an array of shape %v does not have", w.d.info.Shape)
			}
			fields[i] = v
		}
		e := index.Entry{Addr: fields[rank], Size: fields[rank+1], Mask: uint32(fields[rank+2])}
		if t.sink.Written(e.Addr + e.Size); w.table != nil {
			w.table.Set(fields[:rank], e)
		} else {
			w.claimSlab(w.grid.Chunk(fields[:rank]))
		}
	}
	return nil
}

// Join implements format.Format.
func (Format) Join(ctx context.Context, at format.Place, _ format.Options, data []byte) (format.Guest, error) {
	editor, ok := at.Store.(storage.Editor)
	if !ok {
		return nil, errNotShared
	}
	to, err := unpack[invitation](data)
	if err != nil {
		return nil, err
	}
	f, err := editor.Join(ctx, to.Name)
	if err != nil {
		return nil, fmt.Errorf("%w; every process must see the file under the same name", err)
	}
	a, err := (&guest{f, to}).array()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return a, nil
}

// Dismiss implements format.Format. What guests wrote ends with the host's Tx.
func (Format) Dismiss(context.Context, format.Place, format.Options, []byte) error { return nil }

// guest is a file that another process is changing.
type guest struct {
	file storage.File
	invitation
}

func (g *guest) sinkAt(file wire.File, addr int64) *wire.Sink {
	return wire.NewSink(file, g.Sizes, g.Base, addr)
}

func (a *guestArray) Sync(ctx context.Context) error { return a.guest.file.Sync(ctx) }
func (a *guestArray) Close() error                   { return a.guest.file.Close() }

func (g *guest) array() (*guestArray, error) {
	shared := g.Array
	stored, err := datatype.Parse(g.Sizes, shared.Stored)
	if err != nil {
		return nil, err
	}
	typ := newType{Mapping: datatype.Map(stored)}
	typ.Type = shared.Info.Type
	a := &guestArray{guest: g, runAt: shared.Run}
	a.describedAs(dataset{info: shared.Info, stored: storedType{Mapping: typ.Mapping}, pipeline: shared.Pipeline}, typ)
	a.grid, a.cells = shared.Grid, cellWriter{newType: typ, store: typ.Storer()}
	return a, nil
}

// guestArray is a format.Guest, and the Batch of each of its boxes.
type guestArray struct {
	encoder
	guest *guest
	runAt int64
	box   nd.Box

	encoded   []waitingChunk
	unencoded []waitingChunk // those whose values must be placed first
	receipt   []byte
}

type waitingChunk struct {
	box   nd.Box
	data  *exec.Buffer
	mask  uint32
	cells nd.Array
}

func (a *guestArray) Layout() format.Layout { return format.Layout{Grid: a.grid} }

func (a *guestArray) Plan(context.Context, nd.Selection, format.Planner) error {
	return errors.New("a process that shares an array must write whole chunks")
}

func (a *guestArray) Resize(context.Context, nd.Shape, bool) error { return format.ErrShared }

func (a *guestArray) Begin(_ context.Context, box nd.Box) (format.Batch, error) {
	a.box = box
	return a, nil
}

func (a *guestArray) Chunks() iter.Seq[nd.Box]   { return a.grid.Touched(a.box.Selection()) }
func (a *guestArray) Accepts(*format.Chunk) bool { return false }

func (a *guestArray) Split(ctx context.Context, chunk nd.Box, cells nd.Array) (*format.Payload, error) {
	if !a.typ.Type.HasSpans() {
		return a.encoder.Split(ctx, chunk, cells)
	}
	kept, err := cells.Convert(cells.Type)
	return &format.Payload{Tag: kept}, err
}

func (a *guestArray) Put(chunk nd.Box, p *format.Payload) (func(context.Context) error, error) {
	if p == nil {
		return nil, nil
	}
	if cells, ok := p.Tag.(nd.Array); ok {
		a.unencoded = append(a.unencoded, waitingChunk{box: chunk.Clone(), cells: cells})
		return nil, nil
	}
	if a.runAt != wire.Undefined { // its place is known
		addr := a.runAt + offsetOf(chunk.Lo, a.d.info.Shape, a.typ.Stored.Size)
		a.record(chunk, index.Entry{Addr: addr, Size: int64(len(p.Parts[0].Data))})
		return func(ctx context.Context) error { return a.guest.file.WriteAt(ctx, p.Parts[0].Data, a.guest.Base+addr) }, nil
	}
	e, err := a.entryFor(p)
	data := exec.NewBuffer(e.Size)
	a.encoded = append(a.encoded, waitingChunk{box: chunk.Clone(), data: data, mask: e.Mask})
	return func(context.Context) error {
		copy(data.B, p.Parts[0].Data)
		return nil
	}, err
}

func (a *guestArray) Finish(context.Context) error { return nil }

func (a *guestArray) record(chunk nd.Box, e index.Entry) {
	for _, v := range append(a.grid.Index(chunk.Lo), e.Addr, e.Size, int64(e.Mask)) {
		a.receipt = binary.AppendVarint(a.receipt, v)
	}
}

func (a *guestArray) Receipt(context.Context) (receipt []byte, _ error) {
	receipt, a.receipt = a.receipt, nil
	return receipt, nil
}

// nowhere is a file for finding how much would be written.
type nowhere struct{ format.ReaderAt }

func (nowhere) WriteAt(context.Context, []byte, int64) error { return nil }

func (a *guestArray) Need(ctx context.Context) (int64, error) {
	trial := a.guest.sinkAt(nowhere{}, 0)
	err := a.storeValues(ctx, trial, a.unencoded, func(nd.Box, []byte) error { return nil })
	need := trial.End()
	for _, c := range a.encoded {
		need += int64(len(c.data.B))
	}
	if need == 0 && len(a.unencoded) > 0 { // with no values they still need their turn
		need = 1
	}
	return need, err
}

func (a *guestArray) Place(ctx context.Context, addr int64) error {
	sink := a.guest.sinkAt(a.guest.file, addr)
	for _, c := range a.encoded {
		a.record(c.box, index.Entry{Addr: sink.Append(ctx, c.data.B), Size: int64(len(c.data.B)), Mask: c.mask})
		c.data.Free()
	}
	unencoded := a.unencoded
	a.encoded, a.unencoded = nil, nil
	err := a.storeValues(ctx, sink, unencoded, func(chunk nd.Box, data []byte) error {
		p, err := a.encodeNow(data)
		if err != nil {
			return err
		}
		write, err := a.Put(chunk, p)
		if err != nil {
			return err
		}
		return write(ctx)
	})
	return errors.Join(err, sink.Flush(ctx))
}

// storeValues puts what the cells of some chunks point to in a sink, and gives each chunk's stored cells to put.
func (a *guestArray) storeValues(ctx context.Context, sink *wire.Sink, chunks []waitingChunk, put func(nd.Box, []byte) error) error {
	into := &heap.Collector{Sink: sink}
	defer into.Flush(ctx)
	for _, c := range chunks {
		into.Expect += datatype.HeapCost(sink.Sizes, c.cells.Type, c.cells.Data, c.cells.Heap)
	}
	for _, c := range chunks {
		cells, wanted := a.trim(c.box, c.cells)
		data, err := a.cells.encodeInto(ctx, into, cells, wanted)
		if err == nil {
			err = put(c.box, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
