//go:build !amd64 || purego

package deflate

import "github.com/ndslab/ndslab/codec/internal/lz"

func (c *codes) symbols(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	return c.symbolsPortable(w, dst, b)
}

func (c *cursor) fast(t *tables) { c.fastPortable(t) }
