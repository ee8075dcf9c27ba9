package dense

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
)

// LaterIn is p.Later for the part of a plan that lies in another file. blame names that
// file in any error of the plan, and of the pieces that are read for it.
func LaterIn(p format.Planner, blame func(error) error, plan func(context.Context, format.Planner) error) error {
	own, reads := p.(*planner)
	if !reads {
		return p.Later(func(ctx context.Context, p format.Planner) error { return blame(plan(ctx, p)) })
	}
	r, t := own.reading, own.target
	return own.start(func(ctx context.Context) error { return blame(r.scope(ctx, t, plan)) })
}
