package hdf5_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

func TestWhatGuestsWriteSurvivesACrash(t *testing.T) {
	const n, cut = 20_000, 6000
	numbers, texts := make([]int64, n), make([]string, n)
	for i := range n {
		numbers[i], texts[i] = int64(i), strings.Repeat(fmt.Sprint(i), i%4)
	}
	texts[n/3] = strings.Repeat("large", 20_000)
	for _, fixture := range []string{"", "old.h5"} {
		for _, all := range []nd.Array{nd.From(numbers), nd.From(texts)} {
			for _, spec := range []ndslab.Spec{{Chunks: nd.Shape{3000}}, {Codec: "none"}} {
				ctx, d := t.Context(), diskWith(fixture)
				rows := []nd.Range{nd.Between(0, cut), nd.Between(cut, n)}
				var ranks sync.WaitGroup
				for i, comm := range ndslab.InProcess(2) {
					ranks.Go(func() {
						c := must(ndslab.OpenCollective(ctx, "f.h5", comm, fixture != "", on(d)))
						if err := errors.Join(c.Write(ctx, "x", all.Slice(nd.Selection{rows[i]}), spec), c.Commit(ctx)); err != nil {
							t.Error(err)
						}
					})
				}
				ranks.Wait()
				x := must(ndslab.OpenArray(ctx, "f.h5/x", on(d.Crash(0))))
				if showValue(must(x.Read(ctx, nil))) != showValue(all) {
					t.Errorf("%v in chunks of %v differs", all, spec.Chunks)
				}
				check(t, x.Close())
			}
		}
	}
}
