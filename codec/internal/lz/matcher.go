package lz

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"
)

// matcher finds earlier copies of data through tables of where each hash was last
// seen, [tagged]. Every candidate is compared, so a stale or empty slot does no harm.
type matcher struct {
	Options
	short []uint32 // by the hash of MinMatch bytes
	long  []uint32 // by the hash of 8 bytes
	prime uint64   // multiplies 8 bytes into the hash of the first MinMatch
	shift uint     // turns a product into an index
	hurry uint     // after each 1<<hurry bytes without a match, the search steps a byte further
	dear  int      // a recent distance has a short code if it has none of these bits
	last  int      // the last distance, which arrays often repeat
	prior int      // the one before, to which they often return

	recalled int // where recall stopped
}

const (
	// The tables are kept small enough for the second-level cache.
	maxTableLog = 15

	shortestMatch = 3
	hashPrime     = 0x9E3779B185EBCA87
	secondPrime   = 0x2545F4914F6CDD1D // for the next 8 bytes

	maxStep = 61 // the longest step: a prime, so that it meets every byte of a cell
)

func sized(table []uint32, n int) []uint32 { return slices.Grow(table[:0], n)[:n] }

func cleared(table []uint32, log int) []uint32 {
	table = sized(table, 1<<log)
	clear(table)
	return table
}

// primeOf multiplies 8 bytes into the hash of the first n.
func primeOf(n int) uint64 { return uint64(hashPrime) << (64 - 8*n) }

func (m *matcher) reset(n int, o Options) {
	log := min(bits.Len(uint(min(max(n, 256), o.Window)-1))-1, maxTableLog)
	if n > 8<<maxTableLog {
		log += o.Roomy
	}
	hurry := uint(6)
	if n <= 4*segmentSize { // there may be no trial to find what hurrying would miss
		hurry = 8
	}
	if n <= segmentSize {
		log++
	}
	*m = matcher{
		Options: o, short: cleared(m.short, log), long: cleared(m.long, log),
		prime: primeOf(o.MinMatch), shift: uint(64 - log), hurry: hurry, last: 1, prior: 1,
	}
	if !o.Repeats {
		m.dear = ^15
	}
}

// The searches stop 8 bytes before the end of the data, and look only backwards.
// Checking each load and slot again would slow them by a third.

func load16(src unsafe.Pointer, at int) uint16 {
	return binary.LittleEndian.Uint16((*[2]byte)(unsafe.Add(src, at))[:])
}

func load32(src unsafe.Pointer, at int) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(src, at))[:])
}

func load64(src unsafe.Pointer, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(src, at))[:])
}

func slot(table []uint32, hash uint64) *uint32 {
	return (*uint32)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(table)), 4*hash))
}

// tagShift brings down the bits of a hash that lie below those of any index.
const tagShift = 16

// tagged is a position plus more of its hash. Two with one key differ by their distance, and
// others by almost surely more than a window, so a table can tell them without the data.
func tagged(hash uint64, at int) uint32 { return uint32(hash>>tagShift) + uint32(at) }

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

// longMatchEnd is matchEnd for a match that may well reach the end of the data.
func longMatchEnd(data []byte, at, distance int) int {
	if at < len(data) && bytes.Equal(data[at:], data[at-distance:len(data)-distance]) {
		return len(data)
	}
	return matchEnd(unsafe.Pointer(unsafe.SliceData(data)), at, distance, len(data))
}

// quick appends the sequences of data[start:end].
func (m *matcher) quick(found []Sequence, data []byte, start, end int) []Sequence {
	s := search{data: data[:end], at: max(start, 4), done: start, found: found}
	if max(m.last, m.prior) > s.at { // they were found further on
		m.last, m.prior = 1, 1
	}
	// A long match goes on at its own distance: the tables would give one that is further.
	if stop := longMatchEnd(data[:end], s.at, m.last); s.at == start && stop-start >= enoughMatch {
		s.found = append(s.found, Sequence{0, uint32(stop - start), uint32(m.last)})
		s.at, s.done = stop, stop
	}
	m.quickVector(&s)
	m.quickPortable(&s)
	return s.found
}

// catchUp enters the data before end, which another search has had. As in a search, less is kept of what lies further back.
func (m *matcher) catchUp(data []byte, end int, thorough bool) {
	thinningLog := 13
	if thorough {
		thinningLog = 15
	}
	const stint = 4 << 10
	for at := max(end-m.Window, 0); at+8 <= end; at += stint {
		m.enterEvery(min((end-at)>>thinningLog|1, maxStep), data[:min(at+stint+7, end)], at)
	}
}

// enterEvery enters positions a step apart, from one on.
func (m *matcher) enterEvery(step int, data []byte, at int) {
	src, shift, prime := unsafe.Pointer(unsafe.SliceData(data)), m.shift&63, m.prime
	longs, shorts := m.long, m.short
	for ; at+8 <= len(data); at += step {
		long, short := load64(src, at)*hashPrime, load64(src, at)*prime
		*slot(longs, long>>shift), *slot(shorts, short>>shift) = tagged(long, at), tagged(short, at)
	}
}

// recall enters a few positions of all that lies within reach before end, so that long repeats of it are found.
func (m *matcher) recall(data []byte, end int) {
	src, shift := unsafe.Pointer(unsafe.SliceData(data)), m.shift&63
	for at := max(m.recalled, end-m.Window); at+8 <= end; at += maxStep {
		long := load64(src, at) * hashPrime
		*slot(m.long, long>>shift) = tagged(long, at)
	}
	m.recalled = end
}

// matchStart moves the start of a match back, as far as done.
func matchStart(data []byte, at, distance, done int) int {
	src, first := unsafe.Pointer(unsafe.SliceData(data)), max(done, distance)
	for ; at >= first+8; at -= 8 {
		if diff := differs(src, at-8, distance); diff != 0 {
			return at - bits.LeadingZeros64(diff)>>3
		}
	}
	for at > first && data[at-1] == data[at-1-distance] {
		at--
	}
	return at
}
