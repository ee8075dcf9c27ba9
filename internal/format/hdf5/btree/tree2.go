package btree

import (
	"context"
	"sort"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Kinds of version 2 tree, and their records.
const (
	LinksByName    = 5  // hash of the name (4), heap ID (7)
	LinksByOrder   = 6  // creation order (8), heap ID (7)
	AttrsByName    = 8  // heap ID (8), message flags, creation order (4), hash of the name (4)
	AttrsByOrder   = 9  // heap ID (8), message flags, creation order (4)
	PlainChunks    = 10 // address, position in the grid (8 each)
	FilteredChunks = 11 // address, size, mask (4), position in the grid (8 each)
)

// Tree2 is a version 2 B-tree.
//
//	header:   BTHD, version, kind, node size (4), record size (2), depth (2), split and merge
//	          percent, root address, records in the root (2), records in all (length), checksum
//	leaf:     BTLF, version, kind, records, checksum
//	internal: BTIN, version, kind, records, one more child than records, checksum
//	child:    address, its records, and unless it is a leaf all the records beneath it
type Tree2 struct {
	Addr                 int64
	Kind                 uint8
	NodeSize, RecordSize int
	Depth                int
	Split, Merge         uint8
	Root                 Child
	Total                int64
	Levels               []Level // from the leaves up

	source *wire.Source
}

// Child points to a node.
type Child struct {
	Addr  int64
	Count int // of the node's own records
}

// Level is the geometry of the nodes at one height.
type Level struct {
	Capacity   int // records in a node
	CountWidth int // of the count of a child's own records
	TotalWidth int // of the count of all records beneath a child; 0 if children are leaves
}

// maxDepth is more than any count of records needs.
const maxDepth = 64

// Levels2 gives the geometry of a tree's levels, from the leaves up to depth.
func Levels2(s wire.Sizes, nodeSize, recordSize, depth int) []Level {
	room := nodeSize - 6 - wire.ChecksumSize
	levels := []Level{{Capacity: room / recordSize}}
	total := int64(levels[0].Capacity)
	for d := 1; d <= depth; d++ {
		l := Level{CountWidth: wire.Width(int64(levels[0].Capacity))}
		if d > 1 {
			l.TotalWidth = wire.Width(total)
		}
		child := s.Offset + l.CountWidth + l.TotalWidth
		l.Capacity = (room - child) / (recordSize + child)
		total = int64(l.Capacity+1)*total + int64(l.Capacity)
		levels = append(levels, l)
	}
	return levels
}

// ReadTree2 reads the header at addr.
func ReadTree2(ctx context.Context, s *wire.Source, addr int64) (*Tree2, error) {
	return wire.Cached(s, addr, func() (*Tree2, int, error) {
		c := s.OpenSealed(ctx, "a B-tree header", "BTHD", addr, int64(18+s.Offset+s.Length))
		c.Version(0, 0)
		t := &Tree2{Addr: addr, Kind: c.U8(), NodeSize: int(c.U32()), RecordSize: c.U16(), Depth: c.U16(),
			Split: c.U8(), Merge: c.U8(), Root: Child{c.Addr(), c.U16()}, Total: c.Size(), source: s}
		if t.RecordSize == 0 || t.Depth > maxDepth {
			c.Failf("records of %d bytes at depth %d", t.RecordSize, t.Depth)
		}
		if c.Err() != nil {
			return nil, 0, wire.At(addr, c.Err())
		}
		t.Levels = Levels2(s.Sizes, t.NodeSize, t.RecordSize, t.Depth)
		return t, 24 * len(t.Levels), nil
	})
}

// Expect fails unless the tree is of a kind, with records of at least size bytes.
func (t *Tree2) Expect(kind uint8, size int) error {
	if t.Kind != kind || t.RecordSize < size {
		return wire.At(t.Addr, format.Corruptf("a B-tree of kind %d with records of %d bytes, where kind %d belongs", t.Kind, t.RecordSize, kind))
	}
	return nil
}

type node2 struct {
	Child
	records  []byte
	children []Child // nil in a leaf
	totals   []int64 // the records in and beneath each child
}

func (t *Tree2) record(n *node2, i int) []byte {
	return n.records[i*t.RecordSize:][:t.RecordSize:t.RecordSize]
}

func (t *Tree2) node(ctx context.Context, at Child, depth int) (*node2, error) {
	n, err := wire.Cached(t.source, at.Addr, func() (*node2, int, error) { return t.load(ctx, at, depth) })
	if err == nil && (n.Child != at || len(n.records) != at.Count*t.RecordSize || (n.children == nil) != (depth == 0)) {
		err = format.Corruptf("a B-tree node does not belong where it is")
	}
	return n, wire.At(at.Addr, err)
}

func (t *Tree2) load(ctx context.Context, at Child, depth int) (*node2, int, error) {
	level := t.Levels[depth]
	if at.Count < 0 || at.Count > level.Capacity {
		return nil, 0, format.Corruptf("a B-tree node has more records than fit in it")
	}
	signature, size := "BTLF", 6+at.Count*t.RecordSize
	if depth > 0 {
		signature = "BTIN"
		size += (at.Count + 1) * (t.source.Offset + level.CountWidth + level.TotalWidth)
	}
	c := t.source.OpenSealed(ctx, "a B-tree node", signature, at.Addr, int64(size))
	if c.Version(0, 0); c.U8() != t.Kind {
		c.Failf("it is of another kind of tree")
	}
	n := &node2{Child: at, records: c.Bytes(at.Count * t.RecordSize)}
	for depth > 0 && c.Len() > 0 {
		n.children = append(n.children, Child{c.Addr(), int(c.Int(level.CountWidth))})
		n.totals = append(n.totals, max(c.Int(level.TotalWidth), int64(n.children[len(n.totals)].Count)))
	}
	return n, size + 24*cap(n.children), c.Err()
}

// Walk visits the records in order.
func (t *Tree2) Walk(ctx context.Context, visit func(record []byte) error) error {
	seen := visited{}
	var walk func(at Child, depth int) error
	walk = func(at Child, depth int) error {
		if err := seen.add(at.Addr); err != nil {
			return err
		}
		n, err := t.node(ctx, at, depth)
		for i := 0; i <= at.Count && err == nil; i++ {
			if depth > 0 {
				err = walk(n.children[i], depth-1)
			}
			if i < at.Count && err == nil {
				err = visit(t.record(n, i))
			}
		}
		return err
	}
	if t.Root.Addr == wire.Undefined {
		return nil
	}
	return walk(t.Root, t.Depth)
}

// Finder2 searches a [Tree2]. It holds the nodes of its last search, so that
// searches for near keys read nothing. It is for one goroutine.
type Finder2 struct {
	tree *Tree2
	path []*node2 // by height
}

// Finder starts searching.
func (t *Tree2) Finder() *Finder2 { return &Finder2{t, make([]*node2, t.Depth+1)} }

// Find is the record for which compare gives 0, or nil. compare is negative for
// records before the one sought, and positive for those after it.
func (f *Finder2) Find(ctx context.Context, compare func(record []byte) int) ([]byte, error) {
	t := f.tree
	at := t.Root
	for depth := t.Depth; at.Addr != wire.Undefined; depth-- {
		n := f.path[depth]
		if n == nil || n.Child != at {
			var err error
			if n, err = t.node(ctx, at, depth); err != nil {
				return nil, err
			}
			f.path[depth] = n
		}
		i, found := sort.Find(n.Count, func(i int) int { return -compare(t.record(n, i)) })
		if found {
			return t.record(n, i), nil
		}
		if depth == 0 {
			break
		}
		at = n.children[i]
	}
	return nil, nil
}
