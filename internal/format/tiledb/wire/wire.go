// Package wire reads and writes the little-endian records of TileDB's files.
package wire

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
)

// Reader takes fields from the front of a record. After the first fault every
// call returns zeros, so a parser checks Err once, at its end.
type Reader struct {
	Rest []byte
	err  error
}

// Err is the first fault.
func (r *Reader) Err() error { return r.err }

// Fail records a fault, unless there is one already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err, r.Rest = err, nil
	}
}

// Failf records damage.
func (r *Reader) Failf(text string, args ...any) { r.Fail(format.Corruptf(text, args...)) }

// Bytes takes n bytes, which share the record's memory.
func (r *Reader) Bytes(n uint64) []byte {
	if n > uint64(len(r.Rest)) {
		r.Failf("a field of %d bytes passes the end of its record", n)
		return nil
	}
	b := r.Rest[:n:n]
	r.Rest = r.Rest[n:]
	return b
}

// Uint takes an integer of up to eight bytes.
func (r *Reader) Uint(size int) uint64 { return recast.Bits(r.Bytes(uint64(size))) }

// U8 takes a byte.
func (r *Reader) U8() uint8 { return uint8(r.Uint(1)) }

// U32 takes a uint32.
func (r *Reader) U32() uint32 { return uint32(r.Uint(4)) }

// U64 takes a uint64.
func (r *Reader) U64() uint64 { return r.Uint(8) }

// Bool takes a byte that is 0 for false.
func (r *Reader) Bool() bool { return r.U8() != 0 }

// Sized takes a length of size bytes, and then that many bytes.
func (r *Reader) Sized(size int) []byte { return r.Bytes(r.Uint(size)) }

// Text is Sized, as a string.
func (r *Reader) Text(size int) string { return string(r.Sized(size)) }

// Count takes a count of size bytes. It fails unless the rest of the record has
// room for that many items of at least each bytes.
func (r *Reader) Count(size, each int) int {
	n := r.Uint(size)
	if n > uint64(len(r.Rest)/each) {
		r.Failf("a list of %d items passes the end of its record", n)
		return 0
	}
	return int(n)
}

// List takes a uint64 count, and that many uint64s.
func (r *Reader) List() []uint64 { return r.Words(r.Count(8, 8)) }

// Words takes n uint64s, which share the record's memory.
func (r *Reader) Words(n int) []uint64 { return recast.Slice[uint64](r.Bytes(8 * uint64(n))) }

// Writer builds a record.
type Writer []byte

// Uint adds the low size bytes of v.
func (w *Writer) Uint(size int, v uint64) {
	*w = binary.LittleEndian.AppendUint64(*w, v)[:len(*w)+size]
}

// U8 adds a byte.
func (w *Writer) U8(v uint8) { *w = append(*w, v) }

// U32 adds a uint32.
func (w *Writer) U32(v uint32) { *w = binary.LittleEndian.AppendUint32(*w, v) }

// U64 adds a uint64.
func (w *Writer) U64(v uint64) { *w = binary.LittleEndian.AppendUint64(*w, v) }

// Len adds a length or count of size bytes.
func (w *Writer) Len(size, n int) { w.Uint(size, uint64(n)) }

// Bool adds 1 or 0.
func (w *Writer) Bool(v bool) {
	if v {
		w.U8(1)
	} else {
		w.U8(0)
	}
}

// Bytes adds b.
func (w *Writer) Bytes(b []byte) { *w = append(*w, b...) }

// Sized adds b after its length of size bytes.
func (w *Writer) Sized(size int, b []byte) {
	w.Len(size, len(b))
	w.Bytes(b)
}

// Text is Sized, for a string.
func (w *Writer) Text(size int, s string) { w.Sized(size, []byte(s)) }

// List adds a uint64 count, and the values.
func (w *Writer) List(values []uint64) {
	w.Len(8, len(values))
	w.Bytes(recast.Slice[byte](values))
}

// Integer is the integer types that TileDB stores.
type Integer interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

// Number is the numeric types that TileDB stores.
type Number interface{ Integer | float32 | float64 }
