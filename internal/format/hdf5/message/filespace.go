package message

import (
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// ParseChunkK gives half the capacity of a chunk B-tree's nodes, from a B-tree K message.
//
//	version, chunk K (2), group K (2), leaf K (2)
func ParseChunkK(data []byte) (int, error) {
	c := wire.Sizes{}.Cursor("the B-tree sizes", data)
	c.Version(0, 0)
	return c.U16(), c.Err()
}

// FileSpace is how libhdf5 hands out a file's space.
//
//	0: version, strategy, threshold (length), [addresses of 6 free-space managers]
//	1: version, strategy, persists, threshold (length), page size (length), page threshold (2),
//	   the end address before the managers were placed, [addresses of 12 managers]
type FileSpace struct {
	Page     int64 // 0 unless the file is paged
	Persists bool  // it keeps lists of its free space

	settings []byte // all that comes before the addresses
	size     int
	hasEnd   bool
}

// ParseFileSpace parses a file space info message.
func ParseFileSpace(s wire.Sizes, data []byte) (FileSpace, error) {
	const oldPersists, paged, maxPage = 1, 1, 1 << 30
	c := s.Cursor("the file space settings", data)
	version, strategy := c.Version(0, 1), c.U8()
	f := FileSpace{Persists: strategy == oldPersists, size: len(data), hasEnd: version == 1}
	if version == 1 {
		f.Persists = c.U8() != 0
	}
	if c.Skip(s.Length); version == 1 {
		if page := c.Size(); strategy == paged {
			f.Page = page
		}
		if c.Skip(2); f.Page > maxPage {
			c.Failf("pages of %d bytes", f.Page)
		}
	}
	f.settings = c.Since(0)
	return f, c.Err()
}

// Emptied is the message for a file that has no free space, and ends at an address.
func (f *FileSpace) Emptied(s wire.Sizes, end int64) []byte {
	e := s.Encoder("").Bytes(f.settings...)
	if f.hasEnd {
		e.Addr(end)
	}
	return e.Int(wire.Undefined, f.size-len(e.Data)).Data
}
