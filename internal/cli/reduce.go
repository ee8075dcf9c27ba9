package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/ops/reduce"
	"github.com/ndslab/ndslab/nd"
)

func init() { verbs = append(verbs, reduceVerb) }

func reduceVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reduce LOC --op OP -o DST",
		Short: "Sum up an array along axes or in bins, whatever its size",
		Long: `Write the sum, mean, std, min, max or count of an array along some axes, or in bins.
With neither --axis nor --bin, all cells become one. Both count the axes that --slice leaves.
NaNs, nulls and cells outside --valid are left out. Sums of integers are exact.`,
		Example: `  ndslab reduce scan.h5/entry/data --op mean --axis 0 --valid 0:1e6 -o mean.npy
  ndslab reduce scan.h5/entry/data --op sum --bin 1,2,2 --dtype uint32 -o binned.h5/data`,
		Args: takes(1),
	}
	var r ndslab.Reduction
	var spec ndslab.Spec
	var cells selection
	f := cmd.Flags()
	f.StringVar((*string)(&r.Op), "op", "", "the `operation`: sum, mean, std, min, max or count")
	f.IntSliceVar(&r.Axes, "axis", nil, "the `axes` to reduce whole, such as 0 or 1,2")
	f.Func("bin", "the `shape` of the cells that become one, such as 1,2,2", into(&r.Bin, nd.ParseShape))
	f.Func("valid", "count only the values in this `range`, with both ends: 0:1e6, or 0:", func(text string) error { return parseValid(text, &r) })
	dst := f.StringP("output", "o", "", "the `location` to write")
	decrypt := f.Bool("decrypt", false, "use the key only to read, and write in the clear")
	cells.flags(cmd)
	specFlags(cmd, &spec)

	return verb(cmd, writes|creates, func(ctx context.Context, c *call) error {
		if r.Op == "" || *dst == "" {
			return usage(cmd, errors.New("say what to find with --op, and where to write it with -o"))
		}
		a, err := cells.open(ctx, c)
		if err != nil {
			return err
		}
		defer a.Close()
		writing := c.opts
		if *decrypt {
			writing.Key = nil
		}
		return a.SaveReduced(ctx, r, *dst, spec, &writing)
	})
}

func parseValid(text string, r *ndslab.Reduction) (err error) {
	low, high, ok := strings.Cut(text, ":")
	if !ok {
		return errors.New("write LOW:HIGH, and leave out an end that has no bound")
	}
	if low != "" {
		r.Low, err = reduce.ParseBound(low)
	}
	if high != "" && err == nil {
		r.High, err = reduce.ParseBound(high)
	}
	return err
}
