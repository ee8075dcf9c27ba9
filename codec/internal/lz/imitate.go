package lz

import "unsafe"

// imitator finds about the matches that zlib would, which tells the size that a level promises.
// Our own searches do far better on some data, and to match them would take needless time.
type imitator struct {
	// Positions count from where the window starts, and from 1.
	heads [1 << 15]uint16
	links [1 << 16]uint16
}

const (
	zlibWindow = 32 << 10
	// tooFar is the distance beyond which a lazy level takes no match of the shortest length.
	tooFar = 4096
)

// zlibLevel is how hard one of zlib's levels searches.
type zlibLevel struct {
	depth int // the links to follow
	good  int // after a match this long, a quarter of them
	lazy  int // after one this long, none
	nice  int // a match this long ends the search
}

// The last two go less deep than zlib does, where that would take very long.
var zlibLevels = [...]zlibLevel{
	1: {4, 4, 0, 8}, {8, 4, 0, 16}, {32, 4, 0, 32}, {16, 4, 4, 16}, {32, 8, 16, 32},
	{128, 8, 16, 128}, {256, 8, 32, 128}, {512, 32, 128, enoughMatch}, {1024, 32, enoughMatch, enoughMatch},
}

// find appends the sequences of data[start:], which is at most a segment.
func (z *imitator) find(found []Sequence, data []byte, start int, level zlibLevel) []Sequence {
	from := max(start-zlibWindow, 0)
	data, start = data[from:], start-from
	z.link(data)
	for at, done := start, start; at+shortestMatch < len(data); {
		length, distance := z.longest(data, at, 0, level)
		if distance == 0 {
			at++
			continue
		}
		for length < level.lazy && at+1+shortestMatch < len(data) {
			longer, further := z.longest(data, at+1, length, level)
			if further == 0 {
				break
			}
			at, length, distance = at+1, longer, further
		}
		found = append(found, Sequence{uint32(at - done), uint32(length), uint32(distance)})
		at += length
		done = at
	}
	return found
}

// link hashes as zlib does, since the collisions use up some of its depth.
func (z *imitator) link(data []byte) {
	clear(z.heads[:])
	src := unsafe.Pointer(unsafe.SliceData(data))
	for at := 0; at+shortestMatch < len(data); at++ {
		word := load32(src, at)
		head, place := &z.heads[(word<<10^word>>3&0x1fe0^word>>16&0xff)%uint32(len(z.heads))], uint16(at+1)
		z.links[place], *head = *head, place
	}
}

// longest finds a match that is longer than the one at the byte before, or else returns no distance.
func (z *imitator) longest(data []byte, at, before int, level zlibLevel) (length, distance int) {
	src, end, depth := unsafe.Pointer(unsafe.SliceData(data)), min(at+enoughMatch, len(data)), level.depth
	if before >= level.good {
		depth /= 4
	}
	length = max(before, shortestMatch-1)
	if at+length >= end {
		return 0, 0
	}
	lowest := uint16(max(at+1-zlibWindow, 0))
	for link := z.links[uint16(at+1)]; link > lowest && depth > 0; link, depth = z.links[link], depth-1 {
		// Most fail at the two bytes that would make them longer.
		if load16(src, int(link)+length-2) != load16(src, at+length-1) {
			continue
		}
		if n := matchEnd(src, at, at+1-int(link), end) - at; n > length {
			if length, distance = n, at+1-int(link); n >= level.nice || at+n == end {
				break
			}
		}
	}
	if length == shortestMatch && distance > tooFar && level.lazy > 0 {
		return 0, 0
	}
	return length, distance
}
