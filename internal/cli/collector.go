package cli

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

// ballast is never touched, so it takes no memory. It spares a small heap from being collected every few milliseconds.
var ballast atomic.Pointer[[]byte]

// paceCollector keeps garbage from piling up beyond a budget.
func paceCollector(budget int64) {
	const runtimeShare = 12 << 20
	size := min(budget/16, 16<<20)
	debug.SetMemoryLimit(budget + runtimeShare + size)
	// Making it starts a collection, which the shortest commands are better without.
	time.AfterFunc(5*time.Millisecond, func() { ballast.Store(new(make([]byte, size))) })
}
