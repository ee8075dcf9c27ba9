package dense

import (
	"fmt"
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

// patch is the cells of one selection that lie in one chunk: in C order, and
// then their heap.
type patch struct {
	sel          *nd.Selection // shared by the patches of one write
	offset, size int64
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
	shape := at.Shape()
	buffer := exec.NewBuffer(shape.Bytes(s.cell.Size))
	defer buffer.Free()
	packed, parts := nd.Wrap(s.cell, shape, buffer.B), [2][]byte{buffer.B}
	if s.cell.Contains(isRecord) {
		clear(packed.Data)
	}
	if err := nd.Copy(packed, cells.Slice(at)); err != nil {
		return err
	}
	if packed.Heap != nil {
		parts[1] = packed.Heap.Bytes
	}
	offset, err := s.log.Append(parts[:]...)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := s.key(chunk)
	c := s.chunks[key]
	if c == nil {
		c = &staged{box: chunk}
		s.chunks[key] = c
	}
	c.patches = append(c.patches, patch{sel, offset, int64(len(parts[0]) + len(parts[1]))})
	c.cells += shape.Cells()
	s.patches++
	return nil
}

// apply lays the patches of a chunk over dst, which holds a box within it.
func (s *stage) apply(box nd.Box, dst nd.Array) error {
	c := s.find(box)
	for _, p := range c.patches {
		_, held, _ := p.sel.Clip(c.box)
		at, from, ok := held.Clip(box)
		if !ok {
			continue
		}
		buffer := exec.NewBuffer(p.size)
		packed := nd.Wrap(s.cell, held.Shape(), buffer.B)
		if packed.Heap != nil {
			packed.Heap.Bytes = buffer.B[packed.Shape.Bytes(s.cell.Size):]
		}
		if err := s.log.ReadAt(buffer.B, p.offset); err != nil {
			return err
		}
		if err := nd.Copy(dst.Slice(from.Within(box.Lo)), packed.Slice(at)); err != nil {
			return fmt.Errorf("cells %v: %w", from, err)
		}
		buffer.Free()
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
