package lz

import (
	"math/bits"
	"unsafe"
)

// scout notices data that repeats from afar. A search for runs is blind to it, and small tables forget it.
// It enters one position of each stretch, so looking up all of one stretch finds any long repeat there.
type scout struct {
	table  []uint32
	shift  uint
	window int
	last   int // the distance last found, since the table forgets some
}

// stretch is a prime, so that it meets every byte of a cell.
const stretch = 127

func (s *scout) reset(n int, o Options) {
	log := max(bits.Len(uint(min(n, o.Window)/stretch))+2, 1)
	*s = scout{table: cleared(s.table, log), shift: uint(64 - log), window: o.Window}
}

func (s *scout) slot(src unsafe.Pointer, at int) *uint32 {
	return slot(s.table, (load64(src, at)*hashPrime+load64(src, at+8)*secondPrime)>>(s.shift&63))
}

func (s *scout) enter(data []byte, start, end int) {
	src := unsafe.Pointer(unsafe.SliceData(data))
	for at := start; at+16 <= end; at += stretch {
		*s.slot(src, at) = uint32(at)
	}
}

// look returns the distance of a long repeat in a segment that is more than runs at a distance, or 0.
func (s *scout) look(data []byte, start, end, runs int) int {
	src, middle := unsafe.Pointer(unsafe.SliceData(data)), (start+end)/2
	if middle+2*stretch > end {
		return 0
	}
	s.enter(data, start, middle)
	for at := middle; at < middle+stretch; at++ {
		distance := at - int(*s.slot(src, at))
		if at == middle && s.last > 0 {
			distance = s.last
		}
		if distance <= 0 || distance > s.window || distance != s.last && load64(src, at) != load64(src, at-distance) {
			continue
		}
		stop, allowed := matchEnd(src, at, distance, at+stretch), 0
		if distance > zlibWindow { // a later frame may differ here and there, and only the scout sees so far
			allowed = stretch / 16
		}
		if (stop-at == stretch || allowed > 0) && repeats(data, at, distance, runs, allowed) {
			s.last = shortestPeriod(src, at+stretch, distance)
			return s.last
		}
		at = stop
	}
	return 0
}

// repeats says that a stretch differs from an earlier one in no more bytes than allowed, and is more than runs.
// Where those are long, it takes more than a stretch to tell.
func repeats(data []byte, start, distance, runs, allowed int) bool {
	const telling = 16 // bytes that no run covers
	changes := 0
	for at := start; allowed >= 0 && (at < start+stretch || changes < telling && at < min(start+8*stretch, len(data))); at++ {
		if data[at] != data[at-distance] {
			allowed--
		} else if data[at] != data[at-runs] {
			changes++
		}
	}
	return allowed >= 0 && changes >= telling
}

// shortestPeriod divides the distance of a repeat that reaches end while that still matches, since the table has only some multiples.
func shortestPeriod(src unsafe.Pointer, end, distance int) int {
	for _, factor := range [...]int{2, 3, 5, 7} {
		for distance%factor == 0 && matchEnd(src, end-stretch, distance/factor, end) == end {
			distance /= factor
		}
	}
	return distance
}
