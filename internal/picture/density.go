package picture

import (
	"context"
	"fmt"
	"math"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/sparse"
)

// Density counts a sparse array's cells along its first two dimensions that are not text.
func Density(ctx context.Context, a *sparse.Array, title string) (*Picture, error) {
	schema, err := a.Schema(ctx)
	if err != nil {
		return nil, err
	}
	summary, err := a.Summary(ctx)
	if err != nil {
		return nil, err
	}
	var axes []axis
	var dims []sparse.Field
	sel := sparse.Select{Raw: true}
	for i, ends := range summary.Bounds {
		if f := schema.Dims[i]; f.Lo != nil && len(axes) < 2 {
			axes, dims, sel.Columns = append(axes, span(f, ends, summary.Cells)), append(dims, f), append(sel.Columns, f.Name)
		}
	}
	if len(axes) == 0 {
		return nil, fmt.Errorf("%v: a picture needs cells, and a dimension of numbers or times", a)
	}
	axes = append(axes, axis{hi: 1, bins: 1})
	p := panel{label: "cells in a bin", x: axes[0], y: axes[1], counts: true}
	p.values = make([]float64, p.x.bins*p.y.bins)

	reader, err := sparse.Query(ctx, a, sel)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		places := make([]int, reader.RecordBatch().NumRows())
		for d, column := range reader.RecordBatch().Columns() {
			coordinates, err := numbers(column, dims[d].Type)
			if err != nil {
				return nil, err
			}
			for i, at := range coordinates {
				places[i] += axes[d].bin(at) * []int{1, p.x.bins}[d]
			}
		}
		for _, place := range places {
			p.values[place]++
		}
	}
	return &Picture{title: fmt.Sprintf("%s, %d cells", title, reader.Stats().Cells), panels: []panel{p}}, reader.Err()
}

// span is an axis over the written coordinates, with bins that hold several cells each.
func span(f sparse.Field, ends [2]any, cells int64) axis {
	number := func(v any) float64 { return reflect.ValueOf(v).Convert(reflect.TypeFor[float64]()).Float() }
	a := axis{name: f.Name, lo: number(ends[0]), hi: number(ends[1]), bins: min(max(int(math.Sqrt(float64(cells)/8)), 32), mapBins/2)}
	if f.Type.Unit != "" {
		a.name += " (" + f.Type.String() + ")"
	}
	if f.Type.Kind != nd.Float || a.lo == a.hi {
		// Each bin takes as many whole coordinates, or some would look denser.
		width := math.Ceil((a.hi - a.lo + 1) / float64(a.bins))
		a.bins = int(math.Ceil((a.hi - a.lo + 1) / width))
		a.lo, a.hi = a.lo-0.5, max(a.lo-0.5+width*float64(a.bins), math.Nextafter(a.hi, math.Inf(1)))
	}
	return a
}

func numbers(column arrow.Array, t nd.Type) ([]float64, error) {
	if !t.IsNumber() {
		t = nd.Int64
	}
	data := column.Data()
	return nd.Values[float64](nd.Wrap(t, nd.Shape{int64(data.Len())}, data.Buffers()[1].Bytes()[data.Offset()*t.Size:]))
}
