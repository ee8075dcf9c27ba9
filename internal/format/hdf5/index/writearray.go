package index

import (
	"bytes"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// libhdf5's settings for the array indexes.
const (
	pageBits    = 10
	pageEntries = 1 << pageBits
	numberBits  = 32
	rootEntries = 4
	minEntries  = 16 // of a data block
	minBlocks   = 4  // of a super block
	rootTiers   = 4
	allTiers    = 29
)

// block starts a part of the array whose header is at addr.
func (w *indexWriter) block(signature string, addr int64) *wire.Encoder {
	return w.Sink.Encoder(signature).Bytes(0, wire.Flag(w.Filters > 0, 1)).Addr(addr)
}

// take adds the entries numbered from first up to end, and drops them from w.chunks.
func (w *indexWriter) take(e *wire.Encoder, first, end int64) *wire.Encoder {
	for n := first; n < end; n++ {
		entry := absent
		if w.holds(n + 1) {
			entry, w.chunks = w.chunks[0].Entry, w.chunks[1:]
		}
		w.entry(e, entry)
	}
	return e
}

// holds reports whether a chunk numbered below end is still to be taken.
func (w *indexWriter) holds(end int64) bool { return len(w.chunks) > 0 && w.chunks[0].n < end }

// dataBlock ends a block that holds the entries from first up to end, in pages if
// they are many, and writes it. It gives the block's address and size.
func (w *indexWriter) dataBlock(e *wire.Encoder, first, end int64) (addr, size int64) {
	if end-first <= pageEntries {
		w.take(e, first, end).Seal()
		return w.Sink.Append(w.ctx, e.Data), int64(len(e.Data))
	}
	pages := (end - first + pageEntries - 1) / pageEntries
	size = int64(len(e.Seal().Data)) + (end-first)*int64(w.entries.size) + pages*wire.ChecksumSize
	addr = w.Sink.Alloc(size)
	for at := addr; len(e.Data) > 0; first += pageEntries {
		w.Sink.Write(w.ctx, at, e.Data)
		if at, e.Data = at+int64(len(e.Data)), e.Data[:0]; first < end {
			w.take(e, first, min(first+pageEntries, end)).Seal()
		}
	}
	return addr, size
}

func (w *indexWriter) fixed() {
	s, l, count := w.Sink, w.Layout, w.order.Count
	if l.Settings = []byte{pageBits}; len(w.chunks) == 0 {
		return
	}
	l.Addr = s.Alloc(int64(8 + s.Length + s.Offset + wire.ChecksumSize))
	e := w.block("FADB", l.Addr)
	if count > pageEntries {
		e.Bytes(bytes.Repeat([]byte{0xff}, int(count+8*pageEntries-1)/(8*pageEntries))...)
	}
	block, _ := w.dataBlock(e, 0, count)
	e = s.Encoder("FAHD").Bytes(0, wire.Flag(w.Filters > 0, 1), byte(w.entries.size), pageBits)
	s.Write(w.ctx, l.Addr, e.Size(count).Addr(block).Seal().Data)
}

// census is the counts in an extensible array's header.
type census struct{ supers, superBytes, blocks, blockBytes, entries int64 }

func (w *indexWriter) extensible() {
	s, l := w.Sink, w.Layout
	if l.Settings = []byte{numberBits, rootEntries, minBlocks, minEntries, pageBits}; len(w.chunks) == 0 {
		return
	}
	l.Addr = s.Alloc(int64(12 + 6*s.Length + s.Offset + wire.ChecksumSize))
	end, c := w.chunks[len(w.chunks)-1].n+1, census{entries: rootEntries}
	root := w.take(w.block("EAIB", l.Addr), 0, rootEntries)
	for tier := range allTiers {
		if tier < rootTiers {
			w.tier(root, tier, &c)
		} else {
			root.Addr(w.superBlock(tier, &c))
		}
	}
	e := s.Encoder("EAHD").Bytes(0, wire.Flag(w.Filters > 0, 1), byte(w.entries.size), numberBits, rootEntries, minEntries, minBlocks, pageBits)
	e.Size(c.supers, c.superBytes, c.blocks, c.blockBytes, end, c.entries)
	s.Write(w.ctx, l.Addr, e.Addr(s.Append(w.ctx, root.Seal().Data)).Seal().Data)
}

// tierShape gives the offset of a tier's first entry, how many data blocks it has, and their length.
func tierShape(tier int) (offset, blocks, length int64) {
	return minEntries * (1<<tier - 1), 1 << (tier / 2), minEntries << ((tier + 1) / 2)
}

// tier writes the data blocks that hold chunks, adds the addresses of all to list,
// and gives the indexes of those written.
func (w *indexWriter) tier(list *wire.Encoder, tier int, c *census) (written []int64) {
	offset, blocks, length := tierShape(tier)
	for i := range blocks {
		first := rootEntries + offset + i*length
		if !w.holds(first + length) {
			list.Addr(wire.Undefined)
			continue
		}
		addr, size := w.dataBlock(w.block("EADB", w.Layout.Addr).Int(first-rootEntries, numberBits/8), first, first+length)
		c.blocks, c.blockBytes, c.entries = c.blocks+1, c.blockBytes+size, c.entries+length
		list.Addr(addr)
		written = append(written, i)
	}
	return written
}

func (w *indexWriter) superBlock(tier int, c *census) int64 {
	offset, blocks, length := tierShape(tier)
	if !w.holds(rootEntries + offset + blocks*length) {
		return wire.Undefined
	}
	var pages int64
	if length > pageEntries {
		pages = length / pageEntries
	}
	bitmap, list := make([]byte, blocks*((pages+7)/8)), w.Sink.Encoder("")
	for _, i := range w.tier(list, tier, c) {
		for page := i * pages; page < (i+1)*pages; page++ {
			bitmap[page/8] |= 0x80 >> (page % 8)
		}
	}
	e := w.block("EASB", w.Layout.Addr).Int(offset, numberBits/8).Bytes(bitmap...).Bytes(list.Data...).Seal()
	c.supers, c.superBytes = c.supers+1, c.superBytes+int64(len(e.Data))
	return w.Sink.Append(w.ctx, e.Data)
}
