package filter

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/internal/recast"
)

// scaleOffset is filter 6, which stores each value's distance from the chunk's
// least in as few bits as it needs. Floats are first scaled by a power of ten
// and rounded. If there is a fill value, a distance with every bit set stands for it.
//
//	parameters: method, factor, cells, is float, size, signed, big-endian, has fill, fill (2)
//	chunk:      bits (4), size of the least (1), the least (16), distances
//
// A chunk whose bits are a whole cell's holds the values themselves.
type scaleOffset struct {
	idle                              bool
	cells, size, digits               int
	float, signed, bigEndian, hasFill bool
	fill                              uint64
}

const scaleOffsetHeader = 21

func newScaleOffset(v []uint32) (codec.Codec, error) {
	const decimal, integer = 0, 2
	if len(v) < 10 {
		return nil, format.Corruptf("the scale-offset filter has %d parameters", len(v))
	}
	c := scaleOffset{
		digits: int(int32(v[1])), cells: int(v[2]), float: v[3] == 1, size: int(v[4]),
		signed: v[5] == 1, bigEndian: v[6] == 1, hasFill: v[7] == 1, fill: uint64(v[8]) | uint64(v[9])<<32,
	}
	c.idle = !c.float && c.digits == 8*c.size
	if !slices.Contains([]int{1, 2, 4, 8}, c.size) || c.float && (v[0] != decimal || c.size < 4) || !c.float && v[0] != integer {
		return nil, format.Unsupportedf("scale-offset method %d on cells of %d bytes is unknown", v[0], c.size)
	}
	c.fill &= ones(8 * uint(c.size))
	return c, nil
}

func ones(n uint) uint64 { return 1<<n - 1 }

func (scaleOffset) String() string { return "scaleoffset" }

func (scaleOffset) Bound(n int) int { return n + scaleOffsetHeader + 1 }

// reorder changes cells between the dataset's byte order and little-endian.
func (c scaleOffset) reorder(cells []byte) {
	if c.bigEndian {
		swapCells(cells, c.size)
	}
}

func (c scaleOffset) Decode(dst, src []byte) (int, error) {
	if c.idle {
		return keep(dst, src)
	}
	if c.cells*c.size > len(dst) {
		return 0, codec.ErrTooLarge
	}
	if len(src) < scaleOffsetHeader {
		return 0, format.Corruptf("scale-offset: the header is cut short")
	}
	width, least := uint(binary.LittleEndian.Uint32(src)), wire.Uint(src[5:5+min(src[4], 8)])
	dst, src = dst[:c.cells*c.size], src[scaleOffsetHeader:]
	switch {
	case width > 8*uint(c.size) || c.cells*int(width) > 8*len(src):
		return 0, format.Corruptf("scale-offset: %d bytes do not hold %d values of %d bits", len(src), c.cells, width)
	case width == 8*uint(c.size):
		copy(dst, src)
	default:
		forSize := [...]func(scaleOffset, []byte, *bitStream, uint, uint64){1: expand[uint8], 2: expand[uint16], 4: expand[uint32], 8: expand[uint64]}
		forSize[c.size](c, dst, &bitStream{data: src}, width, least)
	}
	c.reorder(dst)
	return len(dst), nil
}

// expand goes through a few cells at a time, so that each loop decides little for each cell.
func expand[T word](c scaleOffset, dst []byte, in *bitStream, width uint, least uint64) {
	marker, fill, scale := T(ones(width)), T(c.fill), math.Pow(10, float64(c.digits))
	if !c.hasFill {
		marker = ^T(0) // which no distance is
	}
	for cells := range slices.Chunk(dst, batchBytes) {
		values := recast.Slice[T](cells)
		readAll(in, values, width)
		switch {
		case !c.float:
			restoreIntegers(values, marker, fill, T(least))
		case c.size == 4:
			restoreFloats(recast.Slice[float32](cells), values, marker, fill, math.Float32frombits(uint32(least)), float32(scale))
		default:
			restoreFloats(recast.Slice[float64](cells), values, marker, fill, math.Float64frombits(least), scale)
		}
	}
}

//go:noinline
func restoreIntegers[T word](values []T, marker, fill, least T) {
	for i, v := range values {
		cell := v + least
		if v == marker {
			cell = fill
		}
		values[i] = cell
	}
}

// restoreFloats takes two views of the same cells.
//
//go:noinline
func restoreFloats[F float32 | float64, T word](floats []F, values []T, marker, fill T, least, scale F) {
	floats = floats[:len(values)]
	for i, v := range values {
		if v == marker {
			values[i] = fill
		} else {
			floats[i] = F(int64(v))/scale + least
		}
	}
}

// Encode never rounds: it stores floats whole, and gives integers the bits that they need.
func (c scaleOffset) Encode(dst, src []byte) (int, error) {
	if c.idle {
		return keep(dst, src)
	}
	if len(src) != c.cells*c.size {
		return 0, fmt.Errorf("scale-offset: a chunk has %d bytes, not the %d that the filter was set up for", len(src), c.cells*c.size)
	}
	clear(dst[:scaleOffsetHeader])
	body := dst[scaleOffsetHeader:][:len(src)]
	copy(body, src)
	c.reorder(body)
	width, least := c.measure(body)
	binary.LittleEndian.PutUint32(dst, uint32(width))
	dst[4] = 8
	binary.LittleEndian.PutUint64(dst[5:], least)
	if width == 8*uint(c.size) {
		return scaleOffsetHeader + len(body), nil
	}
	out := bitStream{data: make([]byte, c.cells*int(width)/8+1)}
	for cell := range slices.Chunk(body, c.size) {
		if v := wire.Uint(cell); c.hasFill && v == c.fill {
			out.write(math.MaxUint64, width)
		} else {
			out.write(v-least, width)
		}
	}
	return scaleOffsetHeader + copy(dst[scaleOffsetHeader:], out.data), nil
}

// measure finds the least of some little-endian cells, and the bits for their distances from it.
func (c scaleOffset) measure(cells []byte) (width uint, least uint64) {
	whole := 8 * uint(c.size)
	var bias uint64 // added to signed values, it puts them in order as unsigned ones
	if c.signed {
		bias = 1 << (whole - 1)
	}
	lo, hi := ones(whole), uint64(0)
	for cell := range slices.Chunk(cells, c.size) {
		if v := wire.Uint(cell); !c.hasFill || v != c.fill {
			lo, hi = min(lo, v^bias), max(hi, v^bias)
		}
	}
	lo = min(lo, hi)
	if c.float || hi-lo >= ones(whole-1) {
		return whole, 0
	}
	return uint(bits.Len64(hi - lo + 1)), lo - bias
}
