//go:build !amd64 || purego

package deflate

import "github.com/ndslab/ndslab/codec/internal/lz"

func (c *codes) symbols(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	return c.symbolsPortable(w, dst, b)
}

func (c *cursor) fast(t *tables) { c.fastPortable(t) }

// walker has no portable form: the plain loop gives the same bytes.
type walker struct{ last int }

func (*walker) plan([]uint8, int) bool  { return false }
func (*walker) enter(*builder, bool)    {}
func (*walker) decode(*cursor, *tables) {}
