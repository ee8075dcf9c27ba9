// Package virtual is the geometry of virtual datasets. A mapping pairs the cells
// of two regions in C order; this package turns that into strided pieces that do
// not overlap. It does no I/O.
package virtual

import (
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// maxIndex keeps the sums of indexes and strides from overflowing.
const maxIndex = 1 << 61

// axis is n indexes, in blocks that start stride apart. The last block may be short.
type axis struct{ start, stride, block, n int64 }

// Values of n that are no count.
const (
	unlimited = wire.Unlimited
	irregular = -2 // the region's boxes differ along this axis
)

// span is the n indexes from start on.
func span(start, n int64) axis { return axis{start, maxIndex, maxIndex, n} }

// index is the k-th of the indexes.
func (a axis) index(k int64) int64 { return a.start + k/a.block*a.stride + k%a.block }

// before counts the indexes that are less than i.
func (a axis) before(i int64) int64 {
	i = max(i-a.start, 0)
	k := i/a.stride*a.block + min(i%a.stride, a.block)
	if a.n >= 0 {
		return min(k, a.n)
	}
	return k
}

// adjacent counts the indexes from the k-th on that have no gap between them.
func (a axis) adjacent(k int64) int64 {
	if a.stride == a.block {
		return a.n - k
	}
	return min(a.block-k%a.block, a.n-k)
}

func (a axis) check() error {
	if a.block < 1 || a.stride < a.block || a.start < 0 || max(a.start, a.stride, a.n) > maxIndex ||
		a.n > 0 && (a.n-1)/a.block > maxIndex/a.stride {
		return format.Corruptf("a virtual mapping selects blocks that overlap or lie beyond any array")
	}
	return nil
}

// Region is the cells of one side of a mapping.
type Region struct {
	axes  []axis
	boxes []nd.Box // if some axis is irregular
	none  bool
}

// NewRegion is what a stored selection takes from an array of some shape.
func NewRegion(sel message.Selection, shape nd.Shape) (Region, error) {
	var r Region
	switch {
	case sel.Kind == message.Points:
		return r, format.Unsupportedf("a virtual mapping selects single points")
	case sel.Kind == message.All:
		for _, n := range shape {
			r.axes = append(r.axes, span(0, n))
		}
	case sel.Kind == message.Regular:
		for _, s := range sel.Slabs {
			r.axes = append(r.axes, fromSlab(s))
		}
	case len(sel.Blocks) > 0:
		r = fromBoxes(sel.Blocks)
	default:
		return Region{none: true}, nil
	}
	if len(r.axes) != len(shape) {
		return r, format.Corruptf("a virtual mapping selects along %d axes of an array of shape %v", len(r.axes), shape)
	}
	return r, r.check()
}

func (r Region) check() error {
	for i, a := range r.axes {
		if err := a.check(); err != nil {
			return err
		}
		if a.n == unlimited && r.Unlimited() != i {
			return format.Corruptf("a virtual mapping has two unlimited axes")
		}
	}
	if r.Unlimited() < 0 && r.Cells() == math.MaxInt64 {
		return format.Corruptf("a virtual mapping selects more cells than any array has")
	}
	return nil
}

func fromSlab(s message.Slab) axis {
	switch {
	case s.Count == 0 || s.Block == 0:
		return span(s.Start, 0)
	case s.Count == 1 || s.Block == wire.Unlimited:
		return span(s.Start, s.Block)
	case s.Count == wire.Unlimited:
		return axis{s.Start, s.Stride, s.Block, unlimited}
	}
	return axis{s.Start, s.Stride, s.Block, nd.Shape{s.Count, s.Block}.Cells()}
}

// fromBoxes recovers the strides of a list of boxes: libhdf5 stores even regular
// selections that way, for the sake of its old versions.
func fromBoxes(boxes []nd.Box) Region {
	r := Region{axes: make([]axis, len(boxes[0].Lo))}
	blocks, regular := make(nd.Shape, len(r.axes)), true
	for i := range r.axes {
		starts, length := make([]int64, len(boxes)), boxes[0].Hi[i]-boxes[0].Lo[i]
		even := true
		for j, b := range boxes {
			starts[j], even = b.Lo[i], even && b.Hi[i]-b.Lo[i] == length
		}
		slices.Sort(starts)
		starts = slices.Compact(starts)
		s := message.Slab{Start: starts[0], Stride: starts[min(1, len(starts)-1)] - starts[0], Count: int64(len(starts)), Block: length}
		for j := 1; j < len(starts); j++ {
			even = even && starts[j]-starts[j-1] == s.Stride && s.Stride >= length
		}
		if r.axes[i], blocks[i] = fromSlab(s), s.Count; !even {
			regular, blocks[i] = false, 0
		}
	}
	if regular && blocks.Cells() == int64(len(boxes)) {
		return r
	}
	for i := range r.axes {
		if blocks[i] != 1 {
			r.axes[i] = span(0, irregular)
		}
	}
	r.boxes = boxes
	return r
}

// Unlimited is the axis along which the region has no end, or -1.
func (r Region) Unlimited() int {
	return slices.IndexFunc(r.axes, func(a axis) bool { return a.n == unlimited })
}

// Cells counts the cells of a limited region, or gives math.MaxInt64 if that overflows.
func (r Region) Cells() (n int64) {
	if r.none {
		return 0
	}
	for _, b := range r.boxes {
		n += min(b.Shape().Cells(), math.MaxInt64-n)
	}
	if r.boxes != nil {
		return n
	}
	n = 1
	for _, a := range r.axes {
		n = nd.Shape{n, a.n}.Cells()
	}
	return n
}

// End is one more than a limited region's last index along an axis, or 0 if it is empty.
func (r Region) End(axis int) (end int64) {
	for _, b := range r.boxes {
		end = max(end, b.Hi[axis])
	}
	if r.boxes != nil || r.Cells() == 0 {
		return end
	}
	return r.axes[axis].index(r.axes[axis].n-1) + 1
}

// limit replaces the unlimited axis.
func (r Region) limit(a axis) (Region, error) {
	i := r.Unlimited()
	r.axes = slices.Clone(r.axes)
	r.axes[i] = a
	return r, r.check()
}

// Block is one block of an unlimited region.
func (r Region) Block(i int64) (Region, error) {
	a := r.axes[r.Unlimited()]
	if i > maxIndex/a.stride {
		return r, format.Corruptf("a virtual mapping has no block %d", i)
	}
	return r.limit(span(a.start+i*a.stride, a.block))
}

// Match cuts an unlimited region to the length that another has within an array of some shape.
func (r Region) Match(other Region, shape nd.Shape) (Region, error) {
	i := other.Unlimited()
	if i < 0 {
		return r, format.Corruptf("an unlimited virtual mapping has a limited source")
	}
	a := r.axes[r.Unlimited()]
	a.n = other.axes[i].before(shape[i])
	return r.limit(a)
}

// Within gives emit the places of a limited region's cells in the result of sel.
func (r Region) Within(sel nd.Selection, emit func(at nd.Selection) error) error {
	for _, b := range r.boxes {
		if at, _, ok := sel.Clip(b); ok {
			if err := emit(at); err != nil {
				return err
			}
		}
	}
	if r.boxes != nil || r.none {
		return nil
	}
	return pairAxes(r.axes, r.axes, sel, func(at, _ nd.Selection) error { return emit(at) })
}
