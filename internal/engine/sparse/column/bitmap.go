package column

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/ndslab/ndslab/internal/recast"
)

// Bitmap is a bit for each cell of a tile. Bits past the last cell are 0.
type Bitmap []uint64

// Full resizes b for n cells, and sets them all.
func (b Bitmap) Full(n int) Bitmap {
	b = Resize(b, (n+63)/64)
	Fill(b, ^uint64(0))
	if n%64 != 0 {
		b[len(b)-1] = 1<<(n%64) - 1
	}
	return b
}

// Has reports whether bit i is set.
func (b Bitmap) Has(i int) bool { return b[i/64]>>(i%64)&1 != 0 }

// Drop clears bit i.
func (b Bitmap) Drop(i int) { b[i/64] &^= 1 << (i % 64) }

// Empty reports whether no bit is set.
func (b Bitmap) Empty() bool {
	return !slices.ContainsFunc(b, func(w uint64) bool { return w != 0 })
}

// And clears the bits that are not in c.
func (b Bitmap) And(c Bitmap) {
	for i := range b {
		b[i] &= c[i]
	}
}

// AndNot clears the bits that are in c.
func (b Bitmap) AndNot(c Bitmap) {
	for i := range b {
		b[i] &^= c[i]
	}
}

// Or sets the bits that are in c.
func (b Bitmap) Or(c Bitmap) {
	for i := range b {
		b[i] |= c[i]
	}
}

// Keep clears each set bit for which keep is false.
func (b Bitmap) Keep(keep func(i int) bool) {
	for at, w := range b {
		for ; w != 0; w &= w - 1 {
			if i := bits.TrailingZeros64(w); !keep(at*64 + i) {
				b[at] &^= 1 << i
			}
		}
	}
}

// Rows lists the set bits, in dst's memory if it is enough.
func (b Bitmap) Rows(dst []uint32) []uint32 {
	n := 0
	for _, w := range b {
		n += bits.OnesCount64(w)
	}
	dst, n = Resize(dst, n), 0
	for at, w := range b {
		for ; w != 0; w &= w - 1 {
			dst[n] = uint32(at*64 + bits.TrailingZeros64(w))
			n++
		}
	}
	return dst
}

// Between sets in dst the bit of each number in data whose key lies from lo to
// hi, both included, and clears the others.
func (c Coding) Between(dst Bitmap, data []byte, lo, hi uint64) {
	done := betweenVector(dst, data, c, lo, hi-lo)
	c.betweenPortable(dst[done:], data[done*64*c.Size:], lo, hi-lo)
}

func (c Coding) betweenPortable(dst Bitmap, data []byte, lo, width uint64) {
	switch c.Size {
	case 1:
		between(dst, data, c, lo, width)
	case 2:
		between(dst, recast.Slice[uint16](data), c, lo, width)
	case 4:
		between(dst, recast.Slice[uint32](data), c, lo, width)
	default:
		between(dst, recast.Slice[uint64](data), c, lo, width)
	}
}

func between[T Word](dst Bitmap, src []T, c Coding, lo, width uint64) {
	flip, negate := T(c.flip), T(c.negate)
	for at := range dst {
		var w uint64
		cells := src[at*64 : min(at*64+64, len(src))]
		for i := len(cells) - 1; i >= 0; i-- {
			v := cells[i]
			key := v ^ (flip | -(v>>(8*unsafe.Sizeof(v)-1))&negate)
			w = w<<1 | uint64(bit(key-T(lo) <= T(width)))
		}
		dst[at] = w
	}
}
