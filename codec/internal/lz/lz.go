// Package lz finds the matches that deflate and zstd code: see [Parser].
//
// It also holds the byte-aligned LZ77 formats that no library has: LZF, and
// BloscLZ, which descends from it. Both are a series of
//
//	000nnnnn                    n+1 literal bytes follow
//	lllddddd [more] dddddddd    copy l+more+2 bytes from d+1 back; more is there if l is 7
//
// In BloscLZ, more goes on while its bytes are 255; a d of 8191 is followed by a
// big-endian u16 to add to it; and the stream starts and ends with literals.
package lz

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Dialect is one of the two formats.
type Dialect string

// The dialects.
const (
	LZF     Dialect = "lzf"
	BloscLZ Dialect = "blosclz"
)

const (
	maxLiterals = 32
	farMark     = 8191
	maxLZFMatch = 7 + 255 + 2
)

// Decode decodes src into dst and returns the length used.
func (d Dialect) Decode(dst, src []byte) (int, error) {
	blosc, out := d == BloscLZ, 0
	for in := 0; in < len(src); {
		control := int(src[in])
		if blosc && in == 0 {
			control &= 31 // the other bits mark the compressor's level
		}
		in++
		length := control >> 5
		if length == 0 {
			length = control + 1
			if length > len(src)-in {
				return 0, d.cutShort()
			} else if length > len(dst)-out {
				return 0, fault.ErrTooLarge
			}
			putLiteralRun(dst[out:], src[in:], length)
			in, out = in+length, out+length
			continue
		}
		for more := length == 7; more && in < len(src); in++ {
			length += int(src[in])
			more = blosc && src[in] == 255
		}
		if in == len(src) {
			return 0, d.cutShort()
		}
		distance := control&31<<8 | int(src[in])
		in++
		if blosc && distance == farMark {
			if len(src)-in < 2 {
				return 0, d.cutShort()
			}
			distance += int(binary.BigEndian.Uint16(src[in:]))
			in += 2
		}
		if distance >= out {
			return 0, fault.Corruptf("%s: a match starts before the data", d)
		} else if length+2 > len(dst)-out {
			return 0, fault.ErrTooLarge
		}
		if out+length+2+Spill <= len(dst) {
			SpillMatch(dst, out, distance+1, length+2)
		} else {
			CopyMatch(dst, out, distance+1, length+2)
		}
		out += length + 2
	}
	return out, nil
}

// putLiteralRun copies n bytes, and more where there is room, since a fixed size needs no call.
func putLiteralRun(dst, src []byte, n int) {
	if len(dst) < maxLiterals || len(src) < maxLiterals {
		copy(dst, src[:n])
		return
	}
	*(*[16]byte)(dst) = [16]byte(src)
	*(*[16]byte)(dst[16:]) = [16]byte(src[16:])
}

func (d Dialect) cutShort() error { return fault.Corruptf("%s: the data is cut short", d) }
