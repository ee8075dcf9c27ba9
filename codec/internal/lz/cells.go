package lz

import (
	"math/bits"
	"unsafe"
)

// cells finds matches where the numbers of an array start. It looks up a batch of
// them, and then chooses among the hits. Neither step has a branch to guess, or waits
// for the match before, which makes it the fastest search where matches are many and short.
type cells struct {
	tables  [2][]uint32 // the last cell, tagged, by the hash of each key
	shift   uint
	window  int
	kind    cellSearch
	entered int // the first position not yet in the tables
	hits    [cellBatch]hit
}

// cellSearch says how to look cells up.
type cellSearch struct {
	size  int    // of a cell
	keys  [2]int // the bytes to hash: the second, if there is one, is tried if the first fails
	least int    // the shortest match
	skip  int    // the bytes of a cell before its keys, since the low bytes of a float are often noise
}

// cellSearches lists those to try for each size, fastest first.
var cellSearches = [...][]cellSearch{
	1: {{1, [2]int{3}, 3, 0}},
	2: {{2, [2]int{4}, 4, 0}, {2, [2]int{3}, 3, 1}, {2, [2]int{4, 3}, 3, 0}, {2, [2]int{6, 4}, 5, 0}},
	4: {{4, [2]int{4}, 4, 0}, {4, [2]int{3}, 3, 1}, {4, [2]int{4, 3}, 3, 0}, {4, [2]int{8, 4}, 4, 0}, {4, [2]int{8, 4}, 4, 1}},
	8: {{8, [2]int{8, 4}, 4, 0}, {8, [2]int{3}, 3, 5}},
}

// before is the last position up to at where a key starts.
func (k cellSearch) before(at int) int { return (at-k.skip)&^(k.size-1) + k.skip }

// hit is a cell, and an earlier one that almost surely has its key.
type hit struct{ at, from uint32 }

const (
	cellBatch = 256
	// A hit is compared from this far before the cell, to the end of a span.
	cellBack = 8
)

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
	log := min(bits.Len(uint(min(max(n/2, 128), o.Window)-1)), maxTableLog)
	c.shift, c.window, c.kind = uint(64-log), o.Window, cellSearch{}
}

// catchUp makes the tables right for a search from start, which is that of a key.
func (c *cells) catchUp(data []byte, start int, k cellSearch) {
	src, shift, log := unsafe.Pointer(unsafe.SliceData(data)), c.shift&63, 64-int(c.shift)
	from, fresh := max(start-min(c.window, k.size<<log), k.skip), k != c.kind || c.entered > start
	if !fresh {
		from = max(from, c.entered)
	}
	for i, key := range k.keys {
		if key == 0 {
			break
		} else if fresh {
			c.tables[i] = cleared(c.tables[i], log)
		}
		table, prime, size := c.tables[i], primeOf(key), k.size
		for at, end := from, min(start, len(data)-7); at < end; at += size {
			hash := load64(src, at) * prime
			*slot(table, hash>>shift) = tagged(hash, at)
		}
	}
	c.kind, c.entered = k, start
}

// find appends the sequences of data[start:end]. found has room for one more than they can be.
func (c *cells) find(found []Sequence, data []byte, start, end int, k cellSearch) []Sequence {
	c.catchUp(data, k.before(max(start, cellBack)+k.size-1), k)
	s := search{data: data[:end], done: start, found: found}
	for last := min(end, len(data)-7); c.entered < last; {
		n := min((last-c.entered+k.size-1)/k.size, cellBatch)
		b := batch{at: c.entered, end: c.entered + n*k.size, primes: [2]uint64{primeOf(k.keys[0]), primeOf(k.keys[1])}}
		b.lowest = max(b.end-c.window, cellBack)
		s.choosePortable(s.chooseVector(c.hits[:c.lookUp(data, &b)], k.least), k.least)
		c.entered = max(b.end, k.before(s.done))
	}
	return s.found
}

// batch is some cells to look up.
type batch struct {
	at, end int
	lowest  int // the first position that all can reach
	primes  [2]uint64
}

// lookUpPortable fills c.hits, and returns their number.
func (c *cells) lookUpPortable(data []byte, b *batch) (n int) {
	src, shift := unsafe.Pointer(unsafe.SliceData(data)), c.shift&63
	for at := b.at; at < b.end; at += c.kind.size {
		word, found := load64(src, at), 0
		exchange := func(table []uint32, prime uint64) {
			place, entry := slot(table, word*prime>>shift), tagged(word*prime, at)
			between := entry - *place - 1
			if *place = entry; between < uint32(at-b.lowest) {
				c.hits[n%cellBatch], found = hit{uint32(at), uint32(at) - between - 1}, 1
			}
		}
		if b.primes[1] != 0 {
			exchange(c.tables[1], b.primes[1])
		}
		exchange(c.tables[0], b.primes[0])
		n += found
	}
	return n
}

// choosePortable takes each hit that starts after the last match, and is long enough.
func (s *search) choosePortable(hits []hit, least int) {
	src := unsafe.Pointer(unsafe.SliceData(s.data))
	for _, h := range hits {
		at, from := int(h.at), int(h.from)
		if at < s.done {
			continue
		}
		back := bits.LeadingZeros64(load64(src, at-cellBack)^load64(src, from-cellBack)) >> 3
		start, stop := max(at-back, s.done), matchEnd(src, at, at-from, len(s.data))
		if stop-start >= least {
			s.found = append(s.found, Sequence{uint32(start - s.done), uint32(stop - start), uint32(at - from)})
			s.done = stop
		}
	}
}
