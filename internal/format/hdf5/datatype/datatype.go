// Package datatype parses HDF5's datatypes, finds the nd type that stands for
// each, and converts cells whose stored layout nd lacks.
package datatype

import (
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Class is the family of a [Type].
type Class uint8

// The classes, with the numbers that are stored.
const (
	Integer Class = iota
	Float
	Time
	String
	Bitfield
	Opaque
	Compound
	Reference
	Enum
	VarLen
	Array
	Complex
)

// Padding is what follows the text in a fixed-length string.
type Padding uint8

// The kinds of padding.
const (
	NullTerminated Padding = iota // a NUL, then anything
	NullPadded
	SpacePadded
)

// RefKind is what a reference points to, and how.
type RefKind uint8

// The kinds of reference. From Object2 on they are HDF5 1.12's, whose cells each state their own kind.
const (
	Object RefKind = iota
	Region
	Object2
	Region2
	Attribute2
)

// Implied is the normalisation of a float whose mantissa's leading 1 is not stored.
const Implied = 2

// Limits on types.
const (
	MaxDepth = 64      // of types within types
	MaxSize  = 1 << 31 // of one cell
)

// Type is a datatype message.
//
//	class and version (4 bits each), class bits (3), size (4), then
//	integer, bitfield: bit offset (2), precision (2)
//	float:    the same, exponent position and size, mantissa position and size, bias (4)
//	time:     precision (2)
//	opaque:   a tag, padded to 8
//	compound: for each member a name, offset and type
//	enum:     base type, names, values
//	array:    rank, lengths (4 each), base type
//	variable-length, complex: base type
//
// Before version 3, names are padded to 8, offsets take 4 bytes, and arrays have unused fields.
type Type struct {
	Class   Class
	Version uint8
	Bits    uint32 // the class bits, which the fields below spell out
	Size    int
	Raw     []byte // the whole message, with no padding

	BigEndian, Signed bool
	Offset, Precision int // the bits of a number that count
	Float             FloatFormat

	Padding Padding // String
	UTF8    bool    // String, and VarLen if IsText
	IsText  bool    // VarLen: a string, not a sequence
	Tag     string  // Opaque
	Ref     RefKind

	Members []Member // Compound
	Labels  []Label  // Enum
	Base    *Type    // Enum, VarLen, Array and Complex
	Dims    nd.Shape // Array
}

// FloatFormat places the parts of a float, in bits from the least significant.
type FloatFormat struct {
	Sign, ExpAt, ExpBits, MantAt, MantBits int
	Bias                                   int
	Norm                                   uint8
	VAX                                    bool // 16-bit words from the most significant, each little-endian
}

// Member is one part of a compound.
type Member struct {
	Name   string
	Offset int
	Type   *Type
}

// Label names one value of an enum.
type Label struct {
	Name  string
	Value []byte // a cell of the base type
}

// Parse parses a datatype message.
func Parse(s wire.Sizes, data []byte) (*Type, error) {
	c := s.Cursor("a datatype", data)
	t := parse(c, 0)
	if c.Err() != nil {
		return nil, c.Err()
	}
	return t, nil
}

func parse(c *wire.Cursor, depth int) *Type {
	start := c.Pos()
	first := c.U8()
	t := &Type{Class: Class(first & 15), Version: first >> 4, Bits: uint32(c.Uint(3)), Size: int(c.U32())}
	switch {
	case depth > MaxDepth:
		c.Fail(format.Markf(format.ErrLimit, "a datatype is nested more than %d deep", MaxDepth))
	case t.Version < 1 || t.Version > 5 || t.Class > Complex:
		c.Failf("class %d of version %d is unknown", t.Class, t.Version)
	case t.Size == 0 || t.Size > MaxSize:
		c.Failf("cells of %d bytes", t.Size)
	}
	if c.Err() == nil {
		t.parseProperties(c, depth)
	}
	t.Raw = c.Since(start)
	return t
}

func (t *Type) parseProperties(c *wire.Cursor, depth int) {
	want := t.Size
	switch t.Class {
	case Integer, Bitfield, Float, Time:
		t.parseNumber(c)
	case String:
		t.Padding, t.UTF8 = Padding(t.Bits&15), t.Bits>>4&15 == 1
	case Opaque:
		t.Tag = string(wire.CutText(c.Bytes(int(t.Bits & 0xff))))
	case Compound:
		t.parseMembers(c, depth)
	case Reference:
		t.Ref = RefKind(t.Bits & 15)
	case Enum:
		t.parseLabels(c, depth)
		want = t.Base.Size
	case VarLen:
		t.IsText, t.UTF8 = t.Bits&15 == 1, t.Bits>>8&15 == 1
		t.Base = parse(c, depth+1)
	case Array:
		t.parseArray(c, depth)
		want = int(t.Dims.Bytes(t.Base.Size))
	case Complex:
		t.Base = parse(c, depth+1)
		if want = 2 * t.Base.Size; t.Bits&7 != 1 || t.Base.Class != Float {
			c.Fail(format.Unsupportedf("complex numbers are read only as two floats of one type, in rectangular form"))
		}
	}
	if want != t.Size {
		c.Failf("its parts take %d bytes, not %d", want, t.Size)
	}
}

func (t *Type) parseNumber(c *wire.Cursor) {
	t.BigEndian, t.Signed = t.Bits&1 != 0, t.Class == Integer && t.Bits&8 != 0
	if t.Class != Time {
		t.Offset = c.U16()
	}
	t.Precision = c.U16()
	if t.Precision == 0 || t.Offset+t.Precision > 8*t.Size {
		c.Failf("%d bits from bit %d of %d bytes", t.Precision, t.Offset, t.Size)
	}
	if t.Class != Float {
		return
	}
	f := FloatFormat{
		Sign: int(t.Bits >> 8 & 0xff), Norm: uint8(t.Bits >> 4 & 3), VAX: t.Version >= 3 && t.Bits&(1<<6) != 0,
		ExpAt: int(c.U8()), ExpBits: int(c.U8()), MantAt: int(c.U8()), MantBits: int(c.U8()), Bias: int(c.U32()),
	}
	if f.ExpBits == 0 || f.MantBits == 0 || f.Norm > Implied || f.VAX && t.Size%2 != 0 ||
		max(f.Sign+1, f.ExpAt+f.ExpBits, f.MantAt+f.MantBits) > 8*t.Size {
		c.Failf("the parts of a float do not fit its %d bytes", t.Size)
	}
	t.Float = f
}

func (t *Type) parseName(c *wire.Cursor) string {
	name := c.Text()
	if t.Version < 3 {
		c.Skip(wire.Align8(len(name)+1) - len(name) - 1)
	}
	return name
}

func (t *Type) parseMembers(c *wire.Cursor, depth int) {
	width := 4
	if t.Version >= 3 {
		width = wire.Width(int64(t.Size))
	}
	for n := t.Bits & 0xffff; n > 0 && c.Err() == nil; n-- {
		m := Member{Name: t.parseName(c), Offset: int(c.Uint(width))}
		var dims nd.Shape
		if t.Version == 1 { // which had no array class, and let members have up to 4 axes
			rank := int(c.U8())
			c.Skip(11)
			dims = parseDims(c, min(rank, 4))
			c.Skip(16 - 4*rank)
		}
		if m.Type = parse(c, depth+1); len(dims) > 0 {
			m.Type = &Type{Class: Array, Version: 2, Size: int(dims.Bytes(m.Type.Size)), Base: m.Type, Dims: dims}
		}
		if m.Type.Size > t.Size-m.Offset {
			c.Failf("member %q passes the end of its compound", m.Name)
		}
		t.Members = append(t.Members, m)
	}
	if t.overlaps() {
		c.Failf("the members of a compound overlap")
	}
}

func (t *Type) overlaps() bool {
	members := slices.Clone(t.Members)
	slices.SortFunc(members, func(a, b Member) int { return a.Offset - b.Offset })
	for i := 1; i < len(members); i++ {
		if members[i].Offset-members[i-1].Offset < members[i-1].Type.Size {
			return true
		}
	}
	return false
}

func (t *Type) parseLabels(c *wire.Cursor, depth int) {
	if t.Base = parse(c, depth+1); t.Base.Class != Integer && t.Base.Class != Bitfield {
		c.Failf("an enum's values are not integers")
	}
	n := int64(t.Bits & 0xffff)
	if !c.Fits(n, 1+t.Base.Size) {
		return
	}
	t.Labels = make([]Label, n)
	for i := range t.Labels {
		t.Labels[i].Name = t.parseName(c)
	}
	for i := range t.Labels {
		t.Labels[i].Value = c.Bytes(t.Base.Size)
	}
}

func (t *Type) parseArray(c *wire.Cursor, depth int) {
	rank := int(c.U8())
	if rank == 0 || rank > 32 {
		c.Failf("an array type of %d axes", rank)
	}
	if t.Version < 3 {
		c.Skip(3)
	}
	t.Dims = parseDims(c, rank)
	if t.Version < 3 {
		c.Skip(4 * rank)
	}
	t.Base = parse(c, depth+1)
}

func parseDims(c *wire.Cursor, rank int) nd.Shape {
	dims := make(nd.Shape, rank)
	for i := range dims {
		if dims[i] = c.Int(4); dims[i] == 0 {
			c.Failf("an array type with an axis of length 0")
		}
	}
	return dims
}
