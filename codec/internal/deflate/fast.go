package deflate

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// One turn of a fast loop stays within these many bytes of where it started.
const (
	srcMargin = 32
	dstMargin = 8 + maxMatch + lz.Spill
)

// fastPortable decodes while both buffers have their margins, and stops before
// any symbol that ends the block or is wrong.
func (c *cursor) fastPortable(t *tables) {
	src, dst, in, out, bits, count := c.src, c.dst, c.in, c.out, c.bits, c.count
	for in+srcMargin <= len(src) && out+dstMargin <= len(dst) {
		bits |= binary.LittleEndian.Uint64(src[in:]) << (count & 63)
		in += int(63-count) >> 3
		count |= 56
		entry := t.litlen.lookup(bits, litlenBits)
		if entry&entryLiteral != 0 {
			for left := 4; left > 0 && entry&entryLiteral != 0; left-- {
				binary.LittleEndian.PutUint16(dst[out:], uint16(entry>>16))
				out += int(entry >> 8 & 3)
				bits >>= entry & 63
				count -= uint(entry & 63)
				entry = t.litlen[bits&(1<<litlenBits-1)]
			}
			continue
		}
		length, distance, taken := t.match(entry, bits)
		if length == 0 || distance > out {
			break
		}
		bits >>= taken & 63
		count -= taken
		lz.SpillMatch(dst, out, distance, length)
		out += length
	}
	c.in, c.out, c.bits, c.count = in, out, bits, count
}
