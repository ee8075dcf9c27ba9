package exec

import (
	"context"
	"sync"
	"time"
)

// progress tells the caller how far a job is, from one goroutine at a time.
type progress struct {
	report func(done, total int64)

	mu          sync.Mutex
	done, total int64
	last        time.Time
}

// Expect adds n bytes to the work that the job will report.
func (j *Job) Expect(n int64) {
	if p := j.progress; p != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.total += n
	}
}

// Advance counts n bytes of work as done.
func (j *Job) Advance(n int64) {
	const interval = 50 * time.Millisecond
	if p := j.progress; p != nil && n > 0 {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.done = min(p.done+n, p.total)
		if p.done == p.total || time.Since(p.last) >= interval {
			p.last = time.Now()
			p.report(p.done, p.total)
		}
	}
}

type progressKey struct{}

// WithProgress carries a Config's Progress in a context.
func WithProgress(ctx context.Context, report func(done, total int64)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ProgressOf is what [WithProgress] put in ctx, or nil.
func ProgressOf(ctx context.Context) func(done, total int64) {
	report, _ := ctx.Value(progressKey{}).(func(done, total int64))
	return report
}
