package nd

import (
	"fmt"
	"slices"
)

// Pick is a list of indexes, in any order and with repeats, that takes the place of
// a selection's range on one axis.
type Pick struct {
	Axis    int
	Indexes []int64
	// Paired makes the list go in step with the one before it, as NumPy's lists do, so
	// that together they name points. The points lie along the axis of the first of
	// those lists, and this axis has length 1. Otherwise all combinations are taken.
	Paired bool
}

// Picked is the shape of the cells that s and some lists choose from an array. It
// reports an [ErrIndex] unless they lie within that array's shape.
func (s Selection) Picked(shape Shape, picks ...Pick) (Shape, error) {
	if len(s) != len(shape) {
		return nil, s.Check(shape)
	}
	ranges, picked := slices.Clone(s), s.Shape()
	for k, p := range picks {
		switch {
		case p.Axis < 0 || p.Axis >= len(shape):
			return nil, fmt.Errorf("%w: shape %v has no axis %d", ErrIndex, shape, p.Axis)
		case slices.ContainsFunc(picks[:k], func(q Pick) bool { return q.Axis == p.Axis }):
			return nil, fmt.Errorf("%w: axis %d has two lists", ErrIndex, p.Axis)
		case p.Paired && (k == 0 || len(p.Indexes) != len(picks[k-1].Indexes)):
			return nil, fmt.Errorf("%w: the list for axis %d is paired, but follows no list of its length", ErrIndex, p.Axis)
		}
		length := shape[p.Axis]
		for _, i := range p.Indexes {
			if i < 0 || i >= length {
				return nil, fmt.Errorf("%w: %d is outside shape %v on axis %d", ErrIndex, i, shape, p.Axis)
			}
		}
		ranges[p.Axis], picked[p.Axis] = Range{Step: 1}, int64(len(p.Indexes))
		if p.Paired {
			picked[p.Axis] = 1
		}
	}
	return picked, ranges.Check(shape)
}
