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

// step is the cheapest way found to a position.
type step struct {
	price    int32
	literals uint16 // since the last match
	length   uint16 // of the match that ends here, if there are no literals
	recent   [3]uint32
}

const (
	priceShift = 8
	// plainlyLong is a length from which a match is taken without weighing what it covers.
	plainlyLong = 256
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
			case field == offsetField:
				price += symbol << priceShift
			case symbol >= exactSymbols:
				price += (4 + (symbol-exactSymbols)/2) << priceShift
			}
			o.cost[field][symbol] = int32(price)
		}
	}
}

func (o *optimizer) runPrice(literals uint16) int32 {
	return o.cost[runField][numberSymbol(int(literals))]
}

// find appends the sequences of data[start:end], which is within the last segment linked.
func (o *optimizer) find(found []Sequence, c *chains, data []byte, start, end int, recent [2]int) []Sequence {
	o.steps = slices.Grow(o.steps[:0], end-start+1)[:end-start+1]
	steps := o.steps
	for i := range steps {
		steps[i].price = math.MaxInt32
	}
	// A step's price includes that of the number of its literals, as if a match followed.
	steps[0] = step{recent: [3]uint32{uint32(recent[0]), uint32(recent[1]), uint32(recent[1])}}
	for at := start; at < end; at++ {
		here, next := &steps[at-start], &steps[at-start+1]
		price := here.price + o.cost[literalField][data[at]] + o.runPrice(here.literals+1) - o.runPrice(here.literals)
		if price <= next.price {
			*next = step{price: price, literals: here.literals + 1, recent: here.recent}
		}
		if at >= 4 && at < c.linked {
			if n := o.weighMatches(steps[at-start:], c, data[:end], at); n >= plainlyLong {
				at += n - 1
			}
		}
	}
	first := len(found)
	for i := len(steps) - 1 - int(steps[len(steps)-1].literals); i > 0; {
		match := steps[i]
		i -= int(match.length)
		found = append(found, Sequence{uint32(steps[i].literals), uint32(match.length), match.recent[0]})
		i -= int(steps[i].literals)
	}
	slices.Reverse(found[first:])
	return found
}

// weighMatches offers each match at a position to the steps after it, and returns the longest's length.
func (o *optimizer) weighMatches(steps []step, c *chains, data []byte, at int) (longest int) {
	src, here := unsafe.Pointer(unsafe.SliceData(data)), steps[0]
	longest = shortestMatch - 1
	// Cheaper distances come first, so only the lengths that they did not reach are offered.
	offer := func(distance int) {
		n := matchEnd(src, at, distance, len(data)) - at
		if n <= longest {
			return
		}
		offset, recent := offsetSymbol(uint32(distance), here.recent, here.literals > 0)
		base, from := here.price+o.cost[offsetField][offset]+o.runPrice(0), longest+1
		if n >= plainlyLong {
			from = max(from, n)
		}
		for length := from; length <= n; length++ {
			if price := base + o.cost[lengthField][numberSymbol(length-shortestMatch)]; price < steps[length].price {
				steps[length] = step{price: price, length: uint16(length), recent: recent}
			}
		}
		longest = n
	}
	for i, distance := range here.recent {
		if i > 0 || here.literals > 0 {
			offer(int(distance))
		}
	}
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
