package message

import "github.com/ndslab/ndslab/internal/format/hdf5/wire"

// Attribute is a small named array in an object's header.
//
//	version, flags, sizes of name, datatype and dataspace (2 each), in version 3 the
//	name's character set, name with a NUL, datatype, dataspace, cells
//
// Version 1 has no flags, and pads name, datatype and dataspace to 8.
type Attribute struct {
	Version                 uint8
	Name                    string
	UTF8                    bool
	Type, Space             []byte // messages of their own
	SharedType, SharedSpace bool   // that message is a [Shared]
	Data                    []byte // the cells, and any padding after them
}

// ParseAttribute parses an attribute message. It gives the name if it can, even with an error.
func ParseAttribute(data []byte) (Attribute, error) {
	c := wire.Sizes{}.Cursor("an attribute", data)
	a := Attribute{Version: c.Version(1, 3)}
	if flags := c.U8(); a.Version > 1 {
		a.SharedType, a.SharedSpace = flags&1 != 0, flags&2 != 0
	}
	name, typ, space := c.U16(), c.U16(), c.U16()
	a.UTF8 = a.Version == 3 && c.U8() == 1
	field := func(n int) []byte {
		b := c.Bytes(n)
		if a.Version == 1 {
			c.Skip(wire.Align8(n) - n)
		}
		return b
	}
	a.Name = string(wire.CutText(field(name)))
	a.Type, a.Space = field(typ), field(space)
	a.Data = c.Bytes(c.Len())
	return a, c.Err()
}
