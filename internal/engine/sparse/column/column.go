// Package column holds the kernels that work on the cells of sparse arrays, a
// column at a time: gathering, keys, hashes and comparison into bitmaps.
package column

import (
	"bytes"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
)

// Column is one field's cells.
type Column = format.Column

// Word is the types that cells of 1, 2, 4 and 8 bytes are moved as.
type Word interface {
	uint8 | uint16 | uint32 | uint64
}

// Resize gives s the length n. It keeps the memory if it can, but not the contents.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n)
	}
	return s[:n]
}

// extend lengthens *s by n elements, and returns them.
func extend[T any](s *[]T, n int) []T {
	at := len(*s)
	*s = slices.Grow(*s, n)[:at+n]
	return (*s)[at:]
}

// Take appends the given rows of src to dst.
func Take(dst, src *Column, rows []uint32) {
	if valid := extendValid(dst, src, len(rows)); valid != nil {
		gather(valid, src.Valid, rows)
	}
	if src.Size == 0 {
		takeVarying(dst, src, rows)
		return
	}
	to := extend(&dst.Data, len(rows)*src.Size)
	switch size := src.Size; size {
	case 1:
		gather(to, src.Data, rows)
	case 2:
		gather(recast.Slice[uint16](to), recast.Slice[uint16](src.Data), rows)
	case 4:
		gather(recast.Slice[uint32](to), recast.Slice[uint32](src.Data), rows)
	case 8:
		gather(recast.Slice[uint64](to), recast.Slice[uint64](src.Data), rows)
	default:
		for i, r := range rows {
			copy(to[i*size:], src.Cell(int(r)))
		}
	}
}

func gather[T Word](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, r := range rows {
		dst[i] = src[r]
	}
}

func takeVarying(dst, src *Column, rows []uint32) {
	offsets, end := extendOffsets(dst, len(rows)), uint64(len(dst.Data))
	for i, r := range rows {
		end += src.Offsets[r+1] - src.Offsets[r]
		offsets[i] = end
	}
	to := extend(&dst.Data, int(end)-len(dst.Data))
	for _, r := range rows {
		to = to[copy(to, src.Data[src.Offsets[r]:src.Offsets[r+1]]):]
	}
}

// Append appends all of src to dst.
func Append(dst, src *Column) {
	n := src.Len()
	copy(extendValid(dst, src, n), src.Valid)
	if src.Size > 0 {
		dst.Data = append(dst.Data, src.Data...)
		return
	}
	offsets := extendOffsets(dst, n)
	if n == 0 {
		return
	}
	shift := uint64(len(dst.Data)) - src.Offsets[0]
	for i, end := range src.Offsets[1:] {
		offsets[i] = end + shift
	}
	dst.Data = append(dst.Data, src.Data[src.Offsets[0]:src.Offsets[n]]...)
}

// Pad appends n cells of zeros, or empty ones.
func Pad(dst *Column, n int) {
	extendValid(dst, &Column{}, n)
	if dst.Size > 0 {
		clear(extend(&dst.Data, n*dst.Size))
		return
	}
	Fill(extendOffsets(dst, n), uint64(len(dst.Data)))
}

// Fill sets every element of s to v.
func Fill[T any](s []T, v T) {
	for i := range s {
		s[i] = v
	}
}

func extendOffsets(dst *Column, n int) []uint64 {
	if len(dst.Offsets) == 0 {
		dst.Offsets = append(slices.Grow(dst.Offsets, n+1), 0)
	}
	return extend(&dst.Offsets, n)
}

// extendValid makes room for the validity of n cells of src, before they are
// added. It returns that room if the caller has to fill it.
func extendValid(dst, src *Column, n int) []byte {
	if src.Valid == nil {
		if dst.Valid != nil {
			Fill(extend(&dst.Valid, n), 1)
		}
		return nil
	}
	if dst.Valid == nil {
		dst.Valid = bytes.Repeat([]byte{1}, dst.Len())
	}
	return extend(&dst.Valid, n)
}

// Batch is some cells: columns of one length.
type Batch []Column

// NewBatch makes a batch with no rows, for the given fields.
func NewBatch(fields []format.Field) Batch {
	b := make(Batch, len(fields))
	for i, f := range fields {
		b[i] = format.NewColumn(f.Type)
	}
	return b
}

// Like makes a batch with no rows, and columns like b's.
func (b Batch) Like() Batch {
	c := make(Batch, len(b))
	for i := range b {
		c[i].Size = b[i].Size
	}
	return c
}

// Len counts the rows.
func (b Batch) Len() int {
	if len(b) == 0 {
		return 0
	}
	return b[0].Len()
}

// Bytes is the memory that the rows take.
func (b Batch) Bytes() (n int64) {
	for i := range b {
		n += b[i].Bytes()
	}
	return n
}

// Slice views the rows from lo up to hi.
func (b Batch) Slice(lo, hi int) Batch {
	c := make(Batch, len(b))
	for i := range b {
		c[i] = b[i].Slice(lo, hi)
	}
	return c
}

// Append adds all rows of src, which may have more columns.
func (b Batch) Append(src Batch) {
	for i := range b {
		Append(&b[i], &src[i])
	}
}

// Take adds the given rows of src, which may have more columns.
func (b Batch) Take(src Batch, rows []uint32) {
	for i := range b {
		Take(&b[i], &src[i], rows)
	}
}

// Reset drops the rows and keeps their memory.
func (b Batch) Reset() {
	for i := range b {
		c := &b[i]
		c.Data, c.Offsets, c.Valid = c.Data[:0], c.Offsets[:0], c.Valid[:0]
	}
}

// Clone copies the rows to new memory.
func (b Batch) Clone() Batch {
	c := b.Like()
	c.Append(b)
	return c
}

// Fit counts the leading rows that take at most limit bytes, or is 1 if none do.
func (b Batch) Fit(limit int64) int {
	n := b.Len()
	for size := b.Bytes(); n > 1 && size > limit; size = b.Slice(0, n).Bytes() {
		n = max(int(float64(n)*float64(limit)/float64(size))-1, 1)
	}
	return n
}

// RowBytes is the memory that one row takes.
func (b Batch) RowBytes(row int) (n int64) {
	for i := range b {
		c := &b[i]
		if n += int64(c.Size); c.Size == 0 {
			n += 8 + int64(c.Offsets[row+1]-c.Offsets[row])
		}
		if c.Valid != nil {
			n++
		}
	}
	return n
}
