package lz

import (
	"encoding/binary"
	"math/bits"
)

// MatchLen counts the bytes with which a and b both start. b is at least as long as a.
func MatchLen(a, b []byte) int {
	n := 0
	for ; n+8 <= len(a); n += 8 {
		if diff := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); diff != 0 {
			return n + bits.TrailingZeros64(diff)>>3
		}
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

// CopyMatch fills b[at:at+length] from distance bytes back, repeating what overlaps.
func CopyMatch(b []byte, at, distance, length int) {
	from, end := at-distance, at+length
	for at < end {
		at += copy(b[at:end], b[from:at])
	}
}

// LZ4Size is the size that an LZ4 block decodes to, or -1 if it is damaged.
// Decoders do not tell damage from a buffer that is too short; this does.
func LZ4Size(src []byte) int {
	in, size := 0, 0
	extend := func(n int) int {
		for more := n == 15; more && in < len(src); in++ {
			n += int(src[in])
			more = src[in] == 255
		}
		return n
	}
	for in < len(src) {
		token := int(src[in])
		in++
		literals := extend(token >> 4)
		in, size = in+literals, size+literals
		if in == len(src) {
			return size
		} else if in+2 > len(src) {
			break
		}
		if distance := int(binary.LittleEndian.Uint16(src[in:])); distance == 0 || distance > size {
			break
		}
		in += 2
		size += extend(token&15) + 4
	}
	return -1
}
