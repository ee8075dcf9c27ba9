// Package recast reads memory as another type.
package recast

import (
	"encoding/binary"
	"unsafe"
)

// Slice views the memory of s as values of T, and leaves out the bytes after the last whole one.
// Neither type may hold pointers.
func Slice[T, F any](s []F) []T {
	n := len(s) * int(unsafe.Sizeof(*new(F))) / int(unsafe.Sizeof(*new(T)))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

// Bits reads a cell of at most 8 bytes.
func Bits(cell []byte) uint64 {
	switch len(cell) {
	case 8:
		return binary.LittleEndian.Uint64(cell)
	case 4:
		return uint64(binary.LittleEndian.Uint32(cell))
	}
	var b [8]byte
	copy(b[:], cell)
	return binary.LittleEndian.Uint64(b[:])
}
