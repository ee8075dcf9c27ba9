package btree_test

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// history is a file of trees, each made from the last by a few random records: a key (4) and a value (4).
type history struct {
	*wire.Sink
	rng    *rand.Rand
	models []map[uint32]uint32
}

func newHistory(t *testing.T) *history {
	file := must(storage.NewMemory().Create(t.Context(), "trees"))
	return &history{wire.NewSink(file, wire.Sizes{Offset: 8, Length: 8}, 0, 8), rand.New(rand.NewPCG(1, 2)), []map[uint32]uint32{{}}}
}

func recordsOf(model map[uint32]uint32) (records [][]byte) {
	for _, key := range slices.Sorted(maps.Keys(model)) {
		records = append(records, binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, key), model[key]))
	}
	return records
}

func (h *history) next() [][]byte {
	added, all := map[uint32]uint32{}, maps.Clone(h.models[len(h.models)-1])
	for range 1 + h.rng.IntN(1<<h.rng.IntN(8)) {
		added[h.rng.Uint32N(2000)] = h.rng.Uint32N(1 << 30)
	}
	maps.Copy(all, added)
	h.models = append(h.models, all)
	return recordsOf(added)
}

func (h *history) source() *wire.Source {
	s := wire.NewSource(h, h.End(), wire.NewCache(1<<20))
	s.Sizes = h.Sizes
	return s
}

func (h *history) expect(t *testing.T, version int, got [][]byte) {
	t.Helper()
	if !slices.EqualFunc(got, recordsOf(h.models[version+1]), bytes.Equal) {
		t.Fatalf("version %d has the wrong records", version)
	}
}

func TestUpdate2(t *testing.T) {
	ctx, h := t.Context(), newHistory(t)
	tree, addrs := btree.NewTree2(btree.PlainChunks, 100, 8), []int64{}
	for range 80 {
		records := h.next()
		addr := must(tree.Update(ctx, h.Sink, records, func(old []byte, i int) int { return bytes.Compare(old[:4], records[i][:4]) }))
		tree, addrs = must(btree.ReadTree2(ctx, h.source(), addr)), append(addrs, addr)
	}
	for version, addr := range addrs {
		var got [][]byte
		tree = must(btree.ReadTree2(ctx, h.source(), addr))
		must(0, tree.Walk(ctx, func(record []byte) error {
			got = append(got, record)
			return nil
		}))
		if h.expect(t, version, got); tree.Total != int64(len(got)) {
			t.Fatalf("version %d counts %d of its %d records", version, tree.Total, len(got))
		}
	}
	if tree.Depth < 3 {
		t.Errorf("the tree is only %d deep", tree.Depth)
	}
}

func TestUpdate1(t *testing.T) {
	ctx, h := t.Context(), newHistory(t)
	tree := btree.Tree1{Root: wire.Undefined, Kind: btree.ChunkNodes, KeySize: 4}
	for version := range 80 {
		change := btree.Update1{Capacity: 4, Compare: bytes.Compare, After: func(key []byte) []byte {
			return binary.BigEndian.AppendUint32(nil, binary.BigEndian.Uint32(key)+1)
		}}
		for _, record := range h.next() {
			change.Items = append(change.Items, btree.Item{Key: record[:4], Addr: int64(binary.BigEndian.Uint32(record[4:]))})
		}
		root, siblings, err := tree.Update(ctx, h.Sink, change)
		for _, p := range must(siblings, err) {
			h.Write(ctx, p.Addr, p.New)
		}
		tree.Source, tree.Root = h.source(), root
		h.expect(t, version, checkLevels(t, &tree))
	}
}

// checkLevels checks that siblings and keys agree with their parents, and gives the leaves' records.
func checkLevels(t *testing.T, tree *btree.Tree1) (records [][]byte) {
	for row := []*btree.Node1{must(tree.Node(t.Context(), tree.Root, nil))}; row != nil; {
		var below []*btree.Node1
		if row[0].Left != wire.Undefined || row[len(row)-1].Right != wire.Undefined {
			t.Fatal("a node at the edge has a sibling beyond it")
		}
		for i, n := range row {
			if i > 0 && (n.Left != row[i-1].Addr || row[i-1].Right != n.Addr) {
				t.Fatalf("node %d of level %d has the wrong sibling", i, n.Level)
			}
			for j := range n.Count {
				if n.Level == 0 {
					records = append(records, binary.BigEndian.AppendUint32(slices.Clone(n.Key(j)), uint32(n.Child(j))))
					continue
				}
				child := must(tree.Node(t.Context(), n.Child(j), n))
				if below = append(below, child); !bytes.Equal(child.Key(0), n.Key(j)) || !bytes.Equal(child.Key(child.Count), n.Key(j+1)) {
					t.Fatalf("the keys of a node of level %d are not its parent's", child.Level)
				}
			}
		}
		row = below
	}
	return records
}
