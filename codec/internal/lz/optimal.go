package lz

import (
	"math"
	"slices"
	"unsafe"
)

// optimizer finds the cheapest way through a segment, at the prices that earlier
// sequences imply. It is for a format with Repeats.
type optimizer struct {
	prices
	steps []step
}

// step is the cheapest way found to a position that ends with a match.
type step struct {
	price    int32
	literals uint16 // before the match
	length   uint16
	recent   [3]uint32
}

// way is a step and the literals after it. Its price is without that of their number.
type way struct {
	price    int32
	literals uint16
	recent   [3]uint32
}

// unreached is a price to which others can still be added.
const unreached = math.MaxInt32 / 2

// plainlyLong is a length from which a match is taken without weighing what it covers.
const plainlyLong = 256

// find appends the sequences of data[start:end], which is within the last segment entered.
func (o *optimizer) find(found []Sequence, t *tree, data []byte, start, end int, recent [2]int) []Sequence {
	o.steps = slices.Grow(o.steps[:0], end-start+1)[:end-start+1]
	steps := o.steps
	for i := range steps {
		steps[i].price = unreached
	}
	steps[0] = step{recent: [3]uint32{uint32(recent[0]), uint32(recent[1]), uint32(recent[1])}}
	running := way{price: unreached}
	for at := start; at < end; at++ {
		ended := way{steps[at-start].price, 0, steps[at-start].recent}
		if at >= 4 {
			if n := o.weighMatches(steps[at-start:], &running, &ended, t, data[:end], at); n >= plainlyLong {
				at, running = at+n-1, way{price: unreached}
				continue
			}
		}
		if ended.price+o.leastRunPrice(1) < running.price+o.leastRunPrice(running.literals+1) {
			running = ended
		}
		running.price += o.cost[literalField][data[at]]
		running.literals++
	}
	first, i := len(found), end-start
	if running.price < steps[i].price {
		i -= int(running.literals)
	}
	for i > 0 {
		match := steps[i]
		found = append(found, Sequence{uint32(match.literals), uint32(match.length), match.recent[0]})
		i -= int(match.literals + match.length)
	}
	slices.Reverse(found[first:])
	return found
}

// weighMatches offers each match at a position to the steps after it, and returns the longest's length.
func (o *optimizer) weighMatches(steps []step, running, ended *way, t *tree, data []byte, at int) int {
	src := unsafe.Pointer(unsafe.SliceData(data))
	here, longest := running, shortestMatch-1
	// Cheaper distances come first, so only the lengths that they did not reach are offered.
	offer := func(distance int) {
		n := matchEnd(src, at, distance, len(data)) - at
		if n <= longest {
			return
		}
		offset, recent := offsetSymbol(uint32(distance), here.recent, here.literals > 0)
		base, from := here.price+o.runPrice(here.literals)+o.cost[offsetField][offset], longest+1
		if n >= plainlyLong {
			from = max(from, n)
		}
		for length := from; length <= n; length++ {
			if price := base + o.cost[lengthField][numberSymbol(length-shortestMatch)]; price < steps[length].price {
				steps[length] = step{price, here.literals, uint16(length), recent}
			}
		}
		longest = n
	}
	if running.literals > 0 { // only after a literal does the last distance have its short code
		offer(int(running.recent[0]))
	}
	if ended.price+o.runPrice(0) < running.price+o.runPrice(running.literals) {
		here, longest = ended, shortestMatch-1
	}
	offer(int(here.recent[1]))
	offer(int(here.recent[2]))
	for _, distance := range t.matches(at) {
		offer(int(distance))
	}
	return longest
}
