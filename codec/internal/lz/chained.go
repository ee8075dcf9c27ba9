package lz

import (
	"math/bits"
	"unsafe"
)

// chains link each position to the last that had its hash. They are made before a
// segment is searched, so it can be searched again in another way.
type chains struct {
	heads  [2][]uint32 // the last position, by the hash of a few bytes and by that of more
	links  [2][]uint32 // rings, by position: the one before with the same hash
	shifts [2]uint
	primes [3]uint64 // of the short hash, and of the long one's two halves
	hashed int       // the bytes in the long hash, or 0 before the first use
	least  int       // those in the short hash, and in a match
	window int
	linked int // the first position not yet in the tables
}

// The two kinds of chain. The long is followed if it has a match, since all of its links are good ones.
const (
	short = iota
	long
)

// chainLogs bounds the size of each kind's heads and links.
var chainLogs = [...]int{short: 17, long: 19}

// chainFit is what the chains are to be prepared for.
type chainFit struct{ sixteenths, fewest int }

// mostHashed is the bytes in the longest hash.
const mostHashed = 16

// prepare fits the hashes to data of which each byte tells so many 16ths of a bit.
// A hash of too few bytes makes long chains of poor matches, and one of too many misses good ones.
// The long one takes no fewer bytes than fewest.
func (c *chains) prepare(n int, o Options, fit chainFit) {
	reach := bits.Len(uint(min(max(n, 256), o.Window) - 1))
	hashed := min(max(16*(reach+6)/max(fit.sixteenths, 1), fit.fewest), mostHashed)
	if hashed == c.hashed || min(hashed, c.hashed) > 4 && 4*max(hashed, c.hashed) <= 5*min(hashed, c.hashed) {
		return // they are near enough to keep
	}
	c.hashed, c.least, c.window, c.linked = hashed, max(min(hashed/2, 6), o.shortest()), o.Window, 0
	c.primes = [3]uint64{primeOf(c.least), primeOf(min(hashed, 8)), secondPrime << (128 - 8*max(hashed, 8))}
	for kind, most := range chainLogs {
		c.heads[kind], c.shifts[kind] = cleared(c.heads[kind], min(reach, most)), uint(64-min(reach, most))
		c.links[kind] = sized(c.links[kind], 1<<min(bits.Len(uint(max(n, 256)-1)), reach+1, most))
		c.links[kind][0] = 0 // where empty heads lead
	}
}

// link enters the positions of a segment, and of as much before it as matches can reach.
func (c *chains) link(data []byte, start, end int) {
	from, to := max(c.linked, start-c.window, end-len(c.links[long])), min(end, len(data)-mostHashed+1)
	if from < to {
		c.linkAll(data, from, to)
		c.linked = to
	}
}

func (c *chains) linkPortable(data []byte, from, to int) {
	src := unsafe.Pointer(unsafe.SliceData(data))
	for at := from; at < to; at++ {
		word := load64(src, at)
		a := slot(c.heads[short], word*c.primes[0]>>(c.shifts[short]&63))
		b := slot(c.heads[long], (word*c.primes[1]+load64(src, at+8)*c.primes[2])>>(c.shifts[long]&63))
		*ring(c.links[short], at), *a = *a, uint32(at)
		*ring(c.links[long], at), *b = *b, uint32(at)
	}
}

func ring(links []uint32, at int) *uint32 { return slot(links, uint64(at&(len(links)-1))) }

// A match's rank is about the bits that it saves, above its length and then its distance.
const (
	rankShift   = 40
	lengthShift = 24
	byteRank    = 5<<rankShift | 1<<lengthShift // of each byte of a match
	// lazyRank is what a match must gain to be worth a literal before it.
	lazyRank = 4 << rankShift
	// repeatRank is that of a recent distance, to which others add their leading zeros.
	repeatRank = 31 << rankShift
	// enoughMatch is a length after which looking for a better match is not worth its time.
	enoughMatch = 258
	// chainHurryLog is as a matcher's hurry.
	chainHurryLog = 8
)

// effort is how hard to search the chains.
type effort struct {
	depth int // the links to follow
	lazy  int // the length below which a match at the next byte may be taken instead
}

// walk is the place reached by a search of the chains.
type walk struct {
	search
	effort
	recent [2]int // the last distances, or zeros if the format has no short codes for them
	most   int    // the longest match
}

// find appends the sequences of data[start:end], which is within the last segment linked.
func (c *chains) find(found []Sequence, data []byte, start, end int, e effort, recent [2]int) []Sequence {
	w := walk{search{data: data[:end], at: max(start, 4), done: start, found: found}, e, recent, segmentSize}
	if recent[0] == 0 { // deflate pays for the distance again in each piece, so a nearer one is worth finding
		w.most = enoughMatch
	}
	c.walkVector(&w)
	c.walkPortable(&w)
	return w.found
}

func (c *chains) walkPortable(w *walk) {
	at, done, end := w.at, w.done, len(w.data)
search:
	for at < min(c.linked, end) {
		best := c.best(w, at)
		if best == 0 {
			at += min(1+(at-done)>>chainHurryLog, maxStep)
			continue
		}
		for int(uint16(best>>lengthShift)) < w.lazy && at+1+span <= end {
			next := c.best(w, at+1)
			if next >= best+lazyRank {
				at, best = at+1, next
				continue
			}
			if c.resumes(w, at+2, best) {
				at += 2
				continue search
			}
			break
		}
		distance := best & (1<<lengthShift - 1)
		start := matchStart(w.data, at, distance, done)
		at += int(uint16(best >> lengthShift))
		w.found = append(w.found, Sequence{uint32(start - done), uint32(at - start), uint32(distance)})
		if w.recent[0] > 0 && distance != w.recent[0] {
			w.recent = [2]int{distance, w.recent[0]}
		}
		done = at
	}
}

// resumes says that the last distance matches at a position, and outranks an earlier match.
func (c *chains) resumes(w *walk, at, earlier int) bool {
	if w.recent[0] == 0 || at+span > len(w.data) {
		return false
	}
	n := matchEnd(unsafe.Pointer(unsafe.SliceData(w.data)), at, w.recent[0], at+span) - at
	return n >= c.least && repeatRank+n*byteRank >= earlier
}

// best returns the rank of the best match at a position, or 0.
func (c *chains) best(w *walk, at int) (best int) {
	src, left := unsafe.Pointer(unsafe.SliceData(w.data)), w.depth
	try := func(distance, rank int) {
		n := matchEnd(src, at, distance, min(at+w.most, len(w.data))) - at
		if n >= enoughMatch {
			left = 1
		}
		if n >= c.least {
			best = max(best, rank+n*byteRank+distance)
		}
	}
	tryFar := func(distance int) {
		if distance > c.window {
			distance = 1
		}
		try(distance, bits.LeadingZeros32(uint32(distance))<<rankShift)
	}
	near, distance := at-int(*ring(c.links[short], at)), at-int(*ring(c.links[long], at))
	starts := func(distance int) bool { return (load64(src, at)^load64(src, at-distance))*c.primes[0] == 0 }
	if !starts(near) && !starts(distance) && (w.recent[0] == 0 || !starts(w.recent[0])) {
		return 0
	}
	if w.recent[0] > 0 {
		try(w.recent[0], repeatRank)
		try(w.recent[1], repeatRank)
	}
	tryFar(near)
	tryFar(distance)
	links := c.links[long]
	if int(uint16(best>>lengthShift)) < c.hashed {
		links, distance = c.links[short], near
	}
	for left--; left > 0; left-- {
		further := at - int(*ring(links, at-distance))
		if further <= distance || further > c.window {
			break
		}
		distance = further
		tryFar(distance)
	}
	return best
}
