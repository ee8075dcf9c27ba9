package nd

import "slices"

// Box is the cells from Lo up to, but not including, Hi along each axis.
type Box struct{ Lo, Hi []int64 }

// Shape is the box's length along each axis.
func (b Box) Shape() Shape {
	s := make(Shape, len(b.Lo))
	for i := range s {
		s[i] = max(b.Hi[i]-b.Lo[i], 0)
	}
	return s
}

// Empty reports whether the box has no cells.
func (b Box) Empty() bool { return !b.Overlaps(b) }

// Equal reports whether the boxes have the same corners.
func (b Box) Equal(c Box) bool { return slices.Equal(b.Lo, c.Lo) && slices.Equal(b.Hi, c.Hi) }

// Clone is a copy of b that shares no memory with it.
func (b Box) Clone() Box {
	n := len(b.Lo)
	both := append(append(make([]int64, 0, 2*n), b.Lo...), b.Hi...)
	return Box{Lo: both[:n:n], Hi: both[n:]}
}

// Overlaps reports whether the boxes share a cell.
func (b Box) Overlaps(c Box) bool {
	for i := range b.Lo {
		if max(b.Lo[i], c.Lo[i]) >= min(b.Hi[i], c.Hi[i]) {
			return false
		}
	}
	return true
}

// Covers reports whether c lies within b.
func (b Box) Covers(c Box) bool {
	for i := range b.Lo {
		if c.Lo[i] < b.Lo[i] || c.Hi[i] > b.Hi[i] {
			return false
		}
	}
	return true
}

// Intersect is the cells in both boxes. It may be empty.
func (b Box) Intersect(c Box) Box {
	r := b.Clone()
	for i := range r.Lo {
		r.Lo[i], r.Hi[i] = max(b.Lo[i], c.Lo[i]), min(b.Hi[i], c.Hi[i])
	}
	return r
}

// Union is the smallest box that covers both.
func (b Box) Union(c Box) Box {
	r := b.Clone()
	for i := range r.Lo {
		r.Lo[i], r.Hi[i] = min(b.Lo[i], c.Lo[i]), max(b.Hi[i], c.Hi[i])
	}
	return r
}

// Subtract is the cells of b outside c, as boxes that do not overlap.
func (b Box) Subtract(c Box) []Box {
	if !b.Overlaps(c) {
		return []Box{b}
	}
	var parts []Box
	rest := b.Clone()
	for i := range rest.Lo {
		if rest.Lo[i] < c.Lo[i] {
			below := rest.Clone()
			below.Hi[i], rest.Lo[i] = c.Lo[i], c.Lo[i]
			parts = append(parts, below)
		}
		if rest.Hi[i] > c.Hi[i] {
			above := rest.Clone()
			above.Lo[i], rest.Hi[i] = c.Hi[i], c.Hi[i]
			parts = append(parts, above)
		}
	}
	return parts
}

// Selection selects the box's cells.
func (b Box) Selection() Selection {
	sel := make(Selection, len(b.Lo))
	for i := range sel {
		sel[i] = Range{Start: b.Lo[i], Count: max(b.Hi[i]-b.Lo[i], 0), Step: 1}
	}
	return sel
}

// Within selects the box's cells, counting from origin.
func (b Box) Within(origin []int64) Selection { return b.Selection().Within(origin) }

// String writes the box as slices: [0:4, 256:512].
func (b Box) String() string { return b.Selection().String() }
