package hdf5

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/index"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// confirmCells confirms that the selected cells are still stored where they were
// read, or that their new place holds the same.
func (d *dataset) confirmCells(ctx context.Context, sel nd.Selection) error {
	return d.confirmValues(ctx, func(o object) (bool, error) {
		if d.outlived(o) {
			return false, nil
		}
		now := &dataset{object: o, stored: d.stored}
		if err := now.parse(ctx); err != nil || !d.continuesAs(now) {
			return false, err
		}
		switch {
		case d.bytes != nil || d.virtual != nil || d.layout.Addr == wire.Undefined: // the header said all
			return true, nil
		case d.layout.Class == message.Chunked:
			same, err := d.sameChunks(ctx, now, sel)
			// A program that has moved some chunks has written those that still fit where they lay.
			if w := d.file.watch; !same && err == nil && w.foreign.Load() {
				w.rewritten.Store(true)
			}
			return same, err
		}
		return d.sameRun(ctx, now, sel)
	})
}

// continuesAs reports whether now gives stored bytes the same meaning, and is no smaller.
func (d *dataset) continuesAs(now *dataset) bool {
	if len(now.space.Shape) != len(d.space.Shape) || !slices.Equal(now.layout.Chunks, d.layout.Chunks) {
		return false
	}
	limits := d.space.Limits()
	for i, n := range now.space.Shape {
		// A dataset passes its maximum shape only by being stored anew.
		beyond := limits[i] != wire.Unlimited && n > limits[i]
		if n < d.space.Shape[i] || beyond && (i > 0 || now.layout.Addr == d.layout.Addr) {
			return false
		}
	}
	return (now.layout.Class == d.layout.Class || d.layout.Class == message.Compact) &&
		sameMessages(d.object, now.object, header.Datatype, header.Pipeline, header.ExternalFiles)
}

func (d *dataset) sameRun(ctx context.Context, now *dataset, sel nd.Selection) (bool, error) {
	shape, size := d.info.Shape, d.stored.Stored.Size
	if same, err := d.asSampled(ctx, d.layout.Addr, shape.Bytes(size)); !same || err != nil || now.layout.Addr == d.layout.Addr {
		return same, err
	}
	strides := shape.Strides(size)
	for slab := range nd.Slabs(shape, slabBytes/int64(size)).Touched(sel) {
		slab = slab.Intersect(shape.Box())
		var offset int64
		for i, stride := range strides {
			offset += slab.Lo[i] * stride
		}
		same, err := d.sameCells(now, slab, sel, func(of *dataset) ([]byte, error) {
			return of.file.fetch(ctx, of.layout.Addr+offset, slab.Shape().Bytes(size))
		})
		if !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

func (d *dataset) sameChunks(ctx context.Context, now *dataset, sel nd.Selection) (bool, error) {
	if now.layout.Addr == wire.Undefined {
		return false, nil
	}
	finders := map[*dataset]index.Finder{}
	for _, of := range []*dataset{d, now} {
		x, err := of.index(ctx)
		if err != nil {
			return false, err
		}
		finders[of] = x.Finder()
	}
	grid := nd.Grid(d.layout.Chunks)
	find := func(box nd.Box) (was, is index.Entry, err error) {
		if was, err = finders[d](ctx, grid.Index(box.Lo)); err == nil {
			is, err = finders[now](ctx, grid.Index(box.Lo))
		}
		return was, is, err
	}
	last := slices.Clone(d.space.Shape)
	for i := range last {
		last[i]--
	}
	for _, cell := range [][]int64{make([]int64, len(last)), last} { // whose chunks may have been sampled
		box := grid.Chunk(grid.Index(cell))
		was, is, err := find(box)
		// An append may fill the rest of a chunk where it lies.
		full := d.space.Shape.Box().Covers(box) || slices.Equal(d.space.Limits(), d.space.Shape)
		same := true
		if err == nil && is == was && was.Addr != wire.Undefined && full && !d.file.source.Live {
			same, err = d.asSampled(ctx, was.Addr, was.Size)
		}
		if !same || err != nil {
			return false, err
		}
	}
	for box := range grid.Touched(sel) {
		was, is, err := find(box)
		if err != nil {
			return false, err
		}
		// An SWMR writer may lengthen a dataset before it stores the new chunks.
		if is == was || was.Addr == wire.Undefined && d.file.source.Live {
			continue
		}
		// The old place is worth comparing only if the chunk has left it as it was.
		if was.Addr == wire.Undefined || is.Addr == wire.Undefined || was.Addr < is.Addr+is.Size && is.Addr < was.Addr+was.Size {
			return false, nil
		}
		if same, err := d.asSampled(ctx, was.Addr, was.Size); !d.file.source.Live && !same || err != nil {
			return false, err
		}
		entries := map[*dataset]index.Entry{d: was, now: is}
		same, err := d.sameCells(now, box, sel, func(of *dataset) ([]byte, error) { return of.decodeChunk(ctx, box, entries[of]) })
		if !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

// sameCells compares the selected cells of a box, whose stored bytes load gives.
func (d *dataset) sameCells(now *dataset, box nd.Box, sel nd.Selection, load func(of *dataset) ([]byte, error)) (bool, error) {
	t := nd.Type{Kind: nd.Opaque, Size: d.stored.Stored.Size}
	_, from, _ := sel.Clip(box)
	var cells [2]nd.Array
	for i, of := range []*dataset{d, now} {
		data, err := load(of)
		if err != nil || int64(len(data)) != box.Shape().Bytes(t.Size) {
			return false, err
		}
		if cells[i], err = nd.Wrap(t, box.Shape(), data).Slice(from.Within(box.Lo)).Convert(t); err != nil {
			return false, err
		}
	}
	return bytes.Equal(cells[0].Data, cells[1].Data), nil
}

func (d *dataset) decodeChunk(ctx context.Context, box nd.Box, e index.Entry) ([]byte, error) {
	size := d.layout.Chunks.Bytes(d.stored.Stored.Size)
	if size > wire.MaxMetadata {
		return nil, format.Markf(format.ErrLimit, "a chunk of %d bytes is too large to compare", size)
	}
	if d.layout.Flags&message.PlainEdges != 0 && !d.space.Shape.Box().Covers(box) {
		e.Mask = math.MaxUint32
	}
	data, err := d.file.fetch(ctx, e.Addr, e.Size)
	if err != nil {
		return nil, err
	}
	chain := d.encodingFor(e.Mask).chain
	for i, step := range slices.Backward(chain) {
		room := int(size)
		for _, c := range chain[:i] {
			room = min(c.Bound(room), 2*int(size)+1<<20)
		}
		decoded := make([]byte, room)
		n, err := step.Decode(decoded, data)
		if err != nil {
			return nil, err
		}
		data = decoded[:n]
	}
	return data, nil
}

// fetch reads stored cells, past every cache.
func (f *file) fetch(ctx context.Context, addr, n int64) ([]byte, error) {
	offset, err := f.source.Locate(ctx, "the data", addr, n)
	if err != nil {
		return nil, err
	}
	data := make([]byte, n)
	return data, f.reader.ReadAt(ctx, data, offset)
}
