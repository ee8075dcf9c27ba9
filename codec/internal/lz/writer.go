package lz

import "encoding/binary"

// BitWriter appends bits to a buffer, lowest first. The buffer needs 8 bytes to
// spare. Methods return the new state, so that a loop can keep it in registers.
//
// Assembly relies on the order of the fields, as on those of [Sequence].
type BitWriter struct {
	At    int // the first byte that is not complete
	bits  uint64
	count uint
}

// Add appends the n bits of v. At most 56 may be added between flushes.
func (w BitWriter) Add(v uint64, n uint) BitWriter {
	return BitWriter{w.At, w.bits | v<<(w.count&63), w.count + n}
}

// Flush writes what has been added to dst.
func (w BitWriter) Flush(dst []byte) BitWriter {
	binary.LittleEndian.PutUint64(dst[w.At:w.At+8], w.bits)
	return BitWriter{w.At + int(w.count>>3), w.bits >> (w.count & 56), w.count & 7}
}

// Close pads the last byte with zeros, and returns the end.
func (w BitWriter) Close(dst []byte) int { return w.Flush(dst).At + int(w.count&7+7)>>3 }

// Code is a prefix code's bits, above 8 bits of its length.
type Code uint32

// NewCode makes the Code of n bits.
func NewCode(bits, n int) Code { return Code(bits<<8 | n) }

// Put appends a code.
func (w BitWriter) Put(c Code) BitWriter { return w.Add(uint64(c>>8), uint(uint8(c))) }

// LiteralCodes is a prefix code for bytes. An empty code follows theirs, for assembly to write in the place of none.
type LiteralCodes struct {
	bits  [257]uint64
	sizes [257]uint8

	low, high [256]uint8 // the bytes of bits, to be looked up in registers
}

// Set gives a literal its code.
func (c *LiteralCodes) Set(literal int, code Code) {
	c.bits[literal], c.sizes[literal] = uint64(code>>8), uint8(code)
	c.low[literal], c.high[literal] = uint8(code>>8), uint8(code>>16)
}

// A flush can follow these many codes of up to 14 bits, and of up to 11.
const (
	forwardGroup  = 4
	backwardGroup = 5
)

func (w BitWriter) literal(c *LiteralCodes, v byte) BitWriter {
	return w.Add(c.bits[v], uint(c.sizes[v]))
}

// Forward writes literals whose codes have up to 14 bits. The caller has made sure that they fit.
func (c *LiteralCodes) Forward(w BitWriter, dst, literals []byte) BitWriter {
	literals = c.forwardVector(&w, dst, literals)
	return c.ForwardPortable(w, dst, literals)
}

// ForwardPortable is [LiteralCodes.Forward] in plain Go, which is the faster for a few.
func (c *LiteralCodes) ForwardPortable(w BitWriter, dst, b []byte) BitWriter {
	for ; len(b) >= forwardGroup; b = b[forwardGroup:] {
		w = w.literal(c, b[0]).literal(c, b[1]).literal(c, b[2]).literal(c, b[3]).Flush(dst)
	}
	for _, v := range b {
		w = w.literal(c, v)
	}
	return w.Flush(dst)
}

// Backward writes literals whose codes have up to 11 bits, last first. The caller has made sure that they fit.
func (c *LiteralCodes) Backward(w BitWriter, dst, literals []byte) BitWriter {
	literals = c.backwardVector(&w, dst, literals)
	return c.backwardPortable(w, dst, literals)
}

func (c *LiteralCodes) backwardPortable(w BitWriter, dst, literals []byte) BitWriter {
	n := len(literals)
	for ; n >= backwardGroup; n -= backwardGroup {
		b := (*[backwardGroup]byte)(literals[n-backwardGroup:])
		w = w.literal(c, b[4]).literal(c, b[3]).literal(c, b[2]).literal(c, b[1]).literal(c, b[0]).Flush(dst)
	}
	for ; n > 0; n-- {
		w = w.literal(c, literals[n-1])
	}
	return w.Flush(dst)
}
