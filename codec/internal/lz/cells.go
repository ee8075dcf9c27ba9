package lz

import (
	"math/bits"
	"unsafe"
)

// cells finds matches where the numbers of an array start. It looks up a batch of
// them, and then chooses among the hits. Neither step has a branch to guess, or waits
// for the match before, which makes it the fastest search where matches are many and short.
type cells struct {
	tables  [2][]uint32 // by the hash of each key, the last position plus the rest of that hash
	log     int         // of their length
	reach   int         // the most cells worth a place in them
	window  int
	kind    cellSearch
	entered int // the first position not yet in the tables
	batch
}

// cellSearch says how to look cells up.
type cellSearch struct {
	size int    // of a cell
	keys [2]int // the bytes to hash: the second, if there is one, is tried if the first fails
	skip int    // the bytes of a cell before its keys, since the low bytes of a float are often noise
}

// cellSearches lists those to try for each size, fastest first.
var cellSearches = [...][]cellSearch{
	2: {{2, [2]int{8}, 0}, {2, [2]int{4}, 0}, {2, [2]int{3}, 1}, {2, [2]int{4, 3}, 0}, {2, [2]int{8, 6}, 0}, {2, [2]int{6, 4}, 0}},
	4: {{4, [2]int{4}, 0}, {4, [2]int{3}, 1}, {4, [2]int{4, 3}, 0}, {4, [2]int{8, 4}, 0}, {4, [2]int{8, 4}, 1}},
	8: {{8, [2]int{8, 4}, 0}, {8, [2]int{3}, 5}},
}

// rarerSearches are more for deflate, whose small window makes a trial cheap. A float that was rounded
// to decimals shares its low bytes with others of the same fraction, and its high bytes with its neighbours.
var rarerSearches = [len(cellSearches)][]cellSearch{
	4: {{4, [2]int{7, 4}, 0}, {4, [2]int{5, 3}, 3}, {2, [2]int{4, 3}, 1}},
	8: {{8, [2]int{6, 5}, 0}, {8, [2]int{8, 6}, 0}, {8, [2]int{6, 5}, 7}, {4, [2]int{7, 4}, 2}, {4, [2]int{7, 3}, 3}},
}

// before is the last position up to at where a key starts.
func (k cellSearch) before(at int) int { return (at-k.skip)&^(k.size-1) + k.skip }

const (
	cellBatch = 256
	// lanes is how many cells the assembly takes at a time.
	lanes = 8
	// A hit is compared from this far before the cell, to the end of a span.
	cellBack = 8
	// cellMargin is the bytes that may be read from a cell on.
	cellMargin = 16
)

// column has a number for each cell of a batch, and room for assembly to pass the last.
type column [cellBatch + lanes]uint32

// batch is some cells that are looked up together.
type batch struct {
	// gaps has for each table what a cell's entry exceeds the one that it replaced by. Two with one
	// key differ by their distance, and others by almost surely more than a window.
	gaps [2]column
	// A hit is a cell, and an earlier one that almost surely has its key.
	at, from column

	slots                                column //nolint:unused // only by assembly
	takenAt, takenFrom, unequal, stopped column //nolint:unused // only by assembly
}

// lookup is some cells to enter in one table.
type lookup struct {
	table     []uint32
	gaps      *column
	log       int
	at, size  int
	n         int
	low, high uint32 // they multiply the two halves of 8 bytes into the hash of the key
}

// cellSize guesses it from the distances of matches, or returns 0.
func cellSize(sequences []Sequence) int {
	var zeros [4]int
	for _, s := range sequences {
		zeros[bits.TrailingZeros32(s.Distance|8)&3]++
	}
	for log, n := 3, 0; log > 0; log-- {
		if n += zeros[log]; 4*n > 3*len(sequences) {
			return 1 << log
		}
	}
	return 0
}

func (c *cells) reset(n int, o Options) {
	c.reach, c.window, c.kind = min(max(n/2, 128), o.Window), o.Window, cellSearch{}
}

// catchUp makes the tables right for a search from start, which is that of a key.
func (c *cells) catchUp(data []byte, start int, k cellSearch) {
	from := k.before(max(start-min(c.window, k.size<<(maxTableLog+k.size/8)), k.skip))
	if k != c.kind || c.entered > start {
		// Wide cells are few, so their tables can be too large for the cache.
		c.log = min(bits.Len(uint(c.reach-1)), maxTableLog+k.size/8*2)
		for i, key := range k.keys {
			if key > 0 {
				c.tables[i] = cleared(c.tables[i], c.log)
			}
		}
		c.kind, c.entered = k, from
	}
	for c.entered = max(c.entered, from); c.entered < min(start, len(data)-cellMargin); {
		c.enter(data, start)
	}
	c.entered = start
}

// enter fills c.gaps for the next batch of the cells before end, and returns their number.
func (c *cells) enter(data []byte, end int) int {
	size := c.kind.size
	n := min((min(end, len(data)-cellMargin)-c.entered+size-1)/size, cellBatch)
	for i, key := range c.kind.keys {
		if key > 0 {
			l := lookup{table: c.tables[i], gaps: &c.gaps[i], log: c.log, at: c.entered, size: size, n: n}
			l.low, l.high = uint32(hashPrime>>32)<<(32-8*min(key, 4)), uint32(secondPrime>>32)<<(64-8*max(key, 4))
			l.portable(data, c.exchangeVector(&l, data))
		}
	}
	c.entered += n * size
	return n
}

// portable enters the cells from the first on.
func (l *lookup) portable(data []byte, first int) {
	src := unsafe.Pointer(unsafe.SliceData(data))
	for i, at := first, l.at+first*l.size; i < l.n; i, at = i+1, at+l.size {
		hash := load32(src, at)*l.low + load32(src, at+4)*l.high
		place, entry := slot(l.table, uint64(hash>>((32-l.log)&31))), hash<<(l.log&31)+uint32(at)
		l.gaps[i], *place = entry-*place, entry
	}
}

// find appends the sequences of data[start:end]. found has room for lanes more than they can be.
func (c *cells) find(found []Sequence, data []byte, start, end int, k cellSearch) []Sequence {
	c.catchUp(data, k.before(max(start, cellBack)+k.size-1), k)
	s := search{data: data[:end], done: start, found: found}
	second := &c.gaps[min(k.keys[1], 1)]
	for c.entered < min(end, len(data)-cellMargin) {
		at := c.entered
		hits := c.findHits(second, at, c.enter(data, end))
		c.choosePortable(&s, c.chooseVector(&s, hits), hits)
		c.entered = max(c.entered, k.before(s.done))
	}
	return s.found
}

// findHitsPortable lists those among the n cells that were entered from a position on, and returns their number.
func (c *cells) findHitsPortable(second *column, at, n int) (hits int) {
	for i, gap := range c.gaps[0][:n] {
		reach := uint32(min(at-cellBack, c.window))
		if gap-1 >= reach {
			gap = second[i]
		}
		if c.at[hits], c.from[hits] = uint32(at), uint32(at)-gap; gap-1 < reach {
			hits++
		}
		at += c.kind.size
	}
	return hits
}

// choosePortable takes each of some hits that starts after the last match.
func (b *batch) choosePortable(s *search, first, end int) {
	src := unsafe.Pointer(unsafe.SliceData(s.data))
	for i := first; i < end; i++ {
		at, from := int(b.at[i]), int(b.from[i])
		if at < s.done {
			continue
		}
		back := bits.LeadingZeros64(load64(src, at-cellBack)^load64(src, from-cellBack)) >> 3
		start, stop := max(at-back, s.done), matchEnd(src, at, at-from, len(s.data))
		if stop-at >= shortestMatch {
			s.found = append(s.found, Sequence{uint32(start - s.done), uint32(stop - start), uint32(at - from)})
			s.done = stop
		}
	}
}
