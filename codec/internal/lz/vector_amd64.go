//go:build !purego

package lz

import "github.com/ndslab/ndslab/codec/internal/kernel"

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

func (c *chains) linkAll(data []byte, from, to int) {
	if !kernel.Vector {
		c.linkPortable(data, from, to)
		return
	}
	linkVector(c, &data[0], from, to)
}

func equalBits(words []uint64, data []byte, distance int) {
	if !kernel.Vector {
		equalBitsPortable(words, data, distance)
		return
	}
	equalBitsVector(words, &data[0], distance)
}

func (c *cells) lookUp(data []byte, b *batch) int {
	if !kernel.Vector {
		return c.lookUpPortable(data, b)
	}
	return lookUpCells(c, &data[0], b)
}

// chooseVector takes hits until one nears the end of the data, and returns those left.
func (s *search) chooseVector(hits []hit, least int) []hit {
	if !kernel.Vector || len(hits) == 0 {
		return hits
	}
	return hits[len(hits)-chooseHits(s, hits, least):]
}

// vector gathers sequences until it nears the end of the data.
func (g *gathering) vector() {
	if kernel.Vector && len(g.sequences) > 0 {
		g.sequences = g.sequences[len(g.sequences)-gatherVector(g, &lengthBins):]
	}
}

// forwardVector and backwardVector write whole groups, and return the literals left.
func (c *LiteralCodes) forwardVector(w *BitWriter, dst, literals []byte) []byte {
	groups := len(literals) / forwardGroup
	if !kernel.Vector || groups == 0 {
		return literals
	}
	writeForward(c, w, &dst[0], &literals[0], groups)
	return literals[groups*forwardGroup:]
}

func (c *LiteralCodes) backwardVector(w *BitWriter, dst, literals []byte) []byte {
	groups := len(literals) / backwardGroup
	if !kernel.Vector || groups == 0 {
		return literals
	}
	writeBackward(c, w, &dst[0], &literals[len(literals)-1], groups)
	return literals[:len(literals)%backwardGroup]
}

//go:noescape
func lookUpCells(c *cells, data *byte, b *batch) int

//go:noescape
func chooseHits(s *search, hits []hit, least int) int

//go:noescape
func gatherVector(state *gathering, lengthBins *[256]uint8) int

//go:noescape
func writeForward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)

//go:noescape
func writeBackward(c *LiteralCodes, w *BitWriter, dst, literals *byte, groups int)

//go:noescape
func searchVector(m *matcher, s *search)

//go:noescape
func walkChains(c *chains, w *walk)

//go:noescape
func linkVector(c *chains, data *byte, from, to int)

//go:noescape
func equalBitsVector(words []uint64, data *byte, distance int)
