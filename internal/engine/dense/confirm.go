package dense

import (
	"context"

	"github.com/ndslab/ndslab/storage"
)

// confirmation is the arguments of [format.Planner.Confirm].
type confirmation struct {
	watch *storage.Watch
	check func(context.Context) error
}

func (p *planner) Confirm(watch *storage.Watch, check func(context.Context) error) {
	p.checks = append(p.checks, confirmation{watch, check})
}

// confirm gives the outcome of a read. A change is also the likely cause of any damage that it met.
func confirm(ctx context.Context, checks []confirmation, outcome error) error {
	if ctx.Err() != nil && outcome != nil {
		return outcome
	}
	var last *storage.Watch
	quiet := false // last has shown no change
	for _, c := range checks {
		if c.watch != last {
			last = c.watch
			quiet = last != nil && last.Unchanged(ctx, "") == nil
		}
		if quiet {
			continue
		}
		if err := c.check(ctx); err != nil {
			return err
		}
	}
	return outcome
}
