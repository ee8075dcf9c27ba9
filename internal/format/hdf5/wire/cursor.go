// Package wire holds what all of HDF5's structures share: how numbers and
// addresses are written, checksums, the superblock, and cached access to a
// file's metadata. All numbers in metadata are little-endian.
package wire

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/ndslab/ndslab/internal/format"
)

// Values that are stored with every bit set.
const (
	Undefined = -1 // the address of what does not exist
	Unlimited = -1 // a length with no bound
)

// Sizes are the widths in bytes of a file's addresses and lengths.
type Sizes struct{ Offset, Length int }

// Cursor decodes the fields of one structure in turn. After a failure it gives
// zeros, so that a parser need only check [Cursor.Err] at its end.
type Cursor struct {
	Sizes
	data []byte
	at   int
	what string
	err  error
}

// Cursor starts at the first byte of data. what names the structure in errors.
func (s Sizes) Cursor(what string, data []byte) *Cursor {
	return &Cursor{Sizes: s, data: data, what: what}
}

// Err is the first failure.
func (c *Cursor) Err() error { return c.err }

// Failf records that the structure is damaged.
func (c *Cursor) Failf(text string, args ...any) {
	c.Fail(format.Corruptf("%s: %s", c.what, fmt.Sprintf(text, args...)))
}

// Fail records err, unless an earlier failure caused it.
func (c *Cursor) Fail(err error) {
	if c.err == nil {
		c.err = err
	}
	c.at = len(c.data)
}

// Pos counts the bytes taken.
func (c *Cursor) Pos() int { return c.at }

// Len counts the bytes left.
func (c *Cursor) Len() int { return len(c.data) - c.at }

// Since is the bytes taken from an earlier [Cursor.Pos] on.
func (c *Cursor) Since(pos int) []byte { return c.data[pos:c.at:c.at] }

// Bytes takes n bytes, which share the structure's memory.
func (c *Cursor) Bytes(n int) []byte {
	if n < 0 || n > c.Len() {
		c.Failf("it ends early")
		return nil
	}
	c.at += n
	return c.data[c.at-n : c.at : c.at]
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n int) { c.Bytes(n) }

// Fits reports whether n items of size bytes can follow, and fails if not.
// Parsers call it before they allocate for a count.
func (c *Cursor) Fits(n int64, size int) bool {
	if n < 0 || n > int64(c.Len()/max(size, 1)) {
		c.Failf("it has no room for %d entries", n)
	}
	return c.err == nil
}

// Uint takes a number of n bytes.
func (c *Cursor) Uint(n int) uint64 { return Uint(c.Bytes(n)) }

// U8 takes a byte.
func (c *Cursor) U8() uint8 { return uint8(c.Uint(1)) }

// U16 takes a number of two bytes.
func (c *Cursor) U16() int { return int(c.Uint(2)) }

// U32 takes a number of four bytes.
func (c *Cursor) U32() uint32 { return uint32(c.Uint(4)) }

// Int takes a number of n bytes that must fit an int64.
func (c *Cursor) Int(n int) int64 {
	v := c.Uint(n)
	if v > math.MaxInt64 {
		c.Failf("%d is too large", v)
		return 0
	}
	return int64(v)
}

// Bound is [Cursor.Int], but gives [Unlimited] if every bit is set.
func (c *Cursor) Bound(n int) int64 {
	if n <= c.Len() && allSet(c.data[c.at:c.at+n]) {
		c.at += n
		return Unlimited
	}
	return c.Int(n)
}

// Addr takes an address, which may be [Undefined].
func (c *Cursor) Addr() int64 { return c.Bound(c.Offset) }

// Size takes a number as wide as the file's lengths.
func (c *Cursor) Size() int64 { return c.Int(c.Length) }

// Text takes a string and the NUL that ends it.
func (c *Cursor) Text() string {
	text := c.Bytes(bytes.IndexByte(c.data[c.at:], 0))
	c.Skip(1)
	return string(text)
}

// Signature takes the letters that must start the structure.
func (c *Cursor) Signature(want string) {
	if string(c.Bytes(len(want))) != want {
		c.Failf("it does not start with %s", want)
	}
}

// Version takes a byte that must be from lo to hi.
func (c *Cursor) Version(lo, hi uint8) uint8 {
	v := c.U8()
	if v < lo || v > hi {
		c.Failf("version %d is unknown", v)
	}
	return v
}

// Checksum takes the checksum of all that came before, and verifies it.
func (c *Cursor) Checksum() {
	if sum := Checksum(c.data[:c.at]); sum != c.U32() {
		c.Failf("its checksum fails")
	}
}

// Uint decodes a number of any width. One beyond 64 bits gives math.MaxUint64.
func Uint(b []byte) uint64 {
	if len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	var v uint64
	for i := len(b) - 1; i >= 0; i-- {
		if v>>56 != 0 {
			return math.MaxUint64
		}
		v = v<<8 | uint64(b[i])
	}
	return v
}

func allSet(b []byte) bool {
	for _, v := range b {
		if v != 0xff {
			return false
		}
	}
	return true
}

// Width is the number of bytes that hold every value up to limit.
func Width(limit int64) int { return Log2(limit)/8 + 1 }

// Log2 is the position of the highest bit set in n, or 0.
func Log2(n int64) int { return max(bits.Len64(uint64(n))-1, 0) }

// Align8 rounds n up to a multiple of 8.
func Align8(n int) int { return (n + 7) &^ 7 }

// CutText is the text before the first NUL of b, or all of it.
func CutText(b []byte) []byte {
	if i := bytes.IndexByte(b, 0); i >= 0 {
		return b[:i]
	}
	return b
}
