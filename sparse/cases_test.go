package sparse_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func same(i int) int { return i }

func tiled(capacity int, dims ...string) sparse.Spec {
	return sparse.Spec{Dims: dims, Schema: sparse.Schema{Capacity: capacity}}
}

func with(opts *ndslab.Options, change func(*ndslab.Options)) *ndslab.Options {
	changed := *opts
	change(&changed)
	return &changed
}

func within(opts *ndslab.Options, memory int64) *ndslab.Options {
	return with(opts, func(o *ndslab.Options) { o.Memory = memory })
}

func at(opts *ndslab.Options, milliseconds int) *ndslab.Options {
	return with(opts, func(o *ndslab.Options) { o.At = time.UnixMilli(int64(milliseconds)) })
}

func TestABatchWithNoMatchIsNotTheEnd(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(10, "x"), opts, ints("x", 1000, same), ints("value", 1000, same))
	// Statistics prune for the first condition. They cannot for the second, so its tiles come to nothing.
	ingest(t, "b.tdb", tiled(10, "x"), opts, ints("x", 1000, same), ints("value", 1000, same), ints("odd", 1000, func(i int) int { return i % 2 * 2 }))
	for loc, where := range map[string]string{"a.tdb": "value >= 990", "b.tdb": "value >= 990 or odd == 1"} {
		var cells, sum int64
		stats, err := each(t, loc, sparse.Select{Where: where, Columns: []string{"value"}}, within(opts, 80<<10), func(b arrow.RecordBatch) {
			for _, v := range b.Column(0).(*array.Int64).Int64Values() {
				cells, sum = cells+1, sum+v
			}
		})
		if pruned := map[string]int64{"a.tdb": 99}[loc]; err != nil || cells != 10 || sum != 9945 || stats.TilesPruned != pruned {
			t.Errorf("%s: %d cells with sum %d, %+v, %v", where, cells, sum, stats, err)
		}
	}
}

func TestAFailingNewCellStillHidesTheOld(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(2, "x"), opts, ints("x", 4, same), ints("v", 4, func(int) int { return 100 }))
	ingest(t, "a.tdb", appending, opts, ints("x", 1, func(int) int { return 2 }), ints("v", 1, same))
	for range 2 {
		got, stats := rowsOf(t, "a.tdb", sparse.Select{Where: "v > 50", Order: sparse.Row}, opts)
		if got != "0 100;1 100;3 100" || stats.Fragments == 2 && stats.TilesPruned != 1 {
			t.Errorf("got %s, %+v", got, stats)
		}
		if err := ndslab.Consolidate(t.Context(), "a.tdb", opts); err != nil {
			t.Fatal(err)
		}
	}
}

func TestManyRangesReadOnlyTheirTiles(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(10, "x"), opts, ints("x", 100000, same))
	var ranges []sparse.Range
	for i := range 5000 {
		ranges = append(ranges, sparse.Range{Lo: 20 * (4999 - i), Hi: 20*(4999-i) + 1})
	}
	stats, err := each(t, "a.tdb", sparse.Select{Ranges: map[string][]sparse.Range{"x": ranges}}, opts, func(arrow.RecordBatch) {})
	if err != nil || stats.Cells != 10000 || stats.TilesPruned != 5000 || stats.BytesDecoded != 5000*80 {
		t.Errorf("%+v, %v", stats, err)
	}
}

func TestColumnsAreDecodedOnlyWhereCellsSurvive(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(100, "x"), opts, ints("x", 1000, same), ints("w", 1000, same),
		ints("v", 1000, func(i int) int { return map[bool]int{false: i % 2 * 2, true: 1}[i == 555] }))
	got, stats := rowsOf(t, "a.tdb", sparse.Select{Where: "v == 1"}, opts)
	if got != "555 555 1" || stats.BytesDecoded != 8*(1000+2*100) {
		t.Errorf("got %s, %+v", got, stats)
	}
}

func TestOneCellOfALargeTileDecodesOneBlockOfEachAttribute(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(100000, "x"), opts, ints("x", 100000, same), ints("v", 100000, same))
	for _, x := range []int{0, 8191, 8192, 99999} {
		got, stats := rowsOf(t, "a.tdb", sparse.Select{Ranges: map[string][]sparse.Range{"x": {sparse.Point(x)}}}, opts)
		if got != fmt.Sprint(x, x) || stats.BytesDecoded > 800000+64<<10 {
			t.Errorf("got %s, %+v", got, stats)
		}
	}
}

// checksum does not depend on the cells' order.
func checksum(t *testing.T, loc string, order sparse.Order, opts *ndslab.Options) (sum int64, stats sparse.Stats) {
	stats, err := each(t, loc, sparse.Select{Order: order}, opts, func(b arrow.RecordBatch) {
		for i, x := range b.Column(0).(*array.Int64).Int64Values() {
			sum += (x*31 + b.Column(1).(*array.Int64).Value(i)) * b.Column(2).(*array.Int64).Value(i)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return sum, stats
}

// scattered writes fragments that each span the domain, and gives the checksum of the newest cells.
func scattered(t *testing.T, opts *ndslab.Options, fragments, cells, side, capacity int) (sum int64) {
	newest, spec := map[int]int{}, tiled(capacity, "x", "y")
	for f := range fragments {
		place := func(i int) int { return (f*cells/2 + i) * 7919 % (side * side) }
		for i := range cells {
			newest[place(i)] = f + 1
		}
		ingest(t, "a.tdb", spec, at(opts, f+1), ints("x", cells, func(i int) int { return place(i) / side }),
			ints("y", cells, func(i int) int { return place(i) % side }), ints("v", cells, func(int) int { return f + 1 }))
		spec = appending
	}
	for place, v := range newest {
		sum += int64((place/side*31 + place%side) * v)
	}
	return sum
}

func TestArraysFarBeyondTheBudget(t *testing.T) {
	const budget = 1 << 20
	for _, c := range []struct{ fragments, cells int }{{4, 60000}, {300, 40}} {
		opts := inMemory()
		opts.Key, opts.Memory = []byte("0123456789abcdef0123456789abcdef"), budget
		want := scattered(t, opts, c.fragments, c.cells, 1000, 500)
		for pass := range 2 {
			for _, order := range []sparse.Order{sparse.Any, sparse.Global, sparse.Col}[:3-pass] {
				got, stats := checksum(t, "a.tdb", order, opts)
				if got != want || stats.PeakMemory > opts.Memory || order == sparse.Col && c.cells > 40 && stats.BytesSpilled == 0 {
					t.Errorf("%+v in order %s: checksum %d, not %d; %+v", c, order, got, want, stats)
				}
			}
			if err := ndslab.Consolidate(t.Context(), "a.tdb", within(opts, 2*budget)); err != nil {
				t.Fatal(err)
			}
			opts.Memory = 2 * budget
		}
	}
}

func TestTooSmallABudgetSaysWhatWouldDo(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(100000, "x"), opts, ints("x", 100000, same), ints("v", 100000, same))
	for _, order := range []sparse.Order{sparse.Any, sparse.Col} {
		_, err := each(t, "a.tdb", sparse.Select{Order: order}, within(opts, 1<<20), func(arrow.RecordBatch) {})
		var enough int64
		if _, advice, _ := strings.Cut(fmt.Sprint(err), "; a budget of "); !errors.Is(err, ndslab.ErrMemory) || must(fmt.Sscanf(advice, "%dMiB", &enough)) != 1 {
			t.Fatal(err)
		}
		if _, err := each(t, "a.tdb", sparse.Select{Order: order}, within(opts, enough<<20), func(arrow.RecordBatch) {}); err != nil {
			t.Errorf("the advice of %dMiB fails: %v", enough, err)
		}
	}
}

func TestAReaderThatStopsLeavesNothing(t *testing.T) {
	store, counter := storagetest.Count(storage.NewMemory())
	opts := &ndslab.Options{Store: store, Memory: 1 << 20}
	scattered(t, opts, 2, 50000, 1000, 500)
	before := runtime.NumGoroutine()
	for _, order := range []sparse.Order{sparse.Any, sparse.Row} {
		ctx, cancel := context.WithCancel(t.Context())
		a := must(sparse.Open(ctx, "a.tdb", opts))
		unread, released, cancelled := must(sparse.Query(ctx, a, sparse.Select{})), must(sparse.Query(ctx, a, sparse.Select{Order: order})), must(sparse.Query(ctx, a, sparse.Select{Order: order}))
		if err := a.Close(); err != nil || !released.Next() || !cancelled.Next() {
			t.Fatal(err, released.Err(), cancelled.Err())
		}
		unread.Release()
		released.Release()
		for cancel(); cancelled.Next(); {
		}
		if !errors.Is(cancelled.Err(), context.Canceled) {
			t.Errorf("a cancelled query ends with %v", cancelled.Err())
		}
		if _, err := sparse.Query(ctx, a, sparse.Select{}); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("a closed array gives %v", err)
		}
	}
	for tries := 0; runtime.NumGoroutine() > before && tries < 1000; tries++ {
		time.Sleep(time.Millisecond)
	}
	if n := runtime.NumGoroutine(); n > before || counter.Open() > 0 {
		t.Errorf("%d more goroutines, and %d open files", n-before, counter.Open())
	}
}

func TestDeleteSparesWhatDoesNotMatch(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(2, "x"), at(opts, 1), ints("x", 5, same),
		col{"n", arrow.PrimitiveTypes.Int32, "[1, null, 9, 2, 3]"}, col{"f", arrow.PrimitiveTypes.Float64, `[0, 0, 0, "NaN", 7]`})
	for i, c := range []struct{ where, left string }{
		{"f > 5", "0;1;2;3"}, {"n > 5", "0;1;3"}, {"n > 5", "0;1;3"}, {"n == None", "0;3"}, {"x < 100", ""},
	} {
		must(sparse.Delete(t.Context(), "a.tdb", c.where, at(opts, i+2)))
		wantRows(t, "a.tdb", sparse.Select{Columns: []string{"x"}}, opts, c.left)
	}
	wantRows(t, "a.tdb", sparse.Select{Columns: []string{"x"}}, at(opts, 2), "0;1;2;3")
	if _, err := sparse.Delete(t.Context(), "a.tdb", " ", opts); err == nil {
		t.Error("an empty condition is taken")
	}
}

func TestDiffNamesEachKindOfDifference(t *testing.T) {
	opts := inMemory()
	ingest(t, "a.tdb", tiled(2, "x"), opts, ints("x", 3, same), ints("v", 3, same), ints("only", 3, same))
	ingest(t, "b.tdb", tiled(9, "x"), opts, ints("x", 3, func(i int) int { return i + 1 }), col{"v", arrow.PrimitiveTypes.Float32, "[1, 2.5, null]"})
	for tolerance, want := range map[float64]string{
		0: `"only" is only in the first; cells only in the first: 1, starting at (x=0); cells only in the second: 1, starting at (x=3); ` +
			`cells whose "v" differs: 1, starting at (x=2): 2 and 2.5`,
		1: `"only" is only in the first; cells only in the first: 1, starting at (x=0); cells only in the second: 1, starting at (x=3)`,
	} {
		var got string
		for d, err := range ndslab.Diff(t.Context(), "a.tdb", "b.tdb", ndslab.Tolerance{Absolute: tolerance}, opts) {
			got += must(d, err).What
		}
		if got != want {
			t.Errorf("got %s", got)
		}
	}
}
