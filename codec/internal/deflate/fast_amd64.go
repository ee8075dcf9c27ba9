//go:build !purego

package deflate

import (
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

func (c *codes) symbols(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	// The vector form reads three literals ahead.
	if !kernel.Vector || len(b.Sequences) == 0 {
		return c.symbolsPortable(w, dst, b)
	}
	b.Literals = slices.Grow(b.Literals, 3)
	sparse := 8*(len(b.Literals)-b.Tail) < 9*len(b.Sequences)
	symbolsVector(c, &w, &dst[0], unsafe.SliceData(b.Literals), b.Sequences, &b.Binned[0], sparse)
	return c.literals.Forward(w, dst, b.Literals[len(b.Literals)-b.Tail:])
}

// symbolsVector writes the sequences as symbolsPortable does. With sparse, it expects a literal in each at most.
//
//go:noescape
func symbolsVector(c *codes, w *lz.BitWriter, dst, literals *byte, sequences []lz.Sequence, binned *lz.Bins, sparse bool)

func (c *cursor) fast(t *tables) {
	if !kernel.Vector {
		c.fastPortable(t)
	} else if c.in+srcMargin <= len(c.src) && c.out+dstMargin <= len(c.dst) {
		fastVector(c, t, &lz.Patterns)
	}
}

// fastVector is the twin of fastPortable. The margins must hold when it starts.
//
//go:noescape
func fastVector(c *cursor, t *tables, patterns *lz.PatternTable)
