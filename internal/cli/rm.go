package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/internal/object"
)

func init() { verbs = append(verbs, rmVerb) }

func rmVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rm LOC",
		Short:   "Remove an array, a group or a link",
		Long:    "Remove an array, a link or an empty group. A group with members, or a whole container, needs --recursive.\nRemoving a link leaves what it leads to.",
		Example: "  ndslab rm scan.h5/entry/old\n  ndslab rm -r run.zarr/calibration",
		Args:    takes(1),
	}
	recursive := cmd.Flags().BoolP("recursive", "r", false, "also remove a group that has members, or a whole container")
	return verb(cmd, 0, func(ctx context.Context, c *call) error {
		err := object.Remove(ctx, c.args[0], *recursive, (*object.Options)(&c.opts))
		if errors.Is(err, object.ErrNotEmpty) {
			return fmt.Errorf("%w; add --recursive to remove it all", err)
		}
		return err
	})
}
