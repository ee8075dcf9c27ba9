package ndslab

import (
	"context"
	"math"
	"math/cmplx"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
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

// Stats reads the array, whatever its size, within the memory budget.
func (a *Array) Stats(ctx context.Context) (Stats, error) {
	t := a.Type()
	if t.Kind == nd.Nullable {
		t = *t.Elem
	}
	if t.Kind == nd.Vector {
		t = *t.Elem
	}
	return ask(a.object, func() (Stats, error) {
		switch t.Kind {
		case nd.Bool, nd.Int:
			return summarize(ctx, a, t, nd.Values[int64])
		case nd.Uint:
			return summarize(ctx, a, t, nd.Values[uint64])
		case nd.Float:
			return summarize(ctx, a, t, nd.Values[float64])
		case nd.Complex:
			return summarize(ctx, a, t, magnitudes)
		case nd.Record:
			return Stats{}, format.Unsupportedf("statistics need numbers; choose a field of %v", t)
		}
		return Stats{}, format.Unsupportedf("statistics need numbers, and the cells are %v", t)
	})
}

func magnitudes(cells nd.Array) ([]float64, error) {
	values, err := nd.Values[complex128](cells)
	sizes := make([]float64, len(values))
	for i, v := range values {
		sizes[i] = cmplx.Abs(v)
	}
	return sizes, err
}

type wide interface{ int64 | uint64 | float64 }

// summarize merges blocks in order, so that every run gives the same last digits.
func summarize[T wide](ctx context.Context, a *Array, number nd.Type, widen func(nd.Array) ([]T, error)) (Stats, error) {
	var total moments[T]
	var order engine.Turns[moments[T]]
	j, t := a.job(ctx), a.Type()
	j.Expect(a.data.Info().Shape.Bytes(t.Size))
	err := j.EachBlock(ctx, []engine.Source{{Dataset: a.data}}, []nd.Type{t}, func(i int, _ nd.Box, cells []nd.Array) error {
		data, nulls := withoutNulls(cells[0])
		block := moments[T]{nulls: nulls}
		for batch := 4096 * number.Size; len(data) > 0; data = data[min(batch, len(data)):] {
			values, err := widen(nd.Wrap(number, nd.Shape{int64(min(batch, len(data)) / number.Size)}, data))
			if err != nil {
				return err
			}
			block.merge(momentsOf(values))
		}
		return order.Done(i, block, func(m moments[T]) error { total.merge(m); return nil })
	})
	s := Stats{Count: total.n + total.nans + total.nulls, NaNs: total.nans, Nulls: total.nulls, Mean: math.NaN(), Std: math.NaN()}
	if total.n > 0 {
		s.Min, s.Max, s.Mean, s.Std = total.min, total.max, total.mean, math.Sqrt(total.squares/float64(total.n))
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

type moments[T wide] struct {
	n, nans, nulls int64
	min, max       T
	mean, squares  float64 // squares are of the distances from the mean
}

func momentsOf[T wide](values []T) (m moments[T]) {
	var sum, first float64 // the sum is of distances from the first value, which overflow later and keep more digits
	for _, v := range values {
		if math.IsNaN(float64(v)) {
			m.nans++
			continue
		}
		if m.n == 0 && !math.IsInf(float64(v), 0) {
			first = float64(v)
		}
		if m.n == 0 || v < m.min {
			m.min = v
		}
		if m.n == 0 || v > m.max {
			m.max = v
		}
		m.n++
		sum += float64(v) - first
	}
	m.mean = first + sum/float64(m.n)
	for _, v := range values {
		if d := float64(v) - m.mean; !math.IsNaN(float64(v)) {
			m.squares += d * d
		}
	}
	return m
}

// merge is Chan's update, which loses no digits when the mean is far from zero.
func (m *moments[T]) merge(o moments[T]) {
	m.nans, m.nulls = m.nans+o.nans, m.nulls+o.nulls
	switch {
	case o.n == 0:
	case m.n == 0:
		m.n, m.min, m.max, m.mean, m.squares = o.n, o.min, o.max, o.mean, o.squares
	default:
		share, delta := float64(o.n)/float64(m.n+o.n), o.mean-m.mean
		m.squares += o.squares + delta*delta*float64(m.n)*share
		if math.IsInf(m.mean, 0) || math.IsInf(o.mean, 0) {
			m.mean += o.mean
		} else {
			m.mean += delta * share
		}
		m.n, m.min, m.max = m.n+o.n, min(m.min, o.min), max(m.max, o.max)
	}
}
