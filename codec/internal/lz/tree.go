package lz

import (
	"math/bits"
	"unsafe"
)

// tree sorts earlier positions by the bytes that follow them, in a binary tree for each hash of
// their first three. Every node is newer than those below it, so the way down to a position's
// place passes the nearest match of each length. Chains would need thousands of links for that.
type tree struct {
	roots    []uint32 // by hash; 0 is no position
	children []uint32 // a ring: for each position, the root of what sorts before it, and of what sorts after
	shift    uint
	reach    int // the greatest distance
	enough   int // as in the options; half of it bounds the way down, below which all is forgotten

	// The matches of the last segment entered, since it may be parsed several times.
	start     int
	firsts    []uint32 // for each position, where its distances start
	distances []uint32
}

const (
	// treeLog bounds the positions that are kept, and rootsLog the hashes.
	treeLog, rootsLog = 20, 17
	// mostCompared is the bytes by which positions are sorted.
	mostCompared = 256
	// mostMatches bounds those of one position.
	mostMatches = 32
)

func (t *tree) reset(n int, o Options) {
	log := min(bits.Len(uint(min(max(n, 256), o.Window)-1)), treeLog)
	t.roots, t.shift = cleared(t.roots, min(log, rootsLog)), uint(64-min(log, rootsLog))
	t.children, t.reach, t.enough = sized(t.children, 2<<log), 1<<log-1, o.Enough
}

// enter finds the matches of data[start:end], which lies after all that has been entered.
func (t *tree) enter(data []byte, start, end int) {
	t.start, t.firsts, t.distances = start, t.firsts[:0], t.distances[:0]
	for at, covered, distance := start, 0, 0; at < end; at++ {
		t.firsts = append(t.firsts, uint32(len(t.distances)))
		if at+t.enough <= covered { // the earlier copy serves as well
			t.distances = append(t.distances, uint32(distance))
		} else if at > 0 && at+8 <= len(data) && t.insert(data, at) >= t.enough {
			distance = int(t.distances[len(t.distances)-1])
			covered = matchEnd(unsafe.Pointer(unsafe.SliceData(data)), at, distance, min(end+mostCompared, len(data)))
		}
	}
	t.firsts = append(t.firsts, uint32(len(t.distances)))
}

// matches is the distances of a position's matches, each longer and further than the one before.
func (t *tree) matches(at int) []uint32 {
	return t.distances[t.firsts[at-t.start]:t.firsts[at-t.start+1]]
}

// longest appends the sequences of data[start:] that take the longest match at each place.
func (t *tree) longest(found []Sequence, data []byte, start int) []Sequence {
	for at, done := start, start; at < len(data); at++ {
		distances := t.matches(at)
		if len(distances) == 0 {
			continue
		}
		distance := int(distances[len(distances)-1])
		if n := MatchLen(data[at:], data[at-distance:]); n >= shortestMatch {
			found = append(found, Sequence{uint32(at - done), uint32(n), uint32(distance)})
			at, done = at+n-1, at+n
		}
	}
	return found
}

// insert makes a position the root of its tree, lists the matches that it passes, and returns the longest's length.
func (t *tree) insert(data []byte, at int) (longest int) {
	src, end := unsafe.Pointer(unsafe.SliceData(data)), min(at+mostCompared, len(data))
	children, lowest := t.children, max(at-t.reach, 1)
	found, room := t.distances, len(t.distances)+mostMatches
	longest = shortestMatch - 1
	root := slot(t.roots, load64(src, at)*primeOf(shortestMatch)>>(t.shift&63))
	node := int(*root)
	*root = uint32(at)
	// On each side: the link that the next node there is to hang from, and the bytes that the last one shared.
	before, after := ring(children, 2*at), ring(children, 2*at+1)
	sharedBefore, sharedAfter := 0, 0
	for depth := t.enough / 2; depth > 0 && node >= lowest; depth-- {
		left, right := ring(children, 2*node), ring(children, 2*node+1)
		smaller, larger := *left, *right
		n := matchEnd(src, at+min(sharedBefore, sharedAfter), at-node, end) - at
		if n > longest {
			longest, found = n, append(found[:min(len(found), room-1)], uint32(at-node))
		}
		switch {
		case at+n == end: // the two cannot be told apart, so the new one takes the old one's place
			*before, *after, t.distances = smaller, larger, found
			return longest
		case data[node+n] < data[at+n]:
			*before, before, sharedBefore, node = uint32(node), right, n, int(larger)
		default:
			*after, after, sharedAfter, node = uint32(node), left, n, int(smaller)
		}
	}
	*before, *after, t.distances = 0, 0, found
	return longest
}
