package lz

import "unsafe"

// search is the place reached by a quick search.
type search struct {
	data  []byte // to the end of the segment
	at    int    // the next position to try
	done  int    // the end of the last match
	found []Sequence
}

// span is how much of each candidate is compared. Only the best is followed further.
const span = 32

// quickPortable takes the last distance if it matches and has a short code.
// Otherwise it takes the best of that and the last places with the position's two hashes.
// All are compared from the next byte on, so a match that starts there can win too.
func (m *matcher) quickPortable(s *search) {
	src, end := unsafe.Pointer(unsafe.SliceData(s.data)), len(s.data)
	at, done, last, shift := s.at, s.done, m.last, m.shift&63
	// exchange enters at, and returns the distance to a position with its key, or else last.
	exchange := func(table []uint32, hash uint64) int {
		place, entry := slot(table, hash>>shift), tagged(hash, at)
		distance := entry - *place
		if *place = entry; distance-1 >= uint32(min(m.Window, at)) {
			return last
		}
		return int(distance)
	}
	enter := func(at int) {
		long, short := load64(src, at)*hashPrime, load64(src, at)*m.prime
		*slot(m.long, long>>shift), *slot(m.short, short>>shift) = tagged(long, at), tagged(short, at)
	}
	for at+9 <= end {
		word := load64(src, at)
		long, short := exchange(m.long, word*hashPrime), exchange(m.short, word*m.prime)
		distance, stop := last, 0
		switch {
		case m.Repeats && load32(src, at+1-last) == uint32(word>>8):
			stop = matchEnd(src, at+5, last, end)
		case load32(src, at-long) == uint32(word) || load32(src, at-short) == uint32(word):
			limit := min(at+span, end)
			best := max(score(src, at, long, limit), score(src, at, last, limit))
			if short != long {
				best = max(best, score(src, at, short, limit))
			}
			if distance, stop = at-int(uint32(best>>8)), at+int(uint8(best)); stop == at+span {
				stop = matchEnd(src, stop, distance, end)
			}
			// The next matches mostly start as this one's edges do.
			if enter(at + 1); stop+8 <= end {
				enter(stop - 4)
				enter(stop - 3)
				enter(stop - 2)
				enter(stop - 1)
			}
		default:
			at += min(1+(at-done)>>(m.hurry&63), maxStep)
			continue
		}
		start := matchStart(s.data, at+1, distance, done)
		s.found = append(s.found, Sequence{uint32(start - done), uint32(stop - start), uint32(distance)})
		at, done, last = stop, stop, distance
	}
	m.last = last
}

// score packs what a distance matches so that the best is greatest: the number of
// bytes, then its position, and in the low byte how far on it stops.
func score(src unsafe.Pointer, at, distance, limit int) uint64 {
	n := uint64(matchEnd(src, at+1, distance, limit) - at)
	matched := n - 1
	if uint8(load32(src, at)) == uint8(load32(src, at-distance)) {
		matched++
	}
	return matched<<40 | uint64(at-distance)<<8 | n
}
