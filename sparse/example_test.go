package sparse_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/csv"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
)

// must, here, panics on an error.
func Example() {
	ctx, opts := context.Background(), &ndslab.Options{Store: storage.NewMemory()}
	table := csv.NewReader(strings.NewReader("3,0.2\n1,0.9\n2,0.7\n4,0.8\n"), arrow.NewSchema([]arrow.Field{
		{Name: "x", Type: arrow.PrimitiveTypes.Int64}, {Name: "v", Type: arrow.PrimitiveTypes.Float64},
	}, nil))
	defer table.Release()
	schema := sparse.Schema{Dims: []sparse.Field{{Name: "x", Type: nd.Int32, Lo: 0, Hi: 999, Extent: 100}}}
	fmt.Println(must(sparse.Ingest(ctx, "a.tdb", table, sparse.Spec{Schema: schema}, opts)), "written")
	fmt.Println(must(sparse.Delete(ctx, "a.tdb", "v > 0.85", opts)), "deleted")

	a := must(sparse.Open(ctx, "a.tdb", opts))
	defer a.Close()
	r := must(sparse.Query(ctx, a, sparse.Select{
		Ranges: map[string][]sparse.Range{"x": {{Lo: 0, Hi: 3}, sparse.Point(4)}},
		Where:  "v > 0.5",
		Order:  sparse.Row,
	}))
	defer r.Release()
	for r.Next() {
		fmt.Println(r.RecordBatch().Columns())
	}
	fmt.Println(r.Err(), must(sparse.Count(ctx, a, sparse.Select{})), "left")
	// Output:
	// 4 written
	// 1 deleted
	// [[2 4] [0.7 0.8]]
	// <nil> 3 left
}
