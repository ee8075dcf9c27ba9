package index

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// extensible is the index of a dataset with one unlimited axis. Its first entries
// lie in the root. The rest are in tiers: tier t has 2^⌊t/2⌋ data blocks of
// minEntries·2^⌈t/2⌉ entries. The root points to the data blocks of the first tiers,
// and to a super block for each later one.
//
//	header: EAHD, version, filtered, entry size, bits of a number, entries in the root, minEntries,
//	        fewest data blocks of a super block, page bits, 6 counts (lengths), root address, checksum
//	root:   EAIB, prefix, entries, data block addresses, super block addresses, checksum
//	super:  EASB, prefix, first number, [bitmap of written pages], data block addresses, checksum
//	data:   EADB, prefix, first number, entries, checksum
//
// A data block larger than a page has no entries itself: pages follow it, each with a checksum.
type extensible struct {
	source                   *wire.Source
	entries                  entryFormat
	addr, root               int64
	count                    int64 // one more than the highest number ever written
	inRoot, minEntries, page int64
	numberWidth              int64
	tiers, rootTiers         int
	rootBlocks               int64 // the data blocks of the first rootTiers
}

func readExtensible(ctx context.Context, s *wire.Source, addr int64, entries entryFormat) (array, error) {
	c := s.OpenSealed(ctx, "an extensible array's header", "EAHD", addr, int64(12+6*s.Length+s.Offset))
	c.Version(0, 0)
	filtered := c.U8() == 1
	entries.size = int(c.U8())
	numberBits, inRoot, minEntries, minBlocks, pageBits := c.Int(1), c.Int(1), c.Int(1), c.Int(1), c.U8()
	c.Skip(4 * s.Length)
	a := &extensible{
		source: s, entries: entries, addr: addr, count: c.Size(),
		inRoot: inRoot, minEntries: minEntries, page: 1 << pageBits, numberWidth: (numberBits + 7) / 8,
		tiers: 1 + int(numberBits) - wire.Log2(minEntries), rootTiers: 2 * wire.Log2(minBlocks), rootBlocks: 2 * (minBlocks - 1),
	}
	c.Skip(s.Length)
	a.root = c.Addr()
	powerOfTwo := func(n int64) bool { return n > 0 && n&(n-1) == 0 }
	if !entries.fits(filtered) || !powerOfTwo(minEntries) || !powerOfTwo(minBlocks) || numberBits > 64 ||
		a.tiers < a.rootTiers || pageBits > maxPageBits || a.page < minEntries*minBlocks || a.count > 1<<52 {
		c.Failf("its sizes disagree")
	}
	return a, wire.At(addr, c.Err())
}

// address is the i-th of a list.
func (a *extensible) address(list []byte, i int64) int64 {
	return a.source.Cursor("", list[i*int64(a.source.Offset):]).Addr()
}

func (a *extensible) run(ctx context.Context, n int64) (run, error) {
	if n >= a.count || a.root == wire.Undefined {
		return rest(n), nil
	}
	own := a.inRoot * int64(a.entries.size)
	addresses := (a.rootBlocks + int64(a.tiers-a.rootTiers)) * int64(a.source.Offset)
	root, err := readBlock(ctx, a.source, "EAIB", a.addr, a.root, own+addresses)
	if err != nil {
		return run{}, err
	}
	if n < a.inRoot {
		return a.entries.run(0, root[:own]), nil
	}
	tier := wire.Log2((n-a.inRoot)/a.minEntries + 1)
	if tier >= a.tiers {
		return run{}, wire.At(a.addr, format.Corruptf("an extensible array has more entries than it can hold"))
	}
	first := a.inRoot + a.minEntries*(1<<tier-1)
	if tier >= a.rootTiers {
		return a.fromSuper(ctx, a.address(root[own:], a.rootBlocks+int64(tier-a.rootTiers)), tier, first, n)
	}
	length := a.minEntries << ((tier + 1) / 2)
	i := (n - first) / length
	slot := i
	for t := range tier {
		slot += 1 << (t / 2)
	}
	return a.fromData(ctx, a.address(root[own:], slot), first+i*length, length)
}

// fromSuper finds number n in the super block of a tier that starts at number first.
func (a *extensible) fromSuper(ctx context.Context, addr int64, tier int, first, n int64) (run, error) {
	blocks, length := int64(1)<<(tier/2), a.minEntries<<((tier+1)/2)
	if addr == wire.Undefined {
		return run{first: first, end: first + blocks*length}, nil
	}
	var pages int64
	if length > a.page {
		pages = length / a.page
	}
	list := a.numberWidth + blocks*((pages+7)/8)
	super, err := readBlock(ctx, a.source, "EASB", a.addr, addr, list+blocks*int64(a.source.Offset))
	if err != nil {
		return run{}, err
	}
	i := (n - first) / length
	addr, first = a.address(super[list:], i), first+i*length
	if pages == 0 || addr == wire.Undefined {
		return a.fromData(ctx, addr, first, length)
	}
	page := (n - first) / a.page
	first += page * a.page
	if !bit(super[a.numberWidth:], i*pages+page) {
		return run{first: first, end: first + a.page}, nil
	}
	size := a.page * int64(a.entries.size)
	addr += blockPrefix(a.source) + a.numberWidth + wire.ChecksumSize + page*(size+wire.ChecksumSize)
	data, err := readBlock(ctx, a.source, "", a.addr, addr, size)
	return a.entries.run(first, data), err
}

// fromData reads a data block with no pages.
func (a *extensible) fromData(ctx context.Context, addr, first, length int64) (run, error) {
	if addr == wire.Undefined {
		return run{first: first, end: first + length}, nil
	}
	data, err := readBlock(ctx, a.source, "EADB", a.addr, addr, a.numberWidth+length*int64(a.entries.size))
	if err != nil {
		return run{}, err
	}
	return a.entries.run(first, data[a.numberWidth:]), nil
}
