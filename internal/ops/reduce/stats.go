package reduce

import (
	"context"
	"math"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/internal/object"
)

// Stats sums up an array of numbers; of complex numbers, their magnitudes.
// NaNs and nulls are counted, and left out of the rest.
type Stats struct {
	Count, NaNs, Nulls int64 // Count includes the other two
	// Min and Max are int64, uint64 or float64, so that they are exact, or nil if there are no values.
	Min, Max any
	// Mean and Std, the population's standard deviation, are NaN if there are no values.
	Mean, Std float64
}

// Summarize reads the array, whatever its size, within the memory budget.
func Summarize(ctx context.Context, a *object.Array) (Stats, error) {
	return object.Ask(a.Handle, func() (Stats, error) {
		s, err := newSource(ctx, a)
		if err != nil {
			return Stats{}, err
		}
		return s.kernels.summarize(ctx, a.Job(ctx), s)
	})
}

func (typed[T, W]) summarize(ctx context.Context, j *dense.Job, src *source) (Stats, error) {
	var total moments.Summary[W]
	s := &sweep[T]{layout: &layout{source: src}}
	s.makers = []maker[T]{{size: 8 * batch, make: func(int) accumulator[T] { return new(summary[T, W]) }}}
	s.finish = func(t *tally[T]) (func() error, error) {
		total = t.accumulators[0].(*summary[T, W]).flush()
		return func() error { return nil }, nil
	}
	if err := s.run(ctx, j); err != nil {
		return Stats{}, err
	}
	stats := Stats{Nulls: src.nulls.Load(), Mean: math.NaN(), Std: math.NaN()}
	numbers := (src.data.Info().Shape.Cells() - stats.Nulls) * int64(src.depth)
	stats.Count, stats.NaNs = numbers+stats.Nulls, numbers-total.N
	if total.N > 0 {
		stats.Min, stats.Max, stats.Mean, stats.Std = total.Min, total.Max, total.Mean(), total.Std()
	}
	return stats, nil
}

// batch is how many wide numbers stay in the first-level cache.
const batch = 2048

// summary keeps every measure of a single bin, with an exact sum.
type summary[T moments.Real, W moments.Number] struct {
	total   moments.Summary[W]
	waiting [batch]W
	n       int
}

func (s *summary[T, W]) Add(_ int, values []T, _ int) {
	for len(values) > 0 {
		room := s.waiting[s.n:min(s.n+len(values), batch)]
		for i, v := range values[:len(room)] {
			room[i] = W(v)
		}
		if s.n, values = s.n+len(room), values[len(room):]; s.n == batch {
			s.flush()
		}
	}
}

func (s *summary[T, W]) flush() moments.Summary[W] {
	s.total.Add(moments.Of(s.waiting[:s.n]))
	s.n = 0
	return s.total
}

func (s *summary[T, W]) Repeat(_, _ int, v T, n int64) { s.total.Add(moments.Repeated(W(v), n)) }

func (*summary[T, W]) Neutral() (T, bool) { return 0, false }

func (s *summary[T, W]) Merge(_ int, other accumulator[T], _, _ int) {
	s.total.Add(other.(*summary[T, W]).flush())
}
