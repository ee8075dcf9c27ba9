package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, consolidateVerb) }

func consolidateVerb() *cobra.Command {
	return verb(&cobra.Command{
		Use:     "consolidate LOC",
		Short:   "Merge the fragments of TileDB arrays",
		Long:    "Merge the fragments of a TileDB array, or of each array in a group.\nThe old ones stay, for reading at earlier times, until vacuum removes them.",
		Example: "  ndslab consolidate cells.tdb && ndslab vacuum cells.tdb",
		Args:    takes(1),
	}, 0, func(ctx context.Context, c *call) error { return ndslab.Consolidate(ctx, c.args[0], &c.opts) })
}
