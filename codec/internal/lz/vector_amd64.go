//go:build !purego

package lz

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/kernel"
)

// quickVector finds what quickPortable would, until a span is no longer left.
// s.found must have room for all that it can find.
func (m *matcher) quickVector(s *search) {
	if kernel.Vector {
		searchVector(m, s)
	}
}

// walkVector is the same for walkPortable.
func (c *chains) walkVector(w *walk) {
	if kernel.Vector {
		walkChains(c, w)
	}
}

// linkGroup is the positions that linkVector takes at once. They follow one that has been linked.
const linkGroup = 32

// stepsBack is the position before each of a group, counted from the first.
var stepsBack = func() (t [linkGroup]int32) {
	for i := range t {
		t[i] = int32(i - 1)
	}
	return t
}()

func (c *chains) linkAll(data []byte, from, to int) {
	if first, last := (from+linkGroup)&-linkGroup, to&-linkGroup; kernel.Vector && first < last {
		c.linkPortable(data, from, first)
		linkVector(c, &data[0], first, last, &stepsBack)
		from = last
	}
	c.linkPortable(data, from, to)
}

func equalBits(words []uint64, data []byte, distance int) {
	if !kernel.Vector {
		equalBitsPortable(words, data, distance)
		return
	}
	equalBitsVector(words, &data[0], distance)
}

func (r *runs) erode(words, n int) {
	if !kernel.Vector || words == 0 {
		r.erodePortable(words, n)
		return
	}
	for have := 1; have < n; have *= 2 {
		erodeVector(r.equal[:words], min(have, n-have))
	}
}

func (r *runs) findEdges(words int) int {
	if !kernel.Vector || words == 0 {
		return r.findEdgesPortable(words)
	}
	return findEdgesVector(&r.edges[0], r.equal[:words])
}

// liveVector sets a bit of sets for each live group of data, which starts with 8 other bytes. It returns how many sets it has made.
func liveVector(sets, data []byte) int {
	if !kernel.Vector || len(sets) == 0 {
		return 0
	}
	markLive(sets, &data[:8+8*group*len(sets)][0])
	return len(sets)
}

// exchangeVector enters whole groups of cells, and returns how many cells those are.
func (b *batch) exchangeVector(l *lookup, data []byte) int {
	n := l.n &^ (lanes - 1)
	if !kernel.Vector || n == 0 {
		return 0
	}
	exchangeCells(b, l, &data[0], n)
	return n
}

// packings has for each set of lanes their numbers, a byte each.
var packings = func() (t [1 << lanes]uint64) {
	for set := 1; set < len(t); set++ {
		t[set] = t[set&(set-1)]<<8 | uint64(bits.TrailingZeros(uint(set)))
	}
	return t
}()

func (c *cells) findHits(second *column, at, n int) int {
	if !kernel.Vector {
		return c.findHitsPortable(second, at, n)
	}
	clear(c.gaps[0][n:][:lanes])
	clear(second[n:][:lanes])
	return findCellHits(c, second, &packings, at, n)
}

// chooseVector takes hits until one nears the end of the data, and returns how many it has had.
func (b *batch) chooseVector(s *search, hits int) int {
	if !kernel.Vector || hits == 0 {
		return 0
	}
	return chooseHits(b, s, hits)
}

func (b *Block) bin(repeats bool) {
	if !kernel.Vector || len(b.Sequences) == 0 {
		b.binPortable(repeats)
		return
	}
	b.Sequences = slices.Grow(b.Sequences, lanes)
	binVector(&b.Binned[0], b.Sequences, repeats)
}

// vector gathers sequences until it nears the end of the data.
func (g *gathering) vector() {
	n := len(g.sequences)
	for after := 0; n > 0 && after < Spill; n-- { // a copy of literals may read so much more
		after += g.sequences[n-1].size()
	}
	if n &^= 1; kernel.Vector && n > 0 {
		gatherVector(g, n/2)
		g.sequences, g.binned = g.sequences[n:], g.binned[n:]
	}
}

const wideGroup = 64

// The order in which writeWide loads a group, so that its two ways to unpack give the first and the second half.
var wideForward, wideBackward = func() (forward, backward [wideGroup]byte) {
	for i := range byte(wideGroup) {
		forward[i] = i/16*8 + i%8 + i&8*4
		backward[i] = wideGroup - 1 - forward[i]
	}
	return forward, backward
}()

// forwardVector and backwardVector write whole groups, and return the literals left.
func (c *LiteralCodes) forwardVector(w *BitWriter, dst, literals []byte) []byte {
	if groups := len(literals) / wideGroup; kernel.Vector && kernel.Wide && groups > 0 {
		writeWide(c, w, &dst[0], &literals[0], groups, wideGroup, &wideForward)
		literals = literals[groups*wideGroup:]
	}
	groups := len(literals) / forwardGroup
	if !kernel.Vector || groups == 0 {
		return literals
	}
	writeForward(c, w, &dst[0], &literals[0], groups)
	return literals[groups*forwardGroup:]
}

func (c *LiteralCodes) backwardVector(w *BitWriter, dst, literals []byte) []byte {
	if groups := len(literals) / wideGroup; kernel.Vector && kernel.Wide && groups > 0 {
		writeWide(c, w, &dst[0], &literals[len(literals)-wideGroup], groups, -wideGroup, &wideBackward)
		literals = literals[:len(literals)%wideGroup]
	}
	groups := len(literals) / backwardGroup
	if !kernel.Vector || groups == 0 {
		return literals
	}
	writeBackward(c, w, &dst[0], &literals[len(literals)-1], groups)
	return literals[:len(literals)%backwardGroup]
}

//go:noescape
func exchangeCells(b *batch, l *lookup, data *byte, n int)

//go:noescape
func findCellHits(c *cells, second *column, packings *[1 << lanes]uint64, at, n int) int

//go:noescape
func chooseHits(b *batch, s *search, hits int) int

//go:noescape
func binVector(binned *Bins, sequences []Sequence, repeats bool)

//go:noescape
func gatherVector(state *gathering, pairs int)

//go:noescape
func writeForward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)

//go:noescape
func writeBackward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)

//go:noescape
func writeWide(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups, step int, order *[wideGroup]byte)

//go:noescape
func searchVector(m *matcher, s *search)

//go:noescape
func walkChains(c *chains, w *walk)

//go:noescape
func linkVector(c *chains, data *byte, from, to int, stepsBack *[linkGroup]int32)

//go:noescape
func erodeVector(words []uint64, shift int)

//go:noescape
func findEdgesVector(edges *uint16, words []uint64) int

//go:noescape
func markLive(sets []byte, data *byte)

//go:noescape
func equalBitsVector(words []uint64, data *byte, distance int)
