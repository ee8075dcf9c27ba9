package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

func init() { verbs = append(verbs, resizeVerb) }

func resizeVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resize LOC --shape LENGTHS",
		Short:   "Give an array another shape",
		Long:    "Give an array another shape with as many axes. Cells keep their indexes: those outside it are lost,\nand new ones have the fill value.",
		Example: "  ndslab resize scan.h5/entry/data --shape 100,512,512",
		Args:    takes(1),
	}
	shape := cmd.Flags().Int64Slice("shape", nil, "the new `lengths` of the axes")
	return verb(cmd, 0, func(ctx context.Context, c *call) error {
		if len(*shape) == 0 {
			return usage(cmd, errors.New("give the new shape"))
		}
		w, err := ndslab.Edit(ctx, c.args[0], &c.opts)
		if err != nil {
			return err
		}
		defer w.Abort()
		if err := w.Resize(ctx, nd.Shape(*shape)); err != nil {
			return err
		}
		return w.Commit(ctx)
	})
}
