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
