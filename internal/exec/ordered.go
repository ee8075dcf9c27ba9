package exec

import "context"

// Ordered runs steps on the workers, and finishes them one at a time, in the
// order of their adding, on the goroutine that adds them. It works only a few
// steps ahead, so a slow finish holds everything back.
type Ordered struct {
	group  *Group
	budget *Budget
	steps  []*step
}

type step struct {
	memory int64
	done   chan struct{}
	finish func() error
	then   []func()
}

// Ahead is how many steps an [Ordered] has under way at most.
func (j *Job) Ahead() int { return 3 * j.tasks }

// InOrder calls produce to add steps, which take their memory from b, and finishes them all.
func (j *Job) InOrder(ctx context.Context, b *Budget, produce func(context.Context, *Ordered) error) error {
	o := &Ordered{budget: b}
	defer func() {
		for _, s := range o.steps {
			b.Release(s.memory)
		}
	}()
	return j.Run(ctx, func(ctx context.Context, g *Group) error {
		o.group = g
		if err := produce(ctx, o); err != nil {
			return err
		}
		return o.Drain()
	})
}

// Add starts a step, which keeps memory until the finish that work returned has run.
func (o *Ordered) Add(memory int64, work func(context.Context) (finish func() error, err error)) error {
	if err := o.budget.Fits(memory); err != nil {
		return err
	}
	for len(o.steps) > 0 && (o.steps[0].ready() || len(o.steps) >= o.group.job.Ahead()) {
		if err := o.finishOne(); err != nil {
			return err
		}
	}
	for !o.budget.TryReserve(memory) {
		if err := o.finishOne(); err != nil {
			return err
		}
	}
	s := &step{memory: memory, done: make(chan struct{})}
	o.steps = append(o.steps, s)
	return o.group.Go(func(ctx context.Context) (err error) {
		if err := CheckRoom(0); err != nil {
			return err
		}
		if s.finish, err = work(ctx); err == nil {
			close(s.done)
		}
		return err
	})
}

// Then calls do once the steps so far are finished.
func (o *Ordered) Then(do func()) {
	if len(o.steps) == 0 {
		do()
		return
	}
	last := o.steps[len(o.steps)-1]
	last.then = append(last.then, do)
}

// Drain finishes every step that was added.
func (o *Ordered) Drain() error {
	for len(o.steps) > 0 {
		if err := o.finishOne(); err != nil {
			return err
		}
	}
	return nil
}

func (s *step) ready() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

func (o *Ordered) finishOne() error {
	s, g := o.steps[0], o.group
	for !s.ready() && g.runOne() {
	}
	select {
	case <-s.done:
	case <-g.ctx.Done():
	}
	if err := context.Cause(g.ctx); err != nil {
		return err
	}
	o.steps[0], o.steps = nil, o.steps[1:]
	defer o.budget.Release(s.memory)
	err := s.finish()
	for _, do := range s.then {
		do()
	}
	return err
}
