package virtual

import (
	"context"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Emit takes a piece: its place in the result, and in the source. They have one
// shape but for axes of length 1, and are the callee's to keep.
type Emit func(at, from nd.Selection) error

// Pair gives emit the cells of sel that lie in to, with their places in from.
// Both regions are limited, and have the same number of cells.
func Pair(ctx context.Context, to, from Region, sel nd.Selection, emit Emit) error {
	if to.none || from.none || to.Cells() == 0 {
		return nil
	}
	// Axes of equal length pair up from both ends. What is left between them is
	// shaped differently on the two sides, and pairs up a row at a time.
	t, f := middle{to, 0, len(to.axes)}, middle{from, 0, len(from.axes)}
	for t.trim() && f.trim() {
		if n := to.axes[t.hi-1].n; n > 0 && n == from.axes[f.hi-1].n {
			t.hi, f.hi = t.hi-1, f.hi-1
		} else if n := to.axes[t.lo].n; n > 0 && n == from.axes[f.lo].n {
			t.lo, f.lo = t.lo+1, f.lo+1
		} else {
			return pairRows(ctx, t, f, sel, emit)
		}
	}
	if to.boxes != nil || from.boxes != nil {
		return format.Corruptf("a virtual mapping selects blocks that overlap")
	}
	return pairAxes(to.axes, from.axes, sel, emit)
}

// middle is the axes of a region from lo up to hi.
type middle struct {
	Region
	lo, hi int
}

// trim drops axes of length 1 from both ends, and reports whether any are left.
func (m *middle) trim() bool {
	for m.lo < m.hi && m.axes[m.lo].n == 1 {
		m.lo++
	}
	for m.lo < m.hi && m.axes[m.hi-1].n == 1 {
		m.hi--
	}
	return m.lo < m.hi
}

// rows yields the region, in C order of its middle, as parts that have one index
// on each middle axis but the last, and no gap on that. It reuses the slice.
func (m middle) rows() iter.Seq[[]axis] {
	return func(yield func([]axis) bool) {
		m.walk(slices.Clone(m.axes), m.lo, m.boxes, yield)
	}
}

// walk goes on from axis i, among the boxes that hold the indexes before it.
func (m middle) walk(row []axis, i int, boxes []nd.Box, yield func([]axis) bool) bool {
	for run, within := range m.runs(i, boxes) {
		if i == m.hi-1 {
			if row[i] = run; !yield(row) {
				return false
			}
			continue
		}
		for k := range run.n {
			if row[i] = span(run.start+k, 1); !m.walk(row, i+1, within, yield) {
				return false
			}
		}
	}
	return true
}

// runs yields the spans of axis i in order, each with the boxes that hold all of it.
func (m middle) runs(i int, boxes []nd.Box) iter.Seq2[axis, []nd.Box] {
	return func(yield func(axis, []nd.Box) bool) {
		a := m.axes[i]
		for k := int64(0); k < a.n && yield(span(a.index(k), a.adjacent(k)), boxes); {
			k += a.adjacent(k)
		}
		if a.n != irregular {
			return
		}
		for r, within := range sweep(boxes, func(b nd.Box) (lo, hi int64) { return b.Lo[i], b.Hi[i] }) {
			if len(within) > 0 && !yield(span(r.Start, r.Count), within) {
				return
			}
		}
	}
}

func pairRows(ctx context.Context, to, from middle, sel nd.Selection, emit Emit) error {
	next, stop := iter.Pull(from.rows())
	defer stop()
	var source []axis
	var left axis // what remains of the source's row
	for row := range to.rows() {
		if err := ctx.Err(); err != nil || row[to.lo].start > sel[to.lo].Last() {
			return err
		}
		for want := row[to.hi-1]; want.n > 0; {
			if left.n == 0 {
				if source, _ = next(); source == nil {
					return format.Corruptf("a virtual mapping selects blocks that overlap")
				}
				left = source[from.hi-1]
			}
			n := min(want.n, left.n)
			row[to.hi-1], source[from.hi-1] = span(want.start, n), span(left.start, n)
			if err := pairAxes(row, source, sel, emit); err != nil {
				return err
			}
			want, left = span(want.start+n, want.n-n), span(left.start+n, left.n-n)
		}
	}
	return nil
}

// pairAxes pairs two regular regions that have one shape but for axes of length 1.
func pairAxes(to, from []axis, sel nd.Selection, emit Emit) error {
	for i, a := range to {
		if a.before(sel[i].Start) == a.before(sel[i].Last()+1) {
			return nil
		}
	}
	at, source := make(nd.Selection, len(to)), make(nd.Selection, len(from))
	for j, a := range from {
		source[j] = nd.Between(a.start, a.start+1)
	}
	var pair func(i, j int) error
	pair = func(i, j int) error {
		if i == len(to) {
			return emit(slices.Clone(at), slices.Clone(source))
		}
		if to[i].n == 1 {
			return segments(to[i], to[i], sel[i], func(a, _ nd.Range) error { at[i] = a; return pair(i+1, j) })
		}
		for from[j].n == 1 {
			j++
		}
		return segments(to[i], from[j], sel[i], func(a, s nd.Range) error { at[i], source[j] = a, s; return pair(i+1, j+1) })
	}
	return pair(0, 0)
}

// segments pairs two axes of one length. It gives emit the indexes of r that are
// in to, as places in r's result, with their partners in from.
func segments(to, from axis, r nd.Range, emit func(at, from nd.Range) error) error {
	var at, source nd.Range // the segment in hand
	for j := r.Before(to.start); j < r.Count; {
		cell := r.Start + j*r.Step
		k := to.before(cell)
		if k == to.n {
			break
		}
		if next := to.index(k); next != cell {
			j = r.Before(next)
			continue
		}
		n := min((min(to.adjacent(k), from.adjacent(k))-1)/r.Step+1, r.Count-j)
		partner := from.index(k)
		// Single indexes that are evenly spaced on both sides make one strided segment.
		if n == 1 && at.Count == 1 {
			at.Step, source.Step = j-at.Start, partner-source.Start
		}
		if n == 1 && at.Count > 0 && j == at.Last()+at.Step && partner == source.Last()+source.Step {
			at.Count, source.Count = at.Count+1, source.Count+1
		} else {
			if at.Count > 0 {
				if err := emit(at, source); err != nil {
					return err
				}
			}
			at, source = nd.Range{Start: j, Count: n, Step: 1}, nd.Range{Start: partner, Count: n, Step: r.Step}
		}
		j += n
	}
	if at.Count == 0 {
		return nil
	}
	return emit(at, source)
}
