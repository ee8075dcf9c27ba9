package index

import (
	"cmp"
	"context"
	"encoding/binary"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// compare orders stored coordinates, of 8 bytes each, against others.
func compare(stored []byte, other []int64) int {
	for i, want := range other {
		if v := binary.LittleEndian.Uint64(stored[8*i:]); v != uint64(want) {
			return cmp.Compare(v, uint64(want))
		}
	}
	return 0
}

func coordinates(dst []int64, stored []byte) {
	for i := range dst {
		dst[i] = int64(binary.LittleEndian.Uint64(stored[8*i:]))
	}
}

// tree1 is the only index of HDF5 1.8 and before, and still libhdf5's default.
//
//	key: size (4), mask (4), the chunk's first cell (8 for each axis), 8 more
type tree1 struct {
	btree.Tree1
	chunks nd.Shape
}

const keyCorner = 8

func openTree1(s *wire.Source, l *message.Layout) *tree1 {
	x := &tree1{chunks: l.Chunks}
	x.Tree1 = btree.Tree1{Source: s, Root: l.Addr, Kind: btree.ChunkNodes, KeySize: keyCorner + 8*(len(l.Chunks)+1), Check: x.check}
	return x
}

// check catches damage to keys, which would otherwise make chunks read as fill values.
func (x *tree1) check(n *btree.Node1) error {
	corner := make([]int64, len(x.chunks))
	for i := range n.Count {
		key := n.Key(i)[keyCorner:]
		if i > 0 && compare(key, corner) <= 0 {
			return format.Corruptf("the keys of a chunk index are out of order")
		}
		coordinates(corner, key)
		for axis, v := range corner {
			if v < 0 || v%x.chunks[axis] != 0 || n.Child(i) < 0 {
				return format.Corruptf("a chunk index has a bad entry for cell %v", corner)
			}
		}
	}
	// The last key bounds the last child, which may start at it.
	if n.Count > 0 && compare(n.Key(n.Count)[keyCorner:], corner) < 0 {
		return format.Corruptf("the keys of a chunk index are out of order")
	}
	return nil
}

func entry1(leaf *btree.Node1, i int) Entry {
	key := leaf.Key(i)
	return Entry{Addr: leaf.Child(i), Size: int64(binary.LittleEndian.Uint32(key)), Mask: binary.LittleEndian.Uint32(key[4:])}
}

// finder1 is a search of a tree1. It is one allocation, since a small read is little else.
type finder1 struct {
	*tree1
	nodes  btree.Finder1
	corner []int64
	room   [4]int64
	leaf   *btree.Node1
	i      int // in leaf
}

func (x *tree1) Finder() Finder {
	f := &finder1{tree1: x, nodes: *x.Tree1.Finder()}
	f.corner = append(f.room[:0], x.chunks...)
	return f.find
}

func (f *finder1) find(ctx context.Context, position []int64) (_ Entry, err error) {
	for axis, p := range position {
		f.corner[axis] = p * f.chunks[axis]
	}
	if f.i++; !f.holds() { // most searches are for the chunk after the last
		beyond := func(key []byte) bool { return compare(key[keyCorner:], f.corner) > 0 }
		if f.leaf, f.i, err = f.nodes.Find(ctx, beyond); err != nil {
			return absent, err
		}
		if !f.holds() {
			return absent, f.confirmAbsent(ctx, f.leaf, f.corner)
		}
	}
	return entry1(f.leaf, f.i), nil
}

func (f *finder1) holds() bool {
	return f.leaf != nil && f.i >= 0 && f.i < f.leaf.Count && compare(f.leaf.Key(f.i)[keyCorner:], f.corner) == 0
}

// confirmAbsent checks that a search for a chunk ended in the right leaf. Damage
// to the keys above would otherwise hide the chunks of its neighbour.
func (x *tree1) confirmAbsent(ctx context.Context, leaf *btree.Node1, corner []int64) error {
	astray := leaf.Left != wire.Undefined && compare(leaf.Key(0)[keyCorner:], corner) > 0
	if leaf.Right != wire.Undefined && compare(leaf.Key(leaf.Count)[keyCorner:], corner) <= 0 {
		right, err := x.Node(ctx, leaf.Right, nil)
		if err != nil {
			return err
		}
		astray = compare(right.Key(0)[keyCorner:], corner) <= 0
	}
	if astray {
		return wire.At(leaf.Addr, format.Corruptf("the keys of a chunk index disagree about cell %v", corner))
	}
	return nil
}

func (x *tree1) Walk(ctx context.Context, visit Visitor) error {
	position := make([]int64, len(x.chunks))
	return x.Tree1.Walk(ctx, func(leaf *btree.Node1) (err error) {
		for i := 0; i < leaf.Count && err == nil; i++ {
			coordinates(position, leaf.Key(i)[keyCorner:])
			for axis := range position {
				position[axis] /= x.chunks[axis]
			}
			err = visit(position, entry1(leaf, i))
		}
		return err
	})
}

// tree2 is the index of a dataset with several unlimited axes. A record is an
// entry, followed by the chunk's position (8 for each axis).
type tree2 struct {
	*btree.Tree2
	entries entryFormat
	rank    int
}

func openTree2(ctx context.Context, s *wire.Source, l *message.Layout, size int64) (Index, error) {
	t, err := btree.ReadTree2(ctx, s, l.Addr)
	if err != nil {
		return nil, err
	}
	x := &tree2{t, entryFormat{t.RecordSize - 8*len(l.Chunks), s.Offset, size}, len(l.Chunks)}
	if t.Kind != btree.PlainChunks && t.Kind != btree.FilteredChunks || !x.entries.fits(t.Kind == btree.FilteredChunks) {
		return nil, wire.At(l.Addr, format.Corruptf("a B-tree does not hold chunks of %d axes", x.rank))
	}
	return x, nil
}

func (x *tree2) Finder() Finder {
	finder := x.Tree2.Finder()
	return func(ctx context.Context, position []int64) (Entry, error) {
		record, err := finder.Find(ctx, func(record []byte) int { return compare(record[x.entries.size:], position) })
		if record == nil {
			return absent, err
		}
		return x.entries.decode(record), nil
	}
}

func (x *tree2) Walk(ctx context.Context, visit Visitor) error {
	position := make([]int64, x.rank)
	return x.Tree2.Walk(ctx, func(record []byte) error {
		coordinates(position, record[x.entries.size:])
		return visit(position, x.entries.decode(record))
	})
}
