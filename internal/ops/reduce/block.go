package reduce

import (
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/moments"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// plane is one number that every cell has.
type plane int

const (
	values plane = iota // of complex numbers, the magnitudes
	realParts
	imaginaryParts
)

// block is the numbers of some cells, in C order.
type block[T moments.Real] struct {
	planes  [3][]T
	present []bool // nil if all are
	bounds  [2]T   // the least and the greatest that count
}

// unpackedSize is the memory that a cell takes on its way to the bins.
func (s *source) unpackedSize() int {
	size := s.read.Size
	if s.unpacking != nil {
		size += s.number.Size
	}
	if s.nullable {
		size += s.depth
	}
	if s.number.Kind == nd.Complex {
		size += 3 * 8 * s.depth
	}
	return size
}

// unpack finds the numbers in cells that were read, which it overwrites. It counts each null so many times.
func (t *tally[T]) unpack(data []byte, times int64) (b block[T], err error) {
	s := t.sweep
	b.bounds = [2]T{s.least, s.most}
	if s.unpacking != nil {
		shape, room := nd.Shape{int64(len(data) / s.read.Size)}, t.scratch()
		room.decoded = resize(room.decoded, int(shape.Bytes(s.number.Size)))
		if err := s.unpacking.Apply(nd.Wrap(s.number, shape, room.decoded), nd.Wrap(s.read, shape, data)); err != nil {
			return b, err
		}
		data = room.decoded
	}
	if s.nullable {
		var nulls int64
		data, b.present, nulls = splitNulls(data, s.read.Size, s.depth)
		s.nulls.Add(nulls * times)
	}
	number := nd.TypeOf[T]()
	b.planes[values], err = nd.Values[T](nd.Wrap(number, nd.Shape{int64(len(data) / number.Size)}, data))
	if s.number.Kind == nd.Complex {
		b.planes = t.splitComplex(b.planes[values])
	}
	return b, err
}

// splitComplex gives the planes of pairs of numbers. If nobody measures the magnitudes, they only tell which cells count.
func (t *tally[T]) splitComplex(pairs []T) [3][]T {
	planes, n := &t.scratch().planes, len(pairs)/2
	for i := range planes {
		planes[i] = resize(planes[i], n)
	}
	measured := slices.ContainsFunc(t.makers, func(m maker[T]) bool { return m.plane == values })
	cells := recast.Slice[[2]T](pairs)
	split(planes[values], planes[realParts], planes[imaginaryParts], cells)
	for i := 0; i < n; i++ {
		if !measured { // a sum of the parts is NaN wherever one of them is
			i += validVectors(planes[values][i:], &[2]T{t.least, t.most})
		}
		if i < n && (measured || math.IsNaN(float64(planes[values][i]))) {
			planes[values][i] = T(magnitude(float64(cells[i][0]), float64(cells[i][1])))
		}
	}
	return *planes
}

// magnitude is NaN if either part is, as NumPy judges a complex number. Hypot lets an infinite part win.
func magnitude(re, im float64) float64 {
	if math.IsNaN(re) || math.IsNaN(im) {
		return math.NaN()
	}
	return math.Hypot(re, im)
}

func split[T moments.Real](sums, reals, imaginaries []T, cells [][2]T) {
	sums, reals, imaginaries = sums[:len(cells)], reals[:len(cells)], imaginaries[:len(cells)]
	for i := range cells {
		re, im := cells[i][0], cells[i][1]
		sums[i], reals[i], imaginaries[i] = re+im, re, im
	}
}

// splitNulls packs the values of nullable cells in place, and says which of their numbers are present.
func splitNulls(data []byte, size, depth int) (packed []byte, present []bool, nulls int64) {
	packed, present = data[:0], make([]bool, 0, len(data)/size*depth)
	for cell := range slices.Chunk(data, size) {
		there := cell[size-1] != 0
		if !there {
			nulls++
		}
		for range depth {
			present = append(present, there)
		}
		packed = append(packed, cell[:size-1]...)
	}
	return packed, present, nulls
}

// endOfValid is the first number from at on that does not count, or end.
func (b *block[T]) endOfValid(at, end int) int {
	least, most := b.bounds[0], b.bounds[1]
	if b.present != nil {
		for at < end && b.valid(at) {
			at++
		}
		return at
	}
	at += validVectors(b.planes[values][at:end], &b.bounds)
	for i, v := range b.planes[values][at:end] {
		if v >= least && v <= most { // which a NaN never is
			continue
		}
		return at + i
	}
	return end
}

// endOfGap is the first number from at on that counts, or end.
func (b *block[T]) endOfGap(at, end int) int {
	for at < end && !b.valid(at) {
		at++
	}
	return at
}

func (b *block[T]) valid(i int) bool {
	v := b.planes[values][i]
	return v >= b.bounds[0] && v <= b.bounds[1] && (b.present == nil || b.present[i])
}
