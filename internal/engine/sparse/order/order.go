// Package order sorts cells by their coordinates: by radix on keys that are
// computed a column at a time, and through scratch files when they pass the budget.
package order

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Order is a way to sort batches whose first columns are the coordinates.
// It is a list of parts, each of which gives a row a key; earlier ones count more.
type Order []part

type partKind uint8

const (
	value     partKind = iota // the cell itself
	falling                   // a number, highest first
	presence                  // nulls first
	spaceTile                 // the index of the space tile
	inTile                    // an integer's place in its space tile
	curve                     // the place along the Hilbert curve
)

type part struct {
	kind   partKind
	column int
	coding column.Coding
	low    uint64   // spaceTile and inTile: the key of the domain's start
	extent uint64   // and the tiles' length; for floats, its key
	axes   []axis   // curve
	ranks  []uint64 // value: the key of each label, if the cells are their indexes
}

// Plain sorts by coordinates alone, in row-major or column-major order.
func Plain(s *format.Schema, o format.Order) Order {
	var parts Order
	for _, d := range dims(s, o) {
		parts = parts.Then(d, s.Fields[d].Type)
	}
	return parts
}

// Global is the order in which an array stores its cells.
func Global(s *format.Schema) Order {
	if s.CellOrder == format.Hilbert {
		return append(Order{{kind: curve, axes: newAxes(s)}}, Plain(s, format.RowMajor)...)
	}
	if s.Rank == 1 {
		return Plain(s, format.RowMajor)
	}
	var tiles Order
	cells := Plain(s, s.CellOrder)
	for _, d := range dims(s, s.TileOrder) {
		f := &s.Fields[d]
		if f.Extent.Len() == 0 {
			continue
		}
		p := part{kind: spaceTile, column: d, coding: column.CodingOf(f.Type)}
		p.low, p.extent = p.coding.Key(f.Domain.Cell(0)), p.coding.Key(f.Extent.Cell(0))
		if !p.coding.Float() {
			p.extent = max(recast.Bits(f.Extent.Cell(0)), 1)
			within := p
			within.kind = inTile // it sorts as the coordinate does, in fewer bits
			cells[slices.IndexFunc(cells, func(c part) bool { return c.column == d })] = within
		}
		tiles = append(tiles, p)
	}
	return append(tiles, cells...)
}

// Equal reports whether two orders are certainly the same.
func (o Order) Equal(other Order) bool {
	return slices.EqualFunc(o, other, func(a, b part) bool { return a.kind == b.kind && a.column == b.column })
}

// Lead is the dimension that counts most in o, if there is one. For a coordinate,
// through gives the first from there on after which no cell sorts among those up to it.
func (o Order) Lead() (dim int, through func(cell []byte) []byte, ok bool) {
	switch p := o[0]; {
	case p.kind == value:
		return p.column, func(cell []byte) []byte { return cell }, true
	case p.kind == spaceTile && !p.coding.Float():
		return p.column, func(cell []byte) []byte {
			key := p.coding.Key(cell)
			return p.coding.Cell(key + min(p.extent-1-(key-p.low)%p.extent, p.coding.Max()-key))
		}, true
	}
	return 0, nil, false
}

func dims(s *format.Schema, o format.Order) []int {
	list := make([]int, s.Rank)
	for d := range list {
		list[d] = d
	}
	if o == format.ColMajor {
		slices.Reverse(list)
	}
	return list
}

// Then breaks o's ties by the values of a column.
func (o Order) Then(col int, t nd.Type) Order {
	return append(slices.Clip(o), part{kind: value, column: col, coding: column.CodingOf(t)})
}

// ThenField breaks o's ties by what a column's cells stand for: nulls first, and labels by their values.
func (o Order) ThenField(col int, f format.Field) Order {
	o = append(slices.Clip(o), part{kind: presence, column: col}).Then(col, f.Type)
	if f.Enum != nil {
		labels, coding := &f.Enum.Values, column.CodingOf(f.Enum.Type)
		indexes, ranks := make([]int, labels.Len()), make([]uint64, labels.Len())
		for i := range indexes {
			indexes[i] = i
		}
		slices.SortFunc(indexes, func(i, j int) int { return coding.Compare(labels.Cell(i), labels.Cell(j)) })
		for rank, i := range indexes {
			ranks[i] = uint64(rank)
		}
		o[len(o)-1].ranks = ranks
	}
	return o
}

// ThenNewest breaks o's ties by a column of times, the latest first.
func (o Order) ThenNewest(col int) Order {
	return append(slices.Clip(o), part{kind: falling, column: col, coding: column.CodingOf(nd.Uint64)})
}

// Compare orders row i of a and row j of b. It is for a few rows, not for sorting.
func (o Order) Compare(a column.Batch, i int, b column.Batch, j int) int {
	for n := range o {
		var c int
		switch p := &o[n]; {
		case p.isText():
			c = bytes.Compare(text(&a[p.column], i), text(&b[p.column], j))
		default:
			c = cmp.Compare(p.key(a, i), p.key(b, j))
		}
		if c != 0 {
			return c
		}
	}
	return 0
}

func (p *part) key(b column.Batch, row int) uint64 {
	var key [1]uint64
	p.keys(key[:], b, []uint64{uint64(row)}, ^uint64(0), 0)
	return key[0]
}

func (p *part) isText() bool { return p.kind == value && p.coding.Size == 0 }

func text(c *column.Column, row int) []byte {
	if c.Null(row) {
		return nil
	}
	return c.Cell(row)
}

// Text is sorted a piece at a time. A piece's key is its bytes and then its
// length, which is pieceLength+1 if the text goes on.
const pieceLength = 7

// keys fills dst with the keys of some rows, whose numbers are words&mask. For
// text it takes the piece at offset, and reports whether any text goes on.
func (p *part) keys(dst []uint64, b column.Batch, words []uint64, mask uint64, offset int) (more bool) {
	col := &b[p.column]
	switch {
	case p.kind == curve:
		curveKeys(dst, p.axes, b, words, mask)
	case p.kind == presence:
		for i, w := range words {
			if dst[i] = 1; col.Null(int(w & mask)) {
				dst[i] = 0
			}
		}
	case p.isText():
		for i, w := range words {
			cell := text(col, int(w&mask))
			cell = cell[min(offset, len(cell)):]
			dst[i] = p.coding.Key(cell)&^0xff | uint64(min(len(cell), pieceLength+1))
			more = more || len(cell) > pieceLength
		}
	default:
		p.numberKeys(dst, col, words, mask)
	}
	return more
}

func load[T column.Word](dst []uint64, src []T, words []uint64, mask, flip uint64) {
	dst = dst[:len(words)]
	for i, w := range words {
		dst[i] = uint64(src[w&mask]) ^ flip
	}
}

func (p *part) numberKeys(dst []uint64, col *column.Column, words []uint64, mask uint64) {
	c := p.coding
	flip := c.Zero()
	if p.kind == falling {
		flip = c.Max()
	}
	switch c.Size {
	case 1:
		load(dst, col.Data, words, mask, flip)
	case 2:
		load(dst, recast.Slice[uint16](col.Data), words, mask, flip)
	case 4:
		load(dst, recast.Slice[uint32](col.Data), words, mask, flip)
	default:
		load(dst, recast.Slice[uint64](col.Data), words, mask, flip)
	}
	if c.Float() {
		for i, k := range dst {
			dst[i] = c.KeyOfBits(k ^ flip)
		}
	}
	for i := 0; p.ranks != nil && i < len(dst); i++ {
		if index := dst[i] ^ flip; index < uint64(len(p.ranks)) {
			dst[i] = p.ranks[index]
		}
	}
	if col.Valid != nil {
		for i, w := range words {
			if col.Valid[w&mask] == 0 {
				dst[i] = 0
			}
		}
	}
	if p.kind == spaceTile || p.kind == inTile {
		p.cut(dst)
	}
}

// cut turns the keys of coordinates into those of a spaceTile or inTile part.
func (p *part) cut(keys []uint64) {
	low, extent := p.low, p.extent
	switch c, even := p.coding, extent&(extent-1) == 0; {
	case c.Float():
		start, length := c.Number(low), c.Number(extent)
		for i, k := range keys {
			if c.Size == 4 { // TileDB computes in the dimension's own precision
				keys[i] = truncate(float64((float32(c.Number(k)) - float32(start)) / float32(length)))
			} else {
				keys[i] = truncate((c.Number(k) - start) / length)
			}
		}
	case p.kind == spaceTile && even:
		shift := bits.TrailingZeros64(extent) & 63
		for i, k := range keys {
			keys[i] = (k - low) >> shift
		}
	case p.kind == spaceTile:
		for i, k := range keys {
			keys[i] = (k - low) / extent
		}
	case even:
		for i, k := range keys {
			keys[i] = (k - low) & (extent - 1)
		}
	default:
		for i, k := range keys {
			keys[i] = (k - low) % extent
		}
	}
}

// truncate is C's conversion to uint64. Where C leaves that undefined, it gives
// what x86-64 does, on every machine.
func truncate(f float64) uint64 {
	switch {
	case f >= 1<<64:
		return 0
	case f >= 0:
		return uint64(f)
	}
	return 1 << 63
}
