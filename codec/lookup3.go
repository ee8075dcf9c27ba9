package codec

import (
	"encoding/binary"
	"math/bits"
)

// Lookup3 follows the data with Bob Jenkins's lookup3 hash, as numcodecs does.
type Lookup3 struct {
	ReadOnly
	Seed uint32
}

func (Lookup3) String() string { return "jenkins_lookup3" }

// Bound implements [Codec].
func (Lookup3) Bound(n int) int { return n + 4 }

// Decode implements [Codec].
func (h Lookup3) Decode(dst, src []byte) (int, error) {
	return checksum{h.String(), h.Sum, true}.decode(dst, src)
}

// Checks implements [Checker].
func (Lookup3) Checks() bool { return true }

// Checked implements [Checker].
func (Lookup3) Checked([]byte) bool { return true }

// Sum is the hash.
func (h Lookup3) Sum(data []byte) uint32 {
	le, rot := binary.LittleEndian, bits.RotateLeft32
	a := 0xdeadbeef + uint32(len(data)) + h.Seed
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
