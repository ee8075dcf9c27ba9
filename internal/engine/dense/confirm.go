package dense

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
)

// Confirm runs check once the pieces given to this Planner are done or have failed.
// It is for files that can change beneath a read, which then fails with check's error.
func (p *planner) Confirm(check func(context.Context) error) { p.checks = append(p.checks, check) }

// confirm gives the outcome of a read. A change is also the likely cause of any damage that it met.
func (q *queue) confirm(ctx context.Context, outcome error) error {
	if ctx.Err() != nil && outcome != nil {
		return outcome
	}
	for _, check := range q.checks {
		if err := check(ctx); err != nil {
			return err
		}
	}
	return outcome
}

// Confirm has check run after each fetch of the chunk that was found.
func (p *probe) Confirm(check func(context.Context) error) {
	if p.chunk == nil {
		return
	}
	for i, part := range p.chunk.Parts {
		p.chunk.Parts[i].File = &confirmed{part.File, check}
	}
}

type confirmed struct {
	file  format.ReaderAt
	check func(context.Context) error
}

func (c *confirmed) ReadAt(ctx context.Context, p []byte, offset int64) error {
	outcome := c.file.ReadAt(ctx, p, offset)
	if err := c.check(ctx); err != nil {
		return err
	}
	return outcome
}
