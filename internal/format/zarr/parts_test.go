package zarr_test

import (
	"errors"
	"testing"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func TestParts(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		var parter format.Parter = zarr.Format{}
		job := engine.NewJob(engine.Config{Memory: 1 << 20})
		at, opts := format.Place{Store: s, Name: "a.zarr"}, format.Options{Each: job.Each}
		prepare := func(spec *format.Spec) []byte {
			ticket, _, err := parter.Prepare(ctx, at, opts, "/g/x", spec)
			check(t, err)
			return ticket
		}
		attempt := func(ticket []byte, start int64, cells ...int64) []byte {
			part := must(parter.Join(ctx, at, opts, ticket))
			defer part.Abort()
			w := engine.NewWriter(part, job.NewScratch(1<<10), false)
			check(t, w.Write(ctx, job, nd.Selection{nd.Between(start, start+int64(len(cells)))}, nd.From(cells)))
			check(t, w.Flush(ctx, job))
			return must(part.Receipt(ctx))
		}

		ticket := prepare(&format.Spec{Info: format.Info{Type: nd.Int64, Shape: nd.Shape{7}, Chunks: nd.Shape{2}, Shards: nd.Shape{4}}})
		receipts := [][]byte{attempt(ticket, 0, 1, 2), attempt(ticket, 2, 3, 4, 5, 6), attempt(ticket, 6, 7)}
		attempt(ticket, 0, 9, 9) // one that lost
		if got := state(s, "a.zarr/g/x"); got != "none" {
			t.Errorf("before publishing it holds %s", got)
		}
		check(t, parter.Publish(ctx, at, opts, ticket, receipts, []format.Attr{{Name: "a", Value: nd.Scalar(true)}}))
		want(t, s, "a.zarr/g/x", 1, 2, 3, 4, 5, 6, 7)

		ticket = prepare(nil)
		receipts = [][]byte{attempt(ticket, 0, 9, 9)}
		check(t, parter.Discard(ctx, at, opts, ticket))
		if err := parter.Publish(ctx, at, opts, ticket, receipts, nil); !errors.Is(err, storage.ErrChanged) {
			t.Errorf("publishing what was discarded: %v", err)
		}
		ticket = prepare(nil)
		check(t, parter.Publish(ctx, at, opts, ticket, [][]byte{attempt(ticket, 2, 0, 0)}, nil))
		want(t, s, "a.zarr/g/x", 1, 2, 0, 0, 5, 6, 7)
		if left := must(storagetest.Leftovers(ctx, s, "")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}
