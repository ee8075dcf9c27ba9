package reduce

import (
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/nd"
)

// tally is a box of bins, in C order, and what has fallen in them so far.
type tally[T moments.Real] struct {
	*sweep[T]
	box          nd.Box
	size         int
	strides      []int64
	accumulators []accumulator[T] // one for each maker
	missing      []int64          // values left out of each bin; nil until there is one, or if nobody asks
	room         *room[T]         // nil until it is needed
}

func (s *sweep[T]) newTally(box nd.Box) *tally[T] {
	shape := box.Shape()
	t := &tally[T]{sweep: s, box: box, size: int(shape.Cells()), strides: shape.Strides(1)}
	for _, m := range s.makers {
		t.accumulators = append(t.accumulators, m.make(t.size))
	}
	return t
}

// axis is one loop over the numbers of a block.
type axis struct {
	n      int // numbers
	width  int // how many fall in each bin
	before int // how many of the first bin's lie before the block
	stride int // from a bin to the next
}

func (a axis) single() bool { return a.n == a.width && a.before == 0 }

// loops gives a block's first bin, and its axes. The last is as long as it can be, and its bins are adjacent.
func (t *tally[T]) loops(cells nd.Box, depth int) (bin int, outer []axis, row axis) {
	row = axis{n: depth, width: depth}
	for i, width := range slices.Backward(t.widths) {
		n := cells.Hi[i] - cells.Lo[i]
		head := min(width-cells.Lo[i]%width, n)
		a := axis{n: int(n), width: int(min(width, n)), stride: int(t.strides[i])}
		a.before = a.width - int(head)
		bin += int(cells.Lo[i]/width-t.box.Lo[i]) * a.stride
		switch {
		case n == 1:
		case outer == nil && row.single() && (a.single() || a.stride == 1):
			row = axis{n: a.n * row.n, width: a.width * row.n, before: a.before * row.n}
		case outer == nil && row.width == 1 && a.width == 1 && a.stride == row.n:
			row.n *= a.n
		default:
			outer = slices.Insert(outer, 0, a)
		}
	}
	return bin, outer, row
}

// stretch is some numbers of an axis that fill adjacent bins equally.
type stretch struct{ at, bin, bins, width int }

// next is the longest stretch that starts at a number, and ends by another.
func (a axis) next(at, end int) stretch {
	if a.width == 1 {
		return stretch{at, at, end - at, 1}
	}
	bin, into := (at+a.before)/a.width, (at+a.before)%a.width
	if into > 0 || end-at < a.width {
		return stretch{at, bin, 1, min(a.width-into, end-at)}
	}
	return stretch{at, bin, (end - at) / a.width, a.width}
}

func (s stretch) end() int { return s.at + s.bins*s.width }

// strip is the same numbers of each row. Their bins stay in the first-level cache from one row to the next.
type strip struct {
	axis
	from, to int
}

const stripLength = 2 << 10

// addBlock adds the cells of a box. Of a blank, data has only the first, which stands for them all.
func (t *tally[T]) addBlock(cells nd.Box, data []byte, blank bool) error {
	if !blank {
		return t.addWritten(cells, data)
	}
	b, err := t.unpack(data[:t.read.Size], cells.Shape().Cells())
	bin, outer, row := t.loops(cells, 1)
	for i := range b.planes[values] {
		t.addBlank(&b, i, bin, outer, row, 1)
	}
	return err
}

func (t *tally[T]) addWritten(cells nd.Box, data []byte) error {
	b, err := t.unpack(data, 1)
	if err != nil {
		return err
	}
	bin, outer, row := t.loops(cells, t.depth)
	for from := 0; from < row.n; from += stripLength {
		t.addRows(&b, 0, bin, outer, strip{row, from, min(from+stripLength, row.n)})
	}
	return nil
}

// addRows adds a strip of the rows of b from at on, and returns where they end.
func (t *tally[T]) addRows(b *block[T], at, bin int, outer []axis, row strip) int {
	if len(outer) == 0 {
		t.addRow(b, at, bin, row)
		return at + row.n
	}
	a := outer[0]
	if len(outer) == 1 && a.single() && row.width == 1 && row.n <= narrowRow && a.n > 4*row.n {
		t.addColumns(b, at, bin, a.n, row.n)
		return at + a.n*row.n
	}
	for range a.n {
		at = t.addRows(b, at, bin, outer[1:], row)
		if a.before++; a.before == a.width {
			a.before, bin = 0, bin+a.stride
		}
	}
	return at
}

// addRow gives the accumulators only valid numbers, so that their loops test nothing.
func (t *tally[T]) addRow(b *block[T], start, bin int, row strip) {
	for at, gaps := row.from, 0; at < row.to; gaps++ {
		if gaps >= patchyGaps && at-row.from < gaps*patchyRun && t.addPatchy(b, start, bin, strip{row.axis, at, row.to}) {
			return
		}
		end := row.to
		if t.masked {
			end = b.endOfValid(start+at, start+row.to) - start
		}
		for at < end {
			s := row.next(at, end)
			at = s.end()
			for k, a := range t.accumulators {
				a.Add(bin+s.bin, b.planes[t.makers[k].plane][start+s.at:start+at], s.width)
			}
		}
		for end = b.endOfGap(start+at, start+row.to) - start; at < end; {
			s := row.next(at, end)
			at = s.end()
			t.miss(bin+s.bin, s.bins, int64(s.width))
		}
	}
}

// addBlank adds number i of b for each cell of a block, so many times.
func (t *tally[T]) addBlank(b *block[T], i, bin int, outer []axis, row axis, times int64) {
	if len(outer) > 0 {
		for at := 0; at < outer[0].n; {
			s := outer[0].next(at, outer[0].n)
			at = s.end()
			for k := range s.bins {
				t.addBlank(b, i, bin+(s.bin+k)*outer[0].stride, outer[1:], row, times*int64(s.width))
			}
		}
		return
	}
	for at := 0; at < row.n; {
		s := row.next(at, row.n)
		if at = s.end(); !b.valid(i) {
			t.miss(bin+s.bin, s.bins, times*int64(s.width))
			continue
		}
		for k, a := range t.accumulators {
			a.Repeat(bin+s.bin, s.bins, b.planes[t.makers[k].plane][i], times*int64(s.width))
		}
	}
}

// miss notes that n values are left out of each of some bins.
func (t *tally[T]) miss(bin, bins int, n int64) {
	if !t.counts {
		return
	}
	missing := t.missingFrom(bin)[:bins]
	for i := range missing {
		missing[i] += n
	}
}

func (t *tally[T]) missingFrom(bin int) []int64 {
	if t.missing == nil {
		t.missing = exec.Totals[int64](t.size)
	}
	return t.missing[bin:]
}

// merge adds the bins of part, which lie among t's.
func (t *tally[T]) merge(part *tally[T]) {
	shape := part.box.Shape()
	rows := nd.Slabs(shape, 1)
	for i := range slices.Backward(shape) {
		if rows[i] = shape[i]; shape[i] != t.box.Hi[i]-t.box.Lo[i] {
			break
		}
	}
	from, n := 0, int(nd.Shape(rows).Cells())
	for row := range rows.Touched(shape.All()) {
		var bin int
		for i, stride := range t.strides {
			bin += int((part.box.Lo[i] + row.Lo[i] - t.box.Lo[i]) * stride)
		}
		for k, a := range t.accumulators {
			a.Merge(bin, part.accumulators[k], from, n)
		}
		if part.missing != nil {
			addEach(t.missingFrom(bin), part.missing[from:from+n])
		}
		from += n
	}
}

// valueCounts ends the tally of missing values, and gives how many each bin has. It is nil if nobody asks.
func (t *tally[T]) valueCounts() []int64 {
	if !t.counts {
		return nil
	}
	counts := t.missing
	if t.missing = nil; counts == nil {
		counts = exec.Totals[int64](t.size)
	}
	t.countFrom(0, counts, int64(t.depth))
	return counts
}

// countFrom turns missing values to present ones, in bins that span so many along the earlier axes.
func (t *tally[T]) countFrom(axis int, counts []int64, spanned int64) {
	if axis == len(t.widths) {
		counts[0] = spanned - counts[0]
		return
	}
	width, length := t.widths[axis], t.data.Info().Shape[axis]
	bins, left := t.box.Hi[axis]-t.box.Lo[axis], length-t.box.Lo[axis]*width
	if t.strides[axis] == 1 { // a call for each bin would take as long as adding several cells
		inner := []int64{0}
		t.countFrom(axis+1, inner, spanned)
		spanned = inner[0]
		for i, missing := range counts[:bins] {
			counts[i], left = spanned*min(width, left)-missing, left-width
		}
		return
	}
	for bin := range bins {
		t.countFrom(axis+1, counts[bin*t.strides[axis]:], spanned*min(width, left-bin*width))
	}
}
