package datatype

import (
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Mapping is a stored type, and the nd type that it is read as.
type Mapping struct {
	Stored  *Type
	Type    nd.Type
	convert step // nil if a stored cell is already a cell of Type
}

// Plain reports whether stored cells are cells of the nd type, byte for byte.
func (m Mapping) Plain() bool { return m.convert == nil }

// Map finds the nd type for t, as h5py does. A number that no nd type can hold
// exactly, such as a 128-bit integer, is read as opaque bytes.
func Map(t *Type) Mapping {
	m := Mapping{Stored: t, Type: nd.Type{Kind: nd.Opaque, Size: t.Size}}
	switch t.Class {
	case Integer, Bitfield:
		m.mapInteger()
	case Float:
		m.mapFloat(2)
	case String:
		m.mapString()
	case Opaque:
		// h5py stores NumPy's types that HDF5 lacks, such as datetime64, under their names.
		if descr, ok := strings.CutPrefix(t.Tag, "NUMPY:"); ok {
			if named, err := nd.ParseDescr(descr); err == nil && named.Size == t.Size {
				m.Type = named
			}
		}
	case Compound:
		m.mapCompound()
	case Reference:
		m.Type, m.convert = nd.Reference, references(t)
	case Enum:
		m.mapEnum()
	case VarLen:
		m.mapVarLen()
	case Array:
		base := Map(t.Base)
		if m.Type = nd.VectorOf(base.Type, t.Dims...); !base.Plain() {
			m.convert = elements(base, int(t.Dims.Cells()))
		}
	case Complex:
		m.mapComplex(Member{Type: t.Base}, Member{Offset: t.Base.Size, Type: t.Base})
	}
	return m
}

func (m *Mapping) mapInteger() {
	t := m.Stored
	if t.Precision > 64 {
		return
	}
	m.Type = nd.Type{Kind: nd.Uint, Size: min(1<<wire.Log2(int64(2*t.Size-1)), 8), BigEndian: t.BigEndian && t.Size > 1}
	if t.Signed {
		m.Type.Kind = nd.Int
	}
	switch {
	case m.Type.Size != t.Size:
		m.convert = numbers(m.Type, t.integer)
	case t.Precision != 8*t.Size:
		m.convert = [...]func(*Type) step{1: padded[uint8], 2: padded[uint16], 4: padded[uint32], 8: padded[uint64]}[t.Size](t)
	}
}

func (m *Mapping) mapString() {
	t := m.Stored
	m.Type = nd.Type{Kind: nd.Bytes, Size: t.Size, ASCII: !t.UTF8}
	if t.Padding == SpacePadded || t.Padding == NullTerminated && t.Size > 1 {
		m.convert = repad(t)
	}
}

func (m *Mapping) mapEnum() {
	t, base := m.Stored, Map(m.Stored.Base)
	if base.Type.Kind == nd.Opaque {
		return
	}
	m.Type, m.convert = base.Type, base.convert
	m.Type.Labels = make([]nd.Label, len(t.Labels))
	for i, l := range t.Labels {
		m.Type.Labels[i] = nd.Label{Name: l.Name, Value: int64(t.Base.integer(l.Value))}
	}
	labels := m.Type.Labels
	if len(labels) == 2 && slices.Contains(labels, nd.Label{Name: "FALSE"}) && slices.Contains(labels, nd.Label{Name: "TRUE", Value: 1}) {
		if m.Type = nd.Boolean; t.Size > 1 || !base.Plain() {
			m.convert = numbers(m.Type, func(cell []byte) uint64 { return min(t.Base.integer(cell), 1) })
		}
	}
}

func (m *Mapping) mapVarLen() {
	if t := m.Stored; t.IsText {
		m.Type, m.convert = nd.Text, texts(t)
		if m.Type.ASCII = !t.UTF8; t.UTF8 && t.Base.Class == Integer && t.Base.Bits == jsonPadding {
			m.Type = nd.JSONText
		}
	} else {
		base := Map(t.Base)
		m.Type, m.convert = nd.ListOf(base.Type), lists(t, base)
	}
}

// complexNames are the names, in any case, of the members of a compound that is a complex number.
var complexNames = [][2]string{{"r", "i"}, {"re", "im"}, {"real", "imag"}}

func (m *Mapping) mapCompound() {
	members := m.Stored.Members
	if len(members) == 2 && members[0].Type.Class == Float && members[0].Type.sameNumber(members[1].Type) {
		for i := range 2 {
			re, im := members[i], members[1-i]
			if slices.Contains(complexNames, [2]string{strings.ToLower(re.Name), strings.ToLower(im.Name)}) && m.mapComplex(re, im) {
				return
			}
		}
	}
	parts := make([]part, len(members))
	m.Type = nd.Type{Kind: nd.Record, Size: m.Stored.Size, Fields: make([]nd.Field, len(members))}
	plain, resized := true, false
	for i, member := range members {
		parts[i] = part{Mapping: Map(member.Type), from: member.Offset}
		m.Type.Fields[i] = nd.Field{Name: member.Name, Offset: member.Offset, Type: parts[i].Type}
		plain, resized = plain && parts[i].Plain(), resized || parts[i].Type.Size != member.Type.Size
	}
	if resized {
		m.Type = nd.RecordOf(m.Type.Fields...)
	}
	for i, f := range m.Type.Fields {
		parts[i].to = f.Offset
	}
	if !plain {
		m.convert = records(m.Type.Size, parts)
	}
	m.Type = restoreNullable(m.Type)
}

func (t *Type) sameNumber(u *Type) bool {
	return t.Class == u.Class && t.Size == u.Size && t.BigEndian == u.BigEndian && t.Float == u.Float
}

// mapComplex reports whether the parts can be read as floats.
func (m *Mapping) mapComplex(re, im Member) bool {
	half := Mapping{Stored: re.Type}
	if half.mapFloat(4); half.Type.Kind != nd.Float { // NumPy has no complex32
		return false
	}
	size := half.Type.Size
	m.Type = nd.Type{Kind: nd.Complex, Size: 2 * size, BigEndian: half.Type.BigEndian}
	if !half.Plain() || re.Offset != 0 || m.Stored.Size != 2*size {
		m.convert = records(2*size, []part{{half, re.Offset, 0}, {half, im.Offset, size}})
	}
	return true
}
