package hdf5

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/filter"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// encoder describes an array being written, and makes the payloads of its chunks or slabs.
type encoder struct {
	format.Bare
	d     dataset // as it is to be
	typ   newType
	cells cellWriter
	grid  nd.Grid
	how   encoding // of new chunks
}

func (e *encoder) describedAs(d dataset, typ newType) {
	e.d, e.typ = d, typ
	e.d.encoding = e.d.encodingFor(0)
	e.d.info.Codec = e.d.encoding.chain.Spec()
	e.how = e.d.encodingFor(filter.Unwritable(d.pipeline, typ.Stored.Size))
}

func (e *encoder) ID() string         { return fmt.Sprintf("%p", e) }
func (e *encoder) Info() *format.Info { return &e.d.info }

func (e *encoder) Split(ctx context.Context, chunk nd.Box, cells nd.Array) (*format.Payload, error) {
	cells, wanted := e.trim(chunk, cells)
	data, err := e.cells.encode(ctx, cells, wanted)
	return &format.Payload{Parts: []format.Part{{Data: data, Codec: e.how.chain}}}, err
}

// trim gives the cells of a chunk that are stored, and those among them that must be encoded.
func (e *encoder) trim(chunk nd.Box, cells nd.Array) (nd.Array, nd.Box) {
	inside := chunk.Intersect(e.d.info.Shape.Box()).Shape()
	if e.d.info.Chunks == nil {
		cells = cells.Slice(inside.All())
	}
	// Past the edge, empty text would take room in the heap.
	if cells.Type.HasSpans() && e.d.info.Fill.Type.Kind == nd.Invalid {
		return cells, inside.Box()
	}
	return cells, cells.Shape.Box()
}

// encodeNow encodes a chunk of variable-length cells that the engine does not have in hand.
func (e *encoder) encodeNow(data []byte) (*format.Payload, error) {
	for _, c := range e.how.chain {
		next := make([]byte, c.Bound(len(data)))
		n, err := c.Encode(next, data)
		if err != nil {
			return nil, err
		}
		data = next[:n]
	}
	return &format.Payload{Parts: []format.Part{{Data: data}}}, nil
}

// entryFor is an encoded chunk's entry, but for its address.
func (e *encoder) entryFor(p *format.Payload) (index.Entry, error) {
	entry := index.Entry{Size: int64(len(p.Parts[0].Data)), Mask: e.how.mask}
	if p.From != nil {
		if from, ok := p.From.Tag.(*encoding); ok {
			entry.Mask = from.mask
		}
	}
	if entry.Size > index.MaxChunk {
		return index.Entry{}, format.Markf(format.ErrLimit, "a chunk is encoded in 4 GiB or more; ask for smaller ones")
	}
	return entry, nil
}

// batch is a format.Batch.
type batch struct {
	*arrayWriter
	chunks iter.Seq[nd.Box]
}

// leaveHoles takes only the chunks that the array's twin has, so that a copy
// of a vast and nearly empty dataset is quick. A damaged index is left for the read to report.
func (b *batch) leaveHoles(ctx context.Context) error {
	twin := b.twin
	if twin.layout.Addr == wire.Undefined {
		b.chunks = slices.Values([]nd.Box(nil))
	}
	if twin.layout.Addr == wire.Undefined || twin.layout.Class != message.Chunked {
		return nil
	}
	stored, err := index.NewTable(twin.info.Shape, twin.layout.Chunks)
	if err != nil {
		return err
	}
	x, err := twin.index(ctx)
	if err == nil {
		err = stored.Load(ctx, x, &twin.layout, twin.info.Shape)
	}
	if err != nil {
		return format.UnlessDamage(err)
	}
	b.chunks = func(yield func(nd.Box) bool) {
		for position := range stored.All {
			if !yield(b.grid.Chunk(position)) {
				return
			}
		}
	}
	return nil
}

func (b *batch) Chunks() iter.Seq[nd.Box] { return b.chunks }

func (b *batch) Accepts(c *format.Chunk) bool {
	if b.table == nil || b.typ.Type.HasSpans() || len(c.Parts) != 1 || c.Parts[0].Length > index.MaxChunk {
		return false
	}
	if from, ok := c.Tag.(*encoding); ok {
		return bytes.Equal(from.dataset.stored.Stored.Raw, b.typ.Stored.Raw) &&
			slices.EqualFunc(from.dataset.pipeline, b.d.pipeline, func(f, g message.Filter) bool { return f.ID == g.ID && slices.Equal(f.Values, g.Values) })
	}
	// Other formats' chunks are HDF5's only under codecs that leave no choice of framing.
	return c.Assemble == nil && c.Order == nil && b.typ.Plain() && c.Type.Equal(b.typ.Type) && filter.Stock(b.d.pipeline) &&
		slices.EqualFunc(b.how.chain, c.Parts[0].Codec, func(c, d codec.Codec) bool { return c == d })
}

func (b *batch) Put(chunk nd.Box, p *format.Payload) (func(context.Context) error, error) {
	sink := b.tx.sink
	var addr int64
	switch {
	case p == nil && b.table == nil:
		return b.clearSlab(chunk), nil
	case p == nil:
		b.table.Clear(b.grid.Index(chunk.Lo))
		return nil, nil
	case b.table == nil:
		addr = b.claimSlab(chunk)
	default:
		e, err := b.entryFor(p)
		if err != nil {
			return nil, err
		}
		e.Addr = sink.Alloc(e.Size)
		b.table.Set(b.grid.Index(chunk.Lo), e)
		addr = e.Addr
	}
	return func(ctx context.Context) error {
		sink.Write(ctx, addr, p.Parts[0].Data)
		return sink.Err()
	}, nil
}

func (b *batch) Finish(context.Context) error { return b.tx.sink.Err() }
