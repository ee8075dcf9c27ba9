package reduce

import "github.com/ndslab/ndslab/internal/moments"

// Rows that are short, or full of gaps, would take a call for every few numbers. They are first copied to longer runs.

const (
	narrowRow = 16 // numbers

	// A row is patchy once it has had so many gaps, with fewer than so many numbers from one to the next.
	patchyGaps, patchyRun = 4, 32
)

// addColumns adds a table, of which each column has a bin of its own.
func (t *tally[T]) addColumns(b *block[T], start, bin, rows, columns int) {
	const batch = 256 // rows, which stay in cache from one column to the next
	column := &t.scratch().column
	column.bounds = b.bounds
	for done := 0; done < rows; done += batch {
		n := min(batch, rows-done)
		for c := range columns {
			first := start + done*columns + c
			for i, plane := range b.planes {
				column.planes[i] = every(column.planes[i], plane, first, columns, n)
			}
			column.present = every(column.present, b.present, first, columns, n)
			t.addRow(column, 0, bin+c, strip{axis{n: n, width: n}, 0, n})
		}
	}
}

// every copies n values that lie a step apart, into dst if they fit. It gives nil for no src.
func every[E any](dst, src []E, first, step, n int) []E {
	if src == nil {
		return nil
	}
	dst = resize(dst, n)
	for i := range dst {
		dst[i] = src[first+i*step]
	}
	return dst
}

// addPatchy is addRow with the gaps closed up, or else filled with a number that changes nothing.
// It does nothing if the bins are too narrow for the one, and some measure lacks the other.
func (t *tally[T]) addPatchy(b *block[T], start, bin int, row strip) (done bool) {
	closes := row.width > narrowRow
	for _, a := range t.accumulators {
		if _, ok := a.Neutral(); !ok && !closes {
			return false
		}
	}
	r := t.scratch()
	for at := row.from; at < row.to; {
		s := row.next(at, row.to)
		if closes {
			s.bins = 1
		}
		at = s.end()
		r.counted, r.patched = resize(r.counted, at-s.at), resize(r.patched, at-s.at)
		b.mark(r.counted, start+s.at)
		for k, a := range t.accumulators {
			numbers := b.planes[t.makers[k].plane][start+s.at:]
			if neutral, _ := a.Neutral(); !closes {
				patch(r.patched, numbers, r.counted, neutral)
				a.Add(bin+s.bin, r.patched, s.width)
			} else if n := closeUp(r.patched, numbers, r.counted); n > 0 {
				a.Add(bin+s.bin, r.patched[:n], n)
			}
		}
		if t.counts {
			countGaps(t.missingFrom(bin + s.bin)[:s.bins], r.counted, s.width)
		}
	}
	return true
}

// mark is valid for the numbers from at on, with no branch to guess.
func (b *block[T]) mark(counted []uint8, at int) {
	least, most := b.bounds[0], b.bounds[1]
	for i, v := range b.planes[values][at:][:len(counted)] {
		counted[i] = bit(v >= least) & bit(v <= most)
	}
	if b.present != nil {
		for i, there := range b.present[at:][:len(counted)] {
			counted[i] &= bit(there)
		}
	}
}

func bit(b bool) uint8 {
	if b {
		return 1
	}
	return 0
}

//go:noinline
func patch[T moments.Real](dst, src []T, counted []uint8, neutral T) {
	dst, src = dst[:len(counted)], src[:len(counted)]
	choice := [2]T{neutral}
	for i, c := range counted {
		choice[1] = src[i]
		dst[i] = choice[c&1]
	}
}

//go:noinline
func closeUp[T moments.Real](dst, src []T, counted []uint8) (n int) {
	for i, v := range src[:len(counted)] {
		dst[n] = v
		n += int(counted[i])
	}
	return n
}

func countGaps(missing []int64, counted []uint8, width int) {
	if width == 1 {
		for i, c := range counted[:len(missing)] {
			missing[i] += int64(c ^ 1)
		}
		return
	}
	for i := range missing {
		gaps := int64(width)
		for _, c := range counted[i*width:][:width] {
			gaps -= int64(c)
		}
		missing[i] += gaps
	}
}
