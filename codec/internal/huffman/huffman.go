// Package huffman chooses the lengths of prefix codes, for any format.
package huffman

import (
	"math"
	"slices"
)

const (
	maxSymbols = 1 << symbolBits
	symbolBits = 9
	maxLength  = 20
)

// Builder holds the working space of [Builder.Lengths]. Its zero value is ready for use.
type Builder struct {
	keys, spare [maxSymbols]uint32 // a count above a symbol
	weights     [maxSymbols]uint32
	parents     [maxSymbols]uint16
}

// Lengths gives each symbol that has a count a code of at most limit bits, and the
// others 0. The code is complete: if fewer than two symbols occur, others are
// added. Counts are below 1<<23.
func (b *Builder) Lengths(lengths []uint8, counts []uint32, limit int) {
	clear(lengths)
	n, total := 0, uint32(0)
	for symbol, count := range counts {
		b.keys[n%maxSymbols] = count<<symbolBits | uint32(symbol)
		if total += count; count > 0 {
			n++
		}
	}
	for symbol := 0; n < 2; symbol++ {
		if counts[symbol] == 0 {
			b.keys[n] = uint32(symbol)
			n++
		}
	}
	keys := b.sort(n)
	// No symbol can have less than its share of the longest codes. The tree is far better for knowing that.
	least := total >> limit << symbolBits
	for i := 0; i < n && keys[i] < least; i++ {
		keys[i] = least | keys[i]%maxSymbols
	}
	perLength := b.depths(keys, limit)
	for length := limit; length > 0; length-- {
		for _, key := range keys[:perLength[length]] {
			lengths[key%maxSymbols] = uint8(length)
		}
		keys = keys[perLength[length]:]
	}
}

// sort orders the first n keys by count. Comparing would cost more than coding a small block.
func (b *Builder) sort(n int) []uint32 {
	from, to := b.keys[:n], b.spare[:n]
	if n <= 24 {
		slices.Sort(from)
		return from
	}
	const digit = 6
	for shift, most := symbolBits, slices.Max(from); most>>shift > 0; shift += digit {
		var next [1<<digit + 1]uint16
		for _, key := range from {
			next[key>>(shift&31)%(1<<digit)+1]++
		}
		for i := 1; i < len(next); i++ {
			next[i] += next[i-1]
		}
		for _, key := range from {
			slot := &next[key>>(shift&31)%(1<<digit)]
			to[*slot] = key
			*slot++
		}
		from, to = to, from
	}
	return from
}

// depths builds Huffman's tree over sorted keys, and counts its leaves at each depth.
func (b *Builder) depths(keys []uint32, limit int) (perLength [maxLength + 2]int) {
	// Inner nodes are made in order of weight, so the lightest free node is the
	// next leaf or the next inner node.
	leaf, inner, root := 0, 0, len(keys)-2
	for node := range root + 1 {
		b.weights[node] = math.MaxUint32
		var weight uint32
		for range 2 {
			if leaf < len(keys) && keys[leaf]>>symbolBits <= b.weights[inner] {
				weight += keys[leaf] >> symbolBits
				leaf++
			} else {
				weight += b.weights[inner]
				b.parents[inner] = uint16(node)
				inner++
			}
		}
		b.weights[node] = weight
	}
	// From the root down, each inner node turns a leaf into two, a level deeper.
	// Where that would pass the limit, the deepest leaf that can split does instead.
	depths := &b.weights
	depths[root], perLength[1] = 0, 2
	for node := root - 1; node >= 0; node-- {
		depths[node] = depths[b.parents[node]] + 1
		depth := int(depths[node])
		if depth >= limit {
			for depth = limit - 1; perLength[depth] == 0; {
				depth--
			}
		}
		perLength[depth]--
		perLength[depth+1] += 2
	}
	return perLength
}

// Cost is the bits that symbols take in a code.
func Cost(counts []uint32, lengths []uint8) int {
	bits := 0
	for symbol, count := range counts {
		bits += int(count) * int(lengths[symbol])
	}
	return bits
}
