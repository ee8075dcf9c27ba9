package message

import (
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// SelectionKind is how a [Selection] names its cells.
type SelectionKind uint8

// The kinds of selection. All but Regular have the numbers that are stored.
const (
	None SelectionKind = iota
	Points
	Blocks
	All
	Regular
)

// Selection is some cells of a dataspace, as in a region reference or a virtual mapping.
//
//	kind (4), version (4), then
//	none, all:    8 reserved
//	points, 1:    8 reserved, rank (4), count (4), coordinates (4 each)
//	points, 2:    width, rank (4), count, coordinates
//	hyperslab, 1: 8 reserved, rank (4), count (4), first and last corner of each block (4 each)
//	hyperslab, 2: flags, 4 reserved, rank (4), start, stride, count and block of each axis (8 each)
//	hyperslab, 3: flags, width, rank (4), as in 2 if flags say regular, or else as in 1
type Selection struct {
	Kind   SelectionKind
	Points [][]int64
	Blocks []nd.Box
	Slabs  []Slab // a Regular selection's, one for each axis
}

// Slab is Count blocks of Block indexes each, Stride apart. Count or Block may be wire.Unlimited.
type Slab struct{ Start, Stride, Count, Block int64 }

// ParseSelection takes a selection.
func ParseSelection(c *wire.Cursor) Selection {
	kind, version := c.U32(), c.U32()
	s, width := Selection{Kind: SelectionKind(kind)}, 4
	switch {
	case kind <= uint32(All) && version == 1:
		c.Skip(8)
	case kind == uint32(Points) && version == 2:
		width = int(c.U8())
	case kind == uint32(Blocks) && (version == 2 || version == 3):
		if c.U8()&1 != 0 {
			s.Kind = Regular
		}
		if width = 8; version == 2 {
			c.Skip(4)
		} else {
			width = int(c.U8())
		}
	default:
		c.Failf("a selection of kind %d and version %d is unknown", kind, version)
	}
	if s.Kind == None || s.Kind == All {
		return s
	}
	rank := int(c.U32())
	if rank < 1 || rank > MaxRank || width != 2 && width != 4 && width != 8 {
		c.Failf("a selection of %d axes with numbers of %d bytes", rank, width)
		return s
	}
	if s.Kind == Regular {
		s.Slabs = make([]Slab, rank)
		for i := range s.Slabs {
			s.Slabs[i] = Slab{Start: c.Int(width), Stride: c.Int(width), Count: c.Bound(width), Block: c.Bound(width)}
		}
	} else {
		s.parseList(c, rank, width)
	}
	return s
}

func (s *Selection) parseList(c *wire.Cursor, rank, width int) {
	n := c.Int(width)
	if !c.Fits(n, rank*width) {
		return
	}
	corner := func() []int64 {
		p := make([]int64, rank)
		for i := range p {
			p[i] = c.Int(width)
		}
		return p
	}
	for ; n > 0 && c.Err() == nil; n-- {
		if s.Kind == Points {
			s.Points = append(s.Points, corner())
			continue
		}
		b := nd.Box{Lo: corner(), Hi: corner()}
		for i := range b.Hi {
			b.Hi[i]++
		}
		if b.Empty() {
			c.Failf("a selected block ends before it starts")
		}
		s.Blocks = append(s.Blocks, b)
	}
}

// Mapping gives some cells of a virtual dataset from another dataset.
type Mapping struct {
	File, Path      string // "." is the virtual dataset's own file; both may hold %b and %%
	Source, Virtual Selection
}

// ParseMappings parses the heap object of a virtual dataset.
//
//	version, count (length), mappings, checksum
//	each: in version 1 flags; file; path; source selection; virtual selection
//
// A name ends in a NUL or, if its flag says so, is the index of an earlier mapping that has it.
func ParseMappings(s wire.Sizes, data []byte) ([]Mapping, error) {
	const sharedFile, sharedPath, ownFile = 1 << 0, 1 << 1, 1 << 2
	c := s.Cursor("the mappings of a virtual dataset", data)
	version, n := c.Version(0, 1), c.Size()
	var list []Mapping
	earlier := func() Mapping {
		if i := c.Size(); i < int64(len(list)) {
			return list[i]
		}
		c.Failf("a name is shared with a mapping that does not come before it")
		return Mapping{}
	}
	for ; n > 0 && c.Err() == nil; n-- {
		var m Mapping
		var flags uint8
		if version > 0 {
			flags = c.U8()
		}
		switch {
		case flags&ownFile != 0:
			m.File = "."
		case flags&sharedFile != 0:
			m.File = earlier().File
		default:
			m.File = c.Text()
		}
		if flags&sharedPath != 0 {
			m.Path = earlier().Path
		} else {
			m.Path = c.Text()
		}
		m.Source, m.Virtual = ParseSelection(c), ParseSelection(c)
		list = append(list, m)
	}
	c.Checksum()
	return list, c.Err()
}
