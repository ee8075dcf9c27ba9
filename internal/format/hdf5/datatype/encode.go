package datatype

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// For finds how to store t, as h5py does; references are of the given kind. The
// mapping's type is t, but for UTF-32 text, which is stored as UTF-8 of any length.
func For(s wire.Sizes, t nd.Type, refs RefKind) (Mapping, error) {
	b := builder{Sizes: s, refs: refs}
	raw := b.build(t).raw
	if len(raw) > math.MaxUint16 {
		return Mapping{}, format.Markf(format.ErrLimit, "the type takes %d bytes to describe, and HDF5's limit is %d; use fewer or shorter names", len(raw), math.MaxUint16)
	}
	stored, err := Parse(s, raw)
	if b.err == nil && err != nil {
		b.err = err
	}
	if b.err != nil {
		return Mapping{}, format.Unsupportedf("HDF5 cannot hold type %v: %s", t, strings.TrimPrefix(b.err.Error(), format.ErrCorrupt.Error()+": "))
	}
	m := Map(stored)
	if m.Plain() { // a record of re and im, say, stays a record
		m.Type = t
	}
	return m, nil
}

// What marks the types that HDF5 lacks.
const (
	// jsonPadding is the padding bits of the characters of JSON text. Whole bytes
	// have no padding, so other readers see plain text.
	jsonPadding = 1<<1 | 1<<2
	// A value that may be null is a compound of these two.
	valueMember, validMember = "value", "valid"
)

var (
	boolLabels  = []nd.Label{{Name: "FALSE"}, {Name: "TRUE", Value: 1}}
	validLabels = []nd.Label{{Name: "NULL"}, {Name: "VALID", Value: 1}}
)

// asRecord is how a Nullable is stored.
func asRecord(t nd.Type) nd.Type {
	return nd.RecordOf(nd.Field{Name: valueMember, Type: *t.Elem}, nd.Field{Name: validMember, Type: nd.Type{Kind: nd.Uint, Size: 1, Labels: validLabels}})
}

// restoreNullable is the Nullable that a record stands for, or else the record.
func restoreNullable(t nd.Type) nd.Type {
	if len(t.Fields) == 2 && t.Fields[1].Name == validMember {
		if nullable := nd.NullableOf(t.Fields[0].Type); asRecord(nullable).Equal(t) {
			return nullable
		}
	}
	return t
}

type builder struct {
	wire.Sizes
	refs RefKind
	err  error
}

// built is a datatype message, and the size of its cells.
type built struct {
	raw  []byte
	size int
}

// message joins a type's fields to its properties.
func (b *builder) message(class Class, version uint8, bits, size int, properties []byte) built {
	return built{b.Encoder("").Bytes(version<<4|byte(class)).Int(int64(bits), 3).U32(size).Bytes(properties...).Data, size}
}

func (b *builder) build(t nd.Type) built {
	if t.Size > MaxSize {
		b.err = fmt.Errorf("its cells pass %d bytes", MaxSize)
	}
	switch t.Kind {
	case nd.Bool:
		return b.enum(nd.Type{Kind: nd.Int, Size: 1, Labels: boolLabels})
	case nd.Int, nd.Uint:
		if len(t.Labels) > 0 {
			return b.enum(t)
		}
		return b.integer(t, 0)
	case nd.Float:
		return b.float(t)
	case nd.Complex:
		half := nd.Type{Kind: nd.Float, Size: t.Size / 2, BigEndian: t.BigEndian}
		return b.compound(nd.RecordOf(nd.Field{Name: "r", Type: half}, nd.Field{Name: "i", Type: half}))
	case nd.Time, nd.Duration:
		descr, err := t.Descr()
		if err != nil {
			b.err = err
		}
		return b.opaque(t, fmt.Sprint("NUMPY:", descr))
	case nd.Bytes:
		return b.message(String, 1, int(byte(NullPadded)|wire.Flag(!t.ASCII, 1<<4)), t.Size, nil)
	case nd.Runes, nd.String, nd.JSON:
		base := b.integer(nd.Uint8, wire.Flag(t.Kind == nd.JSON, jsonPadding))
		return b.message(VarLen, 1, 1|int(wire.Flag(!t.ASCII, 1))<<8, b.Offset+8, base.raw)
	case nd.Ref:
		return b.reference()
	case nd.List:
		base := b.build(*t.Elem)
		return b.message(VarLen, max(base.raw[0]>>4, 1), 0, b.Offset+8, base.raw)
	case nd.Vector:
		return b.array(t)
	case nd.Record:
		return b.compound(t)
	case nd.Nullable:
		return b.compound(asRecord(t))
	}
	return b.opaque(t, "")
}

func (b *builder) integer(t nd.Type, padding byte) built {
	bits := wire.Flag(t.BigEndian, 1) | padding | wire.Flag(t.Kind == nd.Int, 1<<3)
	return b.message(Integer, 1, int(bits), t.Size, b.Encoder("").U16(0).U16(8*t.Size).Data)
}

// floatOf is the layout of one of nd's floats.
func floatOf(t nd.Type) *Type {
	i := max(slices.IndexFunc(nativeFloats, func(f nativeFloat) bool { return f.size == t.Size }), 0)
	return &Type{Class: Float, Size: t.Size, BigEndian: t.BigEndian, Float: nativeFloats[i].FloatFormat}
}

func (b *builder) float(t nd.Type) built {
	f := floatOf(t).Float
	e := b.Encoder("").U16(0).U16(f.Sign+1).Bytes(byte(f.ExpAt), byte(f.ExpBits), byte(f.MantAt), byte(f.MantBits)).U32(f.Bias)
	return b.message(Float, 1, int(wire.Flag(t.BigEndian, 1)|f.Norm<<4)|f.Sign<<8, t.Size, e.Data)
}

func (b *builder) opaque(t nd.Type, tag string) built {
	e := b.Encoder("")
	if tag != "" {
		e.Text(tag).PadTo(wire.Align8(len(e.Data)))
	}
	return b.message(Opaque, 1, len(e.Data), t.Size, e.Data)
}

func (b *builder) reference() built {
	const encoding = 1 << 4
	switch b.refs {
	case Object:
		return b.message(Reference, 1, int(Object), b.Offset, nil)
	case Region:
		return b.message(Reference, 1, int(Region), b.Offset+4, nil)
	}
	return b.message(Reference, 4, int(Object2)|encoding, b.Offset+10, nil)
}

// name adds the name of a member or a label, which must be one of its own.
func (b *builder) name(e *wire.Encoder, name string, seen map[string]bool) {
	if name == "" || seen[name] || strings.Contains(name, "\x00") {
		b.err = fmt.Errorf("the name %q is empty, has a NUL, or is used twice", name)
	}
	seen[name] = true
	e.Text(name)
}

func (b *builder) enum(t nd.Type) built {
	base, values, seen := b.integer(t, 0), b.Encoder(""), map[string]bool{}
	e := b.Encoder("").Bytes(base.raw...)
	for _, l := range t.Labels {
		b.name(e, l.Name, seen)
		if values.Int(l.Value, t.Size); t.BigEndian {
			slices.Reverse(values.Data[len(values.Data)-t.Size:])
		}
	}
	return b.message(Enum, 3, len(t.Labels), t.Size, e.Bytes(values.Data...).Data)
}

func (b *builder) array(t nd.Type) built {
	base := b.build(*t.Elem)
	e := b.Encoder("").Bytes(byte(len(t.Dims)))
	for _, n := range t.Dims {
		e.Int(n, 4)
	}
	return b.message(Array, max(base.raw[0]>>4, 3), 0, int(t.Dims.Bytes(base.size)), e.Bytes(base.raw...).Data)
}

// compound keeps a record's offsets, unless some member is stored in another size.
func (b *builder) compound(t nd.Type) built {
	if len(t.Fields) == 0 {
		b.err = fmt.Errorf("a record has no members")
	}
	members, version := make([]built, len(t.Fields)), uint8(3)
	fields, resized := slices.Clone(t.Fields), false
	for i, f := range fields {
		members[i] = b.build(f.Type)
		resized = resized || members[i].size != f.Type.Size
		fields[i].Type.Size, version = members[i].size, max(version, members[i].raw[0]>>4)
	}
	if resized {
		t = nd.RecordOf(fields...)
	}
	e, seen := b.Encoder(""), map[string]bool{}
	for i, f := range t.Fields {
		b.name(e, f.Name, seen)
		e.Int(int64(f.Offset), wire.Width(int64(t.Size))).Bytes(members[i].raw...)
	}
	return b.message(Compound, version, len(members), t.Size, e.Data)
}

// Refs is the most capable kind of reference within t, or else [Object].
func (t *Type) Refs() RefKind {
	kind := t.Ref
	if t.Base != nil {
		kind = max(kind, t.Base.Refs())
	}
	for _, m := range t.Members {
		kind = max(kind, m.Type.Refs())
	}
	return kind
}
