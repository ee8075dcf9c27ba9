package order

import (
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
)

// axis maps one dimension's coordinates to the buckets of a Hilbert curve, as TileDB does.
type axis struct {
	coding      column.Coding
	start, span float64
}

func newAxes(s *format.Schema) []axis {
	axes := make([]axis, s.Rank)
	for d := range axes {
		a, domain := &axes[d], &s.Fields[d].Domain
		if a.coding = column.CodingOf(s.Fields[d].Type); a.coding.Size > 0 {
			a.start = a.coding.Number(a.coding.Key(domain.Cell(0)))
			a.span = a.coding.Number(a.coding.Key(domain.Cell(1))) - a.start
		}
	}
	return axes
}

func (a *axis) bucket(cell []byte, bits int) uint64 {
	if a.coding.Size > 0 {
		return truncate((a.coding.Number(a.coding.Key(cell)) - a.start) / a.span * float64(uint64(1)<<bits-1))
	}
	var prefix uint64
	for i := range 8 {
		if prefix <<= 8; i < len(cell) {
			prefix |= uint64(int8(cell[i])) // C's char is signed where most arrays are written
		}
	}
	return prefix >> (64 - bits)
}

func curveKeys(dst []uint64, axes []axis, b column.Batch, words []uint64, mask uint64) {
	bits := 63 / len(axes)
	var room [16]uint64
	for i, w := range words {
		x := room[:0]
		for d := range axes {
			x = append(x, axes[d].bucket(b[d].Cell(int(w&mask)), bits))
		}
		dst[i] = hilbert(x, bits)
	}
}

// hilbert is a point's place along the curve, by Skilling's method ("Programming
// the Hilbert curve", 2004). It changes x.
func hilbert(x []uint64, bits int) (place uint64) {
	first := x[0]
	for level := bits - 1; level > 0; level-- {
		below := uint64(1)<<level - 1
		first ^= below & -(first >> level & 1)
		for i := 1; i < len(x); i++ {
			set := -(x[i] >> level & 1)
			swap := (first ^ x[i]) & below &^ set
			first ^= below&set | swap
			x[i] ^= swap
		}
	}
	x[0] = first
	for i := 1; i < len(x); i++ {
		x[i] ^= x[i-1]
	}
	last := x[len(x)-1]
	gray := last
	for shift := 1; shift < bits; shift <<= 1 {
		gray ^= gray >> shift
	}
	gray ^= last
	for level := bits - 1; level >= 0; level-- {
		for _, v := range x {
			place = place<<1 | (v^gray)>>level&1
		}
	}
	return place
}
