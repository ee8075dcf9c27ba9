package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

var sparseStatNames = []string{"count", "min", "max", "mean", "std", "nans", "nulls"}

// sparseStats is the verb stats for a sparse array: a row for each column of numbers, or for the one named.
func (c *call) sparseStats(ctx context.Context, a *sparse.Array, field, slice string) error {
	if slice != "" {
		return errors.New("a sparse array has no slices; use query with --range and --agg")
	}
	columns := []string{field}
	if field == "" {
		schema, err := a.Schema(ctx)
		if err != nil {
			return err
		}
		columns = nil
		for _, f := range slices.Concat(schema.Dims, schema.Attrs) {
			if f.Labels == nil && slices.Contains([]nd.Kind{nd.Bool, nd.Int, nd.Uint, nd.Float}, f.Type.Kind) {
				columns = append(columns, f.Name)
			}
		}
	}
	if columns == nil {
		return fmt.Errorf("%s has no column of numbers; use query with --count or --agg", a)
	}
	rows, err := sumUpColumns(ctx, a, columns)
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(statsJSON(columns, rows, field != ""))
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "column\t"+strings.Join(sparseStatNames, "\t"))
	for i, row := range rows {
		cells := []string{render.Safe(columns[i])}
		for _, v := range row {
			if f, float := v.(float64); float {
				cells = append(cells, fmt.Sprintf("%.9g", f))
			} else {
				cells = append(cells, string(render.Value(nil, v)))
			}
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	err = w.Flush()
	for line := range strings.Lines(out.String()) {
		c.println(strings.TrimSuffix(line, "\n"))
	}
	return err
}

// statsJSON has for one named column the form that a dense array's statistics have, or else a list of those.
func statsJSON(columns []string, rows [][]any, named bool) any {
	list := make([]map[string]json.RawMessage, len(rows))
	for i, row := range rows {
		list[i] = map[string]json.RawMessage{"column": render.Quote(nil, columns[i])}
		for n, name := range sparseStatNames {
			list[i][name] = render.Value(nil, row[n])
		}
	}
	if named {
		return list[0]
	}
	return list
}

// sumUpColumns gives each column's values of sparseStatNames, from one pass over the cells.
func sumUpColumns(ctx context.Context, a *sparse.Array, columns []string) (rows [][]any, _ error) {
	ops := []sparse.Op{sparse.OpMin, sparse.OpMax, sparse.OpMean, sparse.OpStd, sparse.OpCount, sparse.OpNullCount}
	sel := sparse.Select{Aggregates: []sparse.Aggregate{{Op: sparse.OpCount}}}
	for _, name := range columns {
		for _, op := range ops {
			sel.Aggregates = append(sel.Aggregates, sparse.Aggregate{Op: op, Column: name, SkipNaN: op != sparse.OpNullCount})
		}
	}
	r, err := sparse.Query(ctx, a, sel)
	if err != nil {
		return nil, err
	}
	defer r.Release()
	if !r.Next() {
		return nil, r.Err()
	}
	results := r.RecordBatch().Columns()
	cells := soleValue(results[0]).(int64)
	for of := range slices.Chunk(results[1:], len(ops)) {
		numbers, nulls := soleValue(of[4]).(int64), soleValue(of[5]).(int64)
		rows = append(rows, []any{cells, soleValue(of[0]), soleValue(of[1]), soleValue(of[2]), soleValue(of[3]), cells - numbers - nulls, nulls})
	}
	return rows, nil
}

// soleValue is the first cell of a column of numbers, as nil, a bool, a float64, an int64 or a uint64.
func soleValue(a arrow.Array) any {
	if a.IsNull(0) {
		return nil
	}
	switch a := a.(type) {
	case *array.Float32:
		return float64(a.Value(0))
	case *array.Float64:
		return a.Value(0)
	case *array.Boolean:
		return a.Value(0)
	}
	if n, err := strconv.ParseInt(a.ValueStr(0), 10, 64); err == nil {
		return n
	}
	return a.(*array.Uint64).Value(0)
}
