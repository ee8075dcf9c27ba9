package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/table"
	"github.com/ndslab/ndslab/sparse"
)

func init() { verbs = append(verbs, queryVerb) }

var tableFormats = map[string]string{
	".csv": "csv", ".json": "json", ".parquet": "parquet", ".pq": "parquet", ".arrow": "arrow", ".arrows": "arrow", ".feather": "arrow",
}

func queryVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query LOC",
		Short: "Write the cells of a sparse array, or rows of a table, that lie in ranges and meet a condition",
		Example: `  ndslab query cells.tdb --range x=0:9 --range y=1,5,20: --where 'v > 0.5'
  ndslab query cells.tdb --columns x,v --order row -o cells.parquet
  ndslab query cells.tdb --count --agg mean:v --by kind`,
		Args: takes(1),
	}
	var sel sparse.Select
	var how table.Output
	f := cmd.Flags()
	ranges := f.StringArray("range", nil, "a dimension's points and ranges, both ends included, as `name=0:9,12,20:`")
	conditions := f.StringArray("where", nil, "a `condition`, such as 'v > 0.5 and kind in [\"a\", \"b\"]'")
	f.StringSliceVar(&sel.Columns, "columns", nil, "the dimensions and attributes to write, by their `names` (default: all)")
	f.StringVar((*string)(&sel.Order), "order", "any", "the `order` of the cells: any, global, row or col")
	limit := f.Int64("limit", 0, "stop after this `number` of rows")
	count := f.Bool("count", false, "write the number of cells, not the cells")
	aggregates := f.StringArray("agg", nil, "write an aggregate, as `op:column`: count, null_count, sum, mean, std, min or max")
	f.StringSliceVar(&sel.By, "by", nil, "write a row for each group of cells that agree in the columns of these `names`")
	f.StringVar(&how.Format, "format", "", "text, csv, json, arrow or parquet (default: by the file's extension, or text)")
	f.BoolVar(&sel.Raw, "raw", false, "write cells as they are stored: times as counts, text as bytes, labels as indexes")
	f.BoolVar(&how.RawText, "raw-text", false, "in CSV, do not guard text that a spreadsheet would run as a formula")
	stats := f.Bool("stats", false, "tell on standard error what was pruned, read and decoded")
	file := f.StringP("output", "o", "", "write to this `file`")

	return verb(cmd, reports|writes, func(ctx context.Context, c *call) error {
		a, err := sparse.OpenTable(ctx, c.args[0], &c.opts)
		if err != nil {
			return err
		}
		defer a.Close()
		schema, err := a.Schema(ctx)
		if err != nil {
			return err
		}
		if sel.Ranges, err = parseRanges(*ranges, schema.Dims); err != nil {
			return err
		}
		sel.Where, sel.Columns, sel.Order = allOf(*conditions), trimmed(sel.Columns), sparse.Order(strings.ToLower(string(sel.Order)))
		if sel.By = trimmed(sel.By); f.Changed("limit") {
			sel.Limit = limit
		}
		if sel.Aggregates, err = parseAggregates(*count, *aggregates); err != nil {
			return err
		}
		cells, err := sparse.Query(ctx, a, sel)
		if err != nil {
			return err
		}
		defer cells.Release()

		if how.Format, err = c.outputFormat(*file, how.Format, tableFormats); err != nil {
			return err
		}
		how.Memory, how.Workers = c.memory(), c.opts.Workers
		how.Stream = *file == "" || *file == "-" || extensionOf(*file) == ".arrows"
		err = c.writeTo(ctx, *file, func(out *output) error {
			how.Terminal = out.terminal
			return table.Write(out, cells, how)
		})
		if err != nil || !*stats {
			return err
		}
		return c.printStats(cells.Stats())
	})
}

func parseAggregates(count bool, flags []string) (list []sparse.Aggregate, _ error) {
	if count {
		list = append(list, sparse.Aggregate{Op: sparse.OpCount})
	}
	for _, flag := range flags {
		op, name, ok := strings.Cut(flag, ":")
		if !ok {
			return nil, fmt.Errorf("--agg %s: give an operator and a column, as in sum:v", flag)
		}
		list = append(list, sparse.Aggregate{Op: sparse.Op(strings.ToLower(strings.TrimSpace(op))), Column: strings.TrimSpace(name)})
	}
	return list, nil
}

func (c *call) memory() int64 { return cmp.Or(c.opts.Memory, exec.DefaultMemory()) }

// allOf joins the conditions of a flag that was given more than once.
func allOf(conditions []string) string {
	if len(conditions) < 2 {
		return strings.Join(conditions, "")
	}
	return "(" + strings.Join(conditions, ") and (") + ")"
}

// trimmed is names without the spaces that people type after commas.
func trimmed(names []string) []string {
	for i := range names {
		names[i] = strings.TrimSpace(names[i])
	}
	return names
}

func (c *call) printStats(s sparse.Stats) error {
	c.bar.clear()
	if c.json {
		return json.NewEncoder(os.Stderr).Encode(s)
	}
	n := humanize.Comma
	_, err := fmt.Fprintf(os.Stderr, `cells      %s
fragments  %s, %s pruned
tiles      %s, %s pruned
read       %s
decoded    %s
spilled    %s
memory     %s at most, of %s
`, n(s.Cells), n(s.Fragments), n(s.FragmentsPruned), n(s.Tiles), n(s.TilesPruned),
		size(s.BytesRead), size(s.BytesDecoded), size(s.BytesSpilled), size(s.PeakMemory), size(c.memory()))
	return err
}
