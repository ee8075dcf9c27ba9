package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/kernel"
)

// BitTranspose stores the lowest bits of all cells, then their next bits, and so
// on. Size is the bytes in a cell. Bytes after the last whole group of eight
// cells stay where they are.
type BitTranspose struct{ Size int }

func (BitTranspose) String() string { return "bitshuffle" }

// Bound implements [Codec].
func (BitTranspose) Bound(n int) int { return n }

// Encode implements [Codec].
func (c BitTranspose) Encode(dst, src []byte) (int, error) {
	return c.apply(kernel.BitShuffle, dst, src)
}

// Decode implements [Codec].
func (c BitTranspose) Decode(dst, src []byte) (int, error) {
	return c.apply(kernel.BitUnshuffle, dst, src)
}

func (c BitTranspose) apply(transpose func(dst, src, tmp []byte, size int), dst, src []byte) (int, error) {
	if len(src) > len(dst) {
		return 0, ErrTooLarge
	}
	size := max(c.Size, 1)
	n := len(src) / size &^ 7 * size
	tmp := getScratch(n)
	defer tmp.release()
	transpose(dst[:n], src[:n], tmp.b, size)
	copy(dst[n:], src[n:])
	return len(src), nil
}

// Bitshuffle is HDF5's filter 32008: a [BitTranspose] of each block of cells,
// which may then be compressed. Compressed data has the framing of [LZ4HDF5],
// but no block is stored as it is, and the last cells that do not make a group
// of eight follow the blocks unchanged.
type Bitshuffle struct {
	Size       int    // bytes in a cell
	Block      int    // cells in a block, a multiple of 8; 0 means about 8 KiB
	Compressor string // "", "lz4" or "zstd"
	Level      int    // for zstd
}

func (c Bitshuffle) String() string {
	if inner, _ := c.inner(); inner != nil {
		return fmt.Sprint("bitshuffle,", inner)
	}
	return "bitshuffle"
}

// inner is the compressor, or nil.
func (c Bitshuffle) inner() (Codec, error) {
	switch c.Compressor {
	case "":
		return nil, nil
	case "lz4":
		return LZ4{}, nil
	case "zstd":
		return Zstd{Level: c.Level}, nil
	}
	return nil, fmt.Errorf("bitshuffle with %q: %w", c.Compressor, errors.ErrUnsupported)
}

// layout gives the bytes in a block, and how many of n bytes lie in blocks.
func (c Bitshuffle) layout(n int) (block, body int) {
	size, cells := max(c.Size, 1), c.Block
	if cells <= 0 {
		cells = max(8192/size&^7, 128)
	}
	return min(cells, max(n/size+8, 8192)&^7) * size, n / size &^ 7 * size
}

// Bound implements [Codec].
func (c Bitshuffle) Bound(n int) int {
	inner, _ := c.inner()
	if inner == nil {
		return n
	}
	block, _ := c.layout(n)
	return blockHeaderSize + n/block*(4+inner.Bound(block)) + 4 + inner.Bound(n%block)
}

// Encode implements [Codec].
func (c Bitshuffle) Encode(dst, src []byte) (int, error) {
	inner, err := c.inner()
	if err != nil {
		return 0, err
	}
	if c.Block%8 != 0 {
		return 0, fmt.Errorf("bitshuffle: a block of %d cells is not a multiple of 8", c.Block)
	}
	block, body := c.layout(len(src))
	work := getScratch(2 * min(block, body))
	defer work.release()
	at, size := 0, max(c.Size, 1)
	if inner != nil {
		at = putBlockHeader(dst, len(src), block)
	}
	for offset := 0; offset < body; offset += block {
		n := min(block, body-offset)
		bits, tmp := work.b[:n], work.b[n:2*n]
		if inner == nil {
			kernel.BitShuffle(dst[at:at+n], src[offset:offset+n], tmp, size)
			at += n
			continue
		}
		kernel.BitShuffle(bits, src[offset:offset+n], tmp, size)
		if n, err = inner.Encode(dst[at+4:], bits); err != nil {
			return 0, err
		}
		binary.BigEndian.PutUint32(dst[at:], uint32(n))
		at += 4 + n
	}
	return at + copy(dst[at:], src[body:]), nil
}

// Decode implements [Codec].
func (c Bitshuffle) Decode(dst, src []byte) (n int, err error) {
	size := uint64(len(src))
	if c.Compressor != "" {
		if size, _, err = blockHeader("bitshuffle", src); err != nil {
			return 0, err
		}
	}
	return decodeWhole(c, dst, src, size)
}

// DecodeBlocks implements [BlockDecoder].
func (c Bitshuffle) DecodeBlocks(sink Sink, src []byte, size int) error {
	inner, err := c.inner()
	if err != nil {
		return err
	}
	c.Size = max(c.Size, 1)
	stated := uint64(len(src))
	if inner != nil {
		// The header's block size overrides the filter's. Some writers leave it 0.
		if stated, c.Block, err = blockHeader("bitshuffle", src); err != nil {
			return err
		}
		c.Block /= c.Size
		src = src[blockHeaderSize:]
	}
	if err := checkSize("bitshuffle", stated, size); err != nil {
		return err
	}
	if c.Block%8 != 0 {
		return fault.Corruptf("bitshuffle: a block of %d cells is not a multiple of 8", c.Block)
	}
	block, body := c.layout(size)
	work := getScratch(2 * min(block, body))
	defer work.release()
	for offset := 0; offset < body; offset += block {
		n := min(block, body-offset)
		var data []byte
		if inner == nil {
			data, src = src[:n], src[n:]
		} else if data, src, err = cutBlock("bitshuffle", src); err != nil {
			return err
		}
		err := deliver(sink, offset, n, func(dst []byte) error {
			if inner != nil {
				if err := decodeExactly(inner.Decode, work.b[:n], data); err != nil {
					return err
				}
				data = work.b[:n]
			}
			kernel.BitUnshuffle(dst, data, work.b[n:2*n], c.Size)
			return nil
		})
		if err != nil {
			return err
		}
	}
	if len(src) < size-body {
		return fault.Corruptf("bitshuffle: the last cells are cut short")
	}
	return deliverCopy(sink, body, src[:size-body])
}

// Checks implements [Checker]. No checksum covers the last cells that make no group of eight.
func (Bitshuffle) Checks() bool { return false }

// Checked implements [Checker]. It goes by the first block.
func (c Bitshuffle) Checked(src []byte) bool {
	size, _, err := blockHeader("bitshuffle", src)
	if c.Compressor != "zstd" || err != nil || size%uint64(8*max(c.Size, 1)) != 0 {
		return false
	}
	first, _, err := cutBlock("bitshuffle", src[blockHeaderSize:])
	return err == nil && Zstd{}.Checked(first)
}
