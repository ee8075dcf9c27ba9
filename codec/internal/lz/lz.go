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
			out += copy(dst[out:], src[in:in+length])
			in += length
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
		CopyMatch(dst, out, distance+1, length+2)
		out += length + 2
	}
	return out, nil
}

func (d Dialect) cutShort() error { return fault.Corruptf("%s: the data is cut short", d) }

// Encoder holds where each hash of four bytes was last seen.
type Encoder struct{ seen [1 << 13]uint32 }

// Encode encodes src into dst, which has room for a 32nd more, and returns the length used.
func (e *Encoder) Encode(d Dialect, dst, src []byte) int {
	clear(e.seen[:])
	out, done := dst[:0], 0
	body := src[:max(len(src)-1, 0)] // the last byte stays a literal
	for at := 1; at+4 <= len(body); {
		word := binary.LittleEndian.Uint32(body[at:])
		slot := &e.seen[word*2654435761>>19]
		distance := int(uint32(at) - *slot)
		*slot = uint32(at)
		if distance == 0 || distance > farMark || binary.LittleEndian.Uint32(body[at-distance:]) != word {
			at += 1 + (at-done)>>6 // hurry through what does not compress
			continue
		}
		length := MatchLen(body[at:], body[at-distance:])
		if d == LZF {
			length = min(length, maxLZFMatch)
		}
		out = d.appendMatch(appendLiterals(out, src[done:at]), distance-1, length-2)
		at += length
		done = at
	}
	return len(appendLiterals(out, src[done:]))
}

func appendLiterals(out, literals []byte) []byte {
	for len(literals) > 0 {
		n := min(len(literals), maxLiterals)
		out = append(append(out, byte(n-1)), literals[:n]...)
		literals = literals[n:]
	}
	return out
}

func (d Dialect) appendMatch(out []byte, distance, length int) []byte {
	out = append(out, byte(min(length, 7)<<5|distance>>8))
	if length -= 7; length >= 0 {
		for ; d == BloscLZ && length >= 255; length -= 255 {
			out = append(out, 255)
		}
		out = append(out, byte(length))
	}
	return append(out, byte(distance))
}
