package datatype

import (
	"fmt"
	"slices"
	"strings"
)

// String describes the type in HDF5's terms, with what its nd type does not show.
func (t *Type) String() string {
	switch t.Class {
	case Integer, Bitfield, Time, Float:
		return t.describeNumber()
	case String:
		return fmt.Sprintf("%s string of %d bytes, %s", t.charset(), t.Size, pick(int(t.Padding), "NUL-terminated", "NUL-padded", "space-padded"))
	case Opaque:
		return fmt.Sprintf("opaque of %d bytes, tag %q", t.Size, t.Tag)
	case Compound:
		members := make([]string, len(t.Members))
		for i, m := range t.Members {
			members[i] = fmt.Sprintf("%s at %d: %v", m.Name, m.Offset, m.Type)
		}
		return fmt.Sprintf("compound of %d bytes {%s}", t.Size, strings.Join(members, "; "))
	case Reference:
		return pick(int(min(t.Ref, Object2)), "object reference", "region reference", "reference")
	case Enum:
		return fmt.Sprintf("enum of %v", t.Base)
	case Array:
		return fmt.Sprintf("array %v of %v", t.Dims, t.Base)
	case Complex:
		return fmt.Sprintf("complex of %v", t.Base)
	}
	if t.IsText {
		return "variable-length " + t.charset() + " string"
	}
	return fmt.Sprintf("sequence of %v", t.Base)
}

func (t *Type) describeNumber() string {
	name := map[Class]string{Integer: "unsigned integer", Bitfield: "bitfield", Time: "time", Float: "float"}[t.Class]
	if t.Signed {
		name = "integer"
	}
	order := "little-endian"
	if t.Float.VAX {
		order = "VAX"
	} else if t.BigEndian {
		order = "big-endian"
	}
	text := fmt.Sprintf("%d-bit %s %s", 8*t.Size, order, name)
	if t.Precision != 8*t.Size {
		text += fmt.Sprintf(", %d bits from bit %d", t.Precision, t.Offset)
	}
	if t.Class == Float && !slices.Contains(nativeFloats, nativeFloat{t.Size, t.Float}) {
		text += fmt.Sprintf(", exponent of %d bits, mantissa of %d", t.Float.ExpBits, t.Float.MantBits)
	}
	return text
}

func (t *Type) charset() string {
	if t.UTF8 {
		return "UTF-8"
	}
	return "ASCII"
}

func pick(i int, names ...string) string {
	if i < len(names) {
		return names[i]
	}
	return "unknown"
}
