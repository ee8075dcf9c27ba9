package dense

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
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
func (q *queue) confirm(ctx context.Context, outcome error) error {
	if ctx.Err() != nil && outcome != nil {
		return outcome
	}
	var last *storage.Watch
	quiet := false // last has shown no change
	for _, c := range q.checks {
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

// Confirm has check run after each fetch of the chunk that was found.
func (p *probe) Confirm(_ *storage.Watch, check func(context.Context) error) {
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
