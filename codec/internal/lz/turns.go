package lz

import (
	"math/bits"
	"slices"
	"unsafe"
)

// turns finds matches in data that is mostly runs. A turn is a cell that differs from the one before.
// Only those are linked and looked up, so the time goes by their number and not by the bytes.
type turns struct {
	list      []turn // the first is a stand-in, where links end
	heads     [turnKeys][1 << turnLog]uint32
	size      int  // of a cell, or 0 before the first use
	pairsOnly bool // some turns have no other links
	// The list has every turn from one position up to another.
	from, linked int
	recent       [2]int // the last distances beyond a cell
}

// turn is a position, and for each key the number of the last turn before it that had the same.
type turn struct {
	at    uint32
	links [turnKeys]uint32
}

const (
	byCell = iota
	byPair // and the cell before
	byRun  // and the length of its run, and what follows that
	turnKeys
)

const (
	turnLog = 11
	// mostTurns bounds the list, which then starts anew.
	mostTurns = 1 << 17
	// turnHistory is how much is linked of what other searches have had.
	turnHistory = 2 * segmentSize
)

// link lists the turns of data[start:end], and of some before. It returns the first that is not before start.
func (t *turns) link(r *runs, data []byte, start, end int, k turnSearch) (first int) {
	size := k.size
	if size != t.size || t.pairsOnly && !k.skims() || start < t.from || len(t.list) > mostTurns {
		clear(t.heads[:])
		t.list, t.size, t.from, t.linked, t.recent = append(t.list[:0], turn{}), size, 0, 0, [2]int{}
	}
	t.pairsOnly = k.skims()
	if from := start - turnHistory; t.linked < from {
		t.from, t.linked = from, from
	}
	for t.linked < end {
		to := min(t.linked+segmentSize, end)
		t.enter(data, t.linked, to, r.compare(data, t.linked, to, size))
		t.linked = to
	}
	first, _ = slices.BinarySearchFunc(t.list[1:], start, func(u turn, at int) int { return int(u.at) - at })
	return 1 + first
}

// enter lists and links the turns of data[start:end], given which of its bytes repeat.
func (t *turns) enter(data []byte, start, end int, equal []uint64) {
	list, size, first := t.list, t.size, len(t.list)
	firsts := ^uint64(0) / (1<<size - 1)                 // a bit for the first byte of each cell
	one, two, four := (size-1)&1, (size-1)&2, (size-1)&4 // these shifts fold a cell into that bit
	for i, word := range equal {
		if word = ^word; word == 0 {
			continue
		}
		word |= word >> one
		word |= word >> two
		for word = (word | word>>four) & firsts; word != 0; word &= word - 1 {
			list = append(list, turn{at: uint32(start + 64*i + bits.TrailingZeros64(word))})
		}
	}
	for len(list) > first && int(list[len(list)-1].at) >= min(end, len(data)-7) {
		list = list[:len(list)-1]
	}
	src, prime := unsafe.Pointer(unsafe.SliceData(data)), primeOf(size)
	for i := first; i < len(list); i++ {
		at := int(list[i].at)
		cell := load64(src, at) * prime
		pair := (cell + bits.RotateLeft64(load64(src, max(at-size, 0))*prime, 32)) * secondPrime
		b := &t.heads[byPair][pair>>(64-turnLog)]
		if list[i].links[byPair], *b = *b, uint32(i); t.pairsOnly {
			continue
		}
		next := int(list[min(i+1, len(list)-1)].at)
		run := (cell + bits.RotateLeft64(load64(src, next)*hashPrime, 32) + uint64(next-at)) * secondPrime
		a, c := &t.heads[byCell][cell>>(64-turnLog)], &t.heads[byRun][run>>(64-turnLog)]
		list[i].links[byCell], list[i].links[byRun] = *a, *c
		*a, *c = uint32(i), uint32(i)
	}
	t.list = list
}
