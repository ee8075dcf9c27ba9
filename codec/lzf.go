package codec

import "github.com/ndslab/ndslab/codec/internal/lz"

// LZF is a bare LibLZF stream, which is h5py's filter 32000.
type LZF struct{}

var lzfEncoders pool[lz.Encoder]

func (LZF) String() string { return "lzf" }

// Bound implements [Codec].
func (LZF) Bound(n int) int { return n + n/16 + 16 }

// Encode implements [Codec].
func (LZF) Encode(dst, src []byte) (int, error) {
	e := lzfEncoders.get()
	defer lzfEncoders.put(e)
	return e.Encode(lz.LZF, dst, src), nil
}

// Decode implements [Codec].
func (LZF) Decode(dst, src []byte) (int, error) { return lz.LZF.Decode(dst, src) }
