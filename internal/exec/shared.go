package exec

import (
	"context"
	"sync/atomic"
	"time"
)

// shared is the memory that all the calls in the process have reserved. While it is
// past the limit, calls read nothing ahead, and those that hold nothing yet wait. A call
// that already holds some never waits for another, so each is sure to end.
var shared struct {
	used atomic.Int64
	// stuckAt is a value of used at which waiting was in vain: whoever holds that
	// memory, such as a query that nobody reads, is not at work.
	stuckAt atomic.Int64
}

// patience is how long a call waits for memory while no other call gives any back.
const patience = time.Second

// crowded reports whether n more bytes would take the process past its limit,
// which is the default budget or, if that is larger, this call's own.
func (m *meter) crowded(n int64) bool {
	used := shared.used.Load()
	others := used - m.used.Load()
	return others > 0 && used+n > max(m.total, DefaultMemory()) && others != shared.stuckAt.Load()
}

// short reports whether the call should finish what it has begun before it takes n more bytes.
func (m *meter) short(n int64) bool { return m.crowded(n) || lack(n) > 0 }

// admit counts n more bytes for the call, once the process has room for them.
func (m *meter) admit(ctx context.Context, n int64) error {
	last, since := int64(-1), time.Time{}
	for m.used.Load() == 0 && m.crowded(n) {
		if used := shared.used.Load(); used != last {
			last, since = used, time.Now()
		} else if time.Since(since) > patience {
			shared.stuckAt.Store(used)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(time.Millisecond):
		}
	}
	m.add(n)
	return nil
}
