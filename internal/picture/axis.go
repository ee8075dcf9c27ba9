package picture

import (
	"math"
	"sort"
)

// axis is what one direction of a picture spans.
type axis struct {
	name   string
	lo, hi float64
	bins   int

	// An axis of an array has these too.
	width   int64     // the indexes in each bin but the last
	edges   []float64 // of the bins, which all rise or all fall
	centres []float64
	placed  bool // these are coordinates, and not indexes
}

// arrayAxis cuts n indexes into no more than so many bins.
func arrayAxis(c coordinate, n, most int64) axis {
	a := axis{name: c.name, width: (n-1)/most + 1, placed: c.at != nil}
	place := func(index float64) float64 {
		if c.at == nil {
			return index
		}
		i := min(max(int64(index), 0), n-2)
		return c.at[i] + (index-float64(i))*(c.at[i+1]-c.at[i])
	}
	for start := int64(0); start < n; start += a.width {
		a.edges = append(a.edges, place(float64(start)-0.5))
		a.centres = append(a.centres, place(float64(start+min(start+a.width, n)-1)/2))
	}
	a.bins, a.edges = len(a.centres), append(a.edges, place(float64(n)-0.5))
	a.lo, a.hi = math.Min(a.edges[0], a.edges[a.bins]), math.Max(a.edges[0], a.edges[a.bins])
	return a
}

// bin is where a coordinate falls.
func (a axis) bin(at float64) int {
	if a.edges == nil {
		return min(max(int((at-a.lo)/(a.hi-a.lo)*float64(a.bins)), 0), a.bins-1)
	}
	rising := a.edges[0] < a.edges[1]
	return sort.Search(a.bins-1, func(i int) bool { return a.edges[i+1] > at == rising })
}

func (a axis) centre(bin int) float64 {
	if a.centres != nil {
		return a.centres[bin]
	}
	return a.lo + (float64(bin)+0.5)*(a.hi-a.lo)/float64(a.bins)
}

// pixels gives the first and the last bin that each of n pixels shows. Every bin is in one.
func (a axis) pixels(n int) [][2]int {
	spans, step := make([][2]int, n), (a.hi-a.lo)/float64(n)
	for i := range spans {
		bin := a.bin(a.lo + (float64(i)+0.5)*step)
		spans[i] = [2]int{bin, bin}
	}
	for bin := range a.bins {
		span := &spans[min(max(int((a.centre(bin)-a.lo)/step), 0), n-1)]
		span[0], span[1] = min(span[0], bin), max(span[1], bin)
	}
	return spans
}
