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
	for len(dst) > 0 {
		n := min(p.Line, len(dst)/width)
		// The last line may be coded only as far as it is needed.
		need := len(line)
		if n*width == len(dst) {
			need = n
		}
		for at := 0; at < need; {
			if at = d.block(line, at); at < 0 || d.failed {
				return fault.Corruptf("szip: the data is invalid or cut short")
			}
		}
		if p.Predict {
			unfold(line[:n], uint32(1<<p.Bits-1))
		}
		p.put(dst, line[:n], width)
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
		for i := range samples {
			samples[i] = d.bits(d.Bits)
		}
	default:
		for i := range samples {
			samples[i] = uint32(d.unary()) << (option - 1)
		}
		for i := range samples {
			samples[i] |= d.bits(option - 1)
		}
	}
	return end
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

// unfold undoes prediction. Differences alternate in sign (0, -1, 1, ...) while
// both signs stay within 0 to top, and then count away from the nearer limit.
func unfold(line []uint32, top uint32) {
	value := line[0]
	for i, folded := range line[1:] {
		var flip uint32
		if value > top/2 {
			flip = top
		}
		if folded>>1+folded&1 <= value^flip {
			value += folded>>1 ^ -(folded & 1)
		} else {
			value = folded ^ flip
		}
		line[i+1] = value
	}
}

func (p Params) put(dst []byte, line []uint32, width int) {
	for b := range width {
		shift := 8 * b
		if p.BigEndian {
			shift = 8 * (width - 1 - b)
		}
		for i, sample := range line {
			dst[i*width+b] = byte(sample >> shift)
		}
	}
}

// reader takes bits from the high end of each byte first.
type reader struct {
	src    []byte
	buffer uint64 // its top count bits are next, and the others are 0
	count  int
	failed bool // a read has passed the end
}

func (r *reader) refill() {
	for ; r.count <= 56 && len(r.src) > 0; r.src = r.src[1:] {
		r.buffer |= uint64(r.src[0]) << (56 - r.count)
		r.count += 8
	}
}

func (r *reader) bits(n int) uint32 {
	if r.count < n {
		if r.refill(); r.count < n {
			r.failed = true
			return 0
		}
	}
	v := r.buffer >> (64 - n)
	r.buffer <<= n
	r.count -= n
	return uint32(v)
}

// unary counts the zeros before a one.
func (r *reader) unary() int {
	n := 0
	for r.buffer == 0 {
		n, r.count = n+r.count, 0
		if r.refill(); r.count == 0 {
			r.failed = true
			return 0
		}
	}
	zeros := bits.LeadingZeros64(r.buffer)
	r.buffer <<= zeros + 1
	r.count -= zeros + 1
	return n + zeros
}
