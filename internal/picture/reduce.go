// Package picture draws arrays. It reduces one of any size, as it streams by, to
// no more bins than the picture has pixels.
package picture

import (
	"context"
	"fmt"
	"math"
	"math/cmplx"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
)

// The most bins along a line, and along each side of a map.
const (
	lineBins = 1600
	mapBins  = 800
)

// axis is what one direction of a picture spans.
type axis struct {
	name   string
	lo, hi float64
	bins   int
}

// bin is where a coordinate falls.
func (a axis) bin(at float64) int {
	return min(max(int((at-a.lo)/(a.hi-a.lo)*float64(a.bins)), 0), a.bins-1)
}

func (a axis) centre(bin int) float64 { return a.lo + (float64(bin)+0.5)*(a.hi-a.lo)/float64(a.bins) }

// panel is one quantity, binned. A line has one row.
type panel struct {
	label     string
	x, y      axis
	values    []float64 // row by row; NaN where there is nothing to show
	low, high []float64 // of a line: the range within each bin
	cyclic    bool      // the values are angles
	counts    bool      // the values count cells, and y points up
}

// Picture is what is to be drawn.
type Picture struct {
	title  string
	panels []panel
}

// Dense reduces an array of numbers: the middle plane, if it has more than two long axes.
func Dense(ctx context.Context, whole *ndslab.Array, title string) (*Picture, error) {
	t := whole.Type()
	if t.Kind == nd.Nullable {
		t = *t.Elem
	}
	if !t.IsNumber() || whole.Shape().Cells() == 0 {
		return nil, fmt.Errorf("%v: a picture needs numbers (see --field), and this is %v of shape %v", whole, t, whole.Shape())
	}
	a, axes, chosen, err := middlePlane(whole)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	b := newBins(axes[0], axes[1], t.Kind == nd.Complex)
	for block, err := range a.Blocks(ctx, a.Type()) {
		if err == nil {
			err = b.add(block.Cells)
		}
		if err != nil {
			return nil, err
		}
	}
	if title += chosen; b.missing > 0 {
		title += fmt.Sprintf("  (%d NaN, infinite or null, in magenta)", b.missing)
	}
	return &Picture{title: title, panels: b.panels()}, nil
}

// middlePlane views the last two axes that are longer than 1, and words the choice of the others.
func middlePlane(a *ndslab.Array) (plane *ndslab.Array, axes [2]axis, chosen string, err error) {
	shape, names := a.Shape(), a.Dims()
	sel, kept := shape.All(), 0
	axes = [2]axis{{lo: -0.5, hi: 0.5, bins: 1}, {lo: -0.5, hi: 0.5, bins: 1}}
	var drop []int
	for i := len(shape) - 1; i >= 0; i-- {
		name := fmt.Sprint("axis ", i)
		if names != nil && names[i] != "" {
			name = names[i]
		}
		if shape[i] > 1 && kept < 2 {
			axes[kept] = axis{name: name, lo: -0.5, hi: float64(shape[i]) - 0.5, bins: int(min(shape[i], mapBins))}
			kept++
			continue
		}
		sel[i], drop = nd.Between(shape[i]/2, shape[i]/2+1), append(drop, i)
		if shape[i] > 1 {
			chosen = fmt.Sprintf(", %s = %d", name, shape[i]/2) + chosen
		}
	}
	if kept == 1 {
		axes[0].bins = int(min(shape.Cells(), lineBins))
	}
	plane, err = a.Slice(sel, drop...)
	return plane, axes, chosen, err
}

// bins sums cells that come in C order.
type bins struct {
	x, y     axis
	complex  bool
	all      []bin
	row, col float64
	missing  int64
}

type bin struct {
	sum            complex128
	size           float64 // the sum of the real values, or of the amplitudes
	low, high      float64
	count, missing float64
}

func newBins(x, y axis, complex bool) *bins {
	return &bins{x: x, y: y, complex: complex, all: make([]bin, x.bins*y.bins)}
}

func (b *bins) add(cells nd.Array) error {
	const batch = 4096
	wide := nd.New(nd.NullableOf(nd.Complex128), nd.Shape{batch})
	if cells.Type.Kind != nd.Nullable {
		wide = nd.New(nd.Complex128, wide.Shape)
	}
	flat := nd.Wrap(cells.Type, nd.Shape{cells.Shape.Cells()}, cells.Data)
	for at := int64(0); at < flat.Shape[0]; at += batch {
		n := min(batch, flat.Shape[0]-at)
		part := wide.Slice(nd.Selection{nd.Between(0, n)})
		if err := nd.Copy(part, flat.Slice(nd.Selection{nd.Between(at, at+n)})); err != nil {
			return err
		}
		values, err := nd.Values[complex128](part.Member(nd.Field{Type: nd.Complex128}))
		if err != nil {
			return err
		}
		for i, v := range values {
			b.next(v, wide.Type.Kind == nd.Nullable && wide.Data[(i+1)*wide.Type.Size-1] == 0)
		}
	}
	return nil
}

func (b *bins) next(v complex128, null bool) {
	to := &b.all[b.y.bin(b.row)*b.x.bins+b.x.bin(b.col)]
	if b.col++; b.col > b.x.hi {
		b.row, b.col = b.row+1, 0
	}
	size := real(v)
	if b.complex {
		size = cmplx.Abs(v)
	}
	if null || math.IsNaN(size) || math.IsInf(size, 0) {
		to.missing++
		b.missing++
		return
	}
	if to.count == 0 {
		to.low, to.high = size, size
	}
	to.sum, to.size, to.count = to.sum+v, to.size+size, to.count+1
	to.low, to.high = min(to.low, size), max(to.high, size)
}

func (b *bins) panels() []panel {
	of := func(value func(bin) float64) []float64 {
		values := make([]float64, len(b.all))
		for i, one := range b.all {
			if values[i] = value(one); one.missing >= one.count {
				values[i] = math.NaN()
			}
		}
		return values
	}
	size := panel{label: "value", x: b.x, y: b.y, values: of(func(b bin) float64 { return b.size / b.count })}
	if b.y.bins == 1 {
		size.low, size.high = of(func(b bin) float64 { return b.low }), of(func(b bin) float64 { return b.high })
	}
	if !b.complex {
		return []panel{size}
	}
	size.label = "amplitude"
	return []panel{size, {label: "phase", x: b.x, y: b.y, cyclic: true, values: of(func(b bin) float64 { return cmplx.Phase(b.sum) })}}
}
