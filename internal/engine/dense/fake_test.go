package dense

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// fake is the least format there can be: chunks end to end in one growing file.
type fake struct {
	format.Bare
	info  format.Info
	chain codec.Chain
	order []int

	mu      sync.Mutex
	file    []byte
	chunks  map[string]format.Blob
	batches int
	puts    int
	moved   int
	reads   atomic.Int64
}

func newFake(t nd.Type, shape, chunks nd.Shape, chain ...codec.Codec) *fake {
	return &fake{info: format.Info{Type: t, Shape: shape, Chunks: chunks}, chain: chain, chunks: map[string]format.Blob{}}
}

func (f *fake) Info() *format.Info { return &f.info }

func (f *fake) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reads.Add(1)
	return (&format.Inline{Data: f.file}).ReadAt(ctx, p, offset)
}

func (f *fake) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	for box := range nd.Grid(f.info.Chunks).Touched(sel) {
		at, from, _ := sel.Clip(box)
		f.mu.Lock()
		blob, ok := f.chunks[box.String()]
		f.mu.Unlock()
		var err error
		if ok {
			err = p.Chunk(at, from.Within(box.Lo), &format.Chunk{Origin: box.Lo, Shape: f.info.Chunks, Type: f.info.Type, Order: f.order, Parts: []format.Blob{blob}})
		} else {
			err = p.Fill(at, f.info.Fill)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fake) Layout() format.Layout {
	return format.Layout{Grid: nd.Grid(f.info.Chunks), Skips: true}
}

func (f *fake) ID() string { return fmt.Sprintf("%p", f) }

func (f *fake) Resize(_ context.Context, shape nd.Shape, _ bool) error {
	f.info.Shape = shape
	return nil
}

func (f *fake) Begin(_ context.Context, box nd.Box) (format.Batch, error) {
	f.batches++
	return &fakeBatch{f, box}, nil
}

type fakeBatch struct {
	*fake
	box nd.Box
}

func (b *fakeBatch) Chunks() iter.Seq[nd.Box] {
	return nd.Grid(b.info.Chunks).Touched(b.box.Selection())
}

func (b *fakeBatch) Accepts(c *format.Chunk) bool {
	return slices.Equal(c.Parts[0].Codec, b.chain) && slices.Equal(c.Order, b.order)
}

func (b *fakeBatch) Split(_ context.Context, _ nd.Box, cells nd.Array) (*format.Payload, error) {
	if b.order != nil {
		cells = must(cells.Transpose(b.order).Convert(cells.Type))
	}
	return &format.Payload{Parts: []format.Part{{Data: cells.Data, Codec: b.chain}}}, nil
}

func (b *fakeBatch) Put(chunk nd.Box, p *format.Payload) (func(context.Context) error, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.puts++; p == nil {
		return nil, nil
	}
	if p.From != nil {
		b.moved++
	}
	data := p.Parts[0].Data
	b.chunks[chunk.String()] = format.Blob{File: b.fake, Offset: int64(len(b.file)), Length: int64(len(data)), Codec: b.chain}
	b.file = append(b.file, data...)
	return nil, nil
}

func (b *fakeBatch) Finish(context.Context) error { return nil }

// ragged stores bytes as they are, and gives them back in blocks that end within cells.
type ragged struct{ block int }

func (ragged) Bound(n int) int                     { return n }
func (ragged) Encode(dst, src []byte) (int, error) { return copy(dst, src), nil }
func (ragged) Decode(dst, src []byte) (int, error) { return copy(dst, src), nil }

func (r ragged) DecodeBlocks(sink codec.Sink, src []byte, _ int) error {
	for at := 0; at < len(src); at += r.block {
		block := src[at:min(at+r.block, len(src))]
		if dst := sink.Next(at, len(block)); dst != nil {
			copy(dst, block)
			if err := sink.Done(); err != nil {
				return err
			}
		}
	}
	return nil
}

// counted counts its decodings.
type counted struct {
	codec.Codec
	n *atomic.Int64
}

func (c counted) Decode(dst, src []byte) (int, error) {
	c.n.Add(1)
	return c.Codec.Decode(dst, src)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// ramp counts up from first.
func ramp(shape nd.Shape, first int32) nd.Array {
	values := make([]int32, shape.Cells())
	for i := range values {
		values[i] = first + int32(i)
	}
	return nd.From(values, append(nd.Shape{}, shape...)...)
}

// filled writes a ramp into f.
func filled(t *testing.T, f *fake) *fake {
	j := NewJob(exec.Config{})
	check(t, NewWriter(f, j.NewScratch(0), true).Write(t.Context(), j, f.info.Shape.All(), ramp(f.info.Shape, 1)))
	return f
}

func readAll(t *testing.T, d format.Dataset) nd.Array {
	t.Helper()
	dst := nd.New(nd.Int32, d.Info().Shape)
	check(t, NewJob(exec.Config{}).Read(t.Context(), d, dst.Shape.All(), dst))
	return dst
}

func wantSame(t *testing.T, got, want nd.Array, about ...any) {
	t.Helper()
	if g, w := must(nd.Values[int32](got)), must(nd.Values[int32](want)); !slices.Equal(g, w) {
		t.Fatalf("%s\ngot  %v\nwant %v", fmt.Sprintln(about...), g[:min(len(g), 60)], w[:min(len(w), 60)])
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomShape(r *rand.Rand, rank int, most int64) nd.Shape {
	shape := make(nd.Shape, rank)
	for i := range shape {
		shape[i] = 1 + r.Int64N(most)
	}
	return shape
}

func randomSelection(r *rand.Rand, shape nd.Shape) nd.Selection {
	sel := shape.All()
	for i, d := range shape {
		if r.IntN(3) > 0 {
			step, start := pick[int64](r, 1, 1, 2, 5), r.Int64N(d)
			sel[i] = nd.Range{Start: start, Count: 1 + r.Int64N((d-1-start)/step+1), Step: step}
		}
		if r.IntN(6) == 0 {
			sel[i].Start, sel[i].Step = sel[i].Last(), -sel[i].Step
		}
	}
	return sel
}

func randomFake(r *rand.Rand, shape nd.Shape) *fake {
	cell := pick(r, nd.Int32, nd.Int32, nd.Float64, nd.Type{Kind: nd.Int, Size: 8, BigEndian: true})
	chain := pick(r, nil, codec.Chain{codec.LZ4{}}, codec.Chain{codec.Shuffle{Size: cell.Size}, codec.Zlib{Level: 1}},
		codec.Chain{ragged{1 + r.IntN(40)}}, codec.Chain{ragged{8 * (1 + r.IntN(6))}, codec.Fletcher32{}})
	f := newFake(cell, shape, randomShape(r, len(shape), 7), chain...)
	if r.IntN(3) == 0 && len(shape) > 0 {
		f.order = r.Perm(len(shape))
	}
	return f
}

func randomJob(r *rand.Rand) *Job {
	c := exec.Config{Workers: pick(r, 1, 2, 7), Memory: pick[int64](r, 128<<10, 1<<20, 0), Secret: r.IntN(2) == 0}
	if r.IntN(4) == 0 {
		c.Traits.Requests, c.Traits.Gap = 16, 1<<16
	}
	return NewJob(c)
}
