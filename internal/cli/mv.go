package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, mvVerb) }

func mvVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "mv SRC DST",
		Short:   "Rename or move an object within its container",
		Long:    "Give an array, a group or a link another location in the same container. No cell is copied.\nDST is its new name, and not a group to put it in.",
		Example: "  ndslab mv scan.h5/entry/dat scan.h5/entry/data",
		Args:    takes(2),
	}
	return verb(cmd, writes, func(ctx context.Context, c *call) error {
		return ndslab.Move(ctx, c.args[0], c.args[1], &c.opts)
	})
}
