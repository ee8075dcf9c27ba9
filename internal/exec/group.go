package exec

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
)

// Group is tasks that end together; see [Job.Run].
//
// Tasks wait in a short queue. Idle workers drain it, and so does the goroutine
// that fills it when it is full or complete. No task therefore ever waits for a
// worker, and groups can nest to any depth.
type Group struct {
	job    *Job
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	queue   []func(context.Context) error
	helpers crew
	active  int // helpers
	// lent says that the producer has released its worker's place while it waits.
	// The last helper to end then keeps its own place, for the producer to go on in.
	lent    bool
	starved bool // it is in the pool's list
}

// Run calls produce to start tasks, and waits for them all. The first error, or
// panic, cancels the context that they are given, and is returned.
func (j *Job) Run(ctx context.Context, produce func(ctx context.Context, g *Group) error) error {
	g := j.NewGroup(ctx)
	g.call(func(ctx context.Context) error { return produce(ctx, g) })
	return g.Wait()
}

// NewGroup starts a group, which must end in Wait.
func (j *Job) NewGroup(ctx context.Context) *Group {
	g := &Group{job: j}
	g.ctx, g.cancel = context.WithCancelCause(context.WithValue(ctx, jobKey{}, j))
	j.enter()
	return g
}

// Wait runs the tasks that are still queued, waits for the others, and returns the first error.
func (g *Group) Wait() error {
	defer g.job.leave()
	defer g.cancel(nil)
	for g.runOne() {
	}
	g.mu.Lock()
	lend := g.active > 0
	g.lent = lend
	if g.starved {
		g.job.forget(g)
	}
	g.mu.Unlock()
	if lend {
		g.job.release()
	}
	g.helpers.wait()
	if g.ctx.Err() != nil {
		g.job.meter.abandon()
	}
	return context.Cause(g.ctx)
}

// Go queues a task, and returns the group's error if it has failed. A task
// still queued then is dropped. Only the producer may call it.
func (g *Group) Go(task func(context.Context) error) error {
	g.mu.Lock()
	g.queue = append(g.queue, task)
	waiting := len(g.queue)
	if waiting > 1 { // a lone task is quicker done here than handed over
		g.recruit()
	}
	g.mu.Unlock()
	if waiting > 2*g.job.tasks {
		g.runOne()
	}
	return context.Cause(g.ctx)
}

// Reserve takes memory for a task that is about to be queued. Until there is
// room it runs the tasks queued before, which may be holding it.
func (g *Group) Reserve(b *Budget, n int64) error {
	for b.meter.short(n) || !b.TryReserve(n) {
		if !g.runOne() {
			return b.Reserve(g.ctx, n)
		}
	}
	return nil
}

// recruit starts a helper on the queue if a worker is idle, and else asks for the
// next that is. The caller holds the lock, and has seen a task in the queue.
func (g *Group) recruit() {
	if g.job.take() {
		g.active++
		g.helpers.start(g.help)
	} else if !g.starved {
		g.starved = true
		g.job.remember(g)
	}
}

func (g *Group) help() {
	for g.runOne() && !g.job.exceeds(0) {
	}
	g.mu.Lock()
	g.active--
	owed := g.lent && g.active == 0
	g.mu.Unlock()
	if !owed {
		g.job.release()
	}
}

// feed offers a starved group a worker, and reports whether it still had use for one.
func (g *Group) feed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.starved = false
	if len(g.queue) == 0 {
		return false
	}
	g.recruit()
	return true
}

func (g *Group) runOne() bool {
	g.mu.Lock()
	if len(g.queue) == 0 {
		g.mu.Unlock()
		return false
	}
	task := g.queue[0]
	g.queue[0], g.queue = nil, g.queue[1:]
	if len(g.queue) > 0 {
		g.recruit()
	}
	g.mu.Unlock()
	g.call(task)
	return true
}

func (g *Group) call(task func(context.Context) error) {
	if g.ctx.Err() != nil {
		return
	}
	if err := Guard(func() error { return task(g.ctx) }); err != nil {
		g.cancel(err)
	}
}

// Guard turns a panic in work into an error, because the library lives inside
// other programs. Such an error is always a bug, whatever the input.
func Guard(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error, please report it: %v\n%s", p, debug.Stack())
		}
	}()
	return work()
}

// Cancel stops the tasks. Wait then returns the cause, unless one has failed before.
func (g *Group) Cancel(cause error) { g.cancel(cause) }
