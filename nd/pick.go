package nd

import (
	"bytes"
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
	// Mask, if it has a shape, stands for a list for each of its axes, from Axis on, that
	// together name its true cells in C order. It holds adjacent bools, and is never paired.
	Mask Array
}

// Picked is the shape of the cells that s and some lists choose from an array. It
// reports an [ErrIndex] unless they lie within that array's shape.
func (s Selection) Picked(shape Shape, picks ...Pick) (Shape, error) {
	if len(s) != len(shape) {
		return nil, s.Check(shape)
	}
	ranges, picked, taken := slices.Clone(s), s.Shape(), make([]bool, len(shape))
	for k, p := range picks {
		axes := max(len(p.Mask.Shape), 1)
		switch {
		case p.Axis < 0 || p.Axis > len(shape)-axes:
			return nil, fmt.Errorf("%w: shape %v has no axis %d", ErrIndex, shape, max(p.Axis, p.Axis+axes-1))
		case slices.Contains(taken[p.Axis:][:axes], true):
			return nil, fmt.Errorf("%w: axis %d has two lists", ErrIndex, p.Axis)
		case p.Paired && (k == 0 || p.Mask.Shape != nil || picks[k-1].Mask.Shape != nil || len(p.Indexes) != len(picks[k-1].Indexes)):
			return nil, fmt.Errorf("%w: the list for axis %d is paired, but follows no list of its length", ErrIndex, p.Axis)
		}
		count, err := p.count(shape)
		if err != nil {
			return nil, err
		}
		for axis := p.Axis; axis < p.Axis+axes; axis++ {
			ranges[axis], picked[axis], taken[axis] = Range{Step: 1}, 1, true
		}
		if !p.Paired {
			picked[p.Axis] = count
		}
	}
	return picked, ranges.Check(shape)
}

// count is how many indexes p chooses, if they all lie within a shape.
func (p Pick) count(shape Shape) (int64, error) {
	if p.Mask.Shape == nil {
		length := shape[p.Axis]
		for _, i := range p.Indexes {
			if i < 0 || i >= length {
				return 0, fmt.Errorf("%w: %d is outside shape %v on axis %d", ErrIndex, i, shape, p.Axis)
			}
		}
		return int64(len(p.Indexes)), nil
	}
	want := shape[p.Axis:][:max(len(p.Mask.Shape), 1)]
	if p.Mask.Type.Kind == Bool && slices.Equal(p.Mask.Shape, want) && p.Mask.Check() == nil {
		if flags, adjacent := p.Mask.Bytes(); adjacent {
			return int64(len(flags) - bytes.Count(flags, []byte{0})), nil
		}
	}
	return 0, fmt.Errorf("%w: a mask for axis %d must be adjacent bools of shape %v", ErrIndex, p.Axis, want)
}
