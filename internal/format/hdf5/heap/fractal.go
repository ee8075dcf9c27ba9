package heap

import (
	"cmp"
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Unfilter decodes src, which went through a pipeline message's filters but for
// those in mask, to size bytes.
type Unfilter func(pipeline []byte, mask uint32, src []byte, size int64) ([]byte, error)

// Fractal is a fractal heap. Its objects lie in direct blocks, which a tree of
// indirect blocks arranges in rows of Width: two rows of StartSize, and then
// each row's blocks twice as large as the last's. Entries too large for a direct
// block are indirect blocks of their own.
//
//	FRHP, version, ID length (2), pipeline length (2), flags, largest managed object (4),
//	next huge ID, huge tree address, free space, its manager's address, 8 counts (lengths),
//	width (2), start size, largest direct block, bits of an offset (2), first rows (2),
//	root address, root rows (2), [root's filtered size, mask (4), pipeline], checksum
type Fractal struct {
	Addr                 int64
	IDLength             int
	Checksummed          bool // direct blocks have checksums
	MaxManaged           int64
	HugeTree             int64
	Width                int64
	StartSize, MaxDirect int64
	OffsetBits           int
	RootRows             int // 0 if the root is a direct block
	Pipeline             []byte

	root     child
	source   *wire.Source
	unfilter Unfilter
}

// child is where a block or a huge object is stored. Only filters give it a size and mask.
type child struct {
	addr, size int64
	mask       uint32
}

const fractal = "a fractal heap"

// ReadFractal reads the header of the fractal heap at addr.
func ReadFractal(ctx context.Context, s *wire.Source, addr int64, unfilter Unfilter) (*Fractal, error) {
	return wire.Cached(s, addr, func() (*Fractal, int, error) {
		c := s.Open(ctx, fractal, addr, 9)
		c.Skip(7)
		size, filters := 22+12*s.Length+3*s.Offset, c.U16()
		if filters > 0 {
			size += s.Length + 4 + filters
		}
		h := &Fractal{Addr: addr, source: s, unfilter: unfilter}
		c, _ = wire.Reread(ctx, s, func(s *wire.Source) (*wire.Cursor, error) { // the cursor has the error
			c := s.OpenSealed(ctx, fractal, "FRHP", addr, int64(size))
			return c, c.Err()
		})
		h.parse(c)
		return h, size, wire.At(addr, c.Err())
	})
}

func (h *Fractal) parse(c *wire.Cursor) {
	c.Version(0, 0)
	h.IDLength = c.U16()
	filters := c.U16()
	h.Checksummed, h.MaxManaged = c.U8()&2 != 0, c.Int(4)
	c.Skip(c.Length)
	h.HugeTree = c.Addr()
	c.Skip(9*c.Length + c.Offset)
	h.Width, h.StartSize, h.MaxDirect, h.OffsetBits = c.Int(2), c.Size(), c.Size(), c.U16()
	c.Skip(2)
	h.root.addr, h.RootRows = c.Addr(), c.U16()
	if filters > 0 {
		h.root.size, h.root.mask, h.Pipeline = c.Size(), c.U32(), c.Bytes(filters)
	}
	for _, n := range []int64{h.Width, h.StartSize, h.MaxDirect} {
		if n <= 0 || n&(n-1) != 0 || n > 1<<31 {
			c.Failf("a size of %d", n)
		}
	}
	if h.StartSize > h.MaxDirect || h.OffsetBits > 64 || h.RootRows+wire.Log2(h.StartSize*h.Width) > 62 {
		c.Failf("its sizes disagree")
	}
}

func (h *Fractal) offsetWidth() int { return (h.OffsetBits + 7) / 8 }

// blockSize is the size of each block in a row.
func (h *Fractal) blockSize(row int) int64 { return h.StartSize << max(row-1, 0) }

// Get is the object with an ID. Nobody may change it.
//
//	version and kind (2 bits each) and 4 bits, then
//	managed: offset in the heap, size;  tiny: the object;  huge: its place, or a key of the huge tree
func (h *Fractal) Get(ctx context.Context, id []byte) (data []byte, err error) {
	const managed, huge, tiny = 0, 1, 2
	c := h.source.Cursor("a fractal heap ID", id)
	switch first := c.U8(); first >> 4 {
	case managed:
		offset := c.Int(h.offsetWidth())
		size := c.Int(min((wire.Log2(h.MaxDirect)+7)/8, wire.Width(h.MaxManaged)))
		if c.Err() == nil {
			data, err = h.managed(ctx, offset, size)
		}
	case huge:
		data, err = h.huge(ctx, c)
	case tiny:
		size := int(first & 15)
		if h.IDLength > 18 {
			size = size<<8 | int(c.U8())
		}
		data = c.Bytes(size + 1)
	default:
		c.Failf("kind %d is unknown", first>>4)
	}
	return data, wire.At(h.Addr, cmp.Or(c.Err(), err))
}

func (h *Fractal) managed(ctx context.Context, offset, size int64) ([]byte, error) {
	block, blockSize, rows, start := h.root, h.StartSize, h.RootRows, int64(0)
	firstRow := h.StartSize * h.Width
	for rows > 0 {
		children, err := h.indirect(ctx, block.addr, rows)
		if err != nil {
			return nil, err
		}
		row := 0
		if offset-start >= firstRow {
			row = wire.Log2((offset-start)/firstRow) + 1
			start += firstRow << (row - 1)
		}
		if row >= rows || len(*children) != rows*int(h.Width) {
			return nil, format.Corruptf("%s has no offset %d", fractal, offset)
		}
		blockSize = h.blockSize(row)
		column := (offset - start) / blockSize
		block, start, rows = (*children)[int64(row)*h.Width+column], start+column*blockSize, 0
		if blockSize > h.MaxDirect {
			rows = row - wire.Log2(h.Width)
		}
	}
	direct, err := h.direct(ctx, block, blockSize, start)
	if err != nil {
		return nil, err
	}
	if offset -= start; size > int64(len(direct.data))-offset {
		return nil, format.Corruptf("%s: an object passes the end of its block", fractal)
	}
	return direct.data[offset:][:size:size], nil
}

// indirect reads the children of an indirect block.
//
//	FHIB, version, heap address, offset in the heap, children, checksum
//	each: address, and for a direct block of a filtered heap its size (length) and mask (4)
func (h *Fractal) indirect(ctx context.Context, addr int64, rows int) (*[]child, error) {
	s := h.source
	return wire.Cached(s, addr, func() (*[]child, int, error) {
		n, filtered := rows*int(h.Width), 0
		if h.Pipeline != nil {
			filtered = min(rows, wire.Log2(h.MaxDirect/h.StartSize)+2) * int(h.Width)
		}
		size := 5 + s.Offset + h.offsetWidth() + n*s.Offset + filtered*(s.Length+4)
		c := s.OpenSealed(ctx, "a fractal heap's indirect block", "FHIB", addr, int64(size))
		if c.Skip(1 + s.Offset + h.offsetWidth()); c.Err() != nil {
			return nil, 0, c.Err()
		}
		children := make([]child, n)
		for i := range children {
			if children[i].addr = c.Addr(); i < filtered {
				children[i].size, children[i].mask = c.Size(), c.U32()
			}
		}
		return &children, 24 * n, c.Err()
	})
}

// directBlock holds objects. Their offsets count its own fields.
//
//	FHDB, version, heap address, offset in the heap, [checksum of it all, with this field 0], objects
type directBlock struct{ data []byte }

func (h *Fractal) direct(ctx context.Context, at child, size, start int64) (*directBlock, error) {
	return wire.Cached(h.source, at.addr, func() (*directBlock, int, error) {
		data, err := h.load(ctx, at, size)
		if err != nil {
			return nil, 0, err
		}
		c := h.source.Cursor("a fractal heap's direct block", data)
		c.Signature("FHDB")
		c.Version(0, 0)
		if c.Addr() != h.Addr || c.Int(h.offsetWidth()) != start {
			c.Failf("it belongs elsewhere")
		}
		if h.Checksummed {
			field, sum := c.Pos(), c.U32()
			zeroed := slices.Clone(data)
			if clear(zeroed[field:c.Pos()]); wire.Checksum(zeroed) != sum {
				c.Failf("its checksum fails")
			}
		}
		return &directBlock{data}, len(data), c.Err()
	})
}

// load reads what has size bytes once it is decoded.
func (h *Fractal) load(ctx context.Context, at child, size int64) ([]byte, error) {
	if h.Pipeline == nil {
		return h.source.Read(ctx, fractal, at.addr, size)
	}
	data, err := h.source.Read(ctx, fractal, at.addr, at.size)
	if err != nil {
		return nil, err
	}
	return h.unfilter(h.Pipeline, at.mask, data, size)
}

// huge reads an object that is stored on its own. An ID with room for it, or
// else a record of the huge tree, starts with its place:
//
//	address, size (length), and with filters a mask (4) and the decoded size (length)
func (h *Fractal) huge(ctx context.Context, c *wire.Cursor) ([]byte, error) {
	s := h.source
	place := s.Offset + s.Length
	if h.Pipeline != nil {
		place += 4 + s.Length
	}
	if h.IDLength-1 < place {
		key := c.Uint(min(h.IDLength-1, 8))
		record, err := wire.Reread(ctx, s, func(now *wire.Source) ([]byte, error) { return h.hugeRecord(ctx, now, key, place) })
		if err != nil {
			return nil, err
		}
		c = s.Cursor("a huge object's record", record)
	}
	at := child{addr: c.Addr(), size: c.Size()}
	size := at.size
	if h.Pipeline != nil {
		at.mask, size = c.U32(), c.Size()
	}
	if c.Err() != nil {
		return nil, c.Err()
	}
	return h.load(ctx, at, size)
}

// hugeRecord finds the record that has a key at an offset. It goes by the heap's
// header in s, since a writer may have added objects after h was read.
func (h *Fractal) hugeRecord(ctx context.Context, s *wire.Source, key uint64, at int) ([]byte, error) {
	h, err := ReadFractal(ctx, s, h.Addr, h.unfilter)
	if err != nil {
		return nil, err
	}
	tree, err := btree.ReadTree2(ctx, s, h.HugeTree)
	if err != nil {
		return nil, err
	}
	record, err := tree.Finder().Find(ctx, func(record []byte) int {
		return cmp.Compare(wire.Uint(record[min(at, len(record)):]), key)
	})
	if record == nil && err == nil {
		err = format.Corruptf("%s has no huge object %d", fractal, key)
	}
	return record, err
}

// Sort puts IDs in the order in which their objects lie.
func (h *Fractal) Sort(ids [][]byte) {
	offset := func(id []byte) uint64 { return wire.Uint(id[min(1, len(id)):min(1+h.offsetWidth(), len(id))]) }
	slices.SortFunc(ids, func(a, b []byte) int { return cmp.Compare(offset(a), offset(b)) })
}
