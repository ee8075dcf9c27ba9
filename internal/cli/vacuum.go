package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ndslab/ndslab"
)

func init() { verbs = append(verbs, vacuumVerb) }

func vacuumVerb() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vacuum LOC",
		Short: "Remove merged fragments, and old leftovers of unfinished writes",
		Long: `Remove the TileDB fragments that were consolidated, and in any format what
unfinished writes have left. A write that is still running fails if its parts are removed.`,
		Example: "  ndslab vacuum cells.tdb\n  ndslab vacuum run.h5 --older-than 12h",
		Args:    takes(1),
	}
	age := 7 * 24 * time.Hour
	cmd.Flags().Func("older-than", "spare leftovers touched within this `time`, such as 12h or 0s (default 7d)", into(&age, parseAge))

	return verb(cmd, reports, func(ctx context.Context, c *call) error {
		removed, err := ndslab.Vacuum(ctx, c.args[0], age, &c.opts)
		names := []text{}
		for _, name := range removed {
			if names = append(names, text(name)); !c.json {
				c.println("removed " + name)
			}
		}
		if c.json {
			return cmp.Or(err, c.printJSON(map[string]any{"removed": names}))
		}
		return err
	})
}

// parseAge is time.ParseDuration, with days.
func parseAge(text string) (time.Duration, error) {
	const longest = 100 * 365 * 24 * time.Hour
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, unit = days+"h", 24
	}
	age, err := time.ParseDuration(text)
	if err != nil || age < 0 {
		return 0, errors.New("write a time like 7d, 12h or 30m")
	}
	return min(age, longest/unit) * unit, nil
}
