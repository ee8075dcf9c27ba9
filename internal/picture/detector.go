package picture

import (
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// gap is the value of a bin that lies between a detector's modules, or on a masked pixel.
var gap = math.Inf(-1)

// markGaps finds the cells of an integer map that are a detector's marks and not counts: the
// type's two largest values, as an Eiger writes, and -1 and -2, as a Pilatus does. It words what it found.
func (p *panel) markGaps(t nd.Type) string {
	if t.Kind != nd.Uint && t.Kind != nd.Int || t.Size < 2 {
		return ""
	}
	top := math.Exp2(float64(8*t.Size)) - 1
	if t.Kind == nd.Int {
		top = (top - 1) / 2
	}
	least, most := math.Inf(1), math.Inf(-1) // of the other cells
	for i, high := range p.high {
		if high < top-1 {
			least, most = min(least, p.low[i]), max(most, high)
		}
	}
	// An image that uses the whole range of its type, or a few small labels, has no marks.
	hasTops, hasNegatives := most > -2 && most < top/2, t.Equal(nd.Int32) && least >= -2 && most > 100
	var found []float64
	for i, high := range p.high {
		if hasTops && high >= top-1 || hasNegatives && (high == -1 || high == -2) {
			if !slices.Contains(found, high) {
				found = append(found, high)
			}
			p.values[i], p.low[i], p.high[i] = gap, gap, gap
		}
	}
	if found == nil {
		return ""
	}
	slices.Sort(found)
	return fmt.Sprintf("  (gaps %.0f in grey)", found)
}

// keepPeaks shows the largest cell of each bin, if there are some that its mean would hide.
func (p *panel) keepPeaks() {
	means, highs := sorted(p.values), sorted(p.high)
	if len(means) > 0 && standsOut(highs[len(highs)-1], means) {
		if p.values, p.peaks = p.high, true; p.x.width*p.y.width > 1 {
			p.label += fmt.Sprintf(", largest of each %d × %d", p.y.width, p.x.width)
		}
	}
	p.low, p.high = nil, nil
}

// sorted is the values that can be drawn, in order.
func sorted(values []float64) []float64 {
	values = slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return math.IsNaN(v) || v == gap })
	slices.Sort(values)
	return values
}

// bulk is the range of the middle 99% of some sorted values.
func bulk(values []float64) (lo, hi float64) {
	cut := (len(values) - 1) / 200
	return values[cut], values[len(values)-1-cut]
}

func standsOut(peak float64, values []float64) bool {
	lo, hi := bulk(values)
	return peak/10-lo/10 > hi-lo
}
