package btree

import (
	"cmp"
	"context"
	"sort"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Kinds of version 2 tree that track the huge objects of a fractal heap.
const (
	HugeByKey  = 1 // address, size (length), key (length)
	HugeByAddr = 3 // address, size (length)
)

// When libhdf5 splits and merges nodes, in percent of their capacity.
const (
	SplitPercent = 100
	MergePercent = 40
)

// NewTree2 is an empty tree, which is in no file until it is updated.
func NewTree2(kind uint8, nodeSize, recordSize int) *Tree2 {
	return &Tree2{Kind: kind, NodeSize: nodeSize, RecordSize: recordSize, Split: SplitPercent, Merge: MergePercent, Root: Child{Addr: wire.Undefined}}
}

// ExpectExactly fails unless the tree is of a kind, with records of size bytes, and
// has nodes of a size that can be written.
func (t *Tree2) ExpectExactly(kind uint8, size int) error {
	const maxNodeSize = 1 << 20
	if t.Kind != kind || t.RecordSize != size || t.NodeSize < 4*(size+32) || t.NodeSize > maxNodeSize {
		return wire.At(t.Addr, format.Corruptf("a B-tree of kind %d has records of %d bytes in nodes of %d", t.Kind, t.RecordSize, t.NodeSize))
	}
	return nil
}

// Update writes a tree that has t's records and the given ones, which are in order
// and replace their equals, and gives its address. t stays as it is: the two
// share the nodes that do not change. compare orders one of t's records against records[i].
func (t *Tree2) Update(ctx context.Context, s *wire.Sink, records [][]byte, compare func(old []byte, i int) int) (int64, error) {
	u := update2{t, ctx, s, records, compare}
	top, depth := row2{records: records}, 0
	if t.Root.Addr != wire.Undefined {
		var err error
		if top, err = u.merge(t.Root, t.Depth, 0, len(records)); err != nil {
			return 0, err
		}
		depth = t.Depth
	}
	t.freeHeader(s)
	root := subtree{Child: Child{Addr: wire.Undefined}}
	for ; len(top.records) > 0; depth++ {
		top = u.pack(top, depth)
		root = top.children[0]
	}
	e := s.Encoder("BTHD").Bytes(0, t.Kind).U32(t.NodeSize).U16(t.RecordSize).U16(max(depth-1, 0)).Bytes(t.Split, t.Merge)
	return s.Append(ctx, e.Addr(root.Addr).U16(root.Count).Size(root.total).Seal().Data), nil
}

type update2 struct {
	*Tree2
	ctx     context.Context
	sink    *wire.Sink
	records [][]byte
	compare func(old []byte, i int) int
}

// subtree is a node, and the count of the records in and beneath it.
type subtree struct {
	Child
	total int64
}

// row2 is the contents of a node, which may be more than fit in one.
type row2 struct {
	records  [][]byte
	children []subtree // one more than records, or none
}

// merge is the contents of a node with records[lo:hi] added in or beneath it.
func (u update2) merge(at Child, depth, lo, hi int) (row row2, err error) {
	n, err := u.node(u.ctx, at, depth)
	if err != nil {
		return row, err
	}
	u.sink.Free(wire.Extent{Addr: at.Addr, Size: int64(u.NodeSize)})
	for i := 0; i <= n.Count; i++ {
		before := hi
		if i < n.Count {
			before = lo + sort.Search(hi-lo, func(j int) bool { return u.compare(u.record(n, i), lo+j) <= 0 })
		}
		switch {
		case depth == 0:
			row.records = append(row.records, u.records[lo:before]...)
		case before == lo:
			row.children = append(row.children, subtree{n.children[i], n.totals[i]})
		default:
			below, err := u.merge(n.children[i], depth-1, lo, before)
			if err != nil {
				return row, err
			}
			below = u.pack(below, depth-1)
			row.records, row.children = append(row.records, below.records...), append(row.children, below.children...)
		}
		if lo = before; i == n.Count {
			break
		}
		record := u.record(n, i)
		if lo < hi && u.compare(record, lo) == 0 {
			record, lo = u.records[lo], lo+1
		}
		row.records = append(row.records, record)
	}
	return row, nil
}

// pack writes a row as equally full nodes, and gives them with the records that part them.
func (u update2) pack(row row2, depth int) (above row2) {
	level := Levels2(u.sink.Sizes, u.NodeSize, u.RecordSize, depth)[depth]
	slots := len(row.records) + 1
	nodes := (slots + level.Capacity) / (level.Capacity + 1)
	for i := range nodes {
		lo, hi := i*slots/nodes, (i+1)*slots/nodes-1
		node := row2{records: row.records[lo:hi]}
		if depth > 0 {
			node.children = row.children[lo : hi+1]
		}
		above.children = append(above.children, u.write(node, level))
		if i < nodes-1 {
			above.records = append(above.records, row.records[hi])
		}
	}
	return above
}

func (u update2) write(node row2, level Level) subtree {
	signature := "BTLF"
	if node.children != nil {
		signature = "BTIN"
	}
	e := u.sink.Encoder(signature).Bytes(0, u.Kind)
	for _, record := range node.records {
		e.Bytes(record...)
	}
	total := int64(len(node.records))
	for _, c := range node.children {
		e.Addr(c.Addr).Int(int64(c.Count), level.CountWidth).Int(c.total, level.TotalWidth)
		total += c.total
	}
	return subtree{Child{u.sink.Append(u.ctx, e.Seal().PadTo(u.NodeSize).Data), len(node.records)}, total}
}

func (t *Tree2) freeHeader(s *wire.Sink) {
	if t.Addr > 0 { // a new tree has none
		s.Free(wire.Extent{Addr: t.Addr, Size: int64(18 + s.Offset + s.Length + wire.ChecksumSize)})
	}
}

// Free frees the whole tree.
func (t *Tree2) Free(ctx context.Context, s *wire.Sink) error {
	seen := visited{}
	var free func(at Child, depth int) error
	free = func(at Child, depth int) error {
		n, err := t.node(ctx, at, depth)
		if err = cmp.Or(err, seen.add(at.Addr)); err != nil {
			return err
		}
		s.Free(wire.Extent{Addr: at.Addr, Size: int64(t.NodeSize)})
		for i := 0; i < len(n.children) && err == nil; i++ {
			err = free(n.children[i], depth-1)
		}
		return err
	}
	t.freeHeader(s)
	if t.Root.Addr == wire.Undefined {
		return nil
	}
	return free(t.Root, t.Depth)
}
