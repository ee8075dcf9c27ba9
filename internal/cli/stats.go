package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
)

func init() { verbs = append(verbs, statsVerb) }

func statsVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats LOC",
		Short: "Count an array's values, with their range, mean and deviation",
		Long: `Count an array's values, with their range, mean and population deviation.
NaNs and nulls are counted, and left out of the rest. Complex numbers go by their magnitude.
Packed cells are unpacked, and those that attributes mark as missing count as NaNs.
A sparse array gets a row for each column of numbers.`,
		Example: "  ndslab stats scan.h5/entry/data --slice 100:200",
		Args:    takes(1),
	}
	var cells selection
	cells.flags(cmd)
	return verb(cmd, reports, func(ctx context.Context, c *call) error {
		a, err := cells.open(ctx, c)
		if errors.Is(err, object.ErrWrongKind) {
			if table, err := ndslab.OpenSparse(ctx, c.args[0], &c.opts); err == nil {
				defer table.Close()
				return c.sparseStats(ctx, table, cells.field, cells.slice)
			}
		}
		if err != nil {
			return err
		}
		defer a.Close()
		s, err := a.Stats(ctx)
		if err != nil {
			return err
		}
		names := []string{"count", "min", "max", "mean", "std", "nans", "nulls"}
		values := []any{s.Count, s.Min, s.Max, s.Mean, s.Std, s.NaNs, s.Nulls}
		if s.Min == nil {
			values[3], values[4] = nil, nil
		}
		if c.json {
			result := map[string]json.RawMessage{}
			for i, name := range names {
				result[name] = render.Value(nil, values[i])
			}
			return c.printJSON(result)
		}
		if a.Type().Kind == nd.Complex {
			c.println("of the magnitudes:")
		}
		for i, name := range names {
			switch v, float := values[i].(float64); {
			case name == "nulls" && a.Type().Kind != nd.Nullable:
			case float:
				c.println(fmt.Sprintf("%-6s %.9g", name, v))
			default:
				c.println(fmt.Sprintf("%-6s %s", name, render.Value(nil, values[i])))
			}
		}
		return nil
	})
}
