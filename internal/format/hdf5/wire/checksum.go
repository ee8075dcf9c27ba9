package wire

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec"
)

// ChecksumSize is the length of a stored checksum.
const ChecksumSize = 4

// Checksum is Bob Jenkins's lookup3 hash with a seed of 0. HDF5 uses it to
// guard metadata and to order names.
func Checksum(data []byte) uint32 {
	return codec.Lookup3{}.Sum(data)
}

// Sealed reports whether data ends in the checksum of the rest of it.
func Sealed(data []byte) bool {
	n := len(data) - ChecksumSize
	return n >= 0 && Checksum(data[:n]) == binary.LittleEndian.Uint32(data[n:])
}
