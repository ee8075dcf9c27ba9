package reduce

import (
	"context"
	"math"
	"math/big"

	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Overview is what a picture shows of the finite values in each bin, in C order.
type Overview struct {
	Count, Mean     []float64 // of complex numbers, the mean magnitude
	Min, Max        []float64 // only if asked for
	Real, Imaginary []float64 // the sums of the parts; nil for other numbers
}

// Survey reads an array once, and sums it up in bins that are few enough to hold.
func Survey(ctx context.Context, a *object.Array, bin nd.Shape, extremes bool) (*Overview, error) {
	return object.Ask(a.Handle, func() (*Overview, error) {
		s, err := newSource(ctx, a)
		if err != nil {
			return nil, err
		}
		if s.number.Kind >= nd.Float {
			s.low, s.high = big.NewFloat(-math.MaxFloat64), big.NewFloat(math.MaxFloat64)
		} else if s.number.Size == 8 { // a picture may round them
			s.read, s.kernels = kernelsFor(nd.Float64)
			if s.number = nd.Float64; s.nullable {
				s.read = nd.NullableOf(s.read)
			}
		}
		for axis, width := range bin {
			s.bin(axis, width)
		}
		var measures []measure
		var wholes []nd.Array
		want := func(op Op, of plane) []float64 {
			all := make([]float64, s.bins.Cells())
			measures, wholes = append(measures, measure{op, of}), append(wholes, nd.From(all, s.bins...))
			return all
		}
		o := &Overview{Count: want(Count, values), Mean: want(Mean, values)}
		if extremes {
			o.Min, o.Max = want(Min, values), want(Max, values)
		}
		if s.number.Kind == nd.Complex {
			o.Real, o.Imaginary = want(Sum, realParts), want(Sum, imaginaryParts)
		}
		return o, s.kernels.measure(ctx, a.Job(ctx), s, measures, func(box nd.Box, results []nd.Array) error {
			for i, cells := range results {
				if err := nd.Copy(wholes[i].Slice(box.Selection()), nd.Wrap(cells.Type, box.Shape(), cells.Data)); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
