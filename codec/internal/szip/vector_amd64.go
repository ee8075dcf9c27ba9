//go:build !purego

package szip

import "github.com/ndslab/ndslab/codec/internal/kernel"

// srcMargin is more than a block can take in decodeBlocks, and what that reads beyond it.
const srcMargin = maxBlock*(1+4) + 16 //nolint:unused // only by assembly

// blocksVector decodes whole blocks from line[at] on, which is not the first, and returns the place reached.
// It stops near the end of the data, and before runs of zeros, pairs, and long unary numbers.
func (d *decoder) blocksVector(line []uint32, at int) int {
	if !kernel.Vector || d.Block%group != 0 || d.Bits > peekBits/2 || at+d.Block > len(line) {
		return at
	}
	return at + decodeBlocks(d, &line[at], len(line)-at)
}

// unfoldVector unfolds whole groups, and returns the index of the last sample that is known.
func (w *writer) unfoldVector(line []uint32) int {
	groups := (len(line) - 1) / group
	if !kernel.Vector || groups == 0 {
		return 0
	}
	unfoldGroups(&line[0], groups, w.top)
	return groups * group
}

// putVector stores whole groups, and returns the samples done.
func (w *writer) putVector(dst []byte, line []uint32) int {
	groups := min(len(line), (len(dst)-len(w.order))/w.width) / group
	if !kernel.Vector || groups <= 0 {
		return 0
	}
	putGroups(w, &dst[0], &line[0], groups)
	return groups * group
}

//go:noescape
func decodeBlocks(d *decoder, line *uint32, n int) int

//go:noescape
func unfoldGroups(line *uint32, groups int, top uint32)

//go:noescape
func putGroups(w *writer, dst *byte, line *uint32, groups int)
