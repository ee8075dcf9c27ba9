package zfp

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

const maxBlock = 256 // cells

// decoder decodes cells that are as wide as T. A float is held as its bits.
type decoder[T int32 | int64] struct {
	Header
	reader
	width             int // bits in a cell
	expBits, precBits int // of a block's exponent, and of its count of planes

	planes [maxBlock]T // the coefficients, in the order of the stream
	cells  [maxBlock]T
}

func (d *decoder[T]) run(dst []byte) error {
	n := d.Dims
	for w := 0; w < n[3]; w += 4 {
		for z := 0; z < n[2]; z += 4 {
			for y := 0; y < n[1]; y += 4 {
				for x := 0; x < n[0]; x += 4 {
					d.block(d.cells[:1<<(2*d.Rank)])
					if d.overrun() {
						return fault.Corruptf("zfp: the data is cut short")
					}
					d.place(dst, x, y, z, w)
				}
			}
		}
	}
	return nil
}

// place stores those cells of the block at a corner that lie within the array.
func (d *decoder[T]) place(dst []byte, x, y, z, w int) {
	n := d.Dims
	for l := range min(4, n[3]-w) {
		for k := range min(4, n[2]-z) {
			for j := range min(4, n[1]-y) {
				at := (((w+l)*n[2]+z+k)*n[1]+y+j)*n[0] + x
				for i, cell := range d.cells[64*l+16*k+4*j:][:min(4, n[0]-x)] {
					if d.width == 32 {
						binary.LittleEndian.PutUint32(dst[4*(at+i):], uint32(cell))
					} else {
						binary.LittleEndian.PutUint64(dst[8*(at+i):], uint64(cell))
					}
				}
			}
		}
	}
}

// block decodes one block. One of floats starts with a bit that is clear if all
// are zero, and in the reversible mode one that is set if they share no exponent.
func (d *decoder[T]) block(cells []T) {
	start := d.at
	switch {
	case d.Type == Int32 || d.Type == Int64:
		d.integers(cells, start, d.MaxPrec)
	case d.read(1) == 0:
		clear(cells)
	case d.Reversible() && d.read(1) == 1:
		d.integers(cells, start, 0)
		magnitude := ^(T(-1) << (d.width - 1))
		for i, cell := range cells {
			if cell < 0 {
				cells[i] ^= magnitude
			}
		}
	default:
		biased := int(d.read(d.expBits))
		exponent := biased - (1<<(d.expBits-1) - 1)
		d.integers(cells, start, min(d.MaxPrec, max(0, exponent-d.MinExp+2*d.Rank+2)))
		if d.Reversible() && biased == 0 {
			clear(cells)
		}
		d.scale(cells, math.Ldexp(1, exponent-d.width+2))
	}
	d.at = max(d.at, start+d.MinBits)
}

// scale turns integers into the bits of floats.
func (d *decoder[T]) scale(cells []T, unit float64) {
	for i, cell := range cells {
		if d.width == 32 {
			cells[i] = T(math.Float32bits(float32(unit) * float32(cell)))
		} else {
			cells[i] = T(math.Float64bits(unit * float64(cell)))
		}
	}
}

// integers decodes the rest of the block that began at start. A reversible one states its own precision.
func (d *decoder[T]) integers(cells []T, start, precision int) {
	if d.Reversible() {
		precision = int(d.read(d.precBits)) + 1
	}
	end := start + d.MaxBits
	if end < d.at { // zfp's unsigned budget wraps around
		end = math.MaxInt
	}
	planes := d.planes[:len(cells)]
	d.readPlanes(planes, end, precision)
	odd := uint64(0xaaaaaaaaaaaaaaaa) // the digits that count negative in base -2
	for i, at := range orders[d.Rank-1] {
		cells[at] = (planes[i] ^ T(odd)) - T(odd)
	}
	for stride := len(cells) / 4; stride > 0; stride /= 4 {
		if d.Reversible() {
			sum(cells, stride)
		} else {
			lift(cells, stride)
		}
	}
}

// readPlanes reads bit planes from the highest down, until a bit of the stream. In each,
// the coefficients that have shown a one so far have a bit each. For the others, a set
// bit says that one more has a one, and a run of zeros says which.
func (d *decoder[T]) readPlanes(planes []T, end, precision int) {
	clear(planes)
	known := 0
	for k := d.width - 1; k >= max(d.width-precision, 0) && d.at < end; k-- {
		bit := T(1) << k
		for i, plain := 0, min(known, end-d.at); i < plain; i += window {
			for set := d.read(min(plain-i, window)); set != 0; set &= set - 1 {
				planes[i+bits.TrailingZeros64(set)] |= bit
			}
		}
		for known < len(planes) && d.at < end && d.read(1) == 1 {
			known += d.zeros(min(len(planes)-1-known, end-d.at))
			planes[known] |= bit
			known++
		}
	}
}

// lift undoes the lossy transform along the axis that has a stride.
func lift[T int32 | int64](cells []T, stride int) {
	for ; len(cells) > 0; cells = cells[4*stride:] {
		for i := range stride {
			a, b, c, d := cells[i], cells[i+stride], cells[i+2*stride], cells[i+3*stride]
			b += d >> 1
			d -= b >> 1
			b, d = b+d, d-b
			c, a = c+a, a-c
			cells[i], cells[i+stride], cells[i+2*stride], cells[i+3*stride] = a-d, b+c, c-b, d+a
		}
	}
}

// sum undoes the reversible transform, which takes differences of rising order.
func sum[T int32 | int64](cells []T, stride int) {
	for ; len(cells) > 0; cells = cells[4*stride:] {
		for i := range stride {
			a, b, c, d := cells[i], cells[i+stride], cells[i+2*stride], cells[i+3*stride]
			cells[i+stride], cells[i+2*stride], cells[i+3*stride] = a+b, a+2*b+c, a+3*(b+c)+d
		}
	}
}
