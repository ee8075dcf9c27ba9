//go:build !purego

package deflate

import (
	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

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
