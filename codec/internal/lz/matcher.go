package lz

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// matcher finds earlier copies of data through tables of where each hash was last
// seen. Every candidate is compared, so a stale or empty slot does no harm.
type matcher struct {
	Options
	short  []uint32 // by the hash of MinMatch bytes
	long   []uint32 // by the hash of 8 bytes; with Depth, the position before each that has its hash
	shift  uint     // turns a product into an index
	recent [2]int   // the last distances, which arrays often repeat
	hashed int      // with Depth, the first position not yet in the tables
}

const (
	// The tables are kept small enough for the second-level cache.
	maxTableLog = 16
	maxChainLog = 18

	hashPrime = 0x9E3779B185EBCA87

	// After each 1<<hurryLog bytes without a match, the search steps a byte further.
	hurryLog = 6
	maxStep  = 61 // a prime, so that it meets every byte of a cell
)

func (m *matcher) reset(n int, o Options) {
	reach := bits.Len(uint(min(max(n, 256), o.Window) - 1))
	log := min(reach, maxTableLog)
	longLog := log
	if o.Depth > 0 {
		longLog = min(reach, maxChainLog)
	}
	cleared := func(table []uint32, log int) []uint32 {
		table = slices.Grow(table[:0], 1<<log)[:1<<log]
		clear(table)
		return table
	}
	*m = matcher{o, cleared(m.short, log), cleared(m.long, longLog), uint(64 - log), [2]int{1, 4}, 0}
}

// The searches stop 8 bytes before the end of the data, and look only backwards.
// Checking each load and slot again would slow them by a third.

func load32(src unsafe.Pointer, at int) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(src, at))[:])
}

func load64(src unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(src, at))[:])
}

func slot(table []uint32, hash uint64) *uint32 {
	return (*uint32)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(table)), 4*hash))
}

// matchEnd is where the bytes from at stop matching those distance back, or else end.
func matchEnd(src unsafe.Pointer, at, distance, end int) int {
	for ; at+8 <= end; at += 8 {
		if diff := load64(src, at) ^ load64(src, at-distance); diff != 0 {
			return at + bits.TrailingZeros64(diff)>>3
		}
	}
	for at < end && *(*byte)(unsafe.Add(src, at)) == *(*byte)(unsafe.Add(src, at-distance)) {
		at++
	}
	return at
}

// find appends the sequences of data[start:end], which follows what it was last given.
func (m *matcher) find(found []Sequence, data []byte, start, end int) []Sequence {
	if m.Depth > 0 {
		return m.findChained(found, data, start, end)
	}
	return m.findQuick(found, data, start, end)
}

// findQuick takes the first of: a recent distance, the last place with the same
// 8 bytes, and the last with the same MinMatch bytes.
func (m *matcher) findQuick(found []Sequence, data []byte, start, end int) []Sequence {
	src := unsafe.Pointer(unsafe.SliceData(data))
	shift, shortPrime, window := m.shift&63, uint64(hashPrime)<<(64-8*m.MinMatch), uint(m.Window)
	last, before := m.recent[0], m.recent[1]
	enter := func(at int) {
		word := load64(src, at)
		*slot(m.long, word*hashPrime>>shift), *slot(m.short, word*shortPrime>>shift) = uint32(at), uint32(at)
	}
	done := start
	for at := max(start, 4); at+9 <= end; {
		word := load64(src, at)
		longSlot, shortSlot := slot(m.long, word*hashPrime>>shift), slot(m.short, word*shortPrime>>shift)
		long, short := int(*longSlot), int(*shortSlot)
		*longSlot, *shortSlot = uint32(at), uint32(at)
		var distance, stop int
		switch {
		case m.Repeats && at == done && load32(src, at-before) == uint32(word):
			distance, stop = before, matchEnd(src, at+4, before, end)
		case m.Repeats && load32(src, at+1-last) == uint32(word>>8):
			at++
			distance, stop = last, matchEnd(src, at+4, last, end)
		case load64(src, long) == word && uint(at-long-1) < window:
			distance, stop = at-long, matchEnd(src, at+8, at-long, end)
		case load32(src, short) == uint32(word) && uint(at-short-1) < window:
			distance, stop = at-short, matchEnd(src, at+4, at-short, end)
			// A long match may start at the next byte.
			word = load64(src, at+1)
			longSlot = slot(m.long, word*hashPrime>>shift)
			long, *longSlot = int(*longSlot), uint32(at+1)
			if load64(src, long) == word && uint(at-long) < window {
				if further := matchEnd(src, at+9, at+1-long, end); further > stop {
					at++
					distance, stop = at-long, further
				}
			}
		default:
			at += min(1+(at-done)>>hurryLog, maxStep)
			continue
		}
		if stop+8 <= end {
			// The next matches mostly start as this one's edges do.
			enter(at + 1)
			enter(stop - 4)
			enter(stop - 3)
			enter(stop - 2)
			enter(stop - 1)
		}
		at = matchStart(data, at, distance, done)
		found = append(found, Sequence{uint32(at - done), uint32(stop - at), uint32(distance)})
		if distance != last {
			last, before = distance, last
		}
		at, done = stop, stop
	}
	m.recent = [2]int{last, before}
	return found
}

// matchStart moves the start of a match back, as far as done.
func matchStart(data []byte, at, distance, done int) int {
	for at > max(done, distance) && data[at-1] == data[at-1-distance] {
		at--
	}
	return at
}

// candidate is a match, and roughly the bits that it saves.
type candidate struct{ distance, stop, gain int }

// findChained takes the best of many candidates, unless the next byte has a better one.
func (m *matcher) findChained(found []Sequence, data []byte, start, end int) []Sequence {
	done := start
	for at := max(start, 4); at+9 <= end; {
		best := m.best(data, at, end)
		if best.gain == 0 {
			at += min(1+(at-done)>>(hurryLog+2), maxStep)
			continue
		}
		for at+10 <= end && best.stop-at < enoughMatch {
			next := m.best(data, at+1, end)
			if next.gain <= best.gain+3 {
				break
			}
			at, best = at+1, next
		}
		at = matchStart(data, at, best.distance, done)
		found = append(found, Sequence{uint32(at - done), uint32(best.stop - at), uint32(best.distance)})
		if best.distance != m.recent[0] {
			m.recent = [2]int{best.distance, m.recent[0]}
		}
		at, done = best.stop, best.stop
	}
	return found
}

// enoughMatch is a length after which looking for a better match is not worth its time.
const enoughMatch = 258

// best brings the chains up to date, and searches them for the data at a position.
func (m *matcher) best(data []byte, at, end int) (best candidate) {
	src := unsafe.Pointer(unsafe.SliceData(data))
	prime, mask := uint64(hashPrime)<<(64-8*m.MinMatch), len(m.long)-1
	for i := max(m.hashed, at-enoughMatch); i <= at; i++ {
		head := slot(m.short, load64(src, i)*prime>>(m.shift&63))
		m.long[i&mask], *head = *head, uint32(i)
	}
	m.hashed, best.stop = at+1, at+4
	try := func(distance, cost int) {
		// Only a match that reaches as far as the best can beat it.
		if load32(src, best.stop-4) == load32(src, best.stop-4-distance) {
			stop := matchEnd(src, at, distance, end)
			if gain := 6*(stop-at) - cost; stop >= at+4 && gain > best.gain {
				best = candidate{distance, stop, gain}
			}
		}
	}
	if m.Repeats {
		try(m.recent[0], 1)
		try(m.recent[1], 2)
	}
	for from, left := at, m.Depth; left > 0 && best.stop-at < enoughMatch; left-- {
		earlier := int(m.long[from&mask])
		if earlier >= from || at-earlier > m.Window {
			break
		}
		from = earlier
		try(at-from, bits.Len(uint(at-from)))
	}
	return best
}
