package reduce

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/nd"
)

// measure is an operation on one plane.
type measure struct {
	op    Op
	plane plane
}

// kernels is the work on one type of numbers.
type kernels interface {
	// measure gives use each tile's bins, one tile at a time, and a flat array of them for each measure.
	measure(ctx context.Context, j *dense.Job, s *source, measures []measure, use func(nd.Box, []nd.Array) error) error
	summarize(ctx context.Context, j *dense.Job, s *source) (Stats, error)
}

// typed is the kernels for numbers of type T, all of which W holds.
type typed[T moments.Real, W moments.Number] struct{}

// kernelsFor gives the type to read some numbers as, and the kernels for that.
func kernelsFor(t nd.Type) (nd.Type, kernels) {
	switch {
	case t.Kind == nd.Complex:
		return nd.Complex128, typed[float64, float64]{}
	case t.Kind == nd.Float && t.Size <= 4:
		return nd.Float32, typed[float32, float64]{}
	case t.Kind == nd.Float:
		return nd.Float64, typed[float64, float64]{}
	case t.Kind == nd.Int:
		return t, map[int]kernels{1: typed[int8, int64]{}, 2: typed[int16, int64]{}, 4: typed[int32, int64]{}, 8: typed[int64, int64]{}}[t.Size]
	case t.Kind == nd.Bool:
		return t, typed[uint8, int64]{}
	}
	return t, map[int]kernels{1: typed[uint8, uint64]{}, 2: typed[uint16, uint64]{}, 4: typed[uint32, uint64]{}, 8: typed[uint64, uint64]{}}[t.Size]
}

// accumulator keeps one measure for each of some bins.
type accumulator[T moments.Real] interface {
	// Add puts values in adjacent bins, the same number in each.
	Add(bin int, values []T, width int)
	// Repeat puts one value n times in each of some bins.
	Repeat(bin, bins int, v T, n int64)
	// Merge takes in n bins of another accumulator of its kind.
	Merge(bin int, other accumulator[T], from, n int)
	// Neutral is a value that changes no bin, if there is one.
	Neutral() (_ T, ok bool)
}

// gauge is an accumulator whose result is an array.
type gauge[T moments.Real] interface {
	accumulator[T]
	// Result ends it, given how many values each bin has if its sweep counts them.
	Result(counts []int64) (nd.Array, error)
}

func (k typed[T, W]) measure(ctx context.Context, j *dense.Job, src *source, measures []measure, use func(nd.Box, []nd.Array) error) error {
	s := &sweep[T]{layout: &layout{source: src}}
	for _, m := range measures {
		s.makers = append(s.makers, k.maker(src, m))
		s.counts = s.counts || m.op == Count || m.op == Mean || src.gaps() && (m.op == Min || m.op == Max)
	}
	s.finish = func(t *tally[T]) (_ func() error, err error) {
		results, counts := make([]nd.Array, len(measures)), t.valueCounts()
		for i, a := range t.accumulators {
			if results[i], err = a.(gauge[T]).Result(counts); err != nil {
				return nil, err
			}
		}
		return func() error { return use(t.box, results) }, nil
	}
	return s.run(ctx, j)
}

func (typed[T, W]) maker(s *source, m measure) maker[T] {
	t, mean := nd.TypeOf[T](), m.op == Mean
	of := func(size int, create func(bins int) gauge[T]) maker[T] {
		return maker[T]{m.plane, size, func(bins int) accumulator[T] { return create(bins) }}
	}
	switch {
	case m.op == Count:
		return of(0, func(int) gauge[T] { return counter[T]{} })
	case m.op == Std && t.Size <= 4: // which floats hold exactly
		return of(32+8, func(n int) gauge[T] { return spreads[T, float64](exec.Totals[moments.Spread[float64]](n)) })
	case m.op == Std:
		return of(32+8, func(n int) gauge[T] { return spreads[T, W](exec.Totals[moments.Spread[W]](n)) })
	case m.op == Min || m.op == Max:
		return of(t.Size+8, func(n int) gauge[T] { return newExtremes[T](n, m.op == Max, s.gaps()) })
	case t.Kind == nd.Float && t.Size == 8:
		return of(16, func(n int) gauge[T] { return &fineSums[T]{exec.Totals[float64](n), exec.Totals[float64](n), mean} })
	case t.Kind == nd.Float || t.Size <= 4 && s.widths.Cells() < 1<<31:
		return of(8, func(n int) gauge[T] { return &sums[T, W]{exec.Totals[W](n), mean} })
	}
	return of(16, func(n int) gauge[T] { return &longSums[T, W]{exec.Totals[W](n), exec.Totals[int64](n), mean} })
}
