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
		for cell := range slices.Chunk(cells, c.size) {
			slices.Reverse(cell)
		}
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
		c.expand(dst, bitStream{data: src}, width, least)
	}
	c.reorder(dst)
	return len(dst), nil
}

// expand goes through a few cells at a time, so that each loop decides nothing for each cell.
func (c scaleOffset) expand(dst []byte, in bitStream, width uint, least uint64) {
	var room [512]uint64
	for cells := range slices.Chunk(dst, len(room)*c.size) {
		values := room[:len(cells)/c.size]
		in.readAll(values, width)
		c.restore(values, ones(width), least)
		switch c.size {
		case 1:
			for i, v := range values {
				cells[i] = byte(v)
			}
		case 2:
			for i, v := range values {
				binary.LittleEndian.PutUint16(cells[2*i:], uint16(v))
			}
		case 4:
			for i, v := range values {
				binary.LittleEndian.PutUint32(cells[4*i:], uint32(v))
			}
		default:
			for i, v := range values {
				binary.LittleEndian.PutUint64(cells[8*i:], v)
			}
		}
	}
}

// restore turns distances into the bits of their cells.
func (c *scaleOffset) restore(values []uint64, marker, least uint64) {
	if !c.hasFill {
		marker = math.MaxUint64 // which no distance is
	}
	fill, scale := c.fill, math.Pow(10, float64(c.digits))
	float, single := c.float, c.size == 4
	for i, v := range values {
		switch {
		case v == marker:
			values[i] = fill
		case !float:
			values[i] = v + least
		case single:
			values[i] = uint64(math.Float32bits(float32(int64(v))/float32(scale) + math.Float32frombits(uint32(least))))
		default:
			values[i] = math.Float64bits(float64(int64(v))/scale + math.Float64frombits(least))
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
