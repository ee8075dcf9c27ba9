package sparse_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
)

// points is n scattered cells, the first of which is the one written at time first.
func points(first, n int) arrow.RecordBatch {
	place := func(i int) int { // distinct for each i
		p := (first + i) * 0x9e3779b97f & (1<<40 - 1)
		return (p ^ p>>20) * 0x6c8e9cf571 & (1<<40 - 1)
	}
	v, k := array.NewFloat32Builder(memory.DefaultAllocator), array.NewInt32Builder(memory.DefaultAllocator)
	for range n {
		v.Append(rand.Float32())
		k.Append(rand.Int32N(100))
	}
	b := batchOf(ints("x", n, func(i int) int { return place(i) >> 20 }), ints("y", n, func(i int) int { return (place(i) ^ place(i)>>20) % (1 << 20) }),
		ints("t", n, func(i int) int { return first + i }))
	fields := append(b.Schema().Fields(), arrow.Field{Name: "v", Type: v.Type()}, arrow.Field{Name: "k", Type: k.Type()})
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), append(b.Columns(), v.NewArray(), k.NewArray()), int64(n))
}

func pointSpec(duplicates bool) sparse.Spec {
	dims := []sparse.Field{{Name: "x", Lo: 0, Hi: 1<<20 - 1, Extent: 1 << 14}, {Name: "y", Lo: 0, Hi: 1<<20 - 1, Extent: 1 << 14}}
	return sparse.Spec{Schema: sparse.Schema{Dims: dims, Capacity: 10000, Duplicates: duplicates}, Codec: "zstd:3"}
}

func write(b *testing.B, loc string, batch arrow.RecordBatch, spec sparse.Spec, opts *ndslab.Options) {
	must(sparse.Ingest(b.Context(), loc, must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch})), spec, opts))
}

func BenchmarkIngest(b *testing.B) {
	batch, dir := points(0, 2e6), b.TempDir()
	for _, memory := range []int64{1 << 30, 16 << 20} {
		b.Run(fmt.Sprint(memory>>20, "MiB"), func(b *testing.B) {
			for b.Loop() {
				write(b, filepath.Join(dir, "a.tdb"), batch, pointSpec(false), &ndslab.Options{Overwrite: true, Memory: memory})
			}
		})
	}
}

// BenchmarkQuery reads 8M points in 8 fragments, or the array of such points that NDSLAB_POINTS names.
func BenchmarkQuery(b *testing.B) {
	loc := os.Getenv("NDSLAB_POINTS")
	if loc == "" {
		loc = filepath.Join(b.TempDir(), "a.tdb")
		for i, spec := 0, pointSpec(false); i < 8; i, spec = i+1, appending {
			write(b, loc, points(i*1e6, 1e6), spec, nil)
		}
	}
	side := []sparse.Range{{Lo: 300000, Hi: 631588}}
	for _, c := range []struct {
		name string
		sparse.Select
	}{
		{"box", sparse.Select{Ranges: map[string][]sparse.Range{"x": side, "y": side}}},
		{"where", sparse.Select{Where: "v > 0.99"}},
		{"recent", sparse.Select{Where: "t >= 7900000"}},
		{"all", sparse.Select{}},
		{"sorted", sparse.Select{Order: sparse.Row}},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				b.ReportMetric(float64(must(each(b, loc, c.Select, nil, func(arrow.RecordBatch) {})).Cells), "cells")
			}
		})
	}
}
