package zstd

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// sequenceCoder turns a block's sequences into symbols, and counts them.
type sequenceCoder struct {
	recent [3]int
	coded  []codedSequence
	// extras has all three fields' extra bits, in the order of writing. As the
	// window is 23 bits and a block 17, those of a sequence fit one write.
	extras []uint64
	// Assembly counts in both sets, so that equal symbols do not wait for each other. The first has the result.
	counts [2][3][64]uint32
}

type codedSequence struct {
	symbols   [3]uint8
	extraBits uint8
}

// symbolTable gives the symbols of a field. Each spans a power of two, and starts at a multiple of that.
type symbolTable struct {
	// For each eight of the small values: their extra bits, and what their symbols exceed the other bits by.
	extra, base [smallValues / 8]uint8
	// offset is what the symbol of any other exceeds its extra bits by, which are all but its highest.
	offset uint32
}

const smallValues = 128

func newSymbolTable(a *alphabet) (t symbolTable) {
	for symbol, base := range a.base {
		first, n := base-a.base[0], a.extra[symbol]
		for v := first; v < smallValues; v++ {
			t.extra[v/8], t.base[v/8] = n, uint8(symbol)-uint8(first>>n)
		}
		t.offset = uint32(symbol) - uint32(n)
	}
	return t
}

// split gives the symbol of a value that counts from 0, and its n extra bits.
func (t *symbolTable) split(v uint32) (symbol uint8, extra uint64, n uint8) {
	if v < smallValues {
		n = t.extra[v/8]
		symbol = t.base[v/8] + uint8(v>>(n&31))
	} else {
		n = uint8(bits.Len32(v) - 1)
		symbol = n + uint8(t.offset)
	}
	return symbol & 63, uint64(v & (1<<(n&31) - 1)), n
}

var literalSymbols, matchSymbols = newSymbolTable(alphabets[literalsField]), newSymbolTable(alphabets[matchField])

func (c *sequenceCoder) code(sequences []lz.Sequence) {
	n := len(sequences)
	c.counts = [2][3][64]uint32{}
	c.coded, c.extras = slices.Grow(c.coded[:0], n)[:n], slices.Grow(c.extras[:0], n)[:n]
	c.codePortable(sequences, c.codeGroups(sequences))
}

// codePortable codes the sequences from the first on.
func (c *sequenceCoder) codePortable(sequences []lz.Sequence, first int) {
	coded, extras, counts := c.coded[:len(sequences)], c.extras[:len(sequences)], &c.counts[0]
	r0, r1, r2 := uint32(c.recent[0]), uint32(c.recent[1]), uint32(c.recent[2])
	for i := first; i < len(sequences); i++ {
		// The inverse of the choice in sequences.next, in a form that needs no branches.
		s := sequences[i]
		offset, literals := s.Distance+3, min(s.Literals, 1)
		if s.Distance == r2 {
			offset = 2 + literals
		}
		if s.Distance == r1 {
			offset = 1 + literals
		}
		if (s.Distance^r0)|(literals^1) == 0 {
			offset = 1
		}
		choice := offset + 1 - literals
		if choice > 2 {
			r2 = r1
		}
		if choice > 1 {
			r1 = r0
		}
		r0 = s.Distance
		lit, litExtra, litBits := literalSymbols.split(s.Literals)
		match, matchExtra, matchBits := matchSymbols.split(s.Length - minMatch)
		off := uint8(bits.Len32(offset|1)-1) & 31
		extras[i] = (uint64(offset&^(1<<off))<<(matchBits&63)|matchExtra)<<(litBits&63) | litExtra
		coded[i] = codedSequence{[3]uint8{literalsField: lit, offsetField: off, matchField: match}, litBits + matchBits + off}
		counts[literalsField][lit]++
		counts[offsetField][off]++
		counts[matchField][match]++
	}
	c.recent = [3]int{int(r0), int(r1), int(r2)}
}
