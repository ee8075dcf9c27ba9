package lz

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// optimizer finds the cheapest way through a segment, at the prices that earlier
// sequences imply. It is for a format with Repeats.
type optimizer struct {
	prices
	steps []step
}

// prices holds what each symbol costs, and the counts from which that follows.
type prices struct {
	seen [fields][256]uint32
	cost [fields][256]int32 // in 256ths of a bit, extra bits included
	// leastRun is the cost of the cheapest run that is as long as each, or longer. A run that
	// is judged by its length so far would be given up just before the length that most have.
	leastRun [2 * exactSymbols]int32
}

// What is priced. Here the symbols are nearer to zstd's than a block's bins are.
const (
	literalField = iota
	runField
	lengthField
	offsetField
	fields
)

// exactSymbols is how many small numbers have a symbol each. Each power of two after them has two.
const exactSymbols = 32

func numberSymbol(n int) uint8 {
	if n < exactSymbols {
		return uint8(n)
	}
	extra := bits.Len(uint(n)) - 2
	return uint8(exactSymbols - 10 + 2*extra + n>>extra)
}

// offsetSymbol gives that of a distance, which is also its extra bits, and the recent distances after it.
func offsetSymbol(distance uint32, r [3]uint32, literals bool) (uint8, [3]uint32) {
	switch {
	case distance == r[0] && literals:
		return 0, r
	case distance == r[1] && !literals:
		return 0, [3]uint32{distance, r[0], r[2]}
	case distance == r[1]:
		return 1, [3]uint32{distance, r[0], r[2]}
	case distance == r[2]:
		return 1, [3]uint32{distance, r[0], r[1]}
	}
	return uint8(bits.Len32(distance+3) - 1), [3]uint32{distance, r[0], r[1]}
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

const (
	priceShift = 8
	// plainlyLong is a length from which a match is taken without weighing what it covers.
	plainlyLong = 256
	// reuseBits is the most that a new distance is worth beyond its own match.
	reuseBits = 2
	// optimalDepth is the links to follow at each position.
	optimalDepth = 48
)

// learn sets the prices by a block, and with remember by those before it too.
func (o *optimizer) learn(b *Block, remember bool) {
	for field := range o.seen {
		for i := range o.seen[field] {
			if o.seen[field][i] /= 2; !remember {
				o.seen[field][i] = 0
			}
		}
	}
	const weight = 4 // of a symbol, against the 1 that each has anyway
	if !b.Noise {
		for literal, count := range b.Counts() {
			o.seen[literalField][literal] += weight * count
		}
	}
	var recent [3]uint32
	for _, s := range b.Sequences {
		var offset uint8
		offset, recent = offsetSymbol(s.Distance, recent, s.Literals > 0)
		o.seen[offsetField][offset] += weight
		o.seen[runField][numberSymbol(int(s.Literals))] += weight
		o.seen[lengthField][numberSymbol(int(s.Length-shortestMatch))] += weight
	}
	for field, symbols := range [...]int{literalField: 256, runField: 2 * exactSymbols, lengthField: 2 * exactSymbols, offsetField: lengthShift} {
		seen, total := o.seen[field][:symbols], uint32(symbols)
		for _, count := range seen {
			total += count
		}
		for symbol, count := range seen {
			price := (huffman.Log2(total) - huffman.Log2(count+1)) >> (huffman.LogShift - priceShift)
			switch {
			case field == literalField:
				price = min(max(price, 1<<priceShift), 11<<priceShift)
			case len(b.Sequences) == 0 && !remember: // matches start cheap, to be tried at all
				if price = 2 << priceShift; field == offsetField {
					price += symbol << priceShift
				}
			case field == offsetField && symbol > 1:
				// Where distances are mostly used again, a new one also pays for later matches.
				price += symbol<<priceShift - int(seen[0]+seen[1])*reuseBits<<priceShift/int(total)
			case field == offsetField:
				price += symbol << priceShift
			case symbol >= exactSymbols:
				price += (4 + (symbol-exactSymbols)/2) << priceShift
			}
			o.cost[field][symbol] = int32(price)
		}
	}
	least := int32(unreached)
	for symbol := range slices.Backward(o.leastRun[:]) {
		least = min(least, o.cost[runField][symbol])
		o.leastRun[symbol] = least
	}
}

func (o *optimizer) runPrice(literals uint16) int32 {
	return o.cost[runField][numberSymbol(int(literals))]
}

func (o *optimizer) leastRunPrice(literals uint16) int32 {
	return o.leastRun[numberSymbol(int(literals))]
}

// find appends the sequences of data[start:end], which is within the last segment linked.
func (o *optimizer) find(found []Sequence, c *chains, data []byte, start, end int, recent [2]int) []Sequence {
	o.steps = slices.Grow(o.steps[:0], end-start+1)[:end-start+1]
	steps := o.steps
	for i := range steps {
		steps[i].price = unreached
	}
	steps[0] = step{recent: [3]uint32{uint32(recent[0]), uint32(recent[1]), uint32(recent[1])}}
	running := way{price: unreached}
	for at := start; at < end; at++ {
		ended := way{steps[at-start].price, 0, steps[at-start].recent}
		if at >= 4 && at < c.linked {
			if n := o.weighMatches(steps[at-start:], &running, &ended, c, data[:end], at); n >= plainlyLong {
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
func (o *optimizer) weighMatches(steps []step, running, ended *way, c *chains, data []byte, at int) int {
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
	follow := func(links []uint32, depth, enough int) {
		for distance := 0; depth > 0 && longest < min(enough, len(data)-at); depth-- {
			further := at - int(*ring(links, at-distance))
			if further <= distance || further > c.window {
				return
			}
			if distance = further; data[at+longest] == data[at+longest-distance] {
				offer(distance)
			}
		}
	}
	follow(c.links[short], optimalDepth/3, c.hashed)
	follow(c.links[long], optimalDepth, plainlyLong)
	return longest
}
