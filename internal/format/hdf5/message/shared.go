package message

import "github.com/ndslab/ndslab/internal/format/hdf5/wire"

// Shared stands for a message that is stored elsewhere.
//
//	1: version, 7 reserved, a length that means nothing, address
//	2: version, kind, address
//	3: version, kind, heap ID (8) if kind is 1, or else address
type Shared struct {
	Addr   int64  // the object header that holds it, such as a named type's
	HeapID []byte // if not nil, its ID in one of the file's heaps of shared messages
}

// ParseShared parses the data of a message that has the shared flag.
func ParseShared(s wire.Sizes, data []byte) (Shared, error) {
	c := s.Cursor("a shared message", data)
	version, kind := c.Version(1, 3), c.U8()
	if version == 1 {
		c.Skip(6 + s.Length)
	}
	m := Shared{Addr: wire.Undefined}
	if version > 1 && kind == 1 {
		m.HeapID = c.Bytes(8)
	} else {
		m.Addr = c.Addr()
	}
	return m, c.Err()
}

// SharedTable is where a file lists its heaps of shared messages.
//
//	version, address, count
type SharedTable struct {
	Addr  int64
	Count int
}

// ParseSharedTable parses a shared message table message.
func ParseSharedTable(s wire.Sizes, data []byte) (SharedTable, error) {
	c := s.Cursor("the shared message table", data)
	c.Version(0, 0)
	t := SharedTable{Addr: c.Addr(), Count: int(c.U8())}
	return t, c.Err()
}
