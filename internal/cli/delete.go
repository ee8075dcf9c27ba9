package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab/sparse"
)

func init() { verbs = append(verbs, deleteVerb) }

func deleteVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "delete LOC --where CONDITION",
		Short:   "Delete the cells of a sparse array that meet a condition",
		Long:    "Delete the cells that query gives for the same condition.\nThe array still reads as before at earlier times (--at).",
		Example: "  ndslab delete cells.tdb --where 'v < 0 or x > 100'",
		Args:    takes(1),
	}
	conditions := cmd.Flags().StringArray("where", nil, "the `condition` that the cells meet")
	return verb(cmd, reports, func(ctx context.Context, c *call) error {
		if len(*conditions) == 0 {
			return usage(cmd, errors.New("say which cells to delete"))
		}
		cells, err := sparse.Delete(ctx, c.args[0], allOf(*conditions), &c.opts)
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(map[string]int64{"cells": cells})
		}
		c.println("deleted " + count(int(cells), "cell"))
		return nil
	})
}
