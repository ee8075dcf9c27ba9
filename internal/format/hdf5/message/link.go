package message

import "github.com/ndslab/ndslab/internal/format/hdf5/wire"

// The kinds of link. Higher ones are defined by the programs that write them.
const (
	HardLink     = 0
	SoftLink     = 1
	ExternalLink = 64
)

// Link is one member of a group.
//
//	version, flags, [kind], [creation order (8)], [character set], name length (1 to 8), name,
//	hard: address;  soft: length (2), path;  external: length (2), 0, file, NUL, path, NUL
type Link struct {
	Name     string
	Kind     uint8
	UTF8     bool
	HasOrder bool
	Order    int64
	Addr     int64  // a hard link's object header
	Target   string // a soft or external link's path, or the data of another kind
	File     string // an external link's
}

// ParseLink parses a link message.
func ParseLink(s wire.Sizes, data []byte) (Link, error) {
	const hasOrder, hasKind, hasCharset = 1 << 2, 1 << 3, 1 << 4
	c := s.Cursor("a link", data)
	c.Version(1, 1)
	flags := c.U8()
	l := Link{Addr: wire.Undefined, HasOrder: flags&hasOrder != 0}
	if flags&hasKind != 0 {
		l.Kind = c.U8()
	}
	if l.HasOrder {
		l.Order = c.Int(8)
	}
	l.UTF8 = flags&hasCharset != 0 && c.U8() == 1
	l.Name = string(c.Bytes(int(c.Int(1 << (flags & 3)))))
	switch l.Kind {
	case HardLink:
		l.Addr = c.Addr()
	case ExternalLink:
		c.Skip(2)
		c.Version(0, 0)
		l.File, l.Target = c.Text(), c.Text()
	default:
		l.Target = string(c.Bytes(c.U16()))
	}
	return l, c.Err()
}

// Dense is a link info or attribute info message: how a group's links or an
// object's attributes are ordered, and where they lie once they outgrow the header.
//
//	version, flags, [next creation order (8 for links, 2 for attributes)],
//	addresses of the fractal heap, the index by name, and [the index by creation order]
type Dense struct {
	TracksOrder, IndexesOrder bool
	NextOrder                 int64
	Heap, ByName, ByOrder     int64 // wire.Undefined while they lie in the header
}

// ParseLinkInfo parses a link info message.
func ParseLinkInfo(s wire.Sizes, data []byte) (Dense, error) {
	return parseDense(s.Cursor("a group's link info", data), 8)
}

// ParseAttributeInfo parses an attribute info message.
func ParseAttributeInfo(s wire.Sizes, data []byte) (Dense, error) {
	return parseDense(s.Cursor("an object's attribute info", data), 2)
}

func parseDense(c *wire.Cursor, orderWidth int) (Dense, error) {
	c.Version(0, 0)
	flags := c.U8()
	d := Dense{TracksOrder: flags&1 != 0, IndexesOrder: flags&2 != 0, ByOrder: wire.Undefined}
	if d.TracksOrder {
		d.NextOrder = c.Int(orderWidth)
	}
	d.Heap, d.ByName = c.Addr(), c.Addr()
	if d.IndexesOrder {
		d.ByOrder = c.Addr()
	}
	return d, c.Err()
}

// SymbolTable is the addresses of an old-style group's B-tree and local heap.
type SymbolTable struct{ Tree, Heap int64 }

// ParseSymbolTable parses a symbol table message.
func ParseSymbolTable(s wire.Sizes, data []byte) (SymbolTable, error) {
	c := s.Cursor("a symbol table", data)
	t := SymbolTable{Tree: c.Addr(), Heap: c.Addr()}
	return t, c.Err()
}
