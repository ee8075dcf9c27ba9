// Package reduce sums up the cells of an array.
package reduce

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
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
	t := a.Type()
	if t.Kind == nd.Nullable {
		t = *t.Elem
	}
	if t.Kind == nd.Vector {
		t = *t.Elem
	}
	return object.Ask(a.Handle, func() (Stats, error) {
		switch t.Kind {
		case nd.Bool, nd.Int:
			return summarize(ctx, a, t, nd.Int64, nd.Values[int64])
		case nd.Uint:
			return summarize(ctx, a, t, nd.Uint64, nd.Values[uint64])
		case nd.Float:
			return summarize(ctx, a, t, nd.Float64, nd.Values[float64])
		case nd.Complex:
			return summarize(ctx, a, t, nd.Complex128, magnitudes)
		case nd.Record:
			return Stats{}, format.Unsupportedf("statistics need numbers; choose a field of %v", t)
		}
		return Stats{}, format.Unsupportedf("statistics need numbers, and the cells are %v", t)
	})
}

func magnitudes(cells nd.Array) ([]float64, error) {
	parts, err := nd.Values[float64](nd.Wrap(nd.Float64, nd.Shape{2 * cells.Shape[0]}, cells.Data))
	sizes := parts[:len(parts)/2]
	for i := range sizes {
		sizes[i] = math.Hypot(parts[2*i], parts[2*i+1])
	}
	return sizes, err
}

// summarize converts numbers to the type wide, a batch at a time, and sums up
// the values of those. It adds blocks in order, so that every run gives the same last digits.
func summarize[T moments.Number](ctx context.Context, a *object.Array, number, wide nd.Type, values func(nd.Array) ([]T, error)) (Stats, error) {
	const batch = 2048 // stays in the first-level cache
	widener, err := nd.NewCopier(wide, number)
	if err != nil {
		return Stats{}, err
	}
	var total moments.Summary[T]
	var order exec.Turns[moments.Summary[T]]
	j, t, shape := a.Job(ctx), a.Type(), a.Data.Info().Shape
	j.Expect(shape.Bytes(t.Size))
	var nulls atomic.Int64
	err = j.EachBlock(ctx, []dense.Source{{Dataset: a.Data}}, []nd.Type{t}, func(i int, _ nd.Box, cells []nd.Array) error {
		data, skipped := withoutNulls(cells[0])
		nulls.Add(skipped)
		buffer := exec.NewBuffer(int64(batch * wide.Size))
		defer buffer.Free()
		var block moments.Summary[T]
		length := nd.Shape{0}
		from, to := nd.Wrap(number, length, nil), nd.Wrap(wide, length, buffer.B)
		for from.Data = range slices.Chunk(data, batch*number.Size) {
			length[0] = int64(len(from.Data) / number.Size)
			if err := widener.Copy(to, from); err != nil {
				return err
			}
			widened, err := values(to)
			if err != nil {
				return err
			}
			block.Add(moments.Of(widened))
		}
		return order.Done(i, block, func(m moments.Summary[T]) error { total.Add(m); return nil })
	})
	s := Stats{Count: total.N + total.NaNs + nulls.Load(), NaNs: total.NaNs, Nulls: nulls.Load(), Mean: math.NaN(), Std: math.NaN()}
	if total.N > 0 {
		s.Min, s.Max, s.Mean, s.Std = total.Min, total.Max, total.Mean(), total.Std()
	}
	return s, err
}

// withoutNulls packs the values of adjacent cells in place.
func withoutNulls(cells nd.Array) (values []byte, nulls int64) {
	if cells.Type.Kind != nd.Nullable {
		return cells.Data, 0
	}
	values, size := cells.Data[:0], cells.Type.Elem.Size
	for cell := range cells.Cells() {
		if cell[size] == 0 {
			nulls++
		} else {
			values = append(values, cell[:size]...)
		}
	}
	return values, nulls
}
