package ndslab_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

func ExampleRead() {
	ctx := context.Background()
	a, err := ndslab.OpenArray(ctx, "examples/stack/scans/scan0.h5/reconstruction/object", nil)
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()

	values, err := ndslab.Read[complex64](ctx, a, nd.Selection{nd.Between(19, 20), {Start: 20, Count: 2, Step: 1}})
	fmt.Println(a.Shape(), a.Type(), values, err)
	// Output: (40, 44) complex128 [(0.958+0.258i) (0.992+0.117i)] <nil>
}

func ExampleNewStack() {
	ctx := context.Background()
	files, _ := filepath.Glob("examples/stack/scans/*.h5")
	spec := ndslab.StackSpec{Fit: ndslab.FitMax, Type: nd.Complex64, SkipBad: true}
	stack, err := ndslab.NewStack(ctx, append(files, "lost.h5"), "/reconstruction/object", spec, nil)
	if err != nil {
		log.Fatal(err)
	}
	images, report, err := stack.Read(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(images)
	fmt.Println(report.Bad[0].Index, report.Bad[0].Err)
	// Output:
	// complex64 (5, 42, 44)
	// 4 lost.h5: no such file or folder
}

func ExampleCreate() {
	ctx, opts := context.Background(), &ndslab.Options{Store: storage.NewMemory()}
	w, err := ndslab.Create(ctx, "/run.h5/counts", nd.Shape{0, 2}, ndslab.Spec{Type: nd.Uint16}, opts)
	if err != nil {
		log.Fatal(err)
	}
	defer w.Abort()
	for i := range int64(3) {
		if err := w.Append(ctx, nd.From([]int64{i, 10 * i})); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Commit(ctx); err != nil {
		log.Fatal(err)
	}

	a, err := ndslab.OpenArray(ctx, "/run.h5/counts", opts)
	if err != nil {
		log.Fatal(err)
	}
	defer a.Close()
	stats, err := a.Stats(ctx)
	fmt.Println(a.Shape(), a.Codec(), stats.Max, err)
	// Output: (3, 2) shuffle,gzip:4 20 <nil>
}

func ExampleCopy() {
	ctx, opts := context.Background(), &ndslab.Options{Store: storage.NewMemory()}
	if err := ndslab.Save(ctx, "/a.zarr", nd.From([]float64{0.5, 0.1, 2, 3}, 2, 2), ndslab.Spec{}, opts); err != nil {
		log.Fatal(err)
	}
	if _, err := ndslab.Copy(ctx, "/a.zarr", "/b.tdb", ndslab.CopySpec{Spec: ndslab.Spec{Type: nd.Float32}}, opts); err != nil {
		log.Fatal(err)
	}
	for difference, err := range ndslab.Diff(ctx, "/a.zarr", "/b.tdb", ndslab.Tolerance{}, opts) {
		fmt.Println(difference, err)
	}
	// Output: /: 1 of 4 cells differ, the first at (0, 1): 0.1 against 0.10000000149011612 <nil>
}
