package lz

import "unsafe"

// search is the place reached by a quick search.
type search struct {
	data  []byte // to the end of the segment
	at    int    // the next position to try
	done  int    // the end of the last match
	found []Sequence
}

const (
	// span is how much of each candidate is compared. Only the best is followed further.
	span = 32
	// repeatBonus is the bytes that a format's code for the last distance saves.
	repeatBonus = 2
)

// quickPortable tries four distances at each position that may match: those of
// the last places with its long hash, its short hash and the next byte's long
// hash, and the last distance. It takes the one that matches most. As they are
// compared from the next byte on, a match that starts there can win too.
func (m *matcher) quickPortable(s *search) {
	src, end := unsafe.Pointer(unsafe.SliceData(s.data)), len(s.data)
	at, done, last, shift, bonus := s.at, s.done, m.recent[0], m.shift&63, 0
	if m.Repeats {
		bonus = repeatBonus
	}
	// exchange enters a position, and returns the distance to the one that it replaces, or else last.
	exchange := func(slot *uint32, at int) int {
		distance := at - int(*slot)
		if *slot = uint32(at); uint(distance-1) >= uint(m.Window) {
			return last
		}
		return distance
	}
	for at+9 <= end {
		word := load64(src, at)
		long, short := exchange(slot(m.long, word*hashPrime>>shift), at), exchange(slot(m.short, word*m.prime>>shift), at)
		if load32(src, at-long) != uint32(word) && load32(src, at-short) != uint32(word) &&
			(!m.Repeats || load32(src, at+1-last) != uint32(word>>8)) {
			at += min(1+(at-done)>>hurryLog, maxStep)
			continue
		}
		word = load64(src, at+1)
		next := min(exchange(slot(m.long, word*hashPrime>>shift), at+1), at)
		*slot(m.short, word*m.prime>>shift) = uint32(at + 1)

		limit := min(at+span, end)
		best := score(src, at, last, limit, bonus)
		for _, distance := range [...]int{long, short, next} {
			if distance != last {
				best = max(best, score(src, at, distance, limit, 0))
			}
		}
		distance, stop := at-int(uint32(best>>8)), at+int(uint8(best))
		if stop == at+span {
			stop = matchEnd(src, stop, distance, end)
		}
		start := matchStart(s.data, at+1, distance, done)
		if stop-start < shortestMatch {
			at++
			continue
		}
		s.found = append(s.found, Sequence{uint32(start - done), uint32(stop - start), uint32(distance)})
		// The next matches mostly start as this one ends.
		for i := stop - 4; i < stop && stop+8 <= end; i++ {
			word = load64(src, i)
			*slot(m.long, word*hashPrime>>shift), *slot(m.short, word*m.prime>>shift) = uint32(i), uint32(i)
		}
		at, done, last = stop, stop, distance
	}
	m.recent[0] = last
}

// score packs what a distance matches so that the best is greatest: the number of
// bytes and a bonus, then its position, and in the low byte how far on it stops.
func score(src unsafe.Pointer, at, distance, limit, bonus int) uint64 {
	n := matchEnd(src, at+1, distance, limit) - at
	if uint8(load32(src, at)) == uint8(load32(src, at-distance)) {
		bonus++
	}
	return uint64(n+bonus)<<40 | uint64(at-distance)<<8 | uint64(n)
}
