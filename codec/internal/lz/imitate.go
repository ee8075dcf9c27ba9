package lz

import "unsafe"

// imitator finds about the matches that zlib would, which tells the size that a level promises.
// Our own searches do far better on some data, and to match them would take needless time.
type imitator struct {
	// Positions count from where the window starts, and from 1.
	heads [1 << 15]uint16
	links [zlibWindow + segmentSize + 1]uint16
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
	hash, links := uint32(0), z.links[:len(data)]
	for i, b := range data {
		if hash = hash<<5 ^ uint32(b); i >= 2 {
			head := &z.heads[hash%uint32(len(z.heads))]
			links[i-1], *head = *head, uint16(i-1)
		}
	}
}

// longest finds a match that is longer than the one at the byte before, or else returns no distance.
func (z *imitator) longest(data []byte, at, before int, level zlibLevel) (length, distance int) {
	src, end, depth := unsafe.Pointer(unsafe.SliceData(data)), min(at+enoughMatch, len(data)), level.depth
	if before >= level.good {
		depth /= 4
	}
	length = max(before, shortestMatch-1)
	for link := int(z.links[at+1]); link > max(at+1-zlibWindow, 0) && depth > 0 && at+length < end; link, depth = int(z.links[link]), depth-1 {
		if data[link-1+length] != data[at+length] {
			continue
		}
		if n := matchEnd(src, at, at+1-link, end) - at; n > length {
			if length, distance = n, at+1-link; n >= level.nice {
				break
			}
		}
	}
	if length == shortestMatch && distance > tooFar && level.lazy > 0 {
		return 0, 0
	}
	return length, distance
}
