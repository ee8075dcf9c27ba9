package btree

import (
	"cmp"
	"context"
	"sort"

	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Item is a child of a version 1 node, with the key to its left.
type Item struct {
	Key  []byte
	Addr int64
}

// Update1 is a change to a version 1 tree in which each child starts at its left key.
type Update1 struct {
	Capacity int    // of a node
	Items    []Item // in order; they replace their equals
	Compare  func(a, b []byte) int
	After    func(key []byte) []byte // makes a key beyond the one given
}

// Update writes a tree that has t's items and the new ones, and gives its root. t,
// whose root may be undefined, stays as it is: the two share the nodes that do not change.
//
// Those still name t's nodes as their siblings. Searches and walks do not go by
// siblings, so the patches that put them right can follow the switch to the new tree.
func (t *Tree1) Update(ctx context.Context, s *wire.Sink, change Update1) (root int64, siblings []wire.Patch, err error) {
	u := &update1{Tree1: t, Update1: change, ctx: ctx, sink: s, successors: map[int64][]*draft1{}, fresh: map[int64]bool{}}
	row, level := change.Items, 0
	var old *Node1
	if t.Root != wire.Undefined {
		if old, err = t.Node(ctx, t.Root, nil); err == nil {
			level = old.Level
			row, err = u.merge(old, change.Items, nil)
		}
	}
	for ; err == nil; level, old = level+1, nil {
		if row = u.pack(row, level, old, nil); len(row) == 1 {
			return row[0].Addr, u.write(), nil
		}
	}
	return 0, nil, err
}

type update1 struct {
	*Tree1
	Update1
	ctx        context.Context
	sink       *wire.Sink
	drafts     []*draft1
	successors map[int64][]*draft1 // of each old node that changes
	fresh      map[int64]bool      // the addresses of the drafts
	last       []byte              // the key that ends the tree
}

// draft1 is a node that has an address. Its siblings are old nodes at the ends of a row.
type draft1 struct {
	addr, left, right int64
	level             int
	items             []Item
	bound             []byte // the last key; nil at the tree's right edge
}

// merge is the items of a node with others added in or beneath it.
func (u *update1) merge(n *Node1, items []Item, bound []byte) (row []Item, err error) {
	before := func(key []byte) (taken []Item) {
		i := sort.Search(len(items), func(i int) bool { return key != nil && u.Compare(items[i].Key, key) >= 0 })
		taken, items = items[:i], items[i:]
		return taken
	}
	for i := range n.Count {
		old, next := Item{n.Key(i), n.Child(i)}, bound
		if i+1 < n.Count {
			next = n.Key(i + 1)
		}
		if n.Level == 0 {
			if row = append(row, before(old.Key)...); len(items) == 0 || u.Compare(items[0].Key, old.Key) != 0 {
				row = append(row, old)
			}
			continue
		}
		beneath, err := u.descend(n, old, before(next), next)
		if err != nil {
			return nil, err
		}
		row = append(row, beneath...)
	}
	return append(row, items...), nil
}

// descend is what takes the place of a parent's child once it has some items.
func (u *update1) descend(parent *Node1, child Item, items []Item, bound []byte) ([]Item, error) {
	if len(items) == 0 {
		if bound == nil {
			u.last = parent.Key(parent.Count)
		}
		return []Item{child}, nil
	}
	n, err := u.Node(u.ctx, child.Addr, parent)
	if err != nil {
		return nil, err
	}
	row, err := u.merge(n, items, bound)
	if err != nil {
		return nil, err
	}
	return u.pack(row, n.Level, n, bound), nil
}

// pack cuts a row into equally full nodes, which take the place of old unless that is nil.
func (u *update1) pack(row []Item, level int, old *Node1, bound []byte) (above []Item) {
	if level == 0 && bound == nil {
		u.last = u.After(row[len(row)-1].Key)
	}
	drafts := make([]*draft1, (len(row)+u.Capacity-1)/u.Capacity)
	for i := range drafts {
		items := row[i*len(row)/len(drafts) : (i+1)*len(row)/len(drafts)]
		d := &draft1{u.sink.Alloc(int64(u.nodeSize())), wire.Undefined, wire.Undefined, level, items, bound}
		if drafts[i] = d; i > 0 {
			d.left, drafts[i-1].right, drafts[i-1].bound = drafts[i-1].addr, d.addr, items[0].Key
		}
		above = append(above, Item{items[0].Key, d.addr})
		u.fresh[d.addr] = true
	}
	if old != nil {
		drafts[0].left, drafts[len(drafts)-1].right, u.successors[old.Addr] = old.Left, old.Right, drafts
		u.sink.Free(wire.Extent{Addr: old.Addr, Size: int64(u.nodeSize())})
	}
	u.drafts = append(u.drafts, drafts...)
	return above
}

func (u *update1) nodeSize() int { return u.sizeOfNodes(u.sink.Sizes, u.Capacity) }

func (t *Tree1) sizeOfNodes(s wire.Sizes, capacity int) int {
	return 8 + (2+capacity)*s.Offset + (capacity+1)*t.KeySize
}

// Free frees the tree's nodes, which have a capacity.
func (t *Tree1) Free(ctx context.Context, s *wire.Sink, capacity int) error {
	seen := visited{}
	var free func(addr int64, parent *Node1) error
	free = func(addr int64, parent *Node1) error {
		n, err := t.Node(ctx, addr, parent)
		if err = cmp.Or(err, seen.add(addr)); err != nil {
			return err
		}
		s.Free(wire.Extent{Addr: addr, Size: int64(t.sizeOfNodes(s.Sizes, capacity))})
		for i := 0; i < n.Count && n.Level > 0 && err == nil; i++ {
			err = free(n.Child(i), n)
		}
		return err
	}
	return free(t.Root, nil)
}

// write stores the drafts, and gives the patches for their old siblings.
func (u *update1) write() (patches []wire.Patch) {
	const leftAt = 8
	// point has an old node that stays name d as its sibling. What a damaged
	// pointer leads to is left alone.
	point := func(old int64, field int, d *draft1) {
		if old == wire.Undefined || u.fresh[old] {
			return
		}
		if n, err := u.Node(u.ctx, old, nil); err == nil && n.Level == d.level {
			patches = append(patches, wire.Patch{Addr: old + int64(field), New: u.sink.Encoder("").Addr(d.addr).Data})
		}
	}
	for _, d := range u.drafts {
		if row := u.successors[d.left]; row != nil {
			d.left = row[len(row)-1].addr
		}
		if row := u.successors[d.right]; row != nil {
			d.right = row[0].addr
		}
		point(d.left, leftAt+u.sink.Offset, d)
		point(d.right, leftAt, d)
		e := u.sink.Encoder("TREE").Bytes(u.Kind, byte(d.level)).U16(len(d.items)).Addr(d.left).Addr(d.right)
		for _, item := range d.items {
			e.Bytes(item.Key...).Addr(item.Addr)
		}
		if d.bound == nil {
			d.bound = u.last
		}
		u.sink.Write(u.ctx, d.addr, e.Bytes(d.bound...).PadTo(u.nodeSize()).Data)
	}
	return patches
}
