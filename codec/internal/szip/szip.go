// Package szip decodes the adaptive Rice coding of CCSDS 121.0-B, as libaec's
// szip interface applies it.
//
// Each scanline is padded to whole blocks. A block starts with an option:
//
//	0, then 0    a run of blocks of zeros
//	0, then 1    pairs of small samples, each pair as one unary number
//	k+1          each sample's high bits in unary, then each one's k low bits
//	all ones     the samples as they are
//
// With prediction, the first sample of a line is stored as it is, after the
// option, and the others are folded differences from the sample before.
package szip

import (
	"encoding/binary"
	"math/bits"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Params describes a stream.
type Params struct {
	Bits      int // in a sample, up to 32
	Block     int // samples in a block
	Line      int // samples in a scanline
	BigEndian bool
	Predict   bool
}

const (
	maxBlock      = 64
	maxLineBlocks = 4096
	segmentBlocks = 64 // a run of zeros ends at a multiple of this
	restOfSegment = 5  // the run length that means "to the end of the segment"
	maxPairCode   = 90
)

// Decode fills dst from src.
func Decode(dst, src []byte, p Params) error {
	if p.Bits < 1 || p.Bits > 32 || p.Block < 2 || p.Block > maxBlock || p.Block%2 != 0 ||
		p.Line < 1 || p.Line > p.Block*maxLineBlocks {
		return fault.Corruptf("szip: invalid parameters %+v", p)
	}
	log := max(bits.Len(uint(p.Bits-1)), 3)
	d := decoder{Params: p, reader: reader{src: src}, optionBits: log}
	width := 1 << (log - 3)
	if len(dst)%width != 0 {
		return fault.Corruptf("szip: %d bytes are not whole samples of %d", len(dst), width)
	}
	line := make([]uint32, (p.Line+p.Block-1)/p.Block*p.Block)
	out := newWriter(p, width)
	for len(dst) > 0 {
		n := min(p.Line, len(dst)/width)
		// The last line may be coded only as far as it is needed.
		need := len(line)
		if n*width == len(dst) {
			need = n
		}
		for at := 0; at < need; {
			if at = d.block(line, at); at < 0 || d.position > 8*len(src) {
				return fault.Corruptf("szip: the data is invalid or cut short")
			}
			at = d.blocksVector(line[:need], at)
		}
		out.write(dst, line[:n])
		dst = dst[n*width:]
	}
	return nil
}

type decoder struct {
	Params
	reader
	optionBits int
}

// block decodes the block or the run at line[at:], and returns its end, or -1.
func (d *decoder) block(line []uint32, at int) int {
	option, end := int(d.bits(d.optionBits)), at+d.Block
	pairs := option == 0 && d.bits(1) == 1
	samples := line[at:end]
	if d.Predict && at == 0 {
		samples[0], samples = d.bits(d.Bits), samples[1:]
	}
	switch {
	case pairs:
		if !d.pairs(samples) {
			return -1
		}
	case option == 0:
		first, run := end-len(samples), d.unary()+1
		if run == restOfSegment {
			run = min((len(line)-at)/d.Block, segmentBlocks-at/d.Block%segmentBlocks)
		} else if run > restOfSegment {
			run--
		}
		if end = at + run*d.Block; end > len(line) {
			return -1
		}
		clear(line[first:end])
	case option == 1<<d.optionBits-1:
		clear(samples)
		d.lowBits(samples, d.Bits)
	default:
		d.highBits(samples)
		d.lowBits(samples, option-1)
	}
	return end
}

// highBits reads a unary number for each sample.
func (r *reader) highBits(samples []uint32) {
	for i := 0; i < len(samples); {
		word, last := bits.Reverse64(r.peek()), 0
		if word == 0 {
			samples[i] = uint32(r.unary())
			i++
		}
		for ; word != 0 && i < len(samples); i, word = i+1, word&(word-1) {
			one := bits.TrailingZeros64(word)
			samples[i], last = uint32(one-last), one+1
		}
		r.position += last
	}
}

// lowBits shifts n more bits into each sample.
func (r *reader) lowBits(samples []uint32, n int) {
	for i := 0; n > 0 && i < len(samples); {
		word, left := r.peek(), peekBits
		for ; left >= n && i < len(samples); i, left = i+1, left-n {
			samples[i] = uint32(uint64(samples[i])<<(n&63) | word>>((64-n)&63))
			word <<= n & 63
		}
		r.position += peekBits - left
	}
}

// pairs decodes (a, b) from (a+b)(a+b+1)/2 + b. An odd count lacks the first a.
func (d *decoder) pairs(samples []uint32) bool {
	for i := -(len(samples) % 2); i < len(samples); i += 2 {
		b, sum := d.unary(), 0
		if b > maxPairCode {
			return false
		}
		for b > sum {
			sum++
			b -= sum
		}
		if i >= 0 {
			samples[i] = uint32(sum - b)
		}
		samples[i+1] = uint32(b)
	}
	return true
}

// reader takes bits from the high end of each byte first. Ones follow the end.
type reader struct {
	src      []byte
	position int
}

// peekBits is how many of the top bits of peek are right.
const peekBits = 57

func (r *reader) peek() uint64 {
	at := r.position >> 3
	if at+8 <= len(r.src) {
		return binary.BigEndian.Uint64(r.src[at:]) << (r.position & 7)
	}
	word := [8]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
	copy(word[:], r.src[min(at, len(r.src)):])
	return binary.BigEndian.Uint64(word[:]) << (r.position & 7)
}

func (r *reader) bits(n int) uint32 {
	v := r.peek() >> 1 >> ((63 - n) & 63)
	r.position += n
	return uint32(v)
}

// unary counts the zeros before a one.
func (r *reader) unary() int {
	start, word := r.position, r.peek()
	for ; word == 0; word = r.peek() {
		r.position += peekBits
	}
	r.position += bits.LeadingZeros64(word) + 1
	return r.position - start - 1
}
