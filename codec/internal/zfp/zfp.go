// Package zfp decodes the streams of the zfp compressor, in version 5 of its
// codec, which every release since 0.5.0 writes.
//
// An array of up to four axes is cut into blocks of four cells along each. The
// blocks follow each other in C order, with no padding between them.
package zfp

import (
	"errors"
	"fmt"
	"math"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

// Type is the type of the cells, by its code in a header.
type Type uint8

// The types.
const (
	Int32 Type = iota
	Int64
	Float32
	Float64
)

// Size is the bytes in a cell.
func (t Type) Size() int { return 4 << (t & 1) }

// Mode is the four limits that end a block.
type Mode struct {
	MinBits, MaxBits int // in a block
	MaxPrec          int // bit planes
	MinExp           int // of the lowest plane; below that of any float, the mode is reversible
}

// Open is the mode that sets no limit.
var Open = Mode{MinBits: 1, MaxBits: 16658, MaxPrec: 64, MinExp: -1074}

// Reversible reports whether the mode keeps every value exactly.
func (m Mode) Reversible() bool { return m.MinExp < Open.MinExp }

// Header is all that decoding must know.
type Header struct {
	Type Type
	Rank int
	Dims [4]int // the fastest axis first
	Mode
}

const codecVersion = 5

// ParseHeader reads a full header, and gives its length in bits:
//
//	"zfp", the codec's version (8), type (2), rank (2), lengths (48), mode (12 or 64)
func ParseHeader(src []byte) (h Header, bits int, err error) {
	r := reader{data: src}
	if len(src) < 4 || string(src[:3]) != "zfp" {
		return h, 0, fault.Corruptf("zfp: there is no header")
	}
	if src[3] != codecVersion {
		return h, 0, fmt.Errorf("version %d of zfp's codec: %w", src[3], errors.ErrUnsupported)
	}
	r.at = 32
	h.Type = Type(r.read(2))
	h.Rank = int(r.read(2)) + 1
	for i := range h.Rank {
		h.Dims[i] = int(r.read(48/h.Rank)) + 1
	}
	h.Mode = readMode(&r)
	if r.overrun() {
		return h, 0, fault.Corruptf("zfp: the header is cut short")
	}
	return h, r.at, nil
}

func readMode(r *reader) Mode {
	const precisions, reversible, long = 2048, 2048 + 128, 4095
	m := Open
	switch code := int(r.read(12)); {
	case code < precisions:
		m.MinBits, m.MaxBits = code+1, code+1
	case code < reversible:
		m.MaxPrec = code - precisions + 1
	case code == reversible:
		m.MinExp--
	case code < long:
		m.MinExp += code - reversible - 1
	default:
		m.MinBits = int(r.read(15)) + 1
		m.MaxBits = int(r.read(15)) + 1
		m.MaxPrec = int(r.read(7)) + 1
		m.MinExp = int(r.read(15)) - 16495
	}
	return m
}

// Decode writes to dst, little-endian, the cells of the blocks that start at a bit of src.
func Decode(dst, src []byte, start int, h Header) (int, error) {
	if h.Rank < 1 || h.Rank > len(h.Dims) || h.MinBits > h.MaxBits || h.MaxPrec < 1 || h.MaxPrec > Open.MaxPrec {
		return 0, fault.Corruptf("zfp: invalid parameters")
	}
	size := h.Type.Size()
	for i := range h.Dims {
		if i >= h.Rank {
			h.Dims[i] = 1
		}
		if h.Dims[i] < 1 || h.Dims[i] > len(dst)/size {
			return 0, fault.ErrTooLarge
		}
		size *= h.Dims[i]
	}
	r := reader{data: src, at: start}
	if h.Type.Size() == 4 {
		return size, (&decoder[int32]{Header: h, reader: r, width: 32, expBits: 8, precBits: 5}).run(dst)
	}
	return size, (&decoder[int64]{Header: h, reader: r, width: 64, expBits: 11, precBits: 6}).run(dst)
}

// Bound is the most that an array of n bytes can encode to. An axis of one cell
// is padded to four, so a block may hold a single cell.
func (h Header) Bound(n int) int {
	blocks := 1
	for _, d := range h.Dims[:h.Rank] {
		blocks = min(blocks*((d+3)/4), math.MaxInt32)
	}
	const headers = 32 // bytes of the stream's, and bits of a block's
	bits := max(min(headers+(h.MaxPrec+1)<<(2*h.Rank), h.MaxBits), h.MinBits)
	return 2*headers + min(blocks, n)*bits/8
}
