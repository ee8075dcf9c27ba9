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

// Spill is how many bytes past their end fast copies may read and write.
const Spill = 32

// SpillMatch is a faster [CopyMatch] for when b has [Spill] bytes to spare.
func SpillMatch(b []byte, at, distance, length int) {
	switch from := at - distance; {
	case length > 32:
		CopyMatch(b, at, distance, length)
	case distance >= 8:
		for i := 0; i < length; i += 16 {
			*(*[8]byte)(b[at+i:]) = [8]byte(b[from+i:])
			*(*[8]byte)(b[at+i+8:]) = [8]byte(b[from+i+8:])
		}
	default:
		p := shortPatterns[distance]
		word := binary.LittleEndian.Uint64(b[from:]) & p.mask * p.repeat
		for i := 0; i < length; i += p.step {
			binary.LittleEndian.PutUint64(b[at+i:], word)
		}
	}
}

// shortPattern fills a word with the bytes of a match at a distance below 8. The same word is right again every step.
type shortPattern struct {
	mask, repeat uint64
	step         int
}

var shortPatterns = func() (t [8]shortPattern) {
	for distance := 1; distance < len(t); distance++ {
		t[distance].mask, t[distance].step = 1<<(8*distance)-1, 8-8%distance
		for at := 0; at < 8; at += distance {
			t[distance].repeat |= 1 << (8 * at)
		}
	}
	return t
}()

// PatternTable lets assembly copy matches without branching on their distance.
// It loads 16 bytes from the match's start and 16 from High bytes on, shuffles
// each half by Index, and stores all 32, of which Step are right. Up to a distance
// of 32, the same bytes are right again every Step. The last row serves all longer distances.
type PatternTable [33]struct {
	Index      [32]byte
	Step, High byte
	_          [30]byte
}

// Patterns is indexed by distance.
var Patterns = func() (t PatternTable) {
	for distance := 1; distance < len(t); distance++ {
		row := &t[distance]
		row.Step, row.High = byte(32-32%distance), byte((distance-1)&16)
		for i := range row.Index {
			row.Index[i] = byte(i % distance % 16)
		}
	}
	return t
}()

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
