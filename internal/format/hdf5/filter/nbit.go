package filter

import (
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
)

// nbit is filter 5, which stores only the bits of each number that count. Its
// parameters are their own count, whether there is nothing to drop, the cells in
// a chunk, and then a type:
//
//	1 (number), size, big-endian, precision, offset
//	2 (array), size, a type
//	3 (compound), size, members, and for each an offset and a type
//	4 (kept whole), size
type nbit struct {
	idle  bool
	cells int
	cell  packing
}

// packing is how one type is packed. An array has one part, which repeats.
type packing struct {
	at, size, bits int
	offset         int // of a number's lowest bit
	bigEndian      bool
	parts          []packing
	repeat         int
}

var errNBit = format.Corruptf("the n-bit filter's parameters describe no type")

func newNBit(values []uint32) (codec.Codec, error) {
	if len(values) < 3 {
		return nil, errNBit
	}
	c := &nbit{idle: values[1] != 0, cells: int(values[2])}
	p := packingParser{values: values[3:]}
	if !c.idle {
		c.cell = p.parse(0)
	}
	if p.bad || c.cells > 1<<59/max(c.cell.size, 1) {
		return nil, errNBit
	}
	return c, nil
}

type packingParser struct {
	values []uint32
	bad    bool
}

func (p *packingParser) next() (v int) {
	if p.bad = p.bad || len(p.values) == 0; !p.bad {
		v, p.values = int(p.values[0]), p.values[1:]
	}
	return v
}

func (p *packingParser) require(ok bool) { p.bad = p.bad || !ok }

func (p *packingParser) parse(depth int) packing {
	const number, array, compound, whole, maxDepth = 1, 2, 3, 4, 64
	class := p.next()
	t := packing{size: p.next(), repeat: 1}
	if p.require(t.size > 0 && depth <= maxDepth); p.bad {
		return packing{size: 1}
	}
	switch class {
	case number:
		t.bigEndian, t.bits, t.offset = p.next() == 1, p.next(), p.next()
	case array:
		base := p.parse(depth + 1)
		t.parts, t.repeat = []packing{base}, t.size/base.size
		t.bits = t.repeat * base.bits
	case compound:
		for n := p.next(); n > 0 && !p.bad; n-- {
			at := p.next()
			member := p.parse(depth + 1)
			member.at = at
			p.require(at+member.size <= t.size)
			t.parts, t.bits = append(t.parts, member), t.bits+member.bits
		}
	case whole:
		t.bigEndian, t.bits = true, 8*t.size
	}
	if p.require(t.bits > 0 && t.offset+t.bits <= 8*t.size); p.bad {
		return packing{size: 1}
	}
	return t
}

// each gives visit, in stored order, every byte of a cell that has bits that
// count: n of them, the lowest at shift.
func (t *packing) each(cell []byte, visit func(b *byte, shift, n uint)) {
	for r := range t.repeat {
		for i := range t.parts {
			part := &t.parts[i]
			part.each(cell[part.at+r*part.size:], visit)
		}
	}
	for top := t.offset + t.bits; t.parts == nil && top > t.offset; {
		i := (top - 1) / 8
		low := max(8*i, t.offset)
		if t.bigEndian {
			i = t.size - 1 - i
		}
		visit(&cell[i], uint(low%8), uint(top-low))
		top = low
	}
}

func (*nbit) String() string { return "nbit" }

func (*nbit) Bound(n int) int { return n + 1 }

func (c *nbit) Encode(dst, src []byte) (int, error) {
	if c.idle {
		return keep(dst, src)
	}
	if len(src) != c.cells*c.cell.size {
		return 0, fmt.Errorf("n-bit: a chunk has %d bytes, not the %d that the filter was set up for", len(src), c.cells*c.cell.size)
	}
	out := bitStream{data: dst[:c.cells*c.cell.bits/8+1]}
	clear(out.data)
	for i := range c.cells {
		c.cell.each(src[i*c.cell.size:], func(b *byte, shift, n uint) { out.write(uint64(*b>>shift), n) })
	}
	return len(out.data), nil
}

func (c *nbit) Decode(dst, src []byte) (int, error) {
	if c.idle {
		return keep(dst, src)
	}
	size := c.cells * c.cell.size
	if size > len(dst) {
		return 0, codec.ErrTooLarge
	}
	if c.cells*c.cell.bits > 8*len(src) {
		return 0, format.Corruptf("n-bit: the chunk is cut short")
	}
	in := bitStream{data: src}
	if unpack := numberUnpackers[c.cell.size]; unpack != nil && c.cell.parts == nil {
		unpack(&c.cell, dst[:size], &in)
		return size, nil
	}
	clear(dst[:size])
	for i := range c.cells {
		c.cell.each(dst[i*c.cell.size:], func(b *byte, shift, n uint) { *b = byte(in.read(n) << shift) })
	}
	return size, nil
}

// numberUnpackers holds, by size, what decodes cells that are one number each.
var numberUnpackers = map[int]func(*packing, []byte, *bitStream){
	1: unpackNumbers[uint8], 2: unpackNumbers[uint16], 4: unpackNumbers[uint32], 8: unpackNumbers[uint64],
}

func unpackNumbers[T word](t *packing, dst []byte, in *bitStream) {
	for cells := range slices.Chunk(dst, batchBytes) {
		values := recast.Slice[T](cells)
		readAll(in, values, uint(t.bits))
		if offset := t.offset; offset > 0 {
			for i := range values {
				values[i] <<= offset
			}
		}
		if t.bigEndian {
			swapCells(cells, t.size)
		}
	}
}
