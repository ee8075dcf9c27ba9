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
func (counter[T]) Result(counts []int64) (nd.Array, error) { return nd.From(counts), nil }

// spreads keeps standard deviations.
type spreads[T moments.Real, W moments.Number] []moments.Spread[W]

func (s spreads[T, W]) Add(bin int, values []T, width int) {
	if width == 1 {
		for i, v := range values {
			s[bin+i].Include(W(v))
		}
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
	greatest bool
	gaps     bool // a bin may have no values, and so the results are floats
}

func newExtremes[T moments.Real](bins int, greatest, gaps bool) *extremes[T] {
	least, start := limits[T]()
	if greatest {
		start = least
	}
	return &extremes[T]{slices.Repeat([]T{start}, bins), greatest, gaps}
}

func (e *extremes[T]) Add(bin int, values []T, width int) {
	best := e.best[bin:][:len(values)/width]
	switch {
	case width == 1 && e.greatest:
		for i, v := range values {
			best[i] = max(best[i], v)
		}
	case width == 1:
		for i, v := range values {
			best[i] = min(best[i], v)
		}
	case e.greatest:
		for i := range best {
			best[i] = max(best[i], slices.Max(values[i*width:][:width]))
		}
	default:
		for i := range best {
			best[i] = min(best[i], slices.Min(values[i*width:][:width]))
		}
	}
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
