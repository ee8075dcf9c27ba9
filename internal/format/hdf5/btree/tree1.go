// Package btree reads both versions of HDF5's B-tree. Keys and records are
// bytes here: their meaning is the caller's.
package btree

import (
	"context"
	"sort"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// The kinds of version 1 tree.
const (
	GroupNodes = 0 // keys are offsets of names in a local heap; leaves point to symbol nodes
	ChunkNodes = 1 // keys are the size, mask and corner of a chunk; leaves point to chunks
)

// Tree1 is a version 1 B-tree.
type Tree1 struct {
	Source  *wire.Source
	Root    int64
	Kind    uint8
	KeySize int
	// Check, if set, vets each node as it is read: this version has no checksums.
	Check func(*Node1) error
}

// Node1 is a node of a [Tree1]. Child i lies between keys i and i+1.
//
//	TREE, kind, level, children (2), addresses of left and right sibling,
//	key, child address, key, ..., child address, key
type Node1 struct {
	Addr        int64
	Level       int // 0 for a leaf
	Count       int // of children
	Left, Right int64
	body        []byte
	keySize     int
	stride      int
}

// Key is the i-th of the Count+1 keys.
func (n *Node1) Key(i int) []byte { return n.body[i*n.stride:][:n.keySize] }

// Child is the address of the i-th child.
func (n *Node1) Child(i int) int64 {
	return int64(wire.Uint(n.body[i*n.stride+n.keySize : (i+1)*n.stride]))
}

const node1 = "a B-tree node"

// Node reads the node at addr, a child of parent unless that is nil.
func (t *Tree1) Node(ctx context.Context, addr int64, parent *Node1) (*Node1, error) {
	n, err := wire.Cached(t.Source, addr, func() (*Node1, int, error) { return t.load(ctx, addr, parent != nil && t.Kind == ChunkNodes) })
	if err == nil && (n.keySize != t.KeySize || parent != nil && (n.Level != parent.Level-1 || n.Count == 0)) {
		err = format.Corruptf("%s does not belong where it is", node1)
	}
	return n, wire.At(addr, err)
}

// usualChildren is the most that a node of a chunk index has by default.
const usualChildren = 64

// open starts reading a node, and gives the bytes after its prefix that the cursor also has.
// A lone node lies among chunks, so the page around it is not worth reading.
func (t *Tree1) open(ctx context.Context, addr, prefix int64, lone bool) (_ *wire.Cursor, room int) {
	if lone {
		room = usualChildren*(t.KeySize+t.Source.Offset) + t.KeySize
		if c := t.Source.OpenAlone(ctx, node1, addr, prefix+int64(room)); c.Err() == nil { // a smaller node may end the file
			return c, room
		}
	}
	return t.Source.Open(ctx, node1, addr, prefix), 0
}

func (t *Tree1) load(ctx context.Context, addr int64, lone bool) (*Node1, int, error) {
	s := t.Source
	prefix := int64(8 + 2*s.Offset)
	c, room := t.open(ctx, addr, prefix, lone)
	if c.Signature("TREE"); c.U8() != t.Kind {
		c.Failf("it is of another kind of tree")
	}
	n := &Node1{Addr: addr, Level: int(c.U8()), Count: c.U16(), Left: c.Addr(), Right: c.Addr(),
		keySize: t.KeySize, stride: t.KeySize + s.Offset}
	err := c.Err()
	if size := n.Count*n.stride + n.keySize; err == nil && size <= room {
		n.body = c.Bytes(size)
	} else if err == nil {
		n.body, err = s.Read(ctx, node1, addr+prefix, int64(size))
	}
	if err == nil && t.Check != nil {
		err = t.Check(n)
	}
	return n, max(len(n.body), room), err
}

// Walk visits the leaves in order.
func (t *Tree1) Walk(ctx context.Context, visit func(leaf *Node1) error) error {
	seen := visited{}
	var walk func(addr int64, parent *Node1) error
	walk = func(addr int64, parent *Node1) error {
		if err := seen.add(addr); err != nil {
			return err
		}
		n, err := t.Node(ctx, addr, parent)
		if err != nil {
			return err
		}
		if n.Level == 0 {
			return visit(n)
		}
		for i := 0; i < n.Count && err == nil; i++ {
			err = walk(n.Child(i), n)
		}
		return err
	}
	return walk(t.Root, nil)
}

// visited keeps a damaged tree from making a walk take exponential time.
type visited map[int64]bool

func (v visited) add(addr int64) error {
	if v[addr] {
		return wire.At(addr, format.Corruptf("a B-tree has one node in two places"))
	}
	v[addr] = true
	return nil
}

// Finder1 searches a [Tree1]. It holds the nodes of its last search, so that
// searches for near keys read nothing. It is for one goroutine.
type Finder1 struct {
	tree *Tree1
	path []*Node1
	room [4]*Node1
}

// Finder starts searching.
func (t *Tree1) Finder() *Finder1 { return &Finder1{tree: t} }

// Find descends to the last child whose left key is not beyond what is sought.
// It gives the leaf and the child's index, which is -1 if there is no such child.
func (f *Finder1) Find(ctx context.Context, beyond func(key []byte) bool) (*Node1, int, error) {
	var parent *Node1
	if f.path == nil {
		f.path = f.room[:0]
	}
	for addr, depth := f.tree.Root, 0; ; depth++ {
		if depth == len(f.path) || f.path[depth].Addr != addr {
			n, err := f.tree.Node(ctx, addr, parent)
			if err != nil {
				return nil, 0, err
			}
			f.path = append(f.path[:depth], n)
		}
		n := f.path[depth]
		i := sort.Search(n.Count, func(i int) bool { return beyond(n.Key(i)) }) - 1
		if n.Level == 0 || n.Count == 0 {
			return n, i, nil
		}
		addr, parent = n.Child(max(i, 0)), n
	}
}

// ReadSymbols reads a symbol node: some members of an old-style group, in order of name.
//
//	SNOD, version, 1 reserved, count (2), symbols
func ReadSymbols(ctx context.Context, s *wire.Source, addr int64) ([]wire.Symbol, error) {
	const what, prefix = "a symbol node", 8
	c := s.Open(ctx, what, addr, prefix)
	c.Signature("SNOD")
	c.Version(1, 1)
	c.Skip(1)
	n := c.U16()
	if c.Err() == nil {
		c = s.Open(ctx, what, addr+prefix, int64(n*s.SymbolSize()))
	}
	if c.Err() != nil {
		return nil, wire.At(addr, c.Err())
	}
	symbols := make([]wire.Symbol, n)
	for i := range symbols {
		symbols[i] = wire.ParseSymbol(c)
	}
	return symbols, wire.At(addr, c.Err())
}
