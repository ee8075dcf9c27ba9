//go:build !purego

package szip

import (
	"encoding/binary"
	"sync"

	"github.com/ndslab/ndslab/codec/internal/kernel"
)

// srcMargin is more than a block can take in decodeBlocks, and what that reads beyond it.
const srcMargin = maxBlock*(1+4) + 32 //nolint:unused // only by assembly

// mostLow is the most bits that four bytes hold, at whichever bit they start.
const mostLow = 25

// layout says how to cut the low bits of a group's samples from two runs of 16 bytes.
// The second run starts halfway through the group.
type layout struct {
	bytes     [4 * group]byte // the four that hold each sample, lowest first
	before    [group]uint32   // the bits in those before the sample's
	low, rest [2]uint64       // the sample's bits, and 32 less those
}

// layoutTable goes by the number of low bits, and by the bit at which they start.
type layoutTable [mostLow + 1][8]layout

var layouts = sync.OnceValue(func() *layoutTable {
	t := new(layoutTable)
	for low := range t {
		for start := range t[low] {
			l := &t[low][start]
			l.low[0], l.rest[0] = uint64(low), uint64(32-low)
			for i := range group {
				bit := uint32(start + i*low - i/4*(low/2*8))
				l.before[i] = bit % 8
				binary.LittleEndian.PutUint32(l.bytes[4*i:], bit/8*0x01010101+0x00010203)
			}
		}
	}
	return t
})

// blocksVector decodes whole blocks from line[at] on, which is not the first, and returns the place reached.
// It stops near the end of the data, and before runs of zeros, pairs, and long unary numbers.
func (d *decoder) blocksVector(line []uint32, at int) int {
	if !kernel.Vector || d.Block%group != 0 || d.Bits > mostLow || at+d.Block > len(line) {
		return at
	}
	return at + decodeBlocks(d, &line[at], len(line)-at, layouts())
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
func decodeBlocks(d *decoder, line *uint32, n int, layouts *layoutTable) int

//go:noescape
func unfoldGroups(line *uint32, groups int, top uint32)

//go:noescape
func putGroups(w *writer, dst *byte, line *uint32, groups int)
