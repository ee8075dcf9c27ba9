package ndslab_test

import (
	"slices"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

func TestConcatCopiesAndAppends(t *testing.T) {
	ctx, o := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
	files := []string{"a.h5/x", "b.zarr", "c.tdb"}
	for i, file := range files {
		scale := []ndslab.Attr{{Name: "scale_factor", Value: nd.Scalar(float64(i + 1))}}
		if err := ndslab.Save(ctx, file, nd.From([]int16{1, 2}), ndslab.Spec{Attrs: scale}, o); err != nil {
			t.Fatal(err)
		}
	}
	joined := must(ndslab.Concat(ctx, files[:2], ndslab.ConcatSpec{}, o))
	defer joined.Close()
	must(ndslab.CopyConcat(ctx, joined, "all.zarr", ndslab.CopySpec{}, o))
	if err := ndslab.AppendConcat(ctx, files[2:], "all.zarr", ndslab.ConcatSpec{}, o); err != nil {
		t.Fatal(err)
	}
	all := must(ndslab.OpenArray(ctx, "all.zarr", o))
	defer all.Close()
	if got := must(nd.Values[float64](must(all.Read(ctx, nil)))); !slices.Equal(got, []float64{1, 2, 2, 4, 3, 6}) {
		t.Errorf("got %v", got)
	}
	if _, err := ndslab.Open(ctx, joined.Location(), o); err == nil {
		t.Errorf("the location %s opens something else", joined.Location())
	}
}
