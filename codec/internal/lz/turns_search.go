package lz

import (
	"math/bits"
	"unsafe"
)

// turnSearch says how to search the turns. With no depth, they are skimmed.
type turnSearch struct{ size, depth int }

func (k turnSearch) skims() bool { return k.size > 0 && k.depth == 0 }

// find appends the sequences of data[start:end], whose first turn is next.
func (t *turns) find(found []Sequence, data []byte, start, end, next, depth int, o *Options) []Sequence {
	if depth == 0 {
		return t.skim(found, data, start, end, next, o.Window)
	}
	src, size := unsafe.Pointer(unsafe.SliceData(data)), t.size
	for at, done := max(start, size), start; at+8 <= end; {
		for next < len(t.list) && int(t.list[next].at) <= at {
			next++
		}
		// The last turn's cell repeats from where it is settled until the following turn.
		settled, following := min(int(t.list[next-1].at)+size, end), end-8
		if next < len(t.list) {
			following = min(int(t.list[next].at), following)
		}
		run := at
		if at < settled {
			run = matchEnd(src, at, size, settled)
		}
		turning := run < settled
		if !turning {
			run = matchEnd(src, max(run, following), size, end)
		}
		c := contest{src: src, at: at, limit: end, reach: min(at, o.Window), stop: max(run, at+shortestMatch-1)}
		if !o.Repeats { // deflate pays for the distance again in each piece
			c.limit = min(end, at+enoughMatch)
		}
		if run < c.limit {
			t.offer(&c, next, turning, depth)
		} else if run < end {
			run -= (run - at) % enoughMatch // the rest may be matched with what follows
		}
		if turning && c.stop < following+size {
			// A match that ends with this run saves only the new bytes of its first cell.
			fresh := settled
			for fresh > at+1 && data[fresh-1] == data[fresh-1-size] {
				fresh--
			}
			if literalBits*(fresh-at) < bits.Len(uint(c.distance))+lengthBits+1 {
				at = fresh
				continue
			}
		}
		if c.distance == 0 {
			c.stop, c.distance = run, size
		} else if c.distance != t.recent[0] {
			t.recent = [2]int{c.distance, t.recent[0]}
		}
		if c.stop < at+shortestMatch {
			at++
			continue
		}
		from := matchStart(data, at, c.distance, done)
		found = append(found, Sequence{uint32(from - done), uint32(c.stop - from), uint32(c.distance)})
		at, done = c.stop, c.stop
	}
	return found
}

// offer tries the distances at which the next turn has come before. Such a match covers
// the rest of the run too. Within the cell of the last turn, it tries that one's as well.
func (t *turns) offer(c *contest, next int, turning bool, depth int) {
	for _, distance := range t.recent {
		if distance > 0 && distance <= c.at && c.mayWin(distance) {
			c.try(distance)
		}
	}
	if turning {
		c.follow(t.list, next-1, byCell, 1)
		c.follow(t.list, next-1, byRun, depth/2)
	}
	if next < len(t.list) {
		c.follow(t.list, next, byRun, depth/2)
		c.follow(t.list, next, byPair, depth)
	}
}

// contest is the longest match so far at a position. It has no distance until one beats the run there.
type contest struct {
	src            unsafe.Pointer
	at, limit      int
	reach          int // the greatest distance
	stop, distance int
}

// mayWin tests the two bytes at which most distances fail.
func (c *contest) mayWin(distance int) bool {
	return c.stop < c.limit && load16(c.src, c.stop-1) == load16(c.src, c.stop-1-distance)
}

func (c *contest) try(distance int) {
	src, at := c.src, c.at
	for at+32 <= c.limit && differs(src, at, distance)|differs(src, at+8, distance)|differs(src, at+16, distance)|differs(src, at+24, distance) == 0 {
		at += 32
	}
	if stop := matchEnd(src, at, distance, c.limit); stop > c.stop {
		c.stop, c.distance = stop, distance
	}
}

// follow tries the distances from a turn to some earlier ones with its key.
func (c *contest) follow(list []turn, from, key, depth int) {
	at := list[from].at
	for i := list[from].links[key]; i > 0 && depth > 0; i, depth = list[i].links[key], depth-1 {
		distance := int(at - list[i].at)
		if distance > c.reach {
			return
		}
		if c.mayWin(distance) {
			c.try(distance)
		}
	}
}
