package wire

import (
	"encoding/binary"
	"math/bits"
)

// ChecksumSize is the length of a stored checksum.
const ChecksumSize = 4

// Checksum is Bob Jenkins's lookup3 hash with a seed of 0. HDF5 uses it to
// guard metadata and to order names.
func Checksum(data []byte) uint32 {
	le, rot := binary.LittleEndian, bits.RotateLeft32
	a := 0xdeadbeef + uint32(len(data))
	b, c := a, a
	if len(data) == 0 {
		return c
	}
	for ; len(data) > 12; data = data[12:] {
		a, b, c = a+le.Uint32(data), b+le.Uint32(data[4:]), c+le.Uint32(data[8:])
		a, c = (a-c)^rot(c, 4), c+b
		b, a = (b-a)^rot(a, 6), a+c
		c, b = (c-b)^rot(b, 8), b+a
		a, c = (a-c)^rot(c, 16), c+b
		b, a = (b-a)^rot(a, 19), a+c
		c, b = (c-b)^rot(b, 4), b+a
	}
	var tail [12]byte
	copy(tail[:], data)
	a, b, c = a+le.Uint32(tail[:]), b+le.Uint32(tail[4:]), c+le.Uint32(tail[8:])
	c = (c ^ b) - rot(b, 14)
	a = (a ^ c) - rot(c, 11)
	b = (b ^ a) - rot(a, 25)
	c = (c ^ b) - rot(b, 16)
	a = (a ^ c) - rot(c, 4)
	b = (b ^ a) - rot(a, 14)
	return (c ^ b) - rot(b, 24)
}

// Sealed reports whether data ends in the checksum of the rest of it.
func Sealed(data []byte) bool {
	n := len(data) - ChecksumSize
	return n >= 0 && Checksum(data[:n]) == binary.LittleEndian.Uint32(data[n:])
}
