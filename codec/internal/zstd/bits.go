package zstd

import (
	"encoding/binary"
	"math/bits"
)

// Entropy-coded streams are written from the low bits of their first byte on, end
// with a 1 and padding, and are read backwards. So a reader's whole state is a
// position: the number of bits that it has not yet read.

func putWord(b []byte, v uint64) { binary.LittleEndian.PutUint64(b, v) }

// streamEnd is the position of the last 1, or -1 if the last byte has none.
func streamEnd(stream []byte) int {
	if len(stream) == 0 || stream[len(stream)-1] == 0 {
		return -1
	}
	return 8*(len(stream)-1) + bits.Len8(stream[len(stream)-1]) - 1
}

// bitsAt returns at least 57 bits from a position on. Those outside b are 0.
func bitsAt(b []byte, position int) uint64 {
	if at := uint(position >> 3); position >= 0 && at+8 <= uint(len(b)) {
		return binary.LittleEndian.Uint64(b[at:]) >> (position & 7)
	}
	return bitsAtEdge(b, position)
}

func bitsAtEdge(b []byte, position int) uint64 {
	var word [8]byte
	copy(word[:], b[min(max(position, 0)>>3, len(b)):])
	if position < 0 {
		return binary.LittleEndian.Uint64(word[:]) << -position
	}
	return binary.LittleEndian.Uint64(word[:]) >> (position & 7)
}

// low returns the lowest n bits of v.
func low(v uint64, n uint8) int { return int(v & (1<<(n&63) - 1)) }

// littleEndian reads a number of up to 8 bytes.
func littleEndian(b []byte) uint64 { return bitsAtEdge(b, 0) }
