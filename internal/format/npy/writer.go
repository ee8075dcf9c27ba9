package npy

import (
	"bytes"
	"context"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// slabSize makes writes long enough to be cheap.
const slabSize = 1 << 20

// writer takes an array in slabs. Those never put get the fill value at the end.
type writer struct {
	plain
	file  storage.Writer
	info  format.Info
	grid  nd.Grid
	start int64  // of the cells in the file
	fill  []byte // one cell

	mu      sync.Mutex
	written map[int64]bool // slabs, by offset
}

func newWriter(info format.Info, room int64) (*writer, error) {
	t := StoredType(info.Type)
	header, err := Header(t, info.Shape)
	if err != nil {
		return nil, err
	}
	fill := nd.New(t, nil)
	if info.Fill.Type.Kind != nd.Invalid {
		if err := nd.Copy(fill, info.Fill); err != nil {
			return nil, err
		}
	}
	endless := slices.Clone(info.Shape) // so that the grid still suits an array that has grown
	if len(endless) > 0 {
		endless[0] = math.MaxInt64
	}
	return &writer{
		info:  format.Info{Type: t, Shape: slices.Clone(info.Shape), Fill: fill, Codec: codec.Spec{}},
		grid:  nd.Slabs(endless, min(slabSize, room)/int64(t.Size)),
		start: int64(len(header)), fill: fill.Data, written: map[int64]bool{},
	}, checkSize(t, info.Shape)
}

func checkSize(t nd.Type, shape nd.Shape) error {
	if shape.Bytes(t.Size) > math.MaxInt64/2 {
		return format.Markf(format.ErrLimit, "shape %v of %v is too large for a file", shape, t)
	}
	return nil
}

func (w *writer) Info() *format.Info { return &w.info }

func (w *writer) Layout() format.Layout { return format.Layout{Grid: w.grid} }

// slab is the part of a grid's box that lies within the array.
func (w *writer) slab(box nd.Box) *format.Chunk {
	offset := w.start
	for i, stride := range w.info.Shape.Strides(w.info.Type.Size) {
		offset += box.Lo[i] * stride
	}
	return run(w.file, offset, w.info.Type, box.Intersect(w.info.Shape.Box()))
}

func (w *writer) has(b format.Blob) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.written[b.Offset]
}

func (w *writer) Plan(_ context.Context, sel nd.Selection, p format.Planner) (err error) {
	for box := range w.grid.Touched(sel) {
		at, from, _ := sel.Clip(box)
		if c := w.slab(box); w.has(c.Parts[0]) {
			err = p.Chunk(at, from.Within(box.Lo), c)
		} else {
			err = p.Fill(at, w.info.Fill)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) Resize(ctx context.Context, shape nd.Shape, _ bool) error {
	if old := w.info.Shape; shape[0] < old[0] || !slices.Equal(shape[1:], old[1:]) {
		return format.Unsupportedf("an .npy file can only gain rows")
	}
	shape = slices.Clone(shape)
	if err := checkSize(w.info.Type, shape); err != nil {
		return err
	}
	corner := make([]int64, len(shape))
	corner[0] = w.info.Shape[0]
	box := w.grid.Chunk(w.grid.Index(corner))
	before := w.slab(box).Parts[0]
	w.info.Shape = shape
	if !w.has(before) {
		return nil
	}
	// The last slab was written, and is now longer.
	return w.pad(ctx, before.Offset+before.Length, w.slab(box).Parts[0].Length-before.Length)
}

func (w *writer) pad(ctx context.Context, offset, length int64) error {
	return w.file.WriteAt(ctx, bytes.Repeat(w.fill, int(length)/len(w.fill)), offset)
}

// complete writes the header, and every slab that was never put.
func (w *writer) complete(ctx context.Context) error {
	for box := range w.grid.Touched(w.info.Shape.All()) {
		if b := w.slab(box).Parts[0]; !w.has(b) {
			if err := w.pad(ctx, b.Offset, b.Length); err != nil {
				return err
			}
		}
	}
	header, err := Header(w.info.Type, w.info.Shape)
	if err != nil {
		return err
	}
	return w.file.WriteAt(ctx, header, 0)
}

func (w *writer) Begin(_ context.Context, box nd.Box) (format.Batch, error) {
	return batch{w, box}, nil
}

type batch struct {
	*writer
	box nd.Box
}

func (b batch) Chunks() iter.Seq[nd.Box] { return b.grid.Touched(b.box.Selection()) }

func (batch) Accepts(*format.Chunk) bool { return false }

func (b batch) Split(_ context.Context, box nd.Box, cells nd.Array) (*format.Payload, error) {
	data, _ := cells.Bytes()
	return &format.Payload{Parts: []format.Part{{Data: data[:b.slab(box).Parts[0].Length]}}}, nil
}

func (b batch) Put(box nd.Box, p *format.Payload) (func(context.Context) error, error) {
	offset := b.slab(box).Parts[0].Offset
	b.mu.Lock()
	defer b.mu.Unlock()
	b.written[offset] = true
	return func(ctx context.Context) error { return b.file.WriteAt(ctx, p.Parts[0].Data, offset) }, nil
}

func (batch) Finish(context.Context) error { return nil }
