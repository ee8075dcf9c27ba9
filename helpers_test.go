package ndslab_test

import (
	"slices"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// counting is an array of int32s that count up from first.
func counting(first int32, shape ...int64) nd.Array {
	values := make([]int32, nd.Shape(shape).Cells())
	for i := range values {
		values[i] = first + int32(i)
	}
	return nd.From(values, shape...)
}

func load(t *testing.T, location string, opts *ndslab.Options) nd.Array {
	t.Helper()
	a, err := ndslab.OpenArray(t.Context(), location, opts)
	noError(t, err)
	defer a.Close()
	cells, err := a.Read(t.Context(), nil)
	noError(t, err)
	return cells
}

func wantCells(t *testing.T, got nd.Array, shape nd.Shape, want []int32) {
	t.Helper()
	if values := must(nd.Values[int32](got)); !slices.Equal(got.Shape, shape) || !slices.Equal(values, want) {
		t.Errorf("got %v %v, want %v %v", got.Shape, values[:min(len(values), 40)], shape, want[:min(len(want), 40)])
	}
}
