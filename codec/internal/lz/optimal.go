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
	primed  bool // the prices are for the class in hand
	steps   []step
	recents [][3]uint32        // the distances after each step that has been passed
	lengths [mostCompared]step // what each adds to a step
}

// step is the cheapest way found to a position that ends with a match. From the top, it has the
// price, the match's length, the literals before it, and the choice of its distance. So the least is the best.
type step uint64

const (
	choiceBits = 6
	countBits  = 15
	stepPrice  = choiceBits + 2*countBits
	// treeChoice is that of the tree's first match. The recent distances come before it.
	treeChoice = 3
	// unreached is a price to which others can still be added.
	unreached = math.MaxUint64 >> stepPrice / 2
)

func newStep(price int32, length, literals, choice int) step {
	return step(price)<<stepPrice | step(length)<<(choiceBits+countBits) | step(literals)<<choiceBits | step(choice)
}

func (s step) price() int32  { return int32(s >> stepPrice) }
func (s step) length() int   { return int(s >> (choiceBits + countBits) & (1<<countBits - 1)) }
func (s step) literals() int { return int(s >> choiceBits & (1<<countBits - 1)) }
func (s step) choice() int   { return int(s & (1<<choiceBits - 1)) }

// way is a step and the literals after it. Its price is without that of their number.
type way struct {
	price    int32
	literals int
}

// find appends the sequences of data[start:end], which is within the last segment entered.
func (o *optimizer) find(found []Sequence, t *tree, data []byte, start, end int, recent [2]int) []Sequence {
	o.begin(end-start, recent)
	running := way{price: unreached}
	for at := start; at < end; at++ {
		ended := way{price: o.arrive(t, at-start, at)}
		if at >= 4 {
			if n := o.weighMatches(running, ended, t, data[:end], at-start, at); n >= t.enough {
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
	if running.price < o.arrive(t, i, end) {
		i -= running.literals
	}
	for i > 0 {
		s := o.steps[i]
		found = append(found, Sequence{uint32(s.literals()), uint32(s.length()), o.recents[i][0]})
		i -= s.literals() + s.length()
	}
	slices.Reverse(found[first:])
	return found
}

func (o *optimizer) begin(n int, recent [2]int) {
	o.steps, o.recents = slices.Grow(o.steps[:0], n+1)[:n+1], slices.Grow(o.recents[:0], n+1)[:n+1]
	for i := range o.steps {
		o.steps[i] = newStep(unreached, 0, 0, 0)
	}
	o.steps[0], o.recents[0] = 0, [3]uint32{uint32(recent[0]), uint32(recent[1]), uint32(recent[1])}
	for n := shortestMatch; n < len(o.lengths); n++ {
		o.lengths[n] = o.lengthStep(n)
	}
}

// lengthStep is what a match's length adds to its step.
func (o *optimizer) lengthStep(n int) step {
	return newStep(o.cost[lengthField][numberSymbol(n-shortestMatch)], n, 0, 0)
}

// arrive works out the recent distances after step i, which is now final, and returns its price.
func (o *optimizer) arrive(t *tree, i, at int) int32 {
	s := o.steps[i]
	if s.length() == 0 {
		return s.price()
	}
	before := &o.recents[i-s.length()-s.literals()]
	var distance uint32
	if k := s.choice(); k < treeChoice {
		distance = before[k]
	} else {
		distance = t.matches(at - s.length())[k-treeChoice]
	}
	after := &o.recents[i]
	after[0], after[1], after[2] = recentAfter(distance, before, s.literals() > 0)
	return s.price()
}

// weighMatches offers each match at a position to the steps after step i, and returns the longest's length.
func (o *optimizer) weighMatches(running, ended way, t *tree, data []byte, i, at int) int {
	src, steps := unsafe.Pointer(unsafe.SliceData(data)), o.steps[i:]
	here, longest := running, shortestMatch-1
	price, recent := here.price+o.runPrice(here.literals), &o.recents[i-here.literals]
	// Cheaper distances come first, so only the lengths that they did not reach are offered.
	offer := func(distance uint32, choice int) {
		if at+longest >= len(data) || load16(src, at+longest-1) != load16(src, at+longest-1-int(distance)) {
			return
		}
		n := matchEnd(src, at, int(distance), len(data)) - at
		if n <= longest {
			return
		}
		base := newStep(price+o.cost[offsetField][offsetSymbol(distance, recent, here.literals > 0)], 0, here.literals, choice)
		if n >= t.enough {
			steps[n] = min(steps[n], base+o.lengthStep(n))
		} else {
			lower(steps[longest+1:n+1], o.lengths[longest+1:], base)
		}
		longest = n
	}
	if running.literals > 0 { // only after a literal does the last distance have its short code
		offer(recent[0], 0)
	}
	if other := ended.price + o.runPrice(0); other < price {
		here, longest, price, recent = ended, shortestMatch-1, other, &o.recents[i]
	}
	offer(recent[1], 1)
	offer(recent[2], 2)
	for k, distance := range t.matches(at) {
		offer(distance, treeChoice+k)
	}
	return longest
}

// lower has no branch to guess, which is why a step is one number.
func lower(steps, lengths []step, base step) {
	lengths = lengths[:len(steps)]
	for i, s := range steps {
		steps[i] = min(s, base+lengths[i])
	}
}
