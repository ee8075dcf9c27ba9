package message

import (
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Class is how a dataset's cells are stored.
type Class uint8

// The classes of storage.
const (
	Compact Class = iota
	Contiguous
	Chunked
	Virtual
)

func (c Class) String() string { return [...]string{"compact", "contiguous", "chunked", "virtual"}[c] }

// IndexKind is the structure that finds a dataset's chunks.
type IndexKind uint8

// The kinds of index.
const (
	BTree1 IndexKind = iota
	SingleChunk
	Implicit
	FixedArray
	ExtensibleArray
	BTree2
)

func (k IndexKind) String() string {
	return [...]string{"B-tree 1", "single chunk", "implicit", "fixed array", "extensible array", "B-tree 2"}[k]
}

// The flags of a chunked layout.
const (
	PlainEdges     = 1 << 0 // chunks that pass the array's edge skip the filters
	FilteredSingle = 1 << 1 // the single chunk has a size and a mask
)

// Layout says where a dataset's cells are.
//
//	1, 2: version, rank+1, class, 5 reserved, address unless compact,
//	      lengths (4 each), if compact: size (4), data
//	3 on: version, class, then
//	      compact:    size (2), data
//	      contiguous: address, size
//	      chunked, 3: rank+1, address, lengths (4 each)
//	      chunked:    flags, rank+1, width of lengths, lengths, index kind, its settings, address
//	      virtual:    address of a global heap, index in it (4)
//
// A chunk's last length is the size of a cell. Version 5 differs from 4 only in
// its index, where the sizes of filtered chunks are as wide as the file's lengths.
type Layout struct {
	Version uint8
	Class   Class
	Addr    int64  // of the cells, the index or the heap; wire.Undefined if nothing is written
	AddrAt  int    // where Addr lies in the message
	Size    int64  // of contiguous cells, or of a filtered single chunk; -1 if not stored
	Data    []byte // compact cells

	Chunks   nd.Shape
	CellSize int64
	Flags    uint8
	Index    IndexKind
	Settings []byte // those of an array or B-tree 2 index, which its own header repeats
	Mask     uint32 // the filters that a single chunk skipped

	HeapIndex uint32 // the object that holds a virtual dataset's mappings
}

// ParseLayout parses a layout message.
func ParseLayout(s wire.Sizes, data []byte) (Layout, error) {
	c := s.Cursor("a storage layout", data)
	l := Layout{Version: c.Version(1, 5), Addr: wire.Undefined, Size: -1}
	if l.Version < 3 {
		l.parseOld(c)
		return l, c.Err()
	}
	switch l.Class = Class(c.U8()); {
	case l.Class == Compact:
		l.Data = c.Bytes(c.U16())
	case l.Class == Contiguous:
		l.parseAddr(c)
		l.Size = c.Size()
	case l.Class == Chunked && l.Version == 3:
		n := int(c.U8())
		l.parseAddr(c)
		l.parseChunks(c, n, 4)
	case l.Class == Chunked:
		l.Flags = c.U8()
		l.parseChunks(c, int(c.U8()), int(c.U8()))
		l.parseIndex(c)
	case l.Class == Virtual && l.Version > 3:
		l.parseAddr(c)
		l.HeapIndex = c.U32()
	default:
		c.Failf("class %d is unknown", uint8(l.Class))
	}
	return l, c.Err()
}

func (l *Layout) parseAddr(c *wire.Cursor) { l.AddrAt, l.Addr = c.Pos(), c.Addr() }

func (l *Layout) parseOld(c *wire.Cursor) {
	n := int(c.U8())
	l.Class = Class(c.U8())
	c.Skip(5)
	switch l.Class {
	case Compact:
		c.Skip(4 * n)
		l.Data = c.Bytes(int(c.U32()))
	case Contiguous:
		l.parseAddr(c)
	case Chunked:
		l.parseAddr(c)
		l.parseChunks(c, n, 4)
	default:
		c.Failf("class %d is unknown", uint8(l.Class))
	}
}

func (l *Layout) parseChunks(c *wire.Cursor, n, width int) {
	if n < 2 || n > MaxRank+1 || width < 1 || width > 8 {
		c.Failf("chunks of %d axes with lengths of %d bytes", n-1, width)
		return
	}
	lengths := make(nd.Shape, n)
	for i := range lengths {
		if lengths[i] = c.Int(width); lengths[i] == 0 {
			c.Failf("chunks of length 0")
		}
	}
	l.Chunks, l.CellSize = lengths[:n-1:n-1], lengths[n-1]
}

func (l *Layout) parseIndex(c *wire.Cursor) {
	if l.Flags&^(PlainEdges|FilteredSingle) != 0 {
		c.Failf("flags %#x are unknown", l.Flags)
	}
	switch l.Index = IndexKind(c.U8()); l.Index {
	case SingleChunk:
		if l.Flags&FilteredSingle != 0 {
			l.Size, l.Mask = c.Size(), c.U32()
		}
	case Implicit:
	case FixedArray:
		l.Settings = c.Bytes(1)
	case ExtensibleArray:
		l.Settings = c.Bytes(5)
	case BTree2:
		l.Settings = c.Bytes(6)
	default:
		c.Failf("chunk index %d is unknown", uint8(l.Index))
	}
	l.parseAddr(c)
}

// ExternalFiles lists the raw files that hold a contiguous dataset, end to end.
//
//	version, 3 reserved, slots (2), slots used (2), address of a local heap, slots
type ExternalFiles struct {
	Heap  int64
	Slots []ExternalSlot
}

// ExternalSlot is one run of a raw file.
type ExternalSlot struct {
	Name   int64 // its offset in the heap
	Offset int64
	Size   int64 // may be wire.Unlimited
}

// ParseExternalFiles parses an external files message.
func ParseExternalFiles(s wire.Sizes, data []byte) (ExternalFiles, error) {
	c := s.Cursor("a list of external files", data)
	c.Version(1, 1)
	c.Skip(5)
	n := c.U16()
	e := ExternalFiles{Heap: c.Addr()}
	for ; n > 0 && c.Err() == nil; n-- {
		e.Slots = append(e.Slots, ExternalSlot{Name: c.Size(), Offset: c.Size(), Size: c.Bound(c.Length)})
	}
	return e, c.Err()
}
