package hdf5_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// writeAsGuest plays a guest that writes some rows, and the host that answers it.
func writeAsGuest(t *testing.T, store storage.Store, host format.Host, w format.ArrayWriter, all nd.Array, rows nd.Range) {
	ctx, job := t.Context(), engine.NewJob(engine.Config{Memory: 64 << 20})
	guest := must(hdf5.Format{}.Join(ctx, store, must(host.Invite())))
	array := must(guest.Array(must(host.Share(w))))
	log := job.NewScratch(job.StageShare())
	defer log.Close()
	cells := engine.NewWriter(array, log, true)
	check(t, cells.Write(ctx, job, nd.Selection{rows}, all.Slice(nd.Selection{rows})), cells.Flush(ctx, job))
	for need := must(array.Need(ctx)); need > 0; need = must(array.Need(ctx)) {
		check(t, array.Place(ctx, must(host.Reserve(need))))
	}
	check(t, guest.Sync(ctx), guest.Close(), host.Adopt(w, array.Receipt()))
}

func TestGuests(t *testing.T) {
	const n = 20_000
	numbers, texts := make([]int64, n), make([]string, n)
	for i := range n {
		numbers[i], texts[i] = int64(i), strings.Repeat(fmt.Sprint(i), i%4)
	}
	texts[n/3] = strings.Repeat("large", 20_000)
	for _, fixture := range []string{"", "old.h5"} {
		for _, all := range []nd.Array{nd.From(numbers), nd.From(texts)} {
			for _, info := range []format.Info{{Chunks: nd.Shape{3000}}, {Codec: codec.Spec{}}} {
				ctx, d := t.Context(), diskWith(fixture)
				info.Type, info.Shape = all.Type, all.Shape
				tx := must(hdf5.Format{}.Begin(ctx, format.Place{Store: d, Name: "f.h5"}, format.Options{}))
				w := must(tx.CreateArray(ctx, "/x", format.Spec{Info: info}))
				cut := 2 * w.Layout().Grid[0]
				writeAsGuest(t, d, tx.(format.Host), w, all, nd.Between(cut, n))
				writeAsGuest(t, d, tx.(format.Host), w, all, nd.Between(0, cut))
				check(t, tx.Commit(ctx))
				x := must(ndslab.OpenArray(ctx, "f.h5/x", on(d.Crash(0))))
				if showValue(must(x.Read(ctx, nil))) != showValue(all) {
					t.Errorf("%v in chunks of %v differs", all, info.Chunks)
				}
				check(t, x.Close())
			}
		}
	}
}
