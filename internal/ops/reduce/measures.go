package reduce

import (
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/nd"
)

// counter keeps nothing, since a tally knows how many values it was given.
type counter[T moments.Real] struct{}

func (counter[T]) Add(int, []T, int)                       {}
func (counter[T]) Repeat(int, int, T, int64)               {}
func (counter[T]) Merge(int, accumulator[T], int, int)     {}
func (counter[T]) Neutral() (T, bool)                      { return 0, true }
func (counter[T]) Result(counts []int64) (nd.Array, error) { return nd.From(counts), nil }

// spreads keeps standard deviations.
type spreads[T moments.Real, W moments.Number] []moments.Spread[W]

func (s spreads[T, W]) Add(bin int, values []T, width int) {
	if width == 1 {
		moments.IncludeEach(s[bin:], values)
		return
	}
	for ; len(values) > 0; values, bin = values[width:], bin+1 {
		s[bin].Add(moments.SpreadOf[W](values[:width]))
	}
}

func (s spreads[T, W]) Repeat(bin, bins int, v T, n int64) {
	for i := bin; i < bin+bins; i++ {
		s[i].Add(moments.Same(W(v), n))
	}
}

func (s spreads[T, W]) Merge(bin int, other accumulator[T], from, n int) {
	for i, o := range other.(spreads[T, W])[from : from+n] {
		s[bin+i].Add(o)
	}
}

func (spreads[T, W]) Neutral() (T, bool) { return 0, false }

func (s spreads[T, W]) Result([]int64) (nd.Array, error) {
	deviations := make([]float64, len(s))
	for i := range s {
		deviations[i] = s[i].Std()
	}
	return nd.From(deviations), nil
}

// extremes keeps the least values, or the greatest.
type extremes[T moments.Real] struct {
	best     []T
	worst    T
	greatest bool
	gaps     bool // a bin may have no values, and so the results are floats
	folded   []T  // room for fold
}

func newExtremes[T moments.Real](bins int, greatest, gaps bool) *extremes[T] {
	least, worst := limits[T]()
	if greatest {
		worst = least
	}
	return &extremes[T]{best: slices.Repeat([]T{worst}, bins), worst: worst, greatest: greatest, gaps: gaps}
}

func (e *extremes[T]) Neutral() (T, bool) { return e.worst, true }

func (e *extremes[T]) Add(bin int, values []T, width int) {
	best := e.best[bin:][:len(values)/width]
	if width == 1 {
		e.keepEach(best, values)
		return
	}
	for i := range best {
		if run := e.fold(values[i*width:][:width]); e.greatest {
			best[i] = max(best[i], slices.Max(run))
		} else {
			best[i] = min(best[i], slices.Min(run))
		}
	}
}

// keepEach puts each value in the place of the best so far, if it is better.
func (e *extremes[T]) keepEach(best, values []T) {
	done := extremeVectors(best, values, e.greatest)
	best, values = best[done:len(values)], values[done:]
	for i, v := range values {
		if e.greatest {
			best[i] = max(best[i], v)
		} else {
			best[i] = min(best[i], v)
		}
	}
}

// fold halves a long run until it is short, and keeps the better of each pair.
func (e *extremes[T]) fold(run []T) []T {
	const short = 32
	if len(run) < 2*short {
		return run
	}
	e.folded = append(e.folded[:0], run...)
	for run = e.folded; len(run) >= 2*short; {
		pairs := len(run) / 2 &^ (short - 1)
		left := len(run) - pairs
		e.keepEach(run[:pairs], run[left:])
		run = run[:left]
	}
	return run
}

func (e *extremes[T]) Repeat(bin, bins int, v T, _ int64) {
	for i := bin; i < bin+bins; i++ {
		if (v > e.best[i]) == e.greatest {
			e.best[i] = v
		}
	}
}

func (e *extremes[T]) Merge(bin int, other accumulator[T], from, n int) {
	e.Add(bin, other.(*extremes[T]).best[from:from+n], 1)
}

func (e *extremes[T]) Result(counts []int64) (nd.Array, error) {
	if !e.gaps {
		return nd.From(e.best), nil
	}
	floats := make([]float64, len(e.best))
	for i, v := range e.best {
		if floats[i] = float64(v); counts[i] == 0 {
			floats[i], e.best[i] = math.NaN(), 0
		}
	}
	if err := nd.CheckExact(nd.From(e.best), nd.Float64); err != nil {
		return nd.Array{}, fmt.Errorf("where cells may be left out, a min or max is a float: %w", err)
	}
	return nd.From(floats), nil
}
