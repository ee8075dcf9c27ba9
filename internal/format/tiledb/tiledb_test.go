package tiledb_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var testKey = []byte("0123456789abcdef0123456789ABCDEF")

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func on(s storage.Store) *ndslab.Options { return &ndslab.Options{Store: s} }

// readAll gives an array's cells as int64s.
func readAll(t testing.TB, location string, opts *ndslab.Options) ([]int64, error) {
	a, err := ndslab.OpenArray(t.Context(), location, opts)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	return ndslab.Read[int64](t.Context(), a, nil)
}

func wantCells(t *testing.T, location string, opts *ndslab.Options, want []int64) {
	t.Helper()
	if got, err := readAll(t, location, opts); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%s holds %v, %v; want %v", location, got, err, want)
	}
}

// edit sets each box of a.tdb to its number, from 1 on, in one commit.
func edit(t testing.TB, opts *ndslab.Options, boxes ...nd.Box) error {
	w, err := ndslab.Edit(t.Context(), "a.tdb", opts)
	if err != nil {
		return err
	}
	defer w.Abort()
	for i, box := range boxes {
		if err := w.Write(t.Context(), box.Selection(), nd.Scalar(int64(i+1))); err != nil {
			return err
		}
	}
	return w.Commit(t.Context())
}

func span(lo, hi int64) nd.Box { return nd.Box{Lo: []int64{lo}, Hi: []int64{hi}} }

func rising() []int64 {
	values := make([]int64, 300)
	for i := range values {
		values[i] = int64(i * i / 7)
	}
	return values
}

func texts(t *testing.T, a *ndslab.Array, sel nd.Selection) (all []string) {
	t.Helper()
	cells, err := a.Read(t.Context(), sel)
	check(t, err)
	for cell := range cells.Cells() {
		all = append(all, string(cells.Heap.Get(cell)))
	}
	return all
}

func TestReadsLibtiledbsFilters(t *testing.T) {
	a, err := ndslab.OpenArray(t.Context(), "testdata/filters.tdb", nil)
	check(t, err)
	defer a.Close()
	if len(a.Type().Fields) != 10 {
		t.Fatalf("the cells are %v", a.Type())
	}
	for _, f := range a.Type().Fields {
		field, err := a.Field(f.Name)
		check(t, err)
		defer field.Close()
		if f.Type.Kind == nd.String {
			if got := texts(t, field, nil); !slices.Equal(got, slices.Repeat([]string{"red", "red", "", "green"}, 75)) {
				t.Errorf("%s holds %q", f.Name, got)
			}
		} else if got, err := ndslab.Read[int64](t.Context(), field, nil); err != nil || !slices.Equal(got, rising()) {
			t.Errorf("%s holds %v, %v", f.Name, got, err)
		}
	}
}

func TestTimeTravel(t *testing.T) {
	_, err := ndslab.OpenArray(t.Context(), "testdata/history.tdb", &ndslab.Options{At: time.UnixMilli(9)})
	if err == nil || !strings.Contains(err.Error(), "run from 10 ") {
		t.Errorf("before the first write: %v", err)
	}
	for at, want := range map[int64]string{20: "red green green", 30: "red blue green"} {
		a, err := ndslab.OpenArray(t.Context(), "testdata/history.tdb", &ndslab.Options{At: time.UnixMilli(at)})
		check(t, err)
		defer a.Close()
		if got := strings.Join(texts(t, a, nd.Selection{{Start: 50, Count: 3, Step: 100}}), " "); got != want {
			t.Errorf("at %d: %s, want %s", at, got, want)
		}
	}
}

func TestKeys(t *testing.T) {
	wantCells(t, "testdata/secret.tdb", &ndslab.Options{Key: testKey}, rising())
	for _, key := range [][]byte{nil, make([]byte, 32), []byte("short")} {
		if _, err := readAll(t, "testdata/secret.tdb", &ndslab.Options{Key: key}); !errors.Is(err, ndslab.ErrKey) {
			t.Errorf("with key %q: %v", key, err)
		}
	}
}

func TestNewestFragmentWins(t *testing.T) {
	for seed := range uint64(12) {
		rng, opts := rand.New(rand.NewPCG(seed, 0)), on(storage.NewMemory())
		const rows, cols = 23, 17
		model := make([]int64, rows*cols)
		orders := []string{"row-major", "col-major"}
		spec := ndslab.Spec{Chunks: nd.Shape{1 + rng.Int64N(9), 1 + rng.Int64N(9)},
			Settings: map[string]string{"cell_order": orders[seed%2], "tile_order": orders[seed/2%2]}}
		check(t, ndslab.Save(t.Context(), "a.tdb", nd.From(model, rows, cols), spec, opts))
		boxes := make([]nd.Box, 50)
		for i := range boxes {
			y, x := rng.Int64N(rows), rng.Int64N(cols)
			boxes[i] = nd.Box{Lo: []int64{y, x}, Hi: []int64{min(y+1+rng.Int64N(7), rows), min(x+1+rng.Int64N(7), cols)}}
			for cell := range nd.From(model, rows, cols).Slice(boxes[i].Selection()).Cells() {
				cell[0] = byte(i + 1)
			}
		}
		check(t, edit(t, opts, boxes...))
		wantCells(t, "a.tdb", opts, model)
		check(t, ndslab.Consolidate(t.Context(), "a.tdb", opts))
		if removed, err := ndslab.Vacuum(t.Context(), "a.tdb", time.Hour, opts); err != nil || len(removed) != 51 {
			t.Fatalf("seed %d: vacuum removed %d, %v", seed, len(removed), err)
		}
		wantCells(t, "a.tdb", opts, model)
	}
}

func TestHiddenCellsAreNeverFetched(t *testing.T) {
	disk := storage.NewMemory()
	check(t, ndslab.Save(t.Context(), "a.tdb", nd.From(make([]int64, 1<<16)), ndslab.Spec{Chunks: nd.Shape{1 << 12}, Codec: "none"}, on(disk)))
	for range 3 {
		check(t, edit(t, on(disk), span(0, 1<<15), span(1<<15, 1<<16)))
	}
	counted, counter := storagetest.Count(disk)
	_, err := readAll(t, "a.tdb", on(counted))
	if n := counter.Bytes("ReadAt"); err != nil || n > 8<<16+16<<10 {
		t.Errorf("read %d bytes for %d of cells: %v", n, 8<<16, err)
	}
}

func TestWritersThatWouldLoseCellsFail(t *testing.T) {
	start := func(opts *ndslab.Options) *ndslab.Writer {
		w, err := ndslab.Edit(t.Context(), "a.tdb", opts)
		check(t, err)
		t.Cleanup(w.Abort)
		check(t, w.Append(t.Context(), nd.From([]int64{9})))
		return w
	}
	for want, rival := range map[string]func(opts *ndslab.Options) error{
		"changed the array's schema": func(opts *ndslab.Options) error { return start(opts).Commit(t.Context()) },
		"moved or replaced": func(opts *ndslab.Options) error {
			return ndslab.Save(t.Context(), "a.tdb", nd.From([]int64{1}), ndslab.Spec{}, &ndslab.Options{Store: opts.Store, Overwrite: true})
		},
		"was removed before it could be committed": func(opts *ndslab.Options) error {
			_, err := ndslab.Vacuum(t.Context(), "a.tdb", 0, opts)
			return err
		},
		"appended to the array": func(opts *ndslab.Options) error {
			return errors.Join(edit(t, opts, span(0, 1)), edit(t, opts, span(2, 3)), ndslab.Consolidate(t.Context(), "a.tdb", opts))
		},
	} {
		opts := on(storage.NewMemory())
		w, err := ndslab.Create(t.Context(), "a.tdb", nd.Shape{3}, ndslab.Spec{Type: nd.Int64}, opts)
		check(t, err)
		check(t, w.Commit(t.Context()))
		w = start(opts)
		time.Sleep(2 * time.Millisecond)
		check(t, rival(opts))
		if err := w.Commit(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("the commit gave %v, want %q", err, want)
		}
	}
}

func BenchmarkOpenManyFragments(b *testing.B) {
	opts, boxes := on(storage.NewMemory()), make([]nd.Box, 2000)
	for i := range boxes {
		boxes[i] = span(int64(i), int64(i+1))
	}
	check(b, ndslab.Save(b.Context(), "a.tdb", nd.From(make([]int64, len(boxes))), ndslab.Spec{Chunks: nd.Shape{1}}, opts))
	check(b, edit(b, opts, boxes...))
	for b.Loop() {
		_, err := readAll(b, "a.tdb", opts)
		check(b, err)
	}
}

func TestARenameThatWasCutShortCanBeRunAgain(t *testing.T) {
	for fail, cut := 1, true; cut; fail++ {
		ctx, d, calls := t.Context(), storagetest.NewDisk(), 0
		opts := &ndslab.Options{Store: d, Overwrite: true, Workers: 1}
		check(t, ndslab.Save(ctx, "g.tdb/a", nd.From([]int64{1, 2}), ndslab.Spec{}, opts))
		d.Before = func(storagetest.Call) error {
			if calls++; calls >= fail {
				return storagetest.ErrInjected
			}
			return nil
		}
		cut = ndslab.Move(ctx, "g.tdb/a", "g.tdb/b", opts) != nil
		opts.Store = d.Crash(1)
		if err := ndslab.Move(ctx, "g.tdb/a", "g.tdb/b", opts); !errors.Is(err, ndslab.ErrNoObject) {
			check(t, err)
		}
		wantCells(t, "g.tdb/b", opts, []int64{1, 2})
	}
}
