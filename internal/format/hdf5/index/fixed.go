package index

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// fixed is the index of a dataset with no unlimited axis.
//
//	header: FAHD, version, filtered, entry size, page bits, entries (length), block address, checksum
//	block:  FADB, version, filtered, header address, entries, checksum
//
// If there are more entries than a page holds, the block has a bitmap of the
// pages that are written instead, and the pages follow it, each with a checksum.
type fixed struct {
	source      *wire.Source
	entries     entryFormat
	addr, block int64
	count, page int64
}

// maxPageBits is far beyond the 10 that libhdf5 uses.
const maxPageBits = 32

func readFixed(ctx context.Context, s *wire.Source, addr int64, entries entryFormat) (array, error) {
	c := s.OpenSealed(ctx, "a fixed array's header", "FAHD", addr, int64(8+s.Length+s.Offset))
	c.Version(0, 0)
	filtered := c.U8() == 1
	entries.size = int(c.U8())
	pageBits := c.U8()
	a := &fixed{source: s, entries: entries, addr: addr, page: 1 << pageBits, count: c.Size(), block: c.Addr()}
	if !entries.fits(filtered) || pageBits > maxPageBits || a.count > 1<<52 {
		c.Failf("its sizes disagree")
	}
	return a, wire.At(addr, c.Err())
}

func (a *fixed) run(ctx context.Context, n int64) (run, error) {
	if n >= a.count || a.block == wire.Undefined {
		return rest(n), nil
	}
	size := int64(a.entries.size)
	if a.count <= a.page {
		data, err := readBlock(ctx, a.source, "FADB", a.addr, a.block, a.count*size)
		return a.entries.run(0, data), err
	}
	pages := (a.count + a.page - 1) / a.page
	bitmap, err := readBlock(ctx, a.source, "FADB", a.addr, a.block, (pages+7)/8)
	page := n / a.page
	r := run{first: page * a.page, end: min((page+1)*a.page, a.count)}
	if err != nil || !bit(bitmap, page) {
		return r, err
	}
	addr := a.block + blockPrefix(a.source) + int64(len(bitmap)) + wire.ChecksumSize + page*(a.page*size+wire.ChecksumSize)
	data, err := readBlock(ctx, a.source, "", a.addr, addr, (r.end-r.first)*size)
	return a.entries.run(r.first, data), err
}
