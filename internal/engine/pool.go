package engine

import (
	"slices"
	"sync"
	"sync/atomic"
)

// pool counts workers. Goroutines are started on demand, so an idle Job has none.
type pool struct {
	workers int
	idle    atomic.Int64 // how many more goroutines may start
	// cores bounds decoding when there are more goroutines than workers, which
	// is to keep requests in flight. It is nil otherwise.
	cores chan struct{}

	mu      sync.Mutex
	starved []*Group // those that had tasks queued when no worker was idle
}

// take claims an idle worker, if there is one.
func (p *pool) take() bool {
	for idle := p.idle.Load(); idle > 0; idle = p.idle.Load() {
		if p.idle.CompareAndSwap(idle, idle-1) {
			return true
		}
	}
	return false
}

// rest gives up a worker's place, to the group that has waited longest for one.
func (p *pool) rest() {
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
