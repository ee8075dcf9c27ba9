package sparse_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
)

// distant is a store whose requests cost a round trip. It counts those for tiles.
type distant struct {
	storage.Store
	requests *atomic.Int64
}

func (d distant) Traits() storage.Traits {
	traits := d.Store.Traits()
	traits.Requests, traits.Gap = 16, 1<<20
	return traits
}

func (d distant) Open(ctx context.Context, name string) (storage.Reader, error) {
	r, err := d.Store.Open(ctx, name)
	if err != nil || !strings.HasSuffix(name, ".tdb") || strings.Contains(name, "metadata") {
		return r, err
	}
	return counted{r, d.requests}, nil
}

type counted struct {
	storage.Reader
	requests *atomic.Int64
}

func (c counted) ReadAt(ctx context.Context, p []byte, offset int64) error {
	c.requests.Add(1)
	return c.Reader.ReadAt(ctx, p, offset)
}

func TestRemoteTilesShareRequests(t *testing.T) {
	const n = 5000
	local, requests := inMemory(), new(atomic.Int64)
	remote := &ndslab.Options{Store: distant{local.Store, requests}}
	x, v := ints("x", n, func(i int) int { return i }), ints("v", n, func(i int) int { return i * 7919 % 1000 })
	ingest(t, "a.tdb", sparse.Spec{Dims: []string{"x"}, Schema: sparse.Schema{Capacity: 50}}, local, x, v)
	check := func(sel sparse.Select, most int64) {
		t.Helper()
		sel.Order = sparse.Row
		want, _ := rowsOf(t, "a.tdb", sel, local)
		requests.Store(0)
		wantRows(t, "a.tdb", sel, remote, want)
		if got := requests.Load(); got == 0 || got > most {
			t.Errorf("%+v took %d requests; want at most %d", sel, got, most)
		}
	}
	check(sparse.Select{}, 2)
	check(sparse.Select{Where: "v > 990"}, 8)
	check(sparse.Select{Ranges: map[string][]sparse.Range{"x": {{Lo: 0, Hi: 99}, {Lo: 4900}}}}, 4)

	// A budget that is too small for merging still does.
	want, _ := rowsOf(t, "a.tdb", sparse.Select{}, local)
	wantRows(t, "a.tdb", sparse.Select{}, with(remote, func(o *ndslab.Options) { o.Memory = 40 << 10 }), want)

	rewritten := ints("x", n/10, func(i int) int { return 10 * i })
	ingest(t, "a.tdb", sparse.Spec{Append: true}, local, rewritten, ints("v", n/10, func(i int) int { return -i }))
	check(sparse.Select{}, 4)
	check(sparse.Select{Where: "v >= 0"}, 16)
}

func TestAggregates(t *testing.T) {
	opts := inMemory()
	x, k := ints("x", 100, func(i int) int { return i }), ints("k", 100, func(i int) int { return i % 3 })
	ingest(t, "a.tdb", sparse.Spec{Dims: []string{"x"}, Schema: sparse.Schema{Capacity: 7}}, opts, x, k)
	a := must(sparse.OpenTable(t.Context(), "a.tdb", opts))
	defer a.Close()
	r := must(sparse.Query(t.Context(), a, sparse.Select{
		Where: "x < 10", By: []string{"k"}, Aggregates: []sparse.Aggregate{{Op: sparse.OpCount}, {Op: sparse.OpSum, Column: "x"}},
	}))
	defer r.Release()
	var got []string
	for r.Next() {
		for row := range int(r.RecordBatch().NumRows()) {
			for _, c := range r.RecordBatch().Columns() {
				got = append(got, c.ValueStr(row))
			}
		}
	}
	if want := "0 4 18 1 3 12 2 3 15"; r.Err() != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v, %v; want %s", got, r.Err(), want)
	}
}
