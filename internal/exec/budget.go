package exec

import (
	"context"
	"errors"
	"math"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"

	"github.com/ndslab/ndslab/internal/format"
)

// ErrMemory marks work that cannot fit in the budget, or a result that cannot fit in the machine.
var ErrMemory = errors.New("not enough memory")

// Budget is an amount of memory that tasks reserve before they allocate. A task
// reserves all that it needs at once, so that none waits while holding some.
type Budget struct {
	limit int64
	free  *semaphore.Weighted
	held  atomic.Int64
	meter *meter
}

// meter watches all the parts that one call's budget was split into.
type meter struct {
	total    int64
	used     *atomic.Int64 // apart, so that it outlives the meter
	peak     atomic.Int64
	failed   sync.Once
	expected atomic.Int64 // a budget that later steps are expected to need
}

func newBudget(limit int64, m *meter) *Budget {
	return &Budget{limit: limit, free: semaphore.NewWeighted(limit), meter: m}
}

// Limit is the most that can be reserved at once.
func (b *Budget) Limit() int64 { return b.limit }

// Peak is the most that the whole call has had reserved.
func (b *Budget) Peak() int64 { return b.meter.peak.Load() }

// Reserve waits until n bytes are free. It fails at once if they never can be.
func (b *Budget) Reserve(ctx context.Context, n int64) error {
	if err := b.Fits(n); err != nil {
		return err
	}
	if b.free.Acquire(ctx, n) != nil {
		return context.Cause(ctx)
	}
	err := CheckRoom(n)
	if err == nil {
		err = b.meter.admit(ctx, n)
	}
	if err != nil {
		b.free.Release(n)
		return err
	}
	b.held.Add(n)
	return nil
}

// TryReserve takes n bytes if they are free now. When the process is short of
// memory, they count as free only while nothing is reserved from this budget.
func (b *Budget) TryReserve(n int64) bool {
	if b.held.Load() > 0 && b.meter.short(n) {
		return false
	}
	ok := n <= b.limit && b.free.TryAcquire(n)
	if ok {
		b.held.Add(n)
		b.meter.add(n)
	}
	return ok
}

// Part is a budget of n bytes for the same call.
func (b *Budget) Part(n int64) *Budget { return newBudget(n, b.meter) }

// WillNeed notes a budget that later steps are expected to need, for the advice in errors.
func (b *Budget) WillNeed(n int64) { b.meter.expected.Store(max(b.meter.expected.Load(), n)) }

// Used is how much the whole call has reserved now.
func (b *Budget) Used() int64 { return b.meter.used.Load() }

// Release gives back reserved bytes.
func (b *Budget) Release(n int64) {
	b.held.Add(-n)
	b.meter.add(-n)
	b.free.Release(n)
}

// Fits is an [ErrMemory] that says what budget would do, if n is past the limit.
func (b *Budget) Fits(n int64) error {
	if n <= b.limit {
		return nil
	}
	// Parts are fractions of the whole, so the whole must grow as the part must.
	enough := float64(n) / float64(max(b.limit, 1)) * float64(b.meter.total) * 1.01
	enough = math.Ceil(max(enough, float64(b.meter.expected.Load())) / (1 << 20))
	return format.Markf(ErrMemory, "one step needs %s, more than its share of a memory budget of %s; a budget of %.0fMiB would do",
		humanize.IBytes(uint64(n)), humanize.IBytes(uint64(b.meter.total)), enough)
}

func (m *meter) add(n int64) {
	shared.used.Add(n)
	used := m.used.Add(n)
	for peak := m.peak.Load(); used > peak && !m.peak.CompareAndSwap(peak, used); {
		peak = m.peak.Load()
	}
}

func newMeter(total int64) *meter { return &meter{total: total, used: new(atomic.Int64)} }

// abandon lets the process have back what a failed call never releases, once that call is gone.
func (m *meter) abandon() {
	m.failed.Do(func() {
		runtime.AddCleanup(m, func(used *atomic.Int64) { shared.used.Add(-used.Load()) }, m.used)
	})
}
