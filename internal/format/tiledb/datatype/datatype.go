// Package datatype holds TileDB's element types.
package datatype

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Type is the code of an element type, as stored.
type Type uint8

// The types. Datetimes follow DatetimeYear, and times TimeHour, in the order of units.
const (
	Int32 Type = iota
	Int64
	Float32
	Float64
	Char
	Int8
	Uint8
	Int16
	Uint16
	Uint32
	Uint64
	ASCII
	UTF8
	UTF16
	UTF32
	UCS2
	UCS4
	Any
	DatetimeYear
	TimeHour Type = 31
	Blob     Type = 40
	Bool     Type = 41
	WKB      Type = 42
	WKT      Type = 43
)

var units = []string{"Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as"}

// hour is where the units of times start.
const hour = 4

// entry describes a type. A name is given only where nd has another for it.
type entry struct {
	name    string
	element nd.Type
}

var table = func() (t [WKT + 1]entry) {
	t = [...]entry{
		Int8: {"", nd.Int8}, Int16: {"", nd.Int16}, Int32: {"", nd.Int32}, Int64: {"", nd.Int64},
		Uint8: {"", nd.Uint8}, Uint16: {"", nd.Uint16}, Uint32: {"", nd.Uint32}, Uint64: {"", nd.Uint64},
		Float32: {"", nd.Float32}, Float64: {"", nd.Float64}, Bool: {"", nd.Boolean},
		Char: {"char", nd.Int8}, ASCII: {"ascii", nd.Uint8}, UTF8: {"utf8", nd.Uint8},
		UTF16: {"utf16", nd.Uint16}, UTF32: {"utf32", nd.Uint32}, UCS2: {"ucs2", nd.Uint16}, UCS4: {"ucs4", nd.Uint32},
		Any: {"any", nd.Uint8}, Blob: {"blob", nd.Uint8}, WKB: {"wkb", nd.Uint8}, WKT: {"wkt", nd.Uint8},
	}
	for i, unit := range units {
		t[int(DatetimeYear)+i].element = nd.Type{Kind: nd.Time, Size: 8, Unit: unit}
		if i >= hour {
			t[int(TimeHour)+i-hour].element = nd.Type{Kind: nd.Duration, Size: 8, Unit: unit}
		}
	}
	return t
}()

// Read takes a type from a record. An unknown code fails the record.
func Read(r *wire.Reader) Type {
	t := Type(r.U8())
	if t > WKT {
		r.Failf("unknown datatype %d", uint8(t))
		return Uint8
	}
	return t
}

// Of finds the type of a number or time; ok is false if TileDB has none for it.
func Of(t nd.Type) (_ Type, ok bool) {
	i := slices.IndexFunc(table[:], func(e entry) bool {
		return e.name == "" && e.element.Kind == t.Kind && e.element.Size == t.Size && e.element.Unit == t.Unit
	})
	return Type(max(i, 0)), i >= 0
}

// Parse is the reverse of String.
func Parse(name string) (Type, error) {
	for t := range WKT + 1 {
		if t.String() == name {
			return t, nil
		}
	}
	return 0, fmt.Errorf("TileDB has no type %q; its types are named like int32, float64 or datetime64[ms]", name)
}

func (t Type) String() string { return cmp.Or(table[t].name, table[t].element.String()) }

// Element is one element as a number or time. Characters and bytes are integers.
func (t Type) Element() nd.Type { return table[t].element }

// Size is the bytes in one element.
func (t Type) Size() int { return table[t].element.Size }

// IsNumber reports whether t is an integer, a float, a bool or a time.
func (t Type) IsNumber() bool { return table[t].name == "" }

// IsInteger reports whether t is an integer that is not a character, bool or time.
func (t Type) IsInteger() bool { return t <= Uint64 && t != Char && !t.IsFloat() }

// IsFloat reports whether t is Float32 or Float64.
func (t Type) IsFloat() bool { return t == Float32 || t == Float64 }

// IsTime reports whether t is a datetime or a time.
func (t Type) IsTime() bool { return t >= DatetimeYear && t < Blob }

// IsSigned reports whether t is stored as a signed integer.
func (t Type) IsSigned() bool { return table[t].element.Kind == nd.Int || t.IsTime() }

// IsText reports whether t is text of one byte an element.
func (t Type) IsText() bool { return t == Char || t == ASCII || t == UTF8 || t == WKT }

// IsBytes reports whether t is a blob or a geometry.
func (t Type) IsBytes() bool { return t == Blob || t == WKB || t == WKT }

// Int decodes an integer element. A Uint64 comes back as its bits.
func (t Type) Int(b []byte) int64 {
	v := int64(recast.Bits(b))
	if spare := 64 - 8*t.Size(); t.IsSigned() {
		return v << spare >> spare
	}
	return v
}

// PutInt encodes an integer element.
func (t Type) PutInt(v int64) []byte { return recast.Slice[byte]([]int64{v})[:t.Size()] }

// Float decodes a Float32 or Float64.
func (t Type) Float(b []byte) float64 {
	if t == Float32 {
		return float64(math.Float32frombits(uint32(recast.Bits(b))))
	}
	return math.Float64frombits(recast.Bits(b))
}

// Limits are the lowest and highest finite values of a number.
func (t Type) Limits() (lowest, highest []byte) {
	switch {
	case t == Float32:
		return recast.Slice[byte]([]float32{-math.MaxFloat32}), recast.Slice[byte]([]float32{math.MaxFloat32})
	case t == Float64:
		return recast.Slice[byte]([]float64{-math.MaxFloat64}), recast.Slice[byte]([]float64{math.MaxFloat64})
	case t.IsSigned():
		low := int64(-1) << (8*t.Size() - 1)
		return t.PutInt(low), t.PutInt(^low)
	}
	return t.PutInt(0), t.PutInt(-1)
}

// DefaultFill is the element that libtiledb gives cells that were never written.
func (t Type) DefaultFill() []byte {
	lowest, highest := t.Limits()
	switch {
	case t == Float32:
		return recast.Slice[byte]([]uint32{0x7fc00000})
	case t == Float64:
		return recast.Slice[byte]([]uint64{0x7ff8000000000000})
	case t.IsSigned():
		return lowest
	case t.IsInteger():
		return highest
	}
	return t.PutInt(0)
}

// Compare orders two numbers, or two strings by their bytes.
func (t Type) Compare(a, b []byte) int {
	switch {
	case !t.IsNumber():
		return bytes.Compare(a, b)
	case t.IsFloat():
		return cmp.Compare(t.Float(a), t.Float(b))
	case t.IsSigned():
		return cmp.Compare(t.Int(a), t.Int(b))
	}
	return cmp.Compare(recast.Bits(a), recast.Bits(b))
}

// Value is a number or string as a Go value that JSON can encode.
func (t Type) Value(b []byte) any {
	switch {
	case !t.IsNumber():
		return string(b)
	case t.IsSigned():
		return t.Int(b)
	case !t.IsFloat():
		return recast.Bits(b)
	}
	f := t.Float(b)
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return fmt.Sprint(f)
	}
	return f
}
