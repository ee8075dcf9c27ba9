package lz

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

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

// offsetSymbol gives that of a distance, which is also its extra bits.
func offsetSymbol(distance uint32, recent *[3]uint32, literals bool) uint8 {
	switch {
	case distance == recent[0] && literals, distance == recent[1] && !literals:
		return 0
	case distance == recent[1], distance == recent[2]:
		return 1
	}
	return uint8(bits.Len32(distance+3) - 1)
}

// recentAfter is the recent distances after a match.
func recentAfter(distance uint32, recent *[3]uint32, literals bool) (_, _, _ uint32) {
	switch {
	case distance == recent[0] && literals:
		return recent[0], recent[1], recent[2]
	case distance == recent[1]:
		return distance, recent[0], recent[2]
	}
	return distance, recent[0], recent[1]
}

const (
	priceShift = 8
	// reuseBits is the most that a new distance is worth beyond its own match.
	reuseBits = 2
)

// learn sets the prices by a block, and with remember by those before it too.
func (p *prices) learn(b *Block, remember bool) {
	for field := range p.seen {
		for i := range p.seen[field] {
			if p.seen[field][i] /= 2; !remember {
				p.seen[field][i] = 0
			}
		}
	}
	const weight = 4 // of a symbol, against the 1 that each has anyway
	if !b.Noise {
		for literal, count := range b.Counts() {
			p.seen[literalField][literal] += weight * count
		}
	}
	var recent [3]uint32
	for _, s := range b.Sequences {
		p.seen[offsetField][offsetSymbol(s.Distance, &recent, s.Literals > 0)] += weight
		recent[0], recent[1], recent[2] = recentAfter(s.Distance, &recent, s.Literals > 0)
		p.seen[runField][numberSymbol(int(s.Literals))] += weight
		p.seen[lengthField][numberSymbol(int(s.Length-shortestMatch))] += weight
	}
	for field, symbols := range [...]int{literalField: 256, runField: 2 * exactSymbols, lengthField: 2 * exactSymbols, offsetField: lengthShift} {
		seen, total := p.seen[field][:symbols], uint32(symbols)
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
			p.cost[field][symbol] = int32(price)
		}
	}
	least := int32(unreached)
	for symbol := range slices.Backward(p.leastRun[:]) {
		least = min(least, p.cost[runField][symbol])
		p.leastRun[symbol] = least
	}
}

func (p *prices) runPrice(literals int) int32 {
	return p.cost[runField][numberSymbol(literals)]
}

func (p *prices) leastRunPrice(literals int) int32 {
	return p.leastRun[numberSymbol(literals)]
}

// prime gives the optimal search its first prices for a segment. It mostly keeps to the kind of matches
// that those favour, so it starts from the longest matches, from runs and from none, and keeps the best.
func (p *Parser) prime(s *plannedSegment, data []byte, start, end int) {
	var best prices
	sample, from, least := &p.sample, p.newTrial(s, data, start, end).from, math.MaxInt
	settle := func(seed []Sequence) {
		sample.reset()
		sample.Sequences = seed
		sample.gather(data[from:end], &p.Options)
		p.optimizer.learn(sample, false)
		for range 2 {
			p.parse(sample, method{effort: Optimal}, data, from, end)
		}
		if sample.bits < least {
			best, least = p.optimizer.prices, sample.bits
		}
	}
	distance, _ := p.runs.distance(data, from, end)
	settle(p.tree.longest(sample.room(), data[:end], from))
	settle(p.runs.find(sample.room(), data, from, end, runSearch{distance, shortestMatch}))
	settle(sample.room())
	p.optimizer.prices, p.optimizer.primed = best, true
	p.parse(sample, method{effort: Optimal}, data, start, end) // which teaches it the rest of the segment
}
