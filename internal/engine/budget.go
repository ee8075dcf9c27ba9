package engine

import (
	"context"
	"errors"
	"math"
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
	meter *meter
}

// meter watches all the parts that one call's budget was split into.
type meter struct {
	total      int64
	used, peak atomic.Int64
	foreseen   atomic.Int64 // a budget that later steps are expected to need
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
	b.meter.add(n)
	return nil
}

// TryReserve takes n bytes if they are free now.
func (b *Budget) TryReserve(n int64) bool {
	ok := n <= b.limit && b.free.TryAcquire(n)
	if ok {
		b.meter.add(n)
	}
	return ok
}

// Release gives back reserved bytes.
func (b *Budget) Release(n int64) {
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
	enough = math.Ceil(max(enough, float64(b.meter.foreseen.Load())) / (1 << 20))
	return format.Markf(ErrMemory, "one step needs %s, more than its share of a memory budget of %s; a budget of %.0fMiB would do",
		humanize.IBytes(uint64(n)), humanize.IBytes(uint64(b.meter.total)), enough)
}

// foresee notes that chunks of d will pass through a job that splits its budget,
// so that a refusal at an early step suggests enough for the later ones too.
func (j *Job) foresee(d format.Dataset) {
	const smallestPart = 4 // of the whole, that reading or writing is ever left
	if info := Base(d).Info(); info.Chunks != nil {
		buffers := max(int64(len(info.Codec)), 2) + 1
		size := saturate(j.footprint(info.Type, info.Chunks), 0)
		j.meter.foreseen.Store(max(j.meter.foreseen.Load(), smallestPart*buffers*size))
	}
}

func (m *meter) add(n int64) {
	used := m.used.Add(n)
	for peak := m.peak.Load(); used > peak && !m.peak.CompareAndSwap(peak, used); {
		peak = m.peak.Load()
	}
}
