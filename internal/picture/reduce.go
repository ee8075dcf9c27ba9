// Package picture draws arrays. It reduces one of any size, as it streams by, to
// no more bins than the picture has pixels.
package picture

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/reduce"
	"github.com/ndslab/ndslab/internal/render"
	"github.com/ndslab/ndslab/nd"
)

// The most bins along a line, and along each side of a map.
const (
	lineBins = 1600
	mapBins  = 800
)

// panel is one quantity, binned. A line has one row.
type panel struct {
	label     string
	x, y      axis
	values    []float64 // row by row; NaN where there is nothing to show
	low, high []float64 // of a line: the range within each bin
	peaks     bool      // the values are the largest of their bins
	cyclic    bool      // the values are angles
	counts    bool      // the values count cells, and y points up
}

// Picture is what is to be drawn.
type Picture struct {
	title  string
	panels []panel
}

// Dense reduces an array of numbers: the middle plane, if it has more than two long axes.
func Dense(ctx context.Context, s *Subject, title string) (*Picture, error) {
	whole := s.Array
	t := whole.Type()
	if t.Kind == nd.Nullable {
		t = *t.Elem
	}
	if !t.IsNumber() || whole.Shape().Cells() == 0 {
		return nil, fmt.Errorf("%v: a picture needs numbers (see --field), and this is %v of shape %v", whole, t, whole.Shape())
	}
	a, axes, chosen, err := middlePlane(s)
	if err != nil {
		return nil, err
	}
	defer a.Close()
	var bin nd.Shape
	for _, along := range slices.Backward(axes[:len(a.Shape())]) {
		bin = append(bin, along.width)
	}
	o, err := reduce.Survey(ctx, object.Of(a).(*object.Array), bin, true)
	if err != nil {
		return nil, err
	}
	missing := a.Shape().Cells()
	for _, n := range o.Count {
		missing -= int64(n)
	}
	if title += chosen; missing > 0 {
		title += fmt.Sprintf("  (%d NaN, infinite or null, in magenta)", missing)
	}
	panels := panelsOf(o, axes[0], axes[1], a.Shape())
	size := &panels[0]
	if t.Kind != nd.Complex {
		size.label = cmp.Or(s.label, size.label)
	}
	if size.y.bins > 1 {
		title += size.markGaps(t)
		size.keepPeaks()
	}
	return &Picture{title: title, panels: panels}, nil
}

// middlePlane views the last two axes that are longer than 1, and words the choice of the others.
func middlePlane(s *Subject) (plane *ndslab.Array, axes [2]axis, chosen string, err error) {
	a := s.Array
	shape, names := a.Shape(), a.Dims()
	sel, kept := shape.All(), 0
	axes = [2]axis{arrayAxis(coordinate{}, 1, 1), arrayAxis(coordinate{}, 1, 1)}
	var drop []int
	for i := len(shape) - 1; i >= 0; i-- {
		var c coordinate
		if len(s.axes) == len(shape) {
			c = s.axes[i]
		}
		if names != nil {
			c.name = cmp.Or(c.name, render.Safe(names[i]))
		}
		c.name = cmp.Or(c.name, fmt.Sprint("axis ", i))
		if shape[i] > 1 && kept < 2 {
			most := int64(mapBins)
			if shape[i] == shape.Cells() {
				most = lineBins
			}
			axes[kept] = arrayAxis(c, shape[i], most)
			kept++
			continue
		}
		sel[i], drop = nd.Between(shape[i]/2, shape[i]/2+1), append(drop, i)
		if shape[i] > 1 && c.at != nil {
			chosen = fmt.Sprintf(", %s = %.7g", c.name, c.at[shape[i]/2]) + chosen
		} else if shape[i] > 1 {
			chosen = fmt.Sprintf(", %s = %d", c.name, shape[i]/2) + chosen
		}
	}
	plane, err = a.Slice(sel, drop...)
	return plane, axes, chosen, err
}

// panelsOf shows the bins of a plane, but for those that are at least half missing.
func panelsOf(o *reduce.Overview, x, y axis, shape nd.Shape) []panel {
	shape = append(nd.Shape{1, 1}, shape...)[len(shape):]
	shown := func(values []float64) []float64 {
		for i := range values {
			rows := min(y.width, shape[0]-int64(i/x.bins)*y.width)
			cols := min(x.width, shape[1]-int64(i%x.bins)*x.width)
			if 2*o.Count[i] <= float64(rows*cols) {
				values[i] = math.NaN()
			}
		}
		return values
	}
	size := panel{label: "value", x: x, y: y, values: shown(o.Mean), low: shown(o.Min), high: shown(o.Max)}
	if o.Real == nil {
		return []panel{size}
	}
	phases := make([]float64, len(o.Real))
	for i := range phases {
		phases[i] = math.Atan2(o.Imaginary[i], o.Real[i])
	}
	size.label = "amplitude"
	return []panel{size, {label: "phase", x: x, y: y, cyclic: true, values: shown(phases)}}
}
