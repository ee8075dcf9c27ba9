package nd

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// ErrIndex marks a selection that does not fit its array.
var ErrIndex = errors.New("bad index")

// Range selects Count indexes along one axis: Start, Start+Step, and so on.
// Step is not 0, and may be negative.
type Range struct{ Start, Count, Step int64 }

// Between selects the indexes from start up to, but not including, stop.
func Between(start, stop int64) Range { return Range{Start: start, Count: max(stop-start, 0), Step: 1} }

// Last is the range's final index.
func (r Range) Last() int64 { return r.Start + (r.Count-1)*r.Step }

// Before counts the indexes of a rising range that are less than i.
func (r Range) Before(i int64) int64 {
	if i <= r.Start {
		return 0
	}
	return min((i-r.Start-1)/r.Step+1, r.Count)
}

// Selection is a Range for each axis of an array.
type Selection []Range

// Shape is the shape of the selected cells.
func (s Selection) Shape() Shape {
	shape := make(Shape, len(s))
	for i, r := range s {
		shape[i] = r.Count
	}
	return shape
}

// Check reports an [ErrIndex] unless s lies within shape.
func (s Selection) Check(shape Shape) error {
	if len(s) != len(shape) {
		return fmt.Errorf("%w: %d ranges for an array of shape %v", ErrIndex, len(s), shape)
	}
	for i, r := range s {
		if r.Step == 0 || r.Count < 0 {
			return fmt.Errorf("%w: axis %d has step %d and count %d", ErrIndex, i, r.Step, r.Count)
		}
		room := shape[i] - 1 - r.Start
		if r.Step < 0 {
			room = -r.Start
		}
		if r.Count > 0 && (r.Start < 0 || r.Start >= shape[i] || r.Count-1 > room/r.Step) {
			return fmt.Errorf("%w: %v is outside shape %v on axis %d", ErrIndex, s, shape, i)
		}
	}
	return nil
}

// Bounds is the smallest box around a selection that is not empty.
func (s Selection) Bounds() Box {
	b := Box{Lo: make([]int64, len(s)), Hi: make([]int64, len(s))}
	for i, r := range s {
		b.Lo[i], b.Hi[i] = min(r.Start, r.Last()), max(r.Start, r.Last())+1
	}
	return b
}

// Clip finds the cells of a rising selection that lie in b. It returns their
// place in the selection's result and their place in the array; ok is false
// if there are none.
func (s Selection) Clip(b Box) (at, from Selection, ok bool) {
	n := len(s)
	both := make(Selection, 2*n)
	at, from = both[:n:n], both[n:]
	for i, r := range s {
		first, end := r.Before(b.Lo[i]), r.Before(b.Hi[i])
		if first >= end {
			return nil, nil, false
		}
		at[i] = Range{Start: first, Count: end - first, Step: 1}
		from[i] = Range{Start: r.Start + first*r.Step, Count: end - first, Step: r.Step}
	}
	return at, from, true
}

// Within is the same cells, counted from origin.
func (s Selection) Within(origin []int64) Selection {
	moved := slices.Clone(s)
	for i := range moved {
		moved[i].Start -= origin[i]
	}
	return moved
}

// Then is what sub selects from the result of s, as a selection of the array.
func (s Selection) Then(sub Selection) Selection {
	both := make(Selection, len(s))
	for i, r := range s {
		both[i] = Range{Start: r.Start + sub[i].Start*r.Step, Count: sub[i].Count, Step: 1}
		if sub[i].Count > 1 {
			both[i].Step = r.Step * sub[i].Step
		}
	}
	return both
}

// String writes the selection as Python slices: [0:10, 4:9:2].
func (s Selection) String() string {
	parts := make([]string, len(s))
	for i, r := range s {
		switch {
		case r.Count <= 1 || r.Step == 1:
			parts[i] = fmt.Sprintf("%d:%d", r.Start, r.Start+r.Count)
		case r.Step > 0:
			parts[i] = fmt.Sprintf("%d:%d:%d", r.Start, r.Last()+1, r.Step)
		case r.Last() > 0:
			parts[i] = fmt.Sprintf("%d:%d:%d", r.Start, r.Last()-1, r.Step)
		default:
			parts[i] = fmt.Sprintf("%d::%d", r.Start, r.Step)
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}
