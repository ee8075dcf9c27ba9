package codec_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

// As more of the data is zeros, a stream shrinks through the one length that Blosc takes for plain bytes.
func TestNoFlippedBitGoesUnnoticed(t *testing.T) {
	noise := make([]byte, 640)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for _, c := range []codec.Codec{
		codec.Zstd{},
		codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscByteShuffle, Size: 4},
		codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscBitShuffle, Size: 2, Block: 128},
		codec.Blosc{Compressor: "zlib", Level: 3, Size: 1},
	} {
		for _, size := range []int{1, 24, 200, len(noise)} {
			for zeros := 0; zeros < min(size, 80); zeros++ {
				src := append(make([]byte, zeros), noise[zeros:size]...)
				encoded, decoded := make([]byte, c.Bound(size)), make([]byte, size)
				n, err := c.Encode(encoded, src)
				if err == nil {
					_, err = c.Decode(decoded, encoded[:n])
				}
				if err != nil || !bytes.Equal(decoded, src) || !(codec.Chain{c}).Checked(encoded[:n]) {
					t.Fatalf("%v, %d bytes with %d zeros: wrong or unchecked, %v", c, size, zeros, err)
				}
				for bit := 0; bit < 8*n && zeros%40 == 0; bit++ {
					encoded[bit/8] ^= 1 << (bit % 8)
					if m, err := c.Decode(decoded, encoded[:n]); err == nil && m == size && !bytes.Equal(decoded, src) {
						t.Fatalf("%v, %d bytes with %d zeros: bit %d changes them unnoticed", c, size, zeros, bit)
					}
					encoded[bit/8] ^= 1 << (bit % 8)
				}
			}
		}
	}
}
