// Package exec holds the workers, the memory and the scratch space of the process.
// Each call is a [Job], which gets a share of them.
package exec

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/storage"
)

// Config is what a caller may set for a [Job].
type Config struct {
	Memory   int64          // bytes; 0 is DefaultMemory
	Workers  int            // 0 or less is every core
	Traits   storage.Traits // of the slowest store in use
	Secret   bool           // the data is encrypted at rest, so scratch files must be too
	Progress func(done, total int64)
}

// Job is the workers and the memory of one call. The Jobs derived from it share them.
type Job struct {
	*Budget
	*pool
	config   Config
	progress *progress // nil in the inner steps of a larger job
}

// NewJob starts a job. The calling goroutine is its first worker.
func NewJob(c Config) *Job {
	c.Memory = cmp.Or(c.Memory, DefaultMemory())
	j := &Job{
		Budget: newBudget(c.Memory-MetadataShare(c.Memory), newMeter(c.Memory)),
		pool:   newPool(c.Workers, c.Traits.Requests),
		config: c,
	}
	if c.Progress != nil {
		j.progress = &progress{report: c.Progress}
	}
	return j
}

type jobKey struct{}

// Running is the job that a task's context belongs to, or nil.
func Running(ctx context.Context) *Job {
	j, _ := ctx.Value(jobKey{}).(*Job)
	return j
}

// MetadataShare is the part of a budget that is left to the formats' caches.
func MetadataShare(memory int64) int64 { return cmp.Or(memory, DefaultMemory()) / 16 }

// Traits are those of the slowest store in use.
func (j *Job) Traits() storage.Traits { return j.config.Traits }

// Split sets n bytes apart. A task that holds memory while it starts other tasks
// must take it from part, and give them rest, or they could wait for it for ever.
// The caller reserves nothing from j itself while it uses the two.
func (j *Job) Split(n int64) (part *Budget, rest *Job) { return j.Part(n), j.Without(n) }

// Without is j with n bytes less, which something else takes.
func (j *Job) Without(n int64) *Job {
	rest := *j
	rest.Budget = j.Part(j.limit - n)
	return &rest
}

// Inner is j for the steps of a larger job, which reports progress itself.
func (j *Job) Inner() *Job {
	inner := *j
	inner.progress = nil
	return &inner
}

// Compute runs work that needs a core, as opposed to waiting for storage.
func (j *Job) Compute(work func() error) error {
	if j.cores != nil {
		j.cores <- struct{}{}
		defer func() { <-j.cores }()
	}
	return work()
}

// Each calls do for 0 to n-1, started in that order, and returns the first error.
func (j *Job) Each(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	return j.Run(ctx, func(_ context.Context, g *Group) error {
		for i := range n {
			if err := g.Go(func(ctx context.Context) error { return do(ctx, i) }); err != nil {
				return err
			}
		}
		return nil
	})
}
