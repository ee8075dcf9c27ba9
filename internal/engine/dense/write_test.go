package dense

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

func TestWritesInAnyOrderAgreeWithMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 300 {
		shape := randomShape(r, r.IntN(4), 14)
		f, model, j := randomFake(r, shape), nd.New(nd.Int32, shape), randomJob(r)
		log := j.NewScratch(pick[int64](r, 0, 1<<20))
		w := NewWriter(f, log, true)
		for i := range int32(r.IntN(8)) {
			if len(shape) > 0 && r.IntN(4) == 0 {
				rows := ramp(append(nd.Shape{1 + r.Int64N(5)}, shape[1:]...), 10000*i)
				check(t, w.Append(t.Context(), j, rows))
				shape = w.Info().Shape
				model = nd.Wrap(nd.Int32, shape, append(model.Data, rows.Data...))
				continue
			}
			sel := randomSelection(r, shape)
			cells := ramp(sel.Shape(), 10000*i)
			check(t, w.Write(t.Context(), j, sel, cells))
			check(t, nd.Copy(model.Slice(sel), cells))
		}
		check(t, w.Flush(t.Context(), j))
		wantSame(t, readAll(t, f), model, round, f.info)
		if log.Pages() > 1 {
			t.Fatalf("round %d: %d pages of the log were not freed", round, log.Pages())
		}
		log.Close()
	}
}

func TestPartsOfChunksAreEncodedOnce(t *testing.T) {
	shape := nd.Shape{30, 40}
	for name, part := range map[string]nd.Grid{"rows": {1, 40}, "columns": {30, 1}, "odd blocks": {7, 9}} {
		f, j, model := newFake(nd.Int32, shape, nd.Shape{8, 16}), NewJob(exec.Config{}), ramp(shape, 1)
		w := NewWriter(f, j.NewScratch(0), true)
		for box := range part.Touched(shape.All()) {
			sel := box.Intersect(shape.Box()).Selection()
			check(t, w.Write(t.Context(), j, sel, model.Slice(sel)))
		}
		check(t, w.Flush(t.Context(), j))
		w.stage.log.Close()
		if wantSame(t, readAll(t, f), model, name); f.puts != 12 {
			t.Errorf("%s: 12 chunks took %d puts", name, f.puts)
		}
	}
	f, j := newFake(nd.Int32, nd.Shape{0}, nd.Shape{10}), NewJob(exec.Config{})
	w := NewWriter(f, j.NewScratch(1<<20), true)
	for i := range int32(33) {
		check(t, w.Append(t.Context(), j, ramp(nd.Shape{3}, 1+3*i)))
	}
	check(t, w.Flush(t.Context(), j))
	if wantSame(t, readAll(t, f), ramp(nd.Shape{99}, 1)); f.puts != 10 {
		t.Errorf("appending: 10 chunks took %d puts", f.puts)
	}
}

func TestCopiesAgreeWithMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for round := range 300 {
		shape := randomShape(r, r.IntN(4), 24)
		src, sel := filled(t, randomFake(r, shape)), randomSelection(r, shape)
		dst := randomFake(r, sel.Shape())
		if r.IntN(3) == 0 {
			dst = newFake(src.info.Type, sel.Shape(), src.info.Chunks, src.chain...)
		}
		check(t, randomJob(r).Copy(t.Context(), dst, Source{Dataset: must(view.Slice(src, sel, nil))}))
		wantSame(t, readAll(t, dst), ramp(shape, 1).Slice(sel), round, sel, src.info, dst.info)
	}
}

func TestARechunkDecodesEachChunkOnce(t *testing.T) {
	shape := nd.Shape{64, 64, 64}
	for name, c := range map[string]struct {
		chunks         nd.Shape
		memory         int64
		decodes, moved int
	}{
		"same grid":               {nd.Shape{1, 64, 64}, 1 << 20, 0, 64},
		"coarser":                 {nd.Shape{2, 64, 64}, 1 << 20, 64, 0},
		"series, through a cache": {nd.Shape{64, 4, 4}, 64 << 20, 64, 0},
		"series, through a file":  {nd.Shape{64, 4, 4}, 256 << 10, 64, 0},
	} {
		var decodes atomic.Int64
		zlib := counted{codec.Zlib{Level: 1}, &decodes}
		src, dst := filled(t, newFake(nd.Int32, shape, nd.Shape{1, 64, 64}, zlib)), newFake(nd.Int32, shape, c.chunks, zlib)
		j := NewJob(exec.Config{Memory: c.memory})
		check(t, j.Copy(t.Context(), dst, Source{Dataset: src}))
		if int(decodes.Load()) != c.decodes || dst.moved != c.moved || dst.batches != 1 {
			t.Errorf("%s: %d decodings, %d chunks moved, %d batches", name, decodes.Load(), dst.moved, dst.batches)
		}
		wantSame(t, readAll(t, dst), ramp(shape, 1), name)
	}
}
