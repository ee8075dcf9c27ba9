package exec

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
)

// executor counts the workers of all the calls in the process. A call always has its
// own goroutine. It gets helpers while the process has a place free, or while it has
// less than an equal share; a call that has more then gives one up.
type executor struct {
	busy  atomic.Int64 // goroutines that run tasks
	calls atomic.Int64 // pools that have a group under way
}

// count adds calls, each with its own goroutine.
func (e *executor) count(calls int64) {
	e.calls.Add(calls)
	e.busy.Add(calls)
}

// Workers that wait for a remote store need no core, so they are counted apart.
var computing, requesting executor

// remoteCalls is how many calls may each keep all their requests in flight.
const remoteCalls = 4

// pool is one call's workers. Goroutines are started on demand, so an idle Job has none.
type pool struct {
	process *executor
	places  int64 // that the process has
	workers int   // how many tasks may compute at once
	tasks   int   // how many may be under way at once, waiting for storage included

	idle   atomic.Int64 // how many more goroutines the call may start
	groups atomic.Int64 // under way
	// cores bounds decoding when there are more tasks than workers. It is nil otherwise.
	cores chan struct{}

	mu      sync.Mutex
	starved []*Group // those that had tasks queued when no worker was idle
}

func newPool(workers, requests int) *pool {
	cores := runtime.GOMAXPROCS(0)
	if workers <= 0 {
		workers = cores
	}
	p := &pool{process: &computing, places: int64(max(workers, cores)), workers: workers, tasks: workers}
	if requests > workers {
		p.process = &requesting
		p.places = remoteCalls * int64(requests)
		p.tasks = requests
		p.cores = make(chan struct{}, workers)
	}
	p.idle.Store(int64(p.tasks - 1))
	return p
}

// Workers is how many tasks may compute at once.
func (p *pool) Workers() int { return p.workers }

// Tasks is how many tasks may be under way at once, waiting for storage included.
func (p *pool) Tasks() int { return p.tasks }

// Idle is how many more workers the call may have.
func (p *pool) Idle() int { return int(p.idle.Load()) }

// enter counts the caller's goroutine when it starts the call's first group.
func (p *pool) enter() {
	if p.groups.Add(1) == 1 {
		p.process.count(1)
	}
}

func (p *pool) leave() {
	if p.groups.Add(-1) == 0 {
		p.process.count(-1)
	}
}

// Pause runs wait, in which a goroutine of the call waits for the caller's own code.
// That may take any time, so other calls have its place meanwhile.
func (p *pool) Pause(wait func() error) error {
	if p.groups.Load() > 0 {
		p.process.count(-1)
		defer p.process.count(1)
	}
	return wait()
}

// exceeds reports whether the process, with some more workers, would have too many,
// and this call more than its share.
func (p *pool) exceeds(more int64) bool {
	own := int64(p.tasks) - p.idle.Load() + more
	return p.process.busy.Load()+more > p.places && own > max(p.places/max(p.process.calls.Load(), 1), 1)
}

// take claims an idle worker, if there is one.
func (p *pool) take() bool {
	for idle := p.idle.Load(); idle > 0 && !p.exceeds(1); idle = p.idle.Load() {
		if p.idle.CompareAndSwap(idle, idle-1) {
			p.process.busy.Add(1)
			return true
		}
	}
	return false
}

// release gives up a worker's place, to the group that has waited longest for one.
func (p *pool) release() {
	p.process.busy.Add(-1)
	p.idle.Add(1)
	for g := p.next(); g != nil && !g.feed(); g = p.next() {
	}
}

func (p *pool) next() *Group {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.starved) == 0 {
		return nil
	}
	g := p.starved[0]
	p.starved = slices.Delete(p.starved, 0, 1)
	return g
}

func (p *pool) remember(g *Group) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starved = append(p.starved, g)
}

func (p *pool) forget(g *Group) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starved = slices.DeleteFunc(p.starved, func(other *Group) bool { return other == g })
}
