package sparse_test

import (
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func inMemory() *ndslab.Options { return &ndslab.Options{Store: storage.NewMemory()} }

// col is a named column. Its values are int, int64, float64, string, bool or nil, or JSON text for them all.
type col struct {
	name   string
	typ    arrow.DataType
	values any
}

func ints(name string, n int, value func(i int) int) col {
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(value(i))
	}
	return col{name, arrow.PrimitiveTypes.Int64, values}
}

func batchOf(cols ...col) arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range cols {
		fields, arrays = append(fields, arrow.Field{Name: c.name, Type: c.typ, Nullable: true}), append(arrays, c.array())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(arrays[0].Len()))
}

func (c col) array() arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, c.typ)
	switch values := c.values.(type) {
	case string:
		a, _, err := array.FromJSON(memory.DefaultAllocator, c.typ, strings.NewReader(values))
		return must(a, err)
	case []int64:
		b.(*array.Int64Builder).AppendValues(values, nil)
	case []any:
		for _, v := range values {
			switch v := v.(type) {
			case nil:
				b.AppendNull()
			case string:
				b.(*array.StringBuilder).Append(v)
			case float64:
				b.(*array.Float64Builder).Append(v)
			}
		}
	}
	return b.NewArray()
}

func tableOf(cols ...col) array.RecordReader {
	b := batchOf(cols...)
	return must(array.NewRecordReader(b.Schema(), []arrow.RecordBatch{b}))
}

func ingest(t testing.TB, loc string, spec sparse.Spec, opts *ndslab.Options, cols ...col) {
	t.Helper()
	if _, err := sparse.Ingest(t.Context(), loc, tableOf(cols...), spec, opts); err != nil {
		t.Fatal(err)
	}
}

var appending = sparse.Spec{Append: true}

// each runs a query to its end.
func each(t testing.TB, loc string, sel sparse.Select, opts *ndslab.Options, use func(arrow.RecordBatch)) (sparse.Stats, error) {
	a, err := sparse.Open(t.Context(), loc, opts)
	if err != nil {
		return sparse.Stats{}, err
	}
	r, err := sparse.Query(t.Context(), a, sel)
	if closeErr := a.Close(); err != nil || closeErr != nil {
		return sparse.Stats{}, err
	}
	defer r.Release()
	for r.Next() {
		use(r.RecordBatch())
	}
	return r.Stats(), r.Err()
}

// rowsOf is a query's cells as text: "1 a;2 b".
func rowsOf(t testing.TB, loc string, sel sparse.Select, opts *ndslab.Options) (string, sparse.Stats) {
	t.Helper()
	var rows []string
	stats, err := each(t, loc, sel, opts, func(b arrow.RecordBatch) {
		for row := range int(b.NumRows()) {
			var cells []string
			for _, c := range b.Columns() {
				cells = append(cells, c.ValueStr(row))
			}
			rows = append(rows, strings.Join(cells, " "))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(rows, ";"), stats
}

func wantRows(t testing.TB, loc string, sel sparse.Select, opts *ndslab.Options, want string) {
	t.Helper()
	sel.Order = sparse.Row
	if got, _ := rowsOf(t, loc, sel, opts); got != want {
		t.Errorf("%+v gives %.300q, not %.300q", sel, got, want)
	}
}

// valueOf is a cell as the model holds it: a float64, a string or nil.
func valueOf(a arrow.Array, row int) any {
	if a.IsNull(row) {
		return nil
	}
	switch a := a.(type) {
	case *array.String:
		return strings.Clone(a.Value(row))
	case *array.Dictionary:
		return valueOf(a.Dictionary(), a.GetValueIndex(row))
	case *array.Int8:
		return float64(a.Value(row))
	case *array.Uint16:
		return float64(a.Value(row))
	case *array.Int32:
		return float64(a.Value(row))
	case *array.Int64:
		return float64(a.Value(row))
	case *array.Uint64:
		return float64(a.Value(row))
	case *array.Float32:
		return float64(a.Value(row))
	case *array.Float64:
		return a.Value(row)
	}
	return math.Inf(-1)
}
