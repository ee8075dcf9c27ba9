package dense

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/nd"
)

// stage collects cells for chunks that are not yet whole. It keeps them undecoded
// in a scratch log, sorted by chunk, so that each chunk is then encoded once.
type stage struct {
	log  *exec.Scratch
	grid nd.Grid
	cell nd.Type

	mu      sync.Mutex
	chunks  map[string]*staged
	patches int
}

// staged is what has been given for one chunk, oldest first.
type staged struct {
	box     nd.Box
	patches []patch
	cells   int64 // a cell that was given twice counts twice
}

// patch is the cells of one selection that lie in one chunk. The log has their
// listed indexes, if any, then the cells in C order, and then their heap.
type patch struct {
	sel          *nd.Selection // shared by the patches of one write
	offset, size int64
	listed       int64 // if not 0, only so many indexes of sel's range on an axis count
	axis         int
}

func newStage(log *exec.Scratch, grid nd.Grid, t nd.Type) *stage {
	return &stage{log: log, grid: grid, cell: t, chunks: map[string]*staged{}}
}

// key names the chunk that a box starts in.
func (s *stage) key(box nd.Box) string {
	index, _ := nd.From(s.grid.Index(box.Lo)).Bytes()
	return string(index)
}

// find is what has been given for the chunk that a box starts in.
func (s *stage) find(box nd.Box) staged {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.chunks[s.key(box)]; c != nil {
		return *c
	}
	return staged{}
}

// add keeps those of the selected cells that lie in one chunk.
func (s *stage) add(chunk nd.Box, sel *nd.Selection, cells nd.Array) error {
	at, _, _ := sel.Clip(chunk)
	return s.keep(chunk, patch{sel: sel}, nil, at.Shape(), func(packed nd.Array) error { return nd.Copy(packed, cells.Slice(at)) })
}

// listed is an index of a list, and its place there.
type listed struct{ index, place int64 }

// addListed is add for some indexes on one axis, which sel spans there. They all lie in the chunk.
func (s *stage) addListed(chunk nd.Box, sel *nd.Selection, axis int, some []listed, cells nd.Array) error {
	at, _, _ := sel.Clip(chunk)
	shape, indexes := at.Shape(), make([]int64, len(some))
	shape[axis], at[axis] = int64(len(some)), nd.Between(0, cells.Shape[axis])
	for i, one := range some {
		indexes[i] = one.index
	}
	return s.keep(chunk, patch{sel: sel, axis: axis, listed: shape[axis]}, nd.From(indexes).Data, shape, func(packed nd.Array) error {
		return copyAlong(packed, cells.Slice(at), axis, len(some), func(i int) (int64, int64, bool) { return int64(i), some[i].place, true })
	})
}

// copyAlong copies up to n slices of src to dst. For each, where gives its index along the axis on both sides.
func copyAlong(dst, src nd.Array, axis, n int, where func(i int) (to, from int64, wanted bool)) error {
	copier, err := nd.NewCopier(dst.Type, src.Type)
	if err != nil {
		return err
	}
	shape, dstStart, srcStart := slices.Clone(dst.Shape), dst.Offset, src.Offset
	shape[axis], dst.Shape, src.Shape = 1, shape, shape
	for i := 0; i < n && err == nil; i++ {
		if to, from, wanted := where(i); wanted {
			dst.Offset, src.Offset = dstStart+to*dst.Strides[axis], srcStart+from*src.Strides[axis]
			err = copier.Copy(dst, src)
		}
	}
	return err
}

// keep logs a patch, whose cells of some shape fill provides.
func (s *stage) keep(chunk nd.Box, p patch, indexes []byte, shape nd.Shape, fill func(packed nd.Array) error) (err error) {
	buffer := exec.NewBuffer(shape.Bytes(s.cell.Size))
	defer buffer.Free()
	packed, parts := nd.Wrap(s.cell, shape, buffer.B), [3][]byte{indexes, buffer.B}
	if s.cell.Contains(isRecord) {
		clear(packed.Data)
	}
	if err := fill(packed); err != nil {
		return err
	}
	if packed.Heap != nil {
		parts[2] = packed.Heap.Bytes
	}
	if p.offset, err = s.log.Append(parts[:]...); err != nil {
		return err
	}
	p.size = int64(len(parts[0]) + len(parts[1]) + len(parts[2]))
	s.mu.Lock()
	defer s.mu.Unlock()
	key := s.key(chunk)
	c := s.chunks[key]
	if c == nil {
		c = &staged{box: chunk}
		s.chunks[key] = c
	}
	c.patches = append(c.patches, p)
	c.cells += shape.Cells()
	s.patches++
	return nil
}

// apply lays the patches of a chunk over dst, which holds a box within it.
func (s *stage) apply(box nd.Box, dst nd.Array) error {
	c := s.find(box)
	for _, p := range c.patches {
		if err := s.applyOne(p, c.box, box, dst); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) applyOne(p patch, chunk, box nd.Box, dst nd.Array) error {
	_, held, _ := p.sel.Clip(chunk)
	at, from, ok := held.Clip(box)
	if !ok {
		return nil
	}
	buffer := exec.NewBuffer(p.size)
	defer buffer.Free()
	if err := s.log.ReadAt(buffer.B, p.offset); err != nil {
		return err
	}
	shape, list, data := held.Shape(), buffer.B[:8*p.listed], buffer.B[8*p.listed:]
	if p.listed > 0 {
		shape[p.axis], at[p.axis] = p.listed, nd.Between(0, p.listed)
	}
	packed := nd.Wrap(s.cell, shape, data)
	if packed.Heap != nil {
		packed.Heap.Bytes = data[shape.Bytes(s.cell.Size):]
	}
	dst, packed = dst.Slice(from.Within(box.Lo)), packed.Slice(at)
	var err error
	if p.listed == 0 {
		err = nd.Copy(dst, packed)
	} else {
		err = copyAlong(dst, packed, p.axis, int(p.listed), func(i int) (int64, int64, bool) {
			to := int64(binary.NativeEndian.Uint64(list[8*i:])) - from[p.axis].Start
			return to, int64(i), to >= 0 && to < from[p.axis].Count
		})
	}
	if err != nil {
		return fmt.Errorf("cells %v: %w", from, err)
	}
	return nil
}

// drop forgets a chunk that has been written.
func (s *stage) drop(chunk nd.Box) {
	for _, p := range s.find(chunk).patches {
		s.log.Free(p.offset, p.size)
		s.patches--
	}
	delete(s.chunks, s.key(chunk))
}

func isRecord(t nd.Type) bool { return t.Kind == nd.Record }
