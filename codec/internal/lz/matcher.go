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
	prime  uint64   // multiplies 8 bytes into the hash of the first MinMatch
	shift  uint     // turns a product into an index
	recent [2]int   // the last distances, which arrays often repeat
	hashed int      // with Depth, the first position not yet in the tables
}

const (
	// The tables are kept small enough for the second-level cache.
	maxTableLog = 16
	maxChainLog = 18

	shortestMatch = 4
	hashPrime     = 0x9E3779B185EBCA87

	// After each 1<<hurryLog bytes without a match, the search steps a byte further.
	hurryLog = 6
	maxStep  = 61 // a prime, so that it meets every byte of a cell
)

func (m *matcher) reset(n int, o Options) {
	reach := bits.Len(uint(min(max(n, 256), o.Window) - 1))
	log := min(reach-1, maxTableLog)
	longLog := log
	if o.Depth > 0 {
		longLog = min(reach, maxChainLog)
	}
	cleared := func(table []uint32, log int) []uint32 {
		table = slices.Grow(table[:0], 1<<log)[:1<<log]
		clear(table)
		return table
	}
	*m = matcher{
		Options: o, short: cleared(m.short, log), long: cleared(m.long, longLog),
		prime: uint64(hashPrime) << (64 - 8*o.MinMatch), shift: uint(64 - log), recent: [2]int{1, 4},
	}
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
	s := search{data: data[:end], at: max(start, 4), done: start, found: slices.Grow(found, (end-start)/shortestMatch)}
	m.quickVector(&s)
	m.quickPortable(&s)
	return s.found
}

// matchStart moves the start of a match back, as far as done.
func matchStart(data []byte, at, distance, done int) int {
	for at > max(done, distance) && data[at-1] == data[at-1-distance] {
		at--
	}
	return at
}
