package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, verifyVerb) }

func verifyVerb() *cobra.Command {
	return verb(&cobra.Command{
		Use:     "verify LOC",
		Short:   "Decode everything, check every checksum, and list what is damaged",
		Long:    "Decode everything, check every checksum, and list what is damaged.\nExit 0 if nothing is, 1 if something is, and 2 on trouble.",
		Example: "  ndslab verify archive.h5",
		Args:    takes(1),
	}, reports, func(ctx context.Context, c *call) error {
		var found []ndslab.Damage
		for damage, err := range ndslab.Verify(ctx, c.args[0], &c.opts) {
			if err != nil {
				return err
			}
			found = append(found, damage)
		}
		if len(found) == 0 && !c.json {
			c.println("no damage")
		}
		return reportDamage(c, found)
	})
}

func reportDamage(c *call, found []ndslab.Damage) error {
	type item struct {
		Path  text    `json:"path"`
		Start []int64 `json:"start,omitzero"`
		Stop  []int64 `json:"stop,omitzero"`
		Error text    `json:"error"`
	}
	items := []item{}
	for _, d := range found {
		if items = append(items, item{text(d.Path), d.Cells.Lo, d.Cells.Hi, problem(d.Err)}); !c.json {
			c.println(d.String())
		}
	}
	return conclude(c, "damage", items)
}

// conclude writes what a verb found, if as JSON, and sets the exit code.
func conclude[T any](c *call, name string, found []T) error {
	if c.json {
		if err := c.printJSON(map[string]any{name: found}); err != nil {
			return err
		}
	}
	if len(found) > 0 {
		return errFound
	}
	return nil
}
