package zstd

import (
	"encoding/binary"
	"math/bits"
)

// hasher is XXH64 of a frame's content, taken as that is made, while it is in cache.
// Its multiplications wait for each other, and leave time to write the bytes that they
// take. A library's hash cannot be joined to a copy in that way.
type hasher struct {
	lanes [4]uint64
	done  int // the bytes taken, in whole stripes
}

const stripe = 32

const (
	prime1 = 0x9E3779B185EBCA87
	prime2 = 0xC2B2AE3D27D4EB4F
	prime3 = 0x165667B19E3779F9
	prime4 = 0x85EBCA77C2B2AE63
	prime5 = 0x27D4EB2F165667C5
)

func newHasher() hasher {
	return hasher{lanes: [4]uint64{(prime1 + prime2) % (1 << 64), prime2, 0, 1<<64 - prime1}}
}

func hashRound(lane, word uint64) uint64 { return bits.RotateLeft64(lane+word*prime2, 31) * prime1 }

// stripesPortable takes n stripes, each step bytes after the last in src, and writes them to dst unless that is nil.
func (h *hasher) stripesPortable(dst, src []byte, n, step int) {
	a, b, c, d := h.lanes[0], h.lanes[1], h.lanes[2], h.lanes[3]
	for i := range n {
		s := (*[stripe]byte)(src[i*step:])
		a, b = hashRound(a, binary.LittleEndian.Uint64(s[:])), hashRound(b, binary.LittleEndian.Uint64(s[8:]))
		c, d = hashRound(c, binary.LittleEndian.Uint64(s[16:])), hashRound(d, binary.LittleEndian.Uint64(s[24:]))
		if dst != nil {
			*(*[stripe]byte)(dst[i*stripe:]) = *s
		}
	}
	h.lanes = [4]uint64{a, b, c, d}
}

// catchUp takes the whole stripes of the content so far.
func (h *hasher) catchUp(content []byte) {
	n := (len(content) - h.done) / stripe
	h.stripes(nil, content[h.done:], n, stripe)
	h.done += n * stripe
}

// append fills content from at on, with src or else with repeats of its one byte, and takes the whole stripes.
func (h *hasher) append(content []byte, at int, src []byte) {
	step, write := stripe, func(from, to int) { copy(content[from:to], src[from-at:]) }
	first := min((at+stripe-1)&^(stripe-1), len(content))
	whole := src[min(first-at, len(src)):]
	if len(src) == 1 {
		var same [stripe]byte
		fill(same[:], src[0])
		step, whole, write = 0, same[:], func(from, to int) { copy(content[from:to], same[:]) }
	}
	write(at, first)
	h.catchUp(content[:first])
	n := (len(content) - first) / stripe
	h.stripes(content[first:], whole, n, step)
	h.done += n * stripe
	write(first+n*stripe, len(content))
}

// sum returns the checksum of the whole content: the hash's low half.
func (h *hasher) sum(content []byte) uint32 {
	h.catchUp(content)
	var v uint64 = prime5
	if l := &h.lanes; h.done > 0 {
		v = bits.RotateLeft64(l[0], 1) + bits.RotateLeft64(l[1], 7) + bits.RotateLeft64(l[2], 12) + bits.RotateLeft64(l[3], 18)
		for _, lane := range l {
			v = (v^hashRound(0, lane))*prime1 + prime4
		}
	}
	v += uint64(len(content))
	rest := content[h.done:]
	for ; len(rest) >= 8; rest = rest[8:] {
		v = bits.RotateLeft64(v^hashRound(0, binary.LittleEndian.Uint64(rest)), 27)*prime1 + prime4
	}
	if len(rest) >= 4 {
		v, rest = bits.RotateLeft64(v^uint64(binary.LittleEndian.Uint32(rest))*prime1, 23)*prime2+prime3, rest[4:]
	}
	for _, b := range rest {
		v = bits.RotateLeft64(v^uint64(b)*prime5, 11) * prime1
	}
	v = (v ^ v>>33) * prime2
	v = (v ^ v>>29) * prime3
	return uint32(v ^ v>>32)
}
