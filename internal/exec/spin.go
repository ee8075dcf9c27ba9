package exec

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// spinTime is about what it takes to put a thread to sleep and to wake it. A
// shorter wait is cheaper awake, and a longer one then costs twice that at worst.
const spinTime = 50 * time.Microsecond

// spin waits for a moment until done, without sleeping.
func spin(done func() bool) {
	for start := time.Now(); !done() && time.Since(start) < spinTime; {
	}
}

// standby is the offer of a helper that has just run out of tasks, or nil. Calls often come in a row.
var standby atomic.Pointer[offer]

type offer struct{ work atomic.Pointer[func()] }

// spawn runs work on another goroutine, which then stands by for more.
func spawn(work func()) {
	if o := standby.Swap(nil); o != nil {
		o.work.Store(&work)
		return
	}
	go func() {
		for next := &work; next != nil; next = standBy() {
			(*next)()
		}
	}()
}

// standBy returns the work that it is given within a moment, or nil.
func standBy() *func() {
	runtime.Gosched() // to whoever the last work has woken
	o := new(offer)
	if computing.busy.Load() >= int64(runtime.GOMAXPROCS(0)) || !standby.CompareAndSwap(nil, o) {
		return nil
	}
	spin(func() bool { return o.work.Load() != nil })
	if standby.CompareAndSwap(o, nil) {
		return nil
	}
	for o.work.Load() == nil { // it has been taken
		runtime.Gosched()
	}
	return o.work.Load()
}

// crew is a [sync.WaitGroup] that spins before it sleeps.
type crew struct {
	ended   sync.WaitGroup
	running atomic.Int64 // to spin for one that has not begun could keep it from the core
}

func (c *crew) start(work func()) {
	c.ended.Add(1)
	spawn(func() {
		c.running.Add(1)
		work()
		c.ended.Done()
		c.running.Add(-1)
	})
}

func (c *crew) wait() {
	spin(func() bool { return c.running.Load() == 0 })
	c.ended.Wait()
}
