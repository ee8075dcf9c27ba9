package engine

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
	helpers sync.WaitGroup
}

// Run calls produce to start tasks, and waits for them all. The first error, or
// panic, cancels the context that they are given, and is returned.
func (j *Job) Run(ctx context.Context, produce func(ctx context.Context, g *Group) error) error {
	g := j.newGroup(ctx)
	g.call(func(ctx context.Context) error { return produce(ctx, g) })
	return g.wait()
}

func (j *Job) newGroup(ctx context.Context) *Group {
	g := &Group{job: j}
	g.ctx, g.cancel = context.WithCancelCause(ctx)
	return g
}

func (g *Group) wait() error {
	defer g.cancel(nil)
	for g.runOne() {
	}
	g.job.idle.Add(1) // lend this worker's place while it only waits
	g.helpers.Wait()
	g.job.idle.Add(-1)
	return context.Cause(g.ctx)
}

// Go queues a task, and returns the group's error if it has failed. A task
// still queued then is dropped. Only the producer may call it.
func (g *Group) Go(task func(context.Context) error) error {
	g.mu.Lock()
	g.queue = append(g.queue, task)
	waiting := len(g.queue)
	g.mu.Unlock()
	if waiting > 1 { // a lone task is quicker done here than handed over
		g.recruit()
	}
	if waiting > 2*g.job.tasks() {
		g.runOne()
	}
	return context.Cause(g.ctx)
}

// Reserve takes memory for a task that is about to be queued. Until there is
// room it runs the tasks queued before, which may be holding it.
func (g *Group) Reserve(b *Budget, n int64) error {
	for !b.TryReserve(n) {
		if !g.runOne() {
			return b.Reserve(g.ctx, n)
		}
	}
	return nil
}

// recruit starts a goroutine on the queue if a worker is idle.
func (g *Group) recruit() {
	for idle := g.job.idle.Load(); idle > 0; idle = g.job.idle.Load() {
		if g.job.idle.CompareAndSwap(idle, idle-1) {
			g.helpers.Go(func() {
				defer g.job.idle.Add(1)
				for g.runOne() {
				}
			})
			return
		}
	}
}

func (g *Group) runOne() bool {
	g.mu.Lock()
	if len(g.queue) == 0 {
		g.mu.Unlock()
		return false
	}
	task := g.queue[0]
	g.queue[0], g.queue = nil, g.queue[1:]
	more := len(g.queue) > 0
	g.mu.Unlock()
	if more {
		g.recruit()
	}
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
