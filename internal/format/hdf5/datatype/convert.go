package datatype

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/heap"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// Reader converts stored cells, and reads what they point to. It is for one
// goroutine and one call.
type Reader struct {
	Context context.Context
	Source  *wire.Source
	// Reference gives the text of a stored reference.
	Reference func(r *Reader, t *Type, cell []byte) (string, error)

	heap       *nd.Heap
	collection *heap.Collection // the last one used
	allowance  wire.Allowance
}

// cells is a run of cells, stride bytes apart.
type cells struct {
	data   []byte
	stride int
}

func (c cells) at(i int) []byte { return c.data[i*c.stride:] }

func (c cells) member(offset int) cells { return cells{c.data[offset:], c.stride} }

// step converts a run of at least one cell.
type step func(r *Reader, dst, src cells, n int) error

// Convert fills what want selects of dst from the same cells of stored. Both are
// whole, and in C order.
func (m Mapping) Convert(r *Reader, dst nd.Array, want nd.Selection, stored []byte) error {
	if need := dst.Shape.Bytes(m.Stored.Size); need > int64(len(stored)) {
		return format.Corruptf("%d bytes do not hold %v cells of %d bytes", len(stored), dst.Shape, m.Stored.Size)
	}
	r.heap = dst.Heap
	to, from := cells{dst.Data[dst.Offset:], m.Type.Size}, cells{stored, m.Stored.Size}
	total := want.Shape().Cells()
	if total == 0 {
		return nil
	}
	if total == dst.Shape.Cells() {
		return m.run(r, to, from, int(total))
	}
	last := want[len(want)-1]
	stride, strides := int(min(last.Step, dst.Shape[len(want)-1])), dst.Shape.Strides(1)
	for row := range total / last.Count {
		first := last.Start
		for i, rest := len(want)-2, row; i >= 0; i, rest = i-1, rest/want[i].Count {
			first += (want[i].Start + rest%want[i].Count*want[i].Step) * strides[i]
		}
		err := m.run(r, cells{to.at(int(first)), to.stride * stride}, cells{from.at(int(first)), from.stride * stride}, int(last.Count))
		if err != nil {
			return err
		}
	}
	return nil
}

func (m Mapping) run(r *Reader, dst, src cells, n int) error {
	if m.convert != nil {
		return m.convert(r, dst, src, n)
	}
	for i := range n {
		copy(dst.at(i)[:m.Type.Size], src.at(i))
	}
	return nil
}

// part is a member, and its offsets in a stored cell and in a converted one.
type part struct {
	Mapping
	from, to int
}

func records(size int, parts []part) step {
	return func(r *Reader, dst, src cells, n int) error {
		for i := range n {
			clear(dst.at(i)[:size])
		}
		for _, p := range parts {
			if err := p.run(r, dst.member(p.to), src.member(p.from), n); err != nil {
				return err
			}
		}
		return nil
	}
}

func elements(base Mapping, count int) step {
	return func(r *Reader, dst, src cells, n int) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = base.convert(r, cells{dst.at(i), base.Type.Size}, cells{src.at(i), base.Stored.Size}, count)
		}
		return err
	}
}

// repad pads fixed-length strings with NULs.
func repad(t *Type) step {
	return func(_ *Reader, dst, src cells, n int) error {
		for i := range n {
			text, cell := src.at(i)[:t.Size], dst.at(i)[:t.Size]
			if t.Padding == SpacePadded {
				text = bytes.TrimRight(text, " ")
			} else {
				text = wire.CutText(text)
			}
			clear(cell[copy(cell, text):])
		}
		return nil
	}
}

// Object reads the global heap object that an ID names: an address, then an
// index (4). An address of 0 gives nil.
func (r *Reader) Object(id []byte) (_ []byte, err error) {
	n := r.Source.Offset
	if len(id) < n+4 {
		return nil, format.Corruptf("a cell of %d bytes has no room for a heap ID", len(id))
	}
	addr := int64(wire.Uint(id[:n]))
	if addr == 0 {
		return nil, nil
	}
	if r.collection == nil || r.collection.Addr != addr {
		if r.collection, err = heap.ReadCollection(r.Context, r.Source, addr); err != nil {
			r.collection = nil
			return nil, err
		}
	}
	return r.collection.Object(binary.LittleEndian.Uint32(id[n:]))
}

func (r *Reader) take(n int) error {
	return r.allowance.Take(r.Source, "variable-length values", n)
}

// value reads the elements of a variable-length cell: their count (4), then a heap ID.
func (r *Reader) value(cell []byte, size int) ([]byte, error) {
	if len(cell) < 4 {
		return nil, format.Corruptf("a variable-length cell of %d bytes", len(cell))
	}
	n := int(binary.LittleEndian.Uint32(cell)) * size
	if n == 0 {
		return nil, nil
	}
	data, err := r.Object(cell[4:])
	if err != nil || data == nil {
		return nil, err
	}
	if len(data) < n {
		return nil, format.Corruptf("a variable-length value has %d bytes, not %d", len(data), n)
	}
	return data[:n], r.take(n)
}

func texts(t *Type) step {
	return func(r *Reader, dst, src cells, n int) error {
		r.reserve(t, src, n)
		for i := range n {
			text, err := r.value(src.at(i)[:t.Size], 1)
			if err != nil {
				return err
			}
			r.heap.Put(dst.at(i), wire.CutText(text))
		}
		return nil
	}
}

// reserve grows the heap once for a run of strings, by no more than the file could hold.
func (r *Reader) reserve(t *Type, src cells, n int) {
	var total int64
	for i := 0; i < n && t.Size >= 4; i++ {
		total += int64(binary.LittleEndian.Uint32(src.at(i)))
	}
	r.heap.Bytes = slices.Grow(r.heap.Bytes, int(min(total, r.Source.Size(), 64<<20)))
}

func lists(t *Type, base Mapping) step {
	return func(r *Reader, dst, src cells, n int) error {
		for i := range n {
			data, err := r.value(src.at(i)[:t.Size], base.Stored.Size)
			if count := len(data) / base.Stored.Size; err == nil && count > 0 && !base.Plain() {
				// Not in the heap itself, which moves as the elements add to it.
				converted := make([]byte, count*base.Type.Size)
				data, err = converted, base.convert(r, cells{converted, base.Type.Size}, cells{data, base.Stored.Size}, count)
			}
			if err != nil {
				return err
			}
			r.heap.Put(dst.at(i), data)
		}
		return nil
	}
}

func references(t *Type) step {
	return func(r *Reader, dst, src cells, n int) error {
		for i := range n {
			text, err := r.Reference(r, t, src.at(i)[:t.Size])
			if err == nil {
				err = r.take(len(text))
			}
			if err != nil {
				return err
			}
			r.heap.Put(dst.at(i), []byte(text))
		}
		return nil
	}
}
