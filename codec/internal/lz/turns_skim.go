package lz

import (
	"math/bits"
	"unsafe"
)

// skim is find with one candidate for each turn: the last between the same two cells, which in a map of
// regions is the same edge in the row above. It compares no runs, since the list has their lengths.
func (t *turns) skim(found []Sequence, data []byte, start, end, next, window int) []Sequence {
	src, size, list := unsafe.Pointer(unsafe.SliceData(data)), t.size, t.list
	cellMask := ^uint64(0) >> (64 - 8*size)
	changed := func(at, distance int) uint64 { return differs(src, at, distance) & cellMask }
	n, done := len(found), start
	found = found[:cap(found)]
	emit := func(from, to, distance int) {
		if found[n] = (Sequence{uint32(from - done), uint32(to - from), uint32(distance)}); to-from >= shortestMatch {
			n, done = n+1, to
		}
	}
	// The match in hand is a run, or else a copy of the runs up to the turn numbered source.
	from, distance, source := max(start, size), size, 0
	if start == 0 { // the first cell is a turn, but from nothing
		next++
	}
	for ; next < len(list) && int(list[next].at)+8 <= end; next++ {
		at := int(list[next].at)
		stop := at
		if source > 0 {
			source++
			ends := int(list[source].at) + distance
			if ends == at && changed(at, distance) == 0 {
				continue
			}
			stop = min(ends, at)
		}
		emit(from, stop, distance)
		like := int(list[next].links[byPair])
		listed := like > 1 && int(list[like-1].at) >= t.from // so are all the turns since
		if far := at - int(list[like].at); listed && far <= window && changed(at, far)|changed(at-size, far) == 0 {
			from, distance, source = max(stop, int(list[like-1].at)+far), far, like
			emit(stop, from, size)
			continue
		}
		fresh := changed(at, size)
		if source > 0 {
			emit(stop, at+bits.TrailingZeros64(fresh)/8, size)
		}
		from, distance, source = at+(bits.Len64(fresh)+7)/8, size, 0
	}
	if from < end {
		stop := matchEnd(src, from, distance, end)
		emit(from, stop, distance)
		emit(stop, matchEnd(src, stop, size, end), size)
	}
	return found[:n]
}
