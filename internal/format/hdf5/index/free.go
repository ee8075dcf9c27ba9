package index

import (
	"context"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// MoveTo gives another table the chunks, of t and of its tree, that lie within some
// counts, and calls drop for the others. t must not be used afterwards.
func (t *Table) MoveTo(ctx context.Context, to *Table, counts nd.Shape, drop func(Entry) error) error {
	keep := func(position []int64, e Entry) error {
		for i, p := range position {
			if p < 0 || p >= counts[i] {
				return drop(e)
			}
		}
		to.Set(position, e)
		return nil
	}
	to.left, to.replaced = t.left, t.replaced
	if t.base != nil {
		to.left = t.base
		if err := t.base.Walk(ctx, keep); err != nil {
			return err
		}
	}
	for position, e := range t.All {
		if err := keep(position, e); err != nil {
			return err
		}
	}
	return nil
}

// Replaced calls visit for each chunk that the table has another in the place of.
func (t *Table) Replaced(ctx context.Context, visit func(Entry) error) error {
	replaced := t.replaced
	if t.base != nil {
		find := t.base.Finder()
		for position := range t.All {
			old, err := find(ctx, position)
			if err != nil {
				return err
			}
			replaced = append(replaced, old)
		}
	}
	for _, e := range replaced {
		if e.Addr == wire.Undefined {
			continue
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

// Left is the index in the file whose chunks the table has taken over, or nil.
func (t *Table) Left() Index { return t.left }

// Base is the tree that the table lies over, or nil.
func (t *Table) Base() Index { return t.base }

// Free frees an index, but not its chunks. chunkK is half the capacity of version 1 nodes.
func Free(ctx context.Context, x Index, s *wire.Sink, chunkK int) error {
	switch x := x.(type) {
	case *tree1:
		return x.Free(ctx, s, 2*chunkK)
	case *tree2:
		return x.Free(ctx, s)
	case *linear:
		switch a := x.array.(type) {
		case *fixed:
			a.free(s)
		case *extensible:
			return a.free(ctx, s)
		}
	}
	return nil
}

// dataBlockSize is that of a block of n entries, after some bytes of its own, in pages if they are many.
func dataBlockSize(s *wire.Source, own, n, page int64, entries entryFormat) int64 {
	size := blockPrefix(s) + own + n*int64(entries.size) + wire.ChecksumSize
	if n > page {
		size += (n + page - 1) / page * wire.ChecksumSize
	}
	return size
}

func (a *fixed) free(s *wire.Sink) {
	s.Free(wire.Extent{Addr: a.addr, Size: int64(8 + s.Length + s.Offset + wire.ChecksumSize)})
	var bitmap int64
	if a.count > a.page {
		bitmap = ((a.count+a.page-1)/a.page + 7) / 8
	}
	s.Free(wire.Extent{Addr: a.block, Size: dataBlockSize(a.source, bitmap, a.count, a.page, a.entries)})
}

func (a *extensible) free(ctx context.Context, s *wire.Sink) error {
	s.Free(wire.Extent{Addr: a.addr, Size: int64(12 + 6*s.Length + s.Offset + wire.ChecksumSize)})
	if a.root == wire.Undefined {
		return nil
	}
	// list frees a block, and gives the n addresses that follow some bytes of its own.
	list := func(signature string, addr, own, n int64) ([]byte, error) {
		size := own + n*int64(s.Offset)
		data, err := readBlock(ctx, a.source, signature, a.addr, addr, size)
		if err != nil {
			return nil, err
		}
		s.Free(wire.Extent{Addr: addr, Size: blockPrefix(a.source) + size + wire.ChecksumSize})
		return data[own:], nil
	}
	root, err := list("EAIB", a.root, a.inRoot*int64(a.entries.size), a.rootBlocks+int64(a.tiers-a.rootTiers))
	for tier := 0; tier < a.tiers && err == nil; tier++ {
		blocks, length := int64(1)<<(tier/2), a.minEntries<<((tier+1)/2)
		addresses := root
		if tier < a.rootTiers {
			root = root[blocks*int64(s.Offset):]
		} else if super := a.address(root, int64(tier-a.rootTiers)); super == wire.Undefined {
			continue
		} else if addresses, err = list("EASB", super, a.numberWidth+blocks*a.bitmapSize(length), blocks); err != nil {
			break
		}
		for i := range blocks {
			s.Free(wire.Extent{Addr: a.address(addresses, i), Size: dataBlockSize(a.source, a.numberWidth, length, a.page, a.entries)})
		}
	}
	return err
}

// bitmapSize is the bytes that a super block has for the pages of each data block of a length.
func (a *extensible) bitmapSize(length int64) int64 {
	if length <= a.page {
		return 0
	}
	return (length/a.page + 7) / 8
}
