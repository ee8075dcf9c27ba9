package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, diffVerb) }

func diffVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two arrays or trees, of any formats",
		Long: `Compare the members, links, shapes, attributes, values and other files of two arrays or trees.
Numbers compare by value whatever their types, and NaN equals NaN.
Exit 0 if they are the same, 1 if they differ, and 2 on trouble.`,
		Example: "  ndslab diff run.h5 run.zarr\n  ndslab diff old.h5/fit new.h5/fit --rtol 1e-6",
		Args:    takes(2),
	}
	var tol ndslab.Tolerance
	cmd.Flags().Float64Var(&tol.Relative, "rtol", 0, "numbers are equal if |a-b| <= atol + rtol*|b|")
	cmd.Flags().Float64Var(&tol.Absolute, "atol", 0, "see --rtol")
	return verb(cmd, reports, func(ctx context.Context, c *call) error {
		type item struct {
			Path text `json:"path"`
			What text `json:"what"`
		}
		items := []item{}
		for d, err := range ndslab.Diff(ctx, c.args[0], c.args[1], tol, &c.opts) {
			if err != nil {
				return err
			}
			if items = append(items, item{text(d.Path), text(d.What)}); !c.json {
				c.println(d.String())
			}
		}
		return conclude(c, "differences", items)
	})
}
