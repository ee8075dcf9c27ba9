// Package nd describes n-dimensional arrays in memory: element types, shapes,
// selections, chunk grids, and strided copies with conversion. It does no I/O.
package nd

import (
	"slices"
)

// Kind is the family of a [Type].
type Kind uint8

// The kinds. String, JSON, Ref and List vary in length: their cells are
// [SpanSize] bytes that point into a [Heap].
const (
	Invalid  Kind = iota
	Bool          // one byte, 0 or 1
	Int           // 1, 2, 4 or 8 bytes; an enum if it has Labels
	Uint          // likewise
	Float         // IEEE in 2, 4 or 8 bytes, or x87 extended precision padded to 16
	Complex       // two Floats, the real part first
	Time          // int64 Units since 1970, as NumPy's datetime64
	Duration      // int64 Units, as NumPy's timedelta64
	Bytes         // fixed-length text padded with NULs, as NumPy's S
	Runes         // fixed-length UTF-32 text padded with NULs, as NumPy's U
	Opaque        // fixed-length bytes with no meaning, as NumPy's V
	String        // text of any length; its bytes need not be valid UTF-8
	JSON          // the text of a JSON value, such as a nested Zarr attribute
	Ref           // the path of another object in the container; empty if null
	List          // any number of Elem
	Vector        // a block of Elem with shape Dims
	Record        // named Fields
	Nullable      // an Elem followed by a byte that is 1 if it is present, 0 if null
)

// Type is the type of an array's cells. Types are values and never change.
type Type struct {
	Kind      Kind
	Size      int     // bytes in a cell
	BigEndian bool    // numbers, times and Runes
	ASCII     bool    // Bytes and String: declared as ASCII, not UTF-8
	Unit      string  // Time and Duration: a NumPy unit, such as "ms" or "10s"
	Labels    []Label // Int and Uint: the names of an enum's values
	Fields    []Field // Record
	Elem      *Type   // List, Vector and Nullable
	Dims      Shape   // Vector
}

// Field is one member of a record.
type Field struct {
	Name   string
	Offset int
	Type   Type
}

// Label names one value of an enum. Value holds the bits of an unsigned one.
type Label struct {
	Name  string
	Value int64
}

// The types that take no parameters.
var (
	Boolean    = Type{Kind: Bool, Size: 1}
	Int8       = Type{Kind: Int, Size: 1}
	Int16      = Type{Kind: Int, Size: 2}
	Int32      = Type{Kind: Int, Size: 4}
	Int64      = Type{Kind: Int, Size: 8}
	Uint8      = Type{Kind: Uint, Size: 1}
	Uint16     = Type{Kind: Uint, Size: 2}
	Uint32     = Type{Kind: Uint, Size: 4}
	Uint64     = Type{Kind: Uint, Size: 8}
	Float16    = Type{Kind: Float, Size: 2}
	Float32    = Type{Kind: Float, Size: 4}
	Float64    = Type{Kind: Float, Size: 8}
	Float128   = Type{Kind: Float, Size: 16}
	Complex64  = Type{Kind: Complex, Size: 8}
	Complex128 = Type{Kind: Complex, Size: 16}
	Text       = Type{Kind: String, Size: SpanSize}
	JSONText   = Type{Kind: JSON, Size: SpanSize}
	Reference  = Type{Kind: Ref, Size: SpanSize}
)

// ListOf is the type of variable-length sequences of elem.
func ListOf(elem Type) Type { return Type{Kind: List, Size: SpanSize, Elem: &elem} }

// VectorOf is the type of fixed blocks of elem.
func VectorOf(elem Type, dims ...int64) Type {
	return Type{Kind: Vector, Size: elem.Size * int(Shape(dims).Cells()), Elem: &elem, Dims: dims}
}

// NullableOf is the type of values of elem that may be null.
func NullableOf(elem Type) Type { return Type{Kind: Nullable, Size: elem.Size + 1, Elem: &elem} }

// RecordOf packs fields in order, with no padding. It ignores their offsets.
func RecordOf(fields ...Field) Type {
	t := Type{Kind: Record, Fields: slices.Clone(fields)}
	for i := range t.Fields {
		t.Fields[i].Offset = t.Size
		t.Size += t.Fields[i].Type.Size
	}
	return t
}

// Field finds a record's member by name.
func (t Type) Field(name string) (Field, bool) {
	i := slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
	if i < 0 {
		return Field{}, false
	}
	return t.Fields[i], true
}

// IsNumber reports whether t is a bool, an integer, a float or a complex number.
func (t Type) IsNumber() bool { return t.Kind >= Bool && t.Kind <= Complex }

// IsSpan reports whether a cell of t is itself a span of a heap.
func (t Type) IsSpan() bool { return t.Kind >= String && t.Kind <= List }

// HasSpans reports whether any part of t varies in length.
func (t Type) HasSpans() bool { return t.Contains(Type.IsSpan) }

// Contains reports whether match holds for t or any type within it.
func (t Type) Contains(match func(Type) bool) bool {
	return match(t) || t.Elem != nil && t.Elem.Contains(match) ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(match) })
}

// Native is t in the machine's byte order. ndslab runs on little-endian machines only.
func (t Type) Native() Type {
	t.BigEndian = false
	if t.Elem != nil {
		elem := t.Elem.Native()
		t.Elem = &elem
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		t.Fields[i].Type = f.Type.Native()
	}
	return t
}

// Equal reports whether t and u are the same type, laid out in the same way.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.Size == u.Size && t.swapped() == u.swapped() &&
		t.ASCII == u.ASCII && t.Unit == u.Unit &&
		slices.Equal(t.Labels, u.Labels) && slices.Equal(t.Dims, u.Dims) &&
		(t.Elem == nil) == (u.Elem == nil) && (t.Elem == nil || t.Elem.Equal(*u.Elem)) &&
		slices.EqualFunc(t.Fields, u.Fields, func(f, g Field) bool {
			return f.Name == g.Name && f.Offset == g.Offset && f.Type.Equal(g.Type)
		})
}

// swapped reports whether the bytes of t lie in another order than the machine's.
func (t Type) swapped() bool { return t.BigEndian && t.Size > 1 }
