package filter

import (
	"encoding/base64"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// PackedBools is numcodecs' packbits: a byte that counts the spare bits, and then a bit for each cell, the highest first.
type PackedBools struct{ codec.ReadOnly }

func (PackedBools) String() string { return "packbits" }

// Bound implements [codec.Codec].
func (PackedBools) Bound(n int) int { return 1 + (n+7)/8 }

// Decode implements [codec.Codec].
func (PackedBools) Decode(dst, src []byte) (int, error) {
	if len(src) == 0 || int(src[0]) > min(7, 8*len(src[1:])) {
		return 0, format.Corruptf("packbits: invalid padding")
	}
	n := 8*len(src[1:]) - int(src[0])
	if n > len(dst) {
		return 0, codec.ErrTooLarge
	}
	for i := range dst[:n] {
		dst[i] = src[1+i/8] >> (7 - i%8) & 1
	}
	return n, nil
}

// PackedBits is Zarr 3's packbits: the bits First to Last of each cell, the lowest first.
// Its data need not say how many cells it has, so it fills all of dst.
type PackedBits struct {
	codec.ReadOnly
	Cell          nd.Type // an integer; a signed one has its sign in bit Last
	First, Last   int
	Before, After int // 1 if there is a byte that counts the spare bits
}

func (PackedBits) String() string { return "packbits" }

// Bound implements [codec.Codec].
func (c PackedBits) Bound(n int) int {
	return c.Before + (n/c.Cell.Size*(c.Last-c.First+1)+7)/8 + c.After
}

// Decode implements [codec.Codec].
func (c PackedBits) Decode(dst, src []byte) (int, error) {
	if want := c.Bound(len(dst)); len(src) != want {
		return 0, format.Corruptf("packbits: %d bytes where %d are expected", len(src), want)
	}
	at, cells := 8*c.Before, len(dst)/c.Cell.Size
	for i := range cells {
		var v uint64
		for bit := c.First; bit <= c.Last; {
			n := min(8-at%8, c.Last+1-bit)
			v |= uint64(src[at/8]) >> (at % 8) & (1<<n - 1) << bit
			at, bit = at+n, bit+n
		}
		if c.Cell.Kind == nd.Int {
			v = uint64(int64(v<<(63-c.Last)) >> (63 - c.Last))
		}
		store(c.Cell, dst[i*c.Cell.Size:], v)
	}
	return cells * c.Cell.Size, nil
}

// Base64 is numcodecs' base64.
type Base64 struct{ codec.ReadOnly }

func (Base64) String() string { return "base64" }

// Bound implements [codec.Codec].
func (Base64) Bound(n int) int { return base64.StdEncoding.EncodedLen(n) }

// Decode implements [codec.Codec].
func (Base64) Decode(dst, src []byte) (int, error) {
	data, err := base64.StdEncoding.AppendDecode(dst[:0:len(dst)], src)
	if err != nil {
		return 0, format.Corruptf("base64: %v", err)
	} else if len(data) > len(dst) {
		return 0, codec.ErrTooLarge
	}
	return copy(dst, data), nil
}
