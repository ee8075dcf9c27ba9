package heap

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
)

// Free frees a heap that has no filters: its header, its huge objects, and the blocks
// that its root holds directly. Only a far larger heap than ndslab writes has others.
func (h *Fractal) Free(ctx context.Context, s *wire.Sink) error {
	if h.Pipeline != nil {
		return nil
	}
	s.Free(wire.Extent{Addr: h.Addr, Size: headerSize(s.Sizes)})
	if err := h.freeHuge(ctx, s); err != nil || h.root.addr == wire.Undefined {
		return err
	}
	if h.RootRows == 0 {
		s.Free(wire.Extent{Addr: h.root.addr, Size: h.StartSize})
		return nil
	}
	prefix := int64(5 + s.Offset + h.offsetWidth())
	size := prefix + int64(h.RootRows)*h.Width*int64(s.Offset)
	c := h.source.OpenSealed(ctx, fractal, "FHIB", h.root.addr, size)
	c.Skip(int(prefix) - len("FHIB"))
	var blocks []wire.Extent
	for row := 0; row < h.RootRows && h.StartSize<<max(row-1, 0) <= h.MaxDirect; row++ {
		for range h.Width {
			blocks = append(blocks, wire.Extent{Addr: c.Addr(), Size: h.StartSize << max(row-1, 0)})
		}
	}
	if c.Err() == nil {
		s.Free(append(blocks, wire.Extent{Addr: h.root.addr, Size: size + wire.ChecksumSize})...)
	}
	return c.Err()
}

func (h *Fractal) freeHuge(ctx context.Context, s *wire.Sink) error {
	if h.HugeTree == wire.Undefined {
		return nil
	}
	tree, err := btree.ReadTree2(ctx, h.source, h.HugeTree)
	if err != nil {
		return err
	}
	err = tree.Walk(ctx, func(record []byte) error {
		c := h.source.Cursor(fractal, record)
		if object := (wire.Extent{Addr: c.Addr(), Size: c.Size()}); c.Err() == nil {
			s.Free(object)
		}
		return c.Err()
	})
	return cmp.Or(err, tree.Free(ctx, s))
}

// Within reports whether the collection has no object but those of some indexes, and gives its place.
func (h *Collection) Within(indexes map[uint32]bool) (wire.Extent, bool) {
	for i, object := range h.objects {
		if i > 0 && object.start > 0 && !indexes[uint32(i)] {
			return wire.Extent{}, false
		}
	}
	return wire.Extent{Addr: h.Addr, Size: int64(len(h.data))}, true
}
