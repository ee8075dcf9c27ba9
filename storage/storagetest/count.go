package storagetest

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/storage"
)

// Counter records the calls on a store.
type Counter struct {
	mu    sync.Mutex
	calls []Call
	open  atomic.Int64
}

// Count wraps a store so that its calls are recorded.
func Count(s storage.Store) (storage.Store, *Counter) {
	c := new(Counter)
	return dress(&wrapper{Store: s, before: c.record, opened: func(n int) { c.open.Add(int64(n)) }}), c
}

func (c *Counter) record(call Call) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, call)
	return nil
}

// Calls are the calls so far of the given methods, or of all.
func (c *Counter) Calls(ops ...string) []Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.calls), func(call Call) bool {
		return len(ops) > 0 && !slices.Contains(ops, call.Op)
	})
}

// Bytes is how much "ReadAt" or "WriteAt" has been asked to move.
func (c *Counter) Bytes(op string) (total int64) {
	for _, call := range c.Calls(op) {
		total += call.Length
	}
	return total
}

// Open is how many readers, writers and files have not been ended.
func (c *Counter) Open() int { return int(c.open.Load()) }

// Reset forgets the calls so far.
func (c *Counter) Reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = nil
}
