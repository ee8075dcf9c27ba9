package tiledb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// job is an array being written in parts.
type job struct {
	format.Parter
	t      *testing.T
	at     format.Place
	opts   format.Options
	ticket []byte
}

func prepare(t *testing.T, s storage.Store, path string, spec *format.Spec) *job {
	j := &job{Parter: tiledb.Format{}, t: t, at: format.Place{Store: s, Name: "g.tdb"}, opts: format.Options{Key: testKey}}
	var err error
	j.ticket, _, err = j.Prepare(t.Context(), j.at, j.opts, path, spec)
	check(t, err)
	return j
}

func (j *job) attempt(start int64, cells ...int64) []byte {
	ctx, workers := j.t.Context(), engine.NewJob(engine.Config{})
	w, err := j.Join(ctx, j.at, j.opts, j.ticket)
	check(j.t, err)
	defer w.Abort()
	check(j.t, engine.NewWriter(w, workers.NewScratch(1<<20), false).Write(ctx, workers, span(start, start+int64(len(cells))).Selection(), nd.From(cells)))
	receipt, err := w.Receipt(ctx)
	check(j.t, err)
	return receipt
}

func (j *job) publish(receipts ...[]byte) error {
	return j.Publish(j.t.Context(), j.at, j.opts, j.ticket, receipts, []format.Attr{{Name: "a", Value: nd.Scalar(1.5)}})
}

func TestParts(t *testing.T) {
	spec := &format.Spec{Info: format.Info{Type: nd.Int64, Shape: nd.Shape{5}, Chunks: nd.Shape{2}}}
	for _, s := range []storage.Store{storage.NewMemory(), storagetest.Remote(storage.NewMemory())} {
		opts := &ndslab.Options{Store: s, Key: testKey}
		a, b := prepare(t, s, "/x/a", spec), prepare(t, s, "/x/b", spec) // both are the first in their groups
		a.attempt(0, 9, 9, 9)
		receipts := [][]byte{a.attempt(0, 1, 2, 3), a.attempt(3, 4, 5)}
		other := b.attempt(1, 6)
		if _, err := readAll(t, "g.tdb/x/a", opts); err == nil {
			t.Fatal("the array is there before it is published")
		}
		if err := a.publish(other); !strings.Contains(fmt.Sprint(err), "another write") {
			t.Errorf("another's receipt gave %v", err)
		}
		check(t, a.publish(receipts...))
		check(t, a.publish(receipts...))
		check(t, b.publish(other))
		wantCells(t, "g.tdb/x/a", opts, []int64{1, 2, 3, 4, 5})
		wantCells(t, "g.tdb/x/b", opts, []int64{0, 6, 0, 0, 0})

		again, dropped := prepare(t, s, "/x/a", nil), prepare(t, s, "/x/a", nil)
		receipts = [][]byte{again.attempt(0, 7), again.attempt(4, 8)}
		lost := dropped.attempt(2, 9)
		wantCells(t, "g.tdb/x/a", opts, []int64{1, 2, 3, 4, 5})
		check(t, dropped.Discard(t.Context(), dropped.at, dropped.opts, dropped.ticket))
		if err := dropped.publish(lost); !strings.Contains(fmt.Sprint(err), "was removed") {
			t.Errorf("a vanished part gave %v", err)
		}
		check(t, again.publish(receipts...))
		check(t, again.Discard(t.Context(), again.at, again.opts, again.ticket))
		wantCells(t, "g.tdb/x/a", opts, []int64{7, 2, 3, 4, 8})

		never := prepare(t, s, "/c", spec)
		never.attempt(0, 1)
		check(t, never.Discard(t.Context(), never.at, never.opts, never.ticket))
		if removed, err := ndslab.Vacuum(t.Context(), "g.tdb", 0, opts); err != nil || removed != nil {
			t.Errorf("left behind: %q, %v", removed, err)
		}
	}
}
