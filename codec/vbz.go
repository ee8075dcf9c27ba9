package codec

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// VBZ is Oxford Nanopore's HDF5 filter 32020, whose parameters are its fields:
//
//	u32 decoded size, then, perhaps within zstd: a code of 2 bits for each integer, and their digits
//
// A code gives the integer's length. All is little-endian, and the lowest bits come first.
type VBZ struct {
	ReadOnly
	Version int  // 0 or 1
	Size    int  // bytes in an integer; 0 if the data is not packed
	Delta   bool // each integer is the difference from the one before, with its sign in the lowest bit
	Zstd    bool
}

func (VBZ) String() string { return "vbz" }

// packedBound is the most that n bytes take before zstd.
func (c VBZ) packedBound(n int) int { return 17*(n/max(c.Size, 1))/4 + 1 }

// Bound implements [Codec].
func (c VBZ) Bound(n int) int { return 4 + Zstd{}.Bound(c.packedBound(n)) }

// Decode implements [Codec].
func (c VBZ) Decode(dst, src []byte) (int, error) {
	if c.Version != 0 && c.Version != 1 || c.Size != 0 && c.Size != 1 && c.Size != 2 && c.Size != 4 {
		return 0, fmt.Errorf("VBZ of version %d, on integers of %d bytes: %w", c.Version, c.Size, errors.ErrUnsupported)
	}
	if len(src) < 4 {
		return 0, fault.Corruptf("vbz: the header is cut short")
	}
	size, src := uint64(binary.LittleEndian.Uint32(src)), src[4:]
	if size > uint64(len(dst)) {
		return 0, ErrTooLarge
	}
	dst = dst[:size]
	if c.Zstd {
		packed := getScratch(c.packedBound(len(dst)))
		defer packed.release()
		n, err := Zstd{}.Decode(packed.b, src)
		if err != nil {
			return 0, err
		}
		src = packed.b[:n]
	}
	if c.Size == 0 {
		return len(dst), decodeExactly(store, dst, src)
	}
	return len(dst), c.unpack(dst, src)
}

func (c VBZ) unpack(dst, src []byte) error {
	count := len(dst) / c.Size
	if len(dst)%c.Size != 0 || len(src) < (count+3)/4 {
		return fault.Corruptf("vbz: %d bytes cannot hold %d of integers", len(src), len(dst))
	}
	widths := [4]int{8, 16, 24, 32}
	if c.Version == 1 && c.Size == 1 {
		widths = [4]int{0, 4, 8, 16}
	}
	var before uint32
	at := (count + 3) / 4 * 8 // in bits
	for i := range count {
		width := widths[src[i/4]>>(i%4*2)&3]
		v := uint32(wordAt(src, at/8) >> (at % 8) & (1<<width - 1))
		at += width
		if c.Delta {
			v = before + (v>>1 ^ -(v & 1))
			before = v
		}
		switch c.Size {
		case 1:
			dst[i] = byte(v)
		case 2:
			binary.LittleEndian.PutUint16(dst[2*i:], uint16(v))
		default:
			binary.LittleEndian.PutUint32(dst[4*i:], v)
		}
	}
	if (at+7)/8 != len(src) {
		return fault.Corruptf("vbz: the integers take %d bytes, not %d", (at+7)/8, len(src))
	}
	return nil
}

// wordAt is the eight bytes at an offset, with zeros for those past the end.
func wordAt(src []byte, at int) uint64 {
	if at+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[at:])
	}
	var tail [8]byte
	copy(tail[:], src[min(at, len(src)):])
	return binary.LittleEndian.Uint64(tail[:])
}
