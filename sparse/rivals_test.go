package sparse_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// race runs the whole of a second write before each call of a first in turn. One that loses tries again.
func race(t *testing.T, start *storagetest.Disk, write func(second int, o *ndslab.Options) error, check func(*ndslab.Options)) {
	for step, reached := 0, true; reached; step++ {
		plain, calls := &ndslab.Options{Store: start.Clone()}, 0
		var errs [2]error
		reached = false
		second := make(chan struct{})
		paused := storagetest.Intercept(plain.Store, func(c storagetest.Call) error {
			if c.Op == "List" || c.Op == "Commit" && !strings.Contains(c.Name, "__fragments") {
				if calls++; calls == step+1 {
					reached = true
					go func() { errs[1] = write(1, plain); close(second) }()
					select {
					case <-second:
					case <-time.After(20 * time.Millisecond): // it waits for the first one's lock
					}
				}
			}
			return nil
		})
		if errs[0] = write(0, &ndslab.Options{Store: paused, Workers: 1}); !reached {
			return
		}
		if <-second; errs[0] != nil && errs[1] != nil {
			t.Errorf("at call %d both lose: %v", step, errs)
		}
		for i, err := range errs {
			if errors.Is(err, storage.ErrChanged) {
				err = write(i, plain)
			}
			if err != nil {
				t.Errorf("at call %d: %v", step, err)
			}
		}
		check(plain)
	}
}

func TestRivalAppendsKeepTheirLabels(t *testing.T) {
	start := storagetest.NewDisk()
	ingest(t, "a.tdb", sparse.Spec{Dims: []string{"x"}}, &ndslab.Options{Store: start}, ints("x", 1, same), col{"e", category, `["a"]`})
	race(t, start, func(i int, o *ndslab.Options) error {
		table := tableOf(ints("x", 1, func(int) int { return i + 1 }), col{"e", category, []string{`["b"]`, `["c"]`}[i]})
		_, err := sparse.Ingest(t.Context(), "a.tdb", table, appending, o)
		return err
	}, func(o *ndslab.Options) { wantRows(t, "a.tdb", sparse.Select{}, o, "0 a;1 b;2 c") })
}

func TestRivalAppendsKeepTheirRows(t *testing.T) {
	start := storagetest.NewDisk()
	opts := &ndslab.Options{Store: start}
	ingest(t, "a.tdb", sparse.Spec{}, opts, ints("v", 1, same))
	ingest(t, "a.tdb", appending, opts, ints("v", 1, same))
	if err := ndslab.Consolidate(t.Context(), "a.tdb", opts); err != nil {
		t.Fatal(err)
	}
	must(ndslab.Vacuum(t.Context(), "a.tdb", 0, opts))
	race(t, start, func(_ int, o *ndslab.Options) error {
		_, err := sparse.Ingest(t.Context(), "a.tdb", tableOf(ints("v", 1, func(int) int { return 7 })), appending, o)
		return err
	}, func(o *ndslab.Options) { wantRows(t, "a.tdb", sparse.Select{}, o, "0 0;1 0;2 7;3 7") })
}

func TestRivalDenseAppendsKeepTheirRows(t *testing.T) {
	for _, loc := range []string{"a.tdb", "a.zarr"} {
		for _, rows := range []int64{0, 2} {
			start, ctx := storagetest.NewDisk(), t.Context()
			if err := ndslab.Save(ctx, loc, nd.New(nd.Int8, nd.Shape{rows}), ndslab.Spec{Chunks: []int64{2}}, &ndslab.Options{Store: start}); err != nil {
				t.Fatal(err)
			}
			race(t, start, func(i int, o *ndslab.Options) error {
				tx := must(ndslab.Begin(ctx, loc, o))
				defer tx.Abort()
				w, err := tx.Edit(ctx, "")
				if err == nil {
					err = w.Append(ctx, nd.Wrap(nd.Int8, nd.Shape{2}, []byte([]string{"aa", "bb"}[i])))
				}
				if err != nil {
					return err
				}
				return tx.Commit(ctx)
			}, func(o *ndslab.Options) {
				a := must(ndslab.OpenArray(ctx, loc, o))
				defer a.Close()
				if got := string(must(a.Read(ctx, nil)).Data[rows:]); got != "aabb" && got != "bbaa" {
					t.Errorf("%s of %d rows gains %q", loc, rows, got)
				}
			})
		}
	}
}
