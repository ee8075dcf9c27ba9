package lz

import (
	"math/bits"
	"unsafe"
)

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
	mask := len(m.long) - 1
	for i := max(m.hashed, at-enoughMatch); i <= at; i++ {
		head := slot(m.short, load64(src, i)*m.prime>>(m.shift&63))
		m.long[i&mask], *head = *head, uint32(i)
	}
	m.hashed, best.stop = at+1, at+shortestMatch
	try := func(distance, cost int) {
		// Only a match that reaches as far as the best can beat it.
		if load32(src, best.stop-4) == load32(src, best.stop-4-distance) {
			stop := matchEnd(src, at, distance, end)
			if gain := 6*(stop-at) - cost; stop >= at+shortestMatch && gain > best.gain {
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
