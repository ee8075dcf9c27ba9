package dense

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

func TestReadsAgreeWithMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 400 {
		shape := randomShape(r, r.IntN(4), 14)
		f, model, j := filled(t, randomFake(r, shape)), ramp(shape, 1), randomJob(r)
		if r.IntN(2) == 0 {
			j = j.Cached(NewCache(j.Limit() / 4).Open())
		}
		for range 6 {
			sel := randomSelection(r, shape)
			dst := nd.New(pick(r, f.info.Type.Native(), nd.Int32, nd.Complex128), sel.Shape())
			check(t, j.Read(t.Context(), f, sel, dst))
			wantSame(t, dst, model.Slice(sel), round, sel, f.info, f.chain, f.order)

			view := must(view.Slice(f, sel, nil))
			var streamed []int32
			check(t, j.Stream(t.Context(), view, nd.Int32, func(_ nd.Box, cells nd.Array) error {
				streamed = append(streamed, must(nd.Values[int32](cells))...)
				return nil
			}))
			wantSame(t, nd.From(streamed), model.Slice(sel), round, "streaming", sel)
		}
		if used := j.Used(); used != 0 || j.Peak() > j.Limit()*16/15 {
			t.Fatalf("round %d: %d bytes still reserved, after a peak of %d", round, used, j.Peak())
		}
	}
}

func TestTakeFollowsTheList(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for round := range 200 {
		shape := randomShape(r, 1+r.IntN(3), 14)
		f, sel, axis := filled(t, randomFake(r, shape)), randomSelection(r, shape), r.IntN(len(shape))
		indexes := make([]int64, r.IntN(9))
		sel[axis] = nd.Between(0, int64(len(indexes)))
		got, want := nd.New(nd.Int32, sel.Shape()), nd.New(nd.Int32, sel.Shape())
		for i := range indexes {
			indexes[i] = r.Int64N(shape[axis])
			at, from := sel.Shape().All(), slices.Clone(sel)
			at[axis], from[axis] = nd.Between(int64(i), int64(i)+1), nd.Between(indexes[i], indexes[i]+1)
			check(t, nd.Copy(want.Slice(at), ramp(shape, 1).Slice(from)))
		}
		check(t, randomJob(r).Take(t.Context(), f, sel, axis, indexes, got))
		wantSame(t, got, want, round, sel, axis, indexes)
	}
}

func TestSmallReadsDecodeAChunkOnce(t *testing.T) {
	var decodes atomic.Int64
	f := filled(t, newFake(nd.Int32, nd.Shape{64, 64}, nd.Shape{32, 32}, counted{codec.Zlib{Level: 1}, &decodes}))
	j := NewJob(exec.Config{}).Cached(NewCache(1 << 20).Open())
	for row := range int64(64) {
		dst, sel := nd.New(nd.Int32, nd.Shape{64}), nd.Selection{nd.Between(row, row+1), nd.Between(0, 64)}
		check(t, j.Read(t.Context(), f, sel, dst))
		wantSame(t, dst, ramp(f.info.Shape, 1).Slice(sel))
	}
	if decodes.Load() != 4 || f.reads.Load() != 2 {
		t.Errorf("4 chunks, adjacent in pairs, took %d decodings and %d reads", decodes.Load(), f.reads.Load())
	}
}

func TestWorkersShareOneHugeChunk(t *testing.T) {
	shape := nd.Shape{1, 1500, 700}
	f := filled(t, newFake(nd.Int32, shape, shape, codec.Shuffle{Size: 4}, codec.LZ4{}))
	sel := nd.Selection{nd.Between(0, 1), nd.Between(3, 1499), nd.Between(1, 700)}
	dst := nd.New(nd.Int32, sel.Shape())
	check(t, NewJob(exec.Config{Workers: 3}).Read(t.Context(), f, sel, dst))
	wantSame(t, dst, ramp(shape, 1).Slice(sel))
}

func TestListedRowsNeedLittleMemory(t *testing.T) {
	shape, rows := nd.Shape{900, 500}, []int64{890, 3, 4, 590}
	for memory, chain := range map[int64][]codec.Codec{256 << 10: nil, 4 << 20: {codec.Zlib{Level: 1}}} {
		f := filled(t, newFake(nd.Int32, shape, nd.Shape{600, 500}, chain...))
		dst := nd.New(nd.Int32, nd.Shape{4, 500})
		check(t, NewJob(exec.Config{Memory: memory}).Take(t.Context(), f, dst.Shape.All(), 0, rows, dst))
		for i, row := range rows {
			at, from := shape.All(), shape.All()
			at[0], from[0] = nd.Between(int64(i), int64(i)+1), nd.Between(row, row+1)
			wantSame(t, dst.Slice(at), ramp(shape, 1).Slice(from))
		}
	}
}

func TestPointsOfOnePlainChunkAgreeWithMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 60 {
		shape := nd.Shape{3, 40 + r.Int64N(40), 20 + r.Int64N(20), 40 + r.Int64N(40)}
		f, model := filled(t, newFake(nd.Int32, shape, shape)), ramp(shape, 1)
		count, listed, sel := int64(1+r.IntN(2<<r.IntN(10))), 1+r.IntN(3), shape.All()
		sel[0], sel[3] = nd.Between(1, 2), pick(r, sel[3], sel[3], nd.Between(5, 31), nd.Range{Start: 30, Count: 9, Step: -1})
		var picks []nd.Pick
		for axis := 1; axis <= listed; axis++ {
			indexes := make([]int64, count)
			for i := range indexes {
				indexes[i] = r.Int64N(shape[axis])
			}
			picks = append(picks, nd.Pick{Axis: axis, Indexes: indexes, Paired: axis > 1})
		}
		result := must(sel.Picked(shape, picks...))
		got, want := nd.New(pick(r, nd.Int32, nd.Int32, nd.Int64), result), nd.New(nd.Int32, result)
		for i := range count {
			at, from := result.All(), slices.Clone(sel)
			at[1] = nd.Between(i, i+1)
			for _, p := range picks {
				from[p.Axis] = nd.Between(p.Indexes[i], p.Indexes[i]+1)
			}
			check(t, nd.Copy(want.Slice(at), model.Slice(from)))
		}
		j := NewJob(exec.Config{Memory: pick(r, int64(256<<10), 64<<20), Workers: 1 + r.IntN(3)})
		check(t, j.Gather(t.Context(), f, sel, picks, got))
		if wantSame(t, got, want, round, sel, listed); j.Used() != 0 {
			t.Fatalf("round %d: %d bytes still reserved", round, j.Used())
		}
	}
}

func TestPointsOfASliceSkipOtherChunksUnderASmallBudget(t *testing.T) {
	f := filled(t, newFake(nd.Int32, nd.Shape{600, 1000}, nd.Shape{300, 500}, codec.Zlib{Level: 1}))
	part, err := view.Slice(f, nd.Selection{nd.Between(0, 600), nd.Between(100, 1000)}, nil)
	check(t, err)
	picks := []nd.Pick{{Axis: 0, Indexes: []int64{270, 310}}, {Axis: 1, Indexes: []int64{390, 410}, Paired: true}}
	dst := nd.New(nd.Int32, nd.Shape{2, 1})
	f.reads.Store(0)
	check(t, NewJob(exec.Config{Memory: 2 << 20}).Gather(t.Context(), part, part.Info().Shape.All(), picks, dst))
	corners := nd.Selection{{Start: 270, Count: 2, Step: 40}, {Start: 490, Count: 2, Step: 20}}
	want := ramp(f.info.Shape, 1).Slice(corners)
	want.Shape, want.Strides = dst.Shape, []int64{want.Strides[0] + want.Strides[1], 0}
	if wantSame(t, dst, want); f.reads.Load() != 2 {
		t.Errorf("%d reads, want one for each point", f.reads.Load())
	}
}

func TestAColumnOfPlainCellsSkipsTheGaps(t *testing.T) {
	f := filled(t, newFake(nd.Int32, nd.Shape{10, 1 << 14}, nd.Shape{10, 1 << 14}))
	j, dst := NewJob(exec.Config{Memory: 4 << 10}), nd.New(nd.Int32, nd.Shape{10})
	sel := nd.Selection{nd.Between(0, 10), nd.Between(7, 8)}
	check(t, j.Read(t.Context(), f, sel, dst))
	wantSame(t, dst, ramp(f.info.Shape, 1).Slice(sel))
	if f.reads.Load() != 10 {
		t.Errorf("%d reads, want one a row", f.reads.Load())
	}
}

func TestTheSuggestedBudgetIsEnough(t *testing.T) {
	f := filled(t, newFake(nd.Int32, nd.Shape{1 << 20}, nd.Shape{1 << 19}, codec.Shuffle{Size: 4}, codec.LZ4{}))
	for name, work := range map[string]func(*Job) error{
		"read": func(j *Job) error { return j.Read(t.Context(), f, f.info.Shape.All(), nd.New(nd.Int32, f.info.Shape)) },
		"copy": func(j *Job) error {
			return j.Copy(t.Context(), newFake(nd.Int32, f.info.Shape, nd.Shape{1 << 17}, codec.LZ4{}), Source{Dataset: f})
		},
		"blocks": func(j *Job) error {
			return j.EachBlock(t.Context(), []Source{{Dataset: f}}, []nd.Type{nd.Int32}, func(int, nd.Box, []nd.Array) error { return nil })
		},
	} {
		err := work(NewJob(exec.Config{Memory: 1 << 20}))
		if !errors.Is(err, exec.ErrMemory) {
			t.Fatalf("%s: got %v, want ErrMemory", name, err)
		}
		enough := must(strconv.ParseInt(regexp.MustCompile(`(\d+)MiB would do`).FindStringSubmatch(err.Error())[1], 10, 64))
		if second := work(NewJob(exec.Config{Memory: enough << 20})); second != nil {
			t.Errorf("%s: after %q: %v", name, err, second)
		}
	}
}

func TestDamageIsFoundChunkByChunk(t *testing.T) {
	f := filled(t, newFake(nd.Int32, nd.Shape{10, 10}, nd.Shape{4, 4}, codec.Fletcher32{}))
	f.info.Fill = nd.Scalar(int32(-1))
	want, model := []string{"[0:4, 4:8]", "[8:10, 8:10]"}, ramp(f.info.Shape, 1)
	for _, index := range [][]int64{{0, 1}, {2, 2}} {
		chunk := nd.Grid(f.info.Chunks).Chunk(index)
		f.file[f.chunks[chunk.String()].Offset]++
		check(t, fillWith(model.Slice(chunk.Intersect(f.info.Shape.Box()).Selection()), f.info.Fill))
	}
	var got []string
	j := NewJob(exec.Config{Workers: 1})
	check(t, j.Verify(t.Context(), f, func(cells nd.Box, err error) error {
		if got = append(got, cells.String()); !errors.Is(err, format.ErrCorrupt) {
			return err
		}
		return nil
	}))
	if !slices.Equal(got, want) {
		t.Errorf("damage at %v, want %v", got, want)
	}
	rescued := newFake(nd.Int32, f.info.Shape, nd.Shape{3, 10})
	check(t, j.Copy(t.Context(), rescued, Source{Dataset: f, Damaged: func(nd.Box, error) error { return nil }}))
	wantSame(t, readAll(t, rescued), model)
}

func TestGroupsNestAndStopAtTheFirstFailure(t *testing.T) {
	j := NewJob(exec.Config{Workers: 3})
	var ran atomic.Int64
	check(t, j.Each(t.Context(), 20, func(ctx context.Context, _ int) error {
		return j.Each(ctx, 20, func(context.Context, int) error { ran.Add(1); return nil })
	}))
	if ran.Swap(0) != 400 || j.Idle() != 2 {
		t.Errorf("%d workers are idle afterwards", j.Idle())
	}
	err := j.Each(t.Context(), 1e6, func(context.Context, int) error { ran.Add(1); panic("a bug") })
	if err == nil || ran.Load() > 3 {
		t.Errorf("%d tasks ran, and gave %v", ran.Load(), err)
	}
}

func TestAResultTooLargeIsAnError(t *testing.T) {
	if _, err := exec.Alloc(nd.Float64, nd.Shape{1 << 30, 1 << 30}); !errors.Is(err, exec.ErrMemory) {
		t.Errorf("got %v", err)
	}
}
