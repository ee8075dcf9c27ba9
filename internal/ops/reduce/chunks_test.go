package reduce_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

var (
	shape  = nd.Shape{13, 22, 17}
	chunks = nd.Shape{3, 5, 4}
)

// watched counts how often each chunk of a dataset is handed to the engine to decode.
type watched struct {
	format.Dataset
	mu   sync.Mutex
	seen map[string]int
}

func (w *watched) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	return w.Dataset.Plan(ctx, sel, watcher{p, w})
}

type watcher struct {
	format.Planner
	of *watched
}

func (w watcher) Chunk(at, from nd.Selection, c *format.Chunk) error {
	w.of.mu.Lock()
	w.of.seen[fmt.Sprint(nd.Grid(chunks).Index(c.Origin))]++
	w.of.mu.Unlock()
	return w.Planner.Chunk(at, from, c)
}

func (w watcher) Later(plan func(context.Context, format.Planner) error) error {
	return w.Planner.Later(func(ctx context.Context, p format.Planner) error { return plan(ctx, watcher{p, w.of}) })
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// eachFormat gives test an array whose cells are their own positions in C order.
func eachFormat(t *testing.T, test func(t *testing.T, a *ndslab.Array, w *watched)) {
	values := make([]int64, shape.Cells())
	for i := range values {
		values[i] = int64(i)
	}
	for _, name := range []string{"a.h5/x", "a.zarr", "a.tdb"} {
		t.Run(name, func(t *testing.T) {
			location := filepath.Join(t.TempDir(), name)
			if err := ndslab.Save(t.Context(), location, nd.From(values, shape...), ndslab.Spec{Chunks: chunks, Codec: "gzip:1"}, nil); err != nil {
				t.Fatal(err)
			}
			a := must(ndslab.OpenArray(t.Context(), location, nil))
			defer a.Close()
			inner := object.Of(a).(*object.Array)
			w := &watched{Dataset: inner.Data}
			inner.Data = w
			test(t, a, w)
		})
	}
}

func randomRanges(r *rand.Rand, steps ...int64) nd.Selection {
	sel := shape.All()
	for i, n := range shape {
		start, step := r.Int64N(n), steps[r.IntN(len(steps))]
		sel[i] = nd.Range{Start: start, Count: 1 + r.Int64N((n-1-start)/step+1), Step: step}
		if r.IntN(4) == 0 {
			sel[i].Start, sel[i].Step = sel[i].Last(), -step
		}
	}
	return sel
}

// chunksOf has a 1 for each chunk that holds one of some cells.
func chunksOf(cells []int64) map[string]int {
	once := map[string]int{}
	for _, c := range cells {
		once[fmt.Sprint(nd.Grid(chunks).Index([]int64{c / shape[1:].Cells(), c / shape[2] % shape[1], c % shape[2]}))] = 1
	}
	return once
}

func TestGatherDecodesOnlyTheChosenChunksOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, a *ndslab.Array, w *watched) {
		r := rand.New(rand.NewPCG(1, 1))
		for range 150 {
			sel := randomRanges(r, 1, 1, 2, 7)
			var picks []nd.Pick
			along := []int{0, 1, 2} // the axis of the result that each axis's indexes lie along
			for k, axis := range r.Perm(3)[:1+r.IntN(3)] {
				p := nd.Pick{Axis: axis, Indexes: make([]int64, 1+r.IntN(12)), Paired: k > 0 && r.IntN(2) == 0}
				if p.Paired {
					p.Indexes, along[axis] = slices.Clone(picks[k-1].Indexes), along[picks[k-1].Axis]
				}
				for i := range p.Indexes {
					p.Indexes[i] = r.Int64N(shape[axis])
				}
				picks = append(picks, p)
			}
			dst := nd.New(nd.Int64, must(sel.Picked(shape, picks...)))
			var want []int64
			for cell := range nd.Slabs(dst.Shape, 1).Touched(dst.Shape.All()) {
				var position int64
				for axis, stride := range shape.Strides(1) {
					index := sel[axis].Start + cell.Lo[axis]*sel[axis].Step
					if k := slices.IndexFunc(picks, func(p nd.Pick) bool { return p.Axis == axis }); k >= 0 {
						index = picks[k].Indexes[cell.Lo[along[axis]]]
					}
					position += index * stride
				}
				want = append(want, position)
			}
			w.seen = map[string]int{}
			if err := a.Gather(t.Context(), dst, sel, picks...); err != nil || !slices.Equal(must(nd.Values[int64](dst)), want) {
				t.Fatalf("%v with %v gives other cells than %v: %v", sel, picks, want, err)
			}
			if !maps.Equal(w.seen, chunksOf(want)) {
				t.Fatalf("%v with %v decodes %v, not %v", sel, picks, w.seen, chunksOf(want))
			}
		}
	})
}

func TestReduceDecodesOnlyTheChosenChunksOnce(t *testing.T) {
	eachFormat(t, func(t *testing.T, a *ndslab.Array, w *watched) {
		r := rand.New(rand.NewPCG(2, 2))
		for range 100 {
			sel := randomRanges(r, 1)
			how := ndslab.Reduction{Op: ndslab.Sum, Axes: r.Perm(3)[:r.IntN(4)], Bin: nd.Shape{1 + r.Int64N(4), 1 + r.Int64N(4), 1 + r.Int64N(9)}}
			w.seen = map[string]int{}
			cells := must(ndslab.Read[int64](t.Context(), a, sel))
			clear(w.seen)
			part := must(a.Slice(sel))
			var left int64
			for _, sum := range must(nd.Values[int64](must(part.Reduce(t.Context(), how)))) {
				left += sum
			}
			for _, c := range cells {
				left -= c
			}
			if part.Close() != nil || left != 0 || !maps.Equal(w.seen, chunksOf(cells)) {
				t.Fatalf("%+v of %v is out by %d, and decodes %v for %v", how, sel, left, w.seen, chunksOf(cells))
			}
		}
	})
}

func TestBinsAndGapsCrossTheStripsOfLongRows(t *testing.T) {
	const rows, columns, width = 4, 9000, 3
	r := rand.New(rand.NewPCG(3, 3))
	values, want := make([]float32, rows*columns), make([]float64, columns/width)
	for i := range values {
		if values[i] = float32(r.IntN(100)); i%1024 < 2 || i%1024 > 1020 {
			values[i] = float32(math.NaN())
		} else {
			want[i%columns/width] += float64(values[i])
		}
	}
	location := filepath.Join(t.TempDir(), "a.zarr")
	if err := ndslab.Save(t.Context(), location, nd.From(values, rows, columns), ndslab.Spec{}, nil); err != nil {
		t.Fatal(err)
	}
	a := must(ndslab.OpenArray(t.Context(), location, nil))
	defer a.Close()
	sums := must(a.Reduce(t.Context(), ndslab.Reduction{Op: ndslab.Sum, Axes: []int{0}, Bin: nd.Shape{1, width}}))
	if got := must(nd.Values[float64](sums)); !slices.Equal(got, want) {
		t.Errorf("the sums are %v, want %v", got, want)
	}
}
