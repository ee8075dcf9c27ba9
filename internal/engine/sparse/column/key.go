package column

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Coding maps cells to keys: unsigned integers that sort as the values do. A
// number's key has the number's size. NaNs lie beyond the infinities. The key
// of anything else is its first 8 bytes, so equal keys prove nothing.
type Coding struct {
	Size   int    // of a number; 0 for anything else
	flip   uint64 // the sign bit, if there is one
	negate uint64 // for floats, the bits that count backwards below zero
}

// CodingOf is the coding of a type's cells.
func CodingOf(t nd.Type) Coding {
	c := Coding{Size: t.Size}
	switch t.Kind {
	case nd.Bool, nd.Uint:
	case nd.Int, nd.Time, nd.Duration:
		c.flip = c.Max()/2 + 1
	case nd.Float:
		c.flip, c.negate = c.Max()/2+1, c.Max()
	default:
		return Coding{}
	}
	return c
}

// Max is the highest key.
func (c Coding) Max() uint64 { return math.MaxUint64 >> (uint(64-8*c.Size) % 64) }

// Float reports whether the numbers are floats.
func (c Coding) Float() bool { return c.negate != 0 }

// Zero is the key of the number 0. That of a float's -0 is one less in
// [Coding.Between], and the same everywhere else.
func (c Coding) Zero() uint64 { return c.flip }

// Key is the key of a cell.
func (c Coding) Key(cell []byte) uint64 {
	if c.Size > 0 {
		return c.KeyOfBits(recast.Bits(cell))
	}
	var b [8]byte
	copy(b[:], cell)
	return binary.BigEndian.Uint64(b[:])
}

// KeyOfBits is the key of a number, given as [Bits] reads it.
func (c Coding) KeyOfBits(bits uint64) uint64 {
	if c.negate == 0 || bits&c.flip == 0 {
		return bits ^ c.flip
	}
	if bits == c.flip {
		return c.flip
	}
	return bits ^ c.negate
}

// Cell is the number that has a key.
func (c Coding) Cell(key uint64) []byte {
	bits := key ^ c.flip
	if c.Float() && key < c.flip {
		bits = key ^ c.negate
	}
	return binary.LittleEndian.AppendUint64(nil, bits)[:c.Size]
}

// Number is the nearest float64 to the number that has a key.
func (c Coding) Number(key uint64) float64 {
	switch {
	case c.flip == 0:
		return float64(key)
	case !c.Float():
		return float64(int64(key - c.flip))
	}
	if key < c.flip {
		key ^= c.negate
	} else {
		key ^= c.flip
	}
	if c.Size == 4 {
		return float64(math.Float32frombits(uint32(key)))
	}
	return math.Float64frombits(key)
}

// Limits is the keys of the lowest and the highest value that is not NaN.
func (c Coding) Limits() (lo, hi uint64) {
	if !c.Float() {
		return 0, c.Max()
	}
	hi = c.flip | math.Float64bits(math.Inf(1))
	if c.Size == 4 {
		hi = c.flip | uint64(math.Float32bits(float32(math.Inf(1))))
	}
	return hi ^ c.Max(), hi
}

// Keys fills dst with the keys of col's cells.
func (c Coding) Keys(dst []uint64, col *Column) {
	switch c.Size {
	case 1:
		keys(dst, col.Data, c)
	case 2:
		keys(dst, recast.Slice[uint16](col.Data), c)
	case 4:
		keys(dst, recast.Slice[uint32](col.Data), c)
	case 8:
		keys(dst, recast.Slice[uint64](col.Data), c)
	default:
		for i := range dst {
			dst[i] = c.Key(col.Cell(i))
		}
	}
}

func keys[T Word](dst []uint64, src []T, c Coding) {
	src = src[:len(dst)]
	if c.Float() {
		for i, v := range src {
			dst[i] = c.KeyOfBits(uint64(v))
		}
		return
	}
	for i, v := range src {
		dst[i] = uint64(v) ^ c.flip
	}
}

// Equal reports whether two cells hold one value.
func (c Coding) Equal(a, b []byte) bool {
	return bytes.Equal(a, b) || c.Float() && c.Key(a) == c.Key(b)
}

// Compare orders two cells.
func (c Coding) Compare(a, b []byte) int {
	if c.Size == 0 {
		return bytes.Compare(a, b)
	}
	x, y := c.Key(a), c.Key(b)
	return bit(x > y) - bit(x < y)
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Codings is a Coding for each dimension of an array.
type Codings []Coding

// Same reports whether row i of a and row j of b have the same coordinates.
func (cs Codings) Same(a Batch, i int, b Batch, j int) bool {
	for d := len(cs) - 1; d >= 0; d-- {
		if c := cs[d]; c.Size == 8 && !c.Float() {
			if binary.LittleEndian.Uint64(a[d].Data[8*i:]) != binary.LittleEndian.Uint64(b[d].Data[8*j:]) {
				return false
			}
		} else if !c.Equal(a[d].Cell(i), b[d].Cell(j)) {
			return false
		}
	}
	return true
}
