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
	// laterGain is the bytes by which a match must outreach another to be worth a literal before it.
	laterGain = 2
	// resumeShift keeps the five bytes with which the distance before the last must go on, to be taken up again.
	resumeShift = 24
)

// quickPortable takes the last distance if it matches from the next byte on, and has a short code.
// Otherwise it takes the last place with the position's long hash, or else with its short one,
// unless that match is short and the next byte's long hash leads to a much longer one.
func (m *matcher) quickPortable(s *search) {
	src, end := unsafe.Pointer(unsafe.SliceData(s.data)), len(s.data)
	at, done, last, prior, shift := s.at, s.done, m.last, m.prior, m.shift&63
	// exchange enters a position, and returns the distance to one with its key, or else the fallback.
	exchange := func(table []uint32, prime uint64, position, fallback int) int {
		hash := load64(src, position) * prime
		place, entry := slot(table, hash>>shift), tagged(hash, position)
		distance := entry - *place
		if *place = entry; distance-1 >= uint32(min(m.Window, at)) {
			return fallback
		}
		return int(distance)
	}
	enter := func(table []uint32, prime uint64, position int) {
		hash := load64(src, position) * prime
		*slot(table, hash>>shift) = tagged(hash, position)
	}
	for at+9 <= end {
		distance, stop := exchange(m.long, hashPrime, at, exchange(m.short, m.prime, at, last)), 0
		switch {
		case last&m.dear == 0 && load32(src, at+1-last) == load32(src, at+1):
			distance, stop = last, matchEnd(src, at+5, last, end)
		case load32(src, at-distance) == load32(src, at):
			limit := min(at+span, end)
			later := exchange(m.long, hashPrime, at+1, distance)
			stop = matchEnd(src, at, distance, limit)
			if further := matchEnd(src, at+1, later, limit); stop < at+8 && further > stop+laterGain {
				distance, stop = later, further
			}
			if stop == at+span {
				stop = matchEnd(src, stop, distance, end)
			}
			last, prior = distance, last
		default:
			at += min(1+(at-done)>>(m.hurry&63), maxStep)
			continue
		}
		start := matchStart(s.data, at+1, distance, done)
		s.found = append(s.found, Sequence{uint32(start - done), uint32(stop - start), uint32(distance)})
		if stop+8 <= end {
			// The next matches mostly start as this one's edges do.
			enter(m.long, hashPrime, at+2)
			enter(m.short, m.prime, at+2)
			enter(m.long, hashPrime, stop-4)
			enter(m.long, hashPrime, stop-2)
			enter(m.short, m.prime, stop-1)
			if prior&m.dear == 0 && differs(src, stop, prior)<<resumeShift == 0 {
				last, prior = prior, last
			}
		}
		at, done = stop, stop
	}
	m.last, m.prior = last, prior
}
