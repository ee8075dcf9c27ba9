//go:build !amd64 || purego

package deflate

import "github.com/ndslab/ndslab/codec/internal/lz"

func (c *codes) symbols(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	return c.symbolsPortable(w, dst, b)
}

func (c *cursor) fast(t *tables) { c.fastPortable(t) }

// These have no portable form: the plain loop gives the same bytes.
type (
	walker   struct{ last int }
	bytewise struct{}
)

func (*bytewise) plan([]uint8) bool       { return false }
func (*bytewise) enter(*builder)          {}
func (*bytewise) decode(*cursor, *tables) {}

func (*walker) plan([]uint8, int) bool  { return false }
func (*walker) enter(*builder, bool)    {}
func (*walker) decode(*cursor, *tables) {}
