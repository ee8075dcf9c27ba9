package ndslab

import (
	"context"
	"math/big"

	"github.com/ndslab/ndslab/internal/ops/reduce"
	"github.com/ndslab/ndslab/nd"
)

// Op is what a [Reduction] finds.
type Op = reduce.Op

// The operations. They leave out NaNs, nulls and cells outside the valid range.
const (
	Sum   = reduce.Sum   // int64 or uint64, exact or an [nd.ErrConvert]; float64; complex128
	Mean  = reduce.Mean  // float64 or complex128
	Std   = reduce.Std   // the population's standard deviation, as float64
	Min   = reduce.Min   // the array's type; float64 for integers of which some may be left out
	Max   = reduce.Max   // likewise
	Count = reduce.Count // of the cells that are not left out, as int64
)

// Reduction says how to sum up an array. To reduce a part of one, [Array.Slice] it first.
type Reduction struct {
	Op Op
	// Axes are reduced whole, and are not in the result. Negative ones count from the end.
	// If Axes and Bin are both nil, all are.
	Axes []int
	// Bin has, for each axis, how many neighbouring cells become one. The last bin may have fewer.
	Bin nd.Shape
	// Low and High are the least and the greatest value that counts, or nil for no bound.
	Low, High *big.Float
}

// Reduce reads the array, whatever its size, within the memory budget. Where no cell counts,
// Sum and Count are 0, and the others NaN. The result does not depend on the number of workers.
func (a *Array) Reduce(ctx context.Context, r Reduction) (nd.Array, error) {
	plan, err := reduce.New(ctx, a.array(), reduce.Spec(r))
	if err != nil {
		return nd.Array{}, err
	}
	return plan.Read(ctx)
}

// SaveReduced stores what [Array.Reduce] gives as a new array, which need not fit in memory.
func (a *Array) SaveReduced(ctx context.Context, r Reduction, location string, spec Spec, opts *Options) error {
	plan, err := reduce.New(ctx, a.array(), reduce.Spec(r))
	if err != nil {
		return err
	}
	return plan.Save(ctx, location, spec.inner(), opts.inner())
}

// Stats sums up an array of numbers; of complex numbers, their magnitudes. Count includes
// NaNs and Nulls, which the rest leave out. Min and Max are int64, uint64 or float64, so that
// they are exact. With no values they are nil, and Mean and Std, the population's standard deviation, are NaN.
type Stats = reduce.Stats

// Stats reads the array, whatever its size, within the memory budget.
func (a *Array) Stats(ctx context.Context) (Stats, error) { return reduce.Summarize(ctx, a.array()) }
