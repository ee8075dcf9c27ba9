package codec

import (
	"encoding/binary"
	"fmt"

	"github.com/pierrec/lz4/v4"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// lz4MaxBlock is the most that liblz4 takes in one block.
const lz4MaxBlock = 0x7E000000

// LZ4 is one bare LZ4 block, as TileDB has it.
type LZ4 struct{}

func (LZ4) String() string { return "lz4" }

// Bound implements [Codec].
func (LZ4) Bound(n int) int { return n + n/255 + 16 }

// Encode implements [Codec].
func (LZ4) Encode(dst, src []byte) (int, error) { return lz4Fast{acceleration: 1}.Encode(dst, src) }

// Decode implements [Codec].
func (LZ4) Decode(dst, src []byte) (int, error) {
	n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)])
	if err == nil && len(src) > 0 {
		return n, nil
	}
	if lz.LZ4Size(src) > len(dst) {
		return 0, ErrTooLarge
	}
	return 0, fault.Corruptf("lz4: invalid block")
}

// lz4Fast is LZ4 with a search that skips more places, the higher its acceleration.
type lz4Fast struct {
	LZ4
	acceleration int
}

// lz4High is LZ4 with the slower search of liblz4's high levels.
type lz4High struct {
	LZ4
	level int
}

var (
	lz4FastEncoders pool[lz4.CompressorCCompat]
	lz4HighEncoders pool[lz4.CompressorCCompatHC]
)

func (c lz4Fast) Encode(dst, src []byte) (int, error) {
	if len(src) > lz4MaxBlock {
		return 0, tooLong("lz4", len(src))
	}
	e := lz4FastEncoders.get()
	defer lz4FastEncoders.put(e)
	e.Acceleration = c.acceleration
	return e.CompressBlock(src, dst)
}

func (c lz4High) Encode(dst, src []byte) (int, error) {
	e := lz4HighEncoders.get()
	defer lz4HighEncoders.put(e)
	e.Level = lz4.CompressionLevel(c.level)
	return e.CompressBlock(src, dst)
}

func tooLong(name string, n int) error {
	return fmt.Errorf("%s cannot hold a chunk of %d bytes; use chunks below 2 GB", name, n)
}

// LZ4Sized is an LZ4 block after its decoded size (u32, little-endian), as numcodecs has it.
type LZ4Sized struct{}

func (LZ4Sized) String() string { return "lz4" }

// Bound implements [Codec].
func (LZ4Sized) Bound(n int) int { return 4 + LZ4{}.Bound(n) }

// Encode implements [Codec].
func (LZ4Sized) Encode(dst, src []byte) (int, error) {
	binary.LittleEndian.PutUint32(dst, uint32(len(src)))
	n, err := LZ4{}.Encode(dst[4:], src)
	return 4 + n, err
}

// Decode implements [Codec].
func (LZ4Sized) Decode(dst, src []byte) (int, error) {
	if len(src) < 4 {
		return 0, fault.Corruptf("lz4: the header is cut short")
	}
	size := binary.LittleEndian.Uint32(src)
	if uint64(size) > uint64(len(dst)) {
		return 0, ErrTooLarge
	}
	return int(size), decodeExactly(LZ4{}.Decode, dst[:size], src[4:])
}

// LZ4HDF5 is HDF5's filter 32004. Block is the bytes encoded together; 0 means 1 GiB.
//
//	u64 decoded size, u32 block size, then for each block: u32 length, bytes
//
// All are big-endian. A block as long as its decoded size is stored as it is.
type LZ4HDF5 struct{ Block int }

// blockHeaderSize is that of [LZ4HDF5]'s header, which [Bitshuffle] shares.
const blockHeaderSize = 12

func (LZ4HDF5) String() string { return "lz4" }

func (c LZ4HDF5) block(n int) int {
	if c.Block <= 0 {
		return min(n, 1<<30)
	}
	return min(n, c.Block, lz4MaxBlock)
}

// Bound implements [Codec].
func (c LZ4HDF5) Bound(n int) int {
	return blockHeaderSize + LZ4{}.Bound(n) + 4*(n/max(c.block(n), 1)+1)
}

// Encode implements [Codec].
func (c LZ4HDF5) Encode(dst, src []byte) (int, error) {
	block := c.block(len(src))
	at := putBlockHeader(dst, len(src), block)
	for ; len(src) > 0; src = src[block:] {
		block = min(block, len(src))
		n, err := LZ4{}.Encode(dst[at+4:], src[:block])
		if err != nil {
			return 0, err
		}
		if n >= block {
			n = copy(dst[at+4:], src[:block])
		}
		binary.BigEndian.PutUint32(dst[at:], uint32(n))
		at += 4 + n
	}
	return at, nil
}

// Decode implements [Codec].
func (c LZ4HDF5) Decode(dst, src []byte) (int, error) {
	size, _, err := blockHeader("lz4", src)
	if err != nil {
		return 0, err
	}
	return decodeWhole(c, dst, src, size)
}

// DecodeBlocks implements [BlockDecoder].
func (LZ4HDF5) DecodeBlocks(sink Sink, src []byte, size int) error {
	stated, block, err := blockHeader("lz4", src)
	if err != nil {
		return err
	}
	if err := checkSize("lz4", stated, size); err != nil {
		return err
	}
	if block == 0 && size > 0 {
		return fault.Corruptf("lz4: the block size is 0")
	}
	src = src[blockHeaderSize:]
	for offset := 0; offset < size; offset += block {
		var data []byte
		if data, src, err = cutBlock("lz4", src); err != nil {
			return err
		}
		if n := min(block, size-offset); len(data) == n {
			err = deliverCopy(sink, offset, data)
		} else {
			err = deliver(sink, offset, n, func(dst []byte) error { return decodeExactly(LZ4{}.Decode, dst, data) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func putBlockHeader(dst []byte, size, block int) int {
	binary.BigEndian.PutUint64(dst, uint64(size))
	binary.BigEndian.PutUint32(dst[8:], uint32(block))
	return blockHeaderSize
}

func blockHeader(name string, src []byte) (size uint64, block int, err error) {
	if len(src) < blockHeaderSize {
		return 0, 0, fault.Corruptf("%s: the header is cut short", name)
	}
	return binary.BigEndian.Uint64(src), int(binary.BigEndian.Uint32(src[8:])), nil
}

// cutBlock takes a block that follows its big-endian length off the front of src.
func cutBlock(name string, src []byte) (block, rest []byte, err error) {
	if len(src) >= 4 {
		if end := 4 + uint64(binary.BigEndian.Uint32(src)); end <= uint64(len(src)) {
			return src[4:end], src[end:], nil
		}
	}
	return nil, nil, fault.Corruptf("%s: a block is cut short", name)
}
