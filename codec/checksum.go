package codec

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/kernel"
)

// Fletcher32 follows the data with HDF5's Fletcher checksum.
type Fletcher32 struct{}

// CRC32C follows the data with its Castagnoli CRC, as Zarr 3 has it. numcodecs can also put that first.
type CRC32C struct{ AtStart bool }

// CRC32 puts the data's IEEE CRC before it, or after it, as numcodecs does.
type CRC32 struct{ AtEnd bool }

// Adler32 puts the data's Adler-32 before it, or after it, as numcodecs does.
type Adler32 struct{ AtEnd bool }

// checksum is a little-endian u32 at one end of the data.
type checksum struct {
	name  string
	sum   func([]byte) uint32
	atEnd bool
}

func (c checksum) split(b []byte) (data, sum []byte) {
	if c.atEnd {
		return b[:len(b)-4], b[len(b)-4:]
	}
	return b[4:], b[:4]
}

func (c checksum) encode(dst, src []byte) (int, error) {
	data, sum := c.split(dst[:len(src)+4])
	copy(data, src)
	binary.LittleEndian.PutUint32(sum, c.sum(src))
	return len(src) + 4, nil
}

func (c checksum) unwrap(src []byte) ([]byte, error) {
	if len(src) < 4 {
		return nil, fault.Corruptf("the %s checksum is missing", c.name)
	}
	data, sum := c.split(src)
	if binary.LittleEndian.Uint32(sum) != c.sum(data) {
		return nil, fault.Corruptf("the %s checksum does not match", c.name)
	}
	return data, nil
}

func (c checksum) decode(dst, src []byte) (int, error) {
	data, err := c.unwrap(src)
	if err != nil {
		return 0, err
	}
	return store(dst, data)
}

var (
	fletcher32 = checksum{"fletcher32", kernel.Fletcher32, true}
	// HDF5 before 1.6.3 summed the words in the machine's byte order, which
	// swaps the bytes in each half of the sum. libhdf5 accepts both.
	oldFletcher32 = checksum{"fletcher32", func(b []byte) uint32 {
		sum := kernel.Fletcher32(b)
		return sum&0x00ff00ff<<8 | sum>>8&0x00ff00ff
	}, true}
)

func (Fletcher32) String() string { return "fletcher32" }

// Bound implements [Codec].
func (Fletcher32) Bound(n int) int { return n + 4 }

// Encode implements [Codec].
func (Fletcher32) Encode(dst, src []byte) (int, error) { return fletcher32.encode(dst, src) }

// Decode implements [Codec].
func (Fletcher32) Decode(dst, src []byte) (int, error) {
	n, err := fletcher32.decode(dst, src)
	if err != nil && err != ErrTooLarge { //nolint:errorlint // this package returns it bare
		return oldFletcher32.decode(dst, src)
	}
	return n, err
}

func (CRC32C) String() string { return "crc32c" }

func (c CRC32C) checksum() checksum {
	return checksum{"crc32c", func(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }, !c.AtStart}
}

// Bound implements [Codec].
func (CRC32C) Bound(n int) int { return n + 4 }

// Encode implements [Codec].
func (c CRC32C) Encode(dst, src []byte) (int, error) { return c.checksum().encode(dst, src) }

// Decode implements [Codec].
func (c CRC32C) Decode(dst, src []byte) (int, error) { return c.checksum().decode(dst, src) }

// Unwrap implements [Unwrapper].
func (c CRC32C) Unwrap(src []byte) ([]byte, error) { return c.checksum().unwrap(src) }

func (CRC32) String() string       { return "crc32" }
func (c CRC32) checksum() checksum { return checksum{"crc32", crc32.ChecksumIEEE, c.AtEnd} }

// Bound implements [Codec].
func (CRC32) Bound(n int) int { return n + 4 }

// Encode implements [Codec].
func (c CRC32) Encode(dst, src []byte) (int, error) { return c.checksum().encode(dst, src) }

// Decode implements [Codec].
func (c CRC32) Decode(dst, src []byte) (int, error) { return c.checksum().decode(dst, src) }

func (Adler32) String() string       { return "adler32" }
func (c Adler32) checksum() checksum { return checksum{"adler32", kernel.Adler32, c.AtEnd} }

// Bound implements [Codec].
func (Adler32) Bound(n int) int { return n + 4 }

// Encode implements [Codec].
func (c Adler32) Encode(dst, src []byte) (int, error) { return c.checksum().encode(dst, src) }

// Decode implements [Codec].
func (c Adler32) Decode(dst, src []byte) (int, error) { return c.checksum().decode(dst, src) }
