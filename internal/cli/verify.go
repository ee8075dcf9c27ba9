package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, verifyVerb) }

func verifyVerb() *cobra.Command {
	return verb(&cobra.Command{
		Use:     "verify LOC",
		Short:   "Decode everything, check every checksum, and list what is damaged",
		Long:    "Decode everything, check every checksum, and list what is damaged.\nIt follows links, and counts the chunks that have no checksum.\nExit 0 if nothing is damaged, 1 if something is, and 2 on trouble.",
		Example: "  ndslab verify archive.h5",
		Args:    takes(1),
	}, reports, verify)
}

func verify(ctx context.Context, c *call) error {
	report, err := ndslab.Check(ctx, c.args[0], &c.opts)
	if err != nil {
		return err
	}
	if c.json {
		err = c.printJSON(map[string]any{"damage": damageItems(report.Damage), "doubts": damageItems(report.Doubts), "unchecked": report.Unchecked})
	} else {
		printReport(c, report)
	}
	if err == nil && len(report.Damage) > 0 {
		return errFound
	}
	return err
}

func printReport(c *call, report ndslab.Report) {
	if len(report.Damage) == 0 {
		c.println("no damage")
	}
	for _, d := range slices.Concat(report.Damage, report.Doubts) {
		c.println(d.String())
	}
	if report.Unchecked > 0 {
		c.println(count(int(report.Unchecked), "chunk") + " could not be checked, for lack of a checksum")
	}
}

type damageItem struct {
	Path  text    `json:"path"`
	Start []int64 `json:"start,omitzero"`
	Stop  []int64 `json:"stop,omitzero"`
	Error text    `json:"error"`
}

func damageItems(found []ndslab.Damage) []damageItem {
	items := make([]damageItem, len(found))
	for i, d := range found {
		items[i] = damageItem{text(d.Path), d.Cells.Lo, d.Cells.Hi, problem(d.Err)}
	}
	return items
}

func reportDamage(c *call, found []ndslab.Damage) error {
	for i := 0; i < len(found) && !c.json; i++ {
		c.println(found[i].String())
	}
	return conclude(c, "damage", damageItems(found))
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
