package heap

import (
	"cmp"
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// libhdf5's sizes for the heaps of links and attributes.
const (
	maxManaged   = 4096
	minBlock     = 512
	maxBlock     = 64 << 10
	minWidth     = 4
	hugeNodeSize = 512
	sizeWidth    = 2 // of a managed object's size in its ID
)

// hugeObjects is the part of a heap's header that tracks its huge objects.
type hugeObjects struct{ lastKey, tree, bytes, count int64 }

// WriteFractal stores objects in a new heap, and gives its address and their IDs.
//
// Its blocks are all of one size, and are the root or lie in the root's first two
// rows, which are as wide as that needs. Their spare room is not tracked, so
// libhdf5 starts a new block for what it adds.
func WriteFractal(ctx context.Context, s *wire.Sink, idLength int, objects [][]byte) (int64, [][]byte, error) {
	size := headerSize(s.Sizes)
	h := &Fractal{Addr: s.AllocWhole(size, size), IDLength: idLength, OffsetBits: 8 * (idLength - 1 - sizeWidth)}
	prefix := int64(5 + s.Offset + h.offsetWidth() + wire.ChecksumSize)
	var managed, huge []int
	var used int64
	for i, object := range objects {
		if len(object) > maxManaged {
			huge = append(huge, i)
		} else {
			managed, used = append(managed, i), used+int64(len(object))
		}
	}
	h.StartSize = min(max(powerOfTwo(prefix+used), minBlock), maxBlock)
	ids := make([][]byte, len(objects))
	blocks := h.writeBlocks(ctx, s, objects, managed, ids)
	tracked := hugeObjects{tree: wire.Undefined}
	err := h.writeHuge(ctx, s, &tracked, objects, huge, ids)

	h.Width = max(powerOfTwo(int64(len(blocks)+1)/2), minWidth)
	root, slots, next := h.writeRoot(ctx, s, blocks)
	const checksummed = 2
	e := s.Encoder("FRHP").Bytes(0).U16(idLength).U16(0).Bytes(checksummed).U32(maxManaged)
	e.Size(tracked.lastKey).Addr(tracked.tree).Size(slots*(h.StartSize-prefix) - used).Addr(wire.Undefined)
	e.Size(slots*h.StartSize, int64(len(blocks))*h.StartSize, next, int64(len(managed)), tracked.bytes, tracked.count, 0, 0)
	// The first indirect block must have room for a row.
	e.U16(int(h.Width)).Size(h.StartSize, max(maxBlock, h.StartSize*h.Width/2)).U16(h.OffsetBits).U16(1).Addr(root).U16(h.RootRows)
	s.Write(ctx, h.Addr, e.Seal().Data)
	return h.Addr, ids, err
}

func headerSize(s wire.Sizes) int64 { return int64(22 + 12*s.Length + 3*s.Offset + wire.ChecksumSize) }

// powerOfTwo is the least that is not below n.
func powerOfTwo(n int64) int64 { return 1 << wire.Log2(max(2*n-1, 1)) }

// writeBlocks stores the chosen objects in direct blocks, and gives the blocks' addresses.
func (h *Fractal) writeBlocks(ctx context.Context, s *wire.Sink, objects [][]byte, chosen []int, ids [][]byte) (blocks []int64) {
	for len(chosen) > 0 {
		start := int64(len(blocks)) * h.StartSize
		e := s.Encoder("FHDB").Bytes(0).Addr(h.Addr).Int(start, h.offsetWidth()).U32(0)
		prefix := len(e.Data)
		for ; len(chosen) > 0 && len(e.Data)+len(objects[chosen[0]]) <= int(h.StartSize); chosen = chosen[1:] {
			object := objects[chosen[0]]
			id := wire.Encoder{Data: make([]byte, 1, h.IDLength)}
			ids[chosen[0]] = id.Int(start+int64(len(e.Data)), h.offsetWidth()).U16(len(object)).Data
			e.Bytes(object...)
		}
		e.PadTo(int(h.StartSize))
		wire.Put(e.Data[prefix-wire.ChecksumSize:prefix], int64(wire.Checksum(e.Data)))
		blocks = append(blocks, s.Append(ctx, e.Data))
	}
	return blocks
}

// writeRoot gives the root's address, how many blocks it has room for, and the offset of the next.
func (h *Fractal) writeRoot(ctx context.Context, s *wire.Sink, blocks []int64) (addr, slots, next int64) {
	switch len(blocks) {
	case 0:
		return wire.Undefined, 0, 0
	case 1:
		return blocks[0], 1, 0
	}
	h.RootRows = (len(blocks)-1)/int(h.Width) + 1
	slots = int64(h.RootRows) * h.Width
	e := s.Encoder("FHIB").Bytes(0).Addr(h.Addr).Int(0, h.offsetWidth())
	for _, block := range append(blocks, slices.Repeat([]int64{wire.Undefined}, int(slots)-len(blocks))...) {
		e.Addr(block)
	}
	return s.Append(ctx, e.Seal().Data), slots, int64(len(blocks)) * h.StartSize
}

// writeHuge stores each chosen object on its own.
func (h *Fractal) writeHuge(ctx context.Context, s *wire.Sink, tracked *hugeObjects, objects [][]byte, chosen []int, ids [][]byte) (err error) {
	if len(chosen) == 0 {
		return nil
	}
	const hugeID = 1 << 4
	place := s.Offset + s.Length
	direct := h.IDLength-1 >= place
	records := make([][]byte, len(chosen))
	for j, i := range chosen {
		record := s.Encoder("").Addr(s.Append(ctx, objects[i])).Size(int64(len(objects[i])))
		id := s.Encoder("").Bytes(hugeID)
		if direct {
			id.Bytes(record.Data...).PadTo(h.IDLength)
		} else {
			tracked.lastKey++
			record.Size(tracked.lastKey)
			id.Int(tracked.lastKey, h.IDLength-1)
		}
		records[j], ids[i] = record.Data, id.Data
		tracked.bytes, tracked.count = tracked.bytes+int64(len(objects[i])), tracked.count+1
	}
	kind := uint8(btree.HugeByKey)
	if direct {
		kind = btree.HugeByAddr
	}
	tree := btree.NewTree2(kind, hugeNodeSize, len(records[0]))
	if tracked.tree != wire.Undefined {
		if tree, err = btree.ReadTree2(ctx, h.source, tracked.tree); err != nil {
			return err
		}
	}
	if err := tree.ExpectExactly(kind, len(records[0])); err != nil {
		return err
	}
	compare := func([]byte, int) int { return -1 } // new keys are beyond all the old ones
	if direct {
		addr := func(record []byte) uint64 { return wire.Uint(record[:s.Offset]) }
		slices.SortFunc(records, func(a, b []byte) int { return cmp.Compare(addr(a), addr(b)) })
		compare = func(old []byte, i int) int { return cmp.Compare(addr(old), addr(records[i])) }
	}
	tracked.tree, err = tree.Update(ctx, s, records, compare)
	return err
}

// tallies is a copy of a heap's header, and those of its fields that say what the heap holds.
type tallies struct{ raw, lastKey, tree, managedBytes, hugeBytes, hugeCount []byte }

func (h *Fractal) tallies(ctx context.Context) (t tallies, err error) {
	s := h.source
	raw, err := s.Read(ctx, fractal, h.Addr, headerSize(s.Sizes))
	t.raw = slices.Clone(raw)
	c := s.Cursor(fractal, t.raw)
	c.Skip(14)
	t.lastKey, t.tree = c.Bytes(s.Length), c.Bytes(s.Offset)
	c.Skip(2*s.Length + s.Offset)
	t.managedBytes = c.Bytes(s.Length)
	c.Skip(2 * s.Length)
	t.hugeBytes, t.hugeCount = c.Bytes(s.Length), c.Bytes(s.Length)
	return t, cmp.Or(err, c.Err())
}

// Bytes is the room that the heap's objects take.
func (h *Fractal) Bytes(ctx context.Context) (uint64, error) {
	t, err := h.tallies(ctx)
	return wire.Uint(t.managedBytes) + wire.Uint(t.hugeBytes), err
}

// Add stores more objects in a heap that has no filters, and gives their IDs and
// the patch for its header. The heap keeps all that it had, so the patch can come
// before any index names them. They are stored as huge objects, whatever their
// size: those alone need no change to the heap's blocks or its free space.
func (h *Fractal) Add(ctx context.Context, s *wire.Sink, objects [][]byte) ([][]byte, wire.Patch, error) {
	t, err := h.tallies(ctx)
	if err != nil {
		return nil, wire.Patch{}, err
	}
	tracked := hugeObjects{int64(wire.Uint(t.lastKey)), h.HugeTree, int64(wire.Uint(t.hugeBytes)), int64(wire.Uint(t.hugeCount))}
	ids, all := make([][]byte, len(objects)), make([]int, len(objects))
	for i := range all {
		all[i] = i
	}
	err = h.writeHuge(ctx, s, &tracked, objects, all, ids)
	wire.Put(t.lastKey, tracked.lastKey)
	wire.Put(t.tree, tracked.tree)
	wire.Put(t.hugeBytes, tracked.bytes)
	wire.Put(t.hugeCount, tracked.count)
	wire.Reseal(t.raw)
	return ids, wire.Patch{Addr: h.Addr, New: t.raw}, err
}
