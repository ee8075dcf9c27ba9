package dense

import (
	"context"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// A weight is the bytes of heap that a cell's variable-length values take.

// usualWeight is what is reserved for a cell until its values are known to be longer.
const usualWeight = 112

// Footprint is the memory to reserve for an array whose values have the usual weight.
func Footprint(t nd.Type, shape nd.Shape) int64 { return weighedSize(t, shape, 0) }

// footprint is the memory to reserve for an array of the cells that j moves.
func (j *Job) footprint(t nd.Type, shape nd.Shape) int64 { return weighedSize(t, shape, j.weight) }

func weighedSize(t nd.Type, shape nd.Shape, weight int64) int64 {
	if t.HasSpans() {
		return shape.Bytes(t.Size + int(max(weight, usualWeight)))
	}
	return shape.Bytes(t.Size)
}

// weighing is j for moving the cells of some sources, which it measures if nobody has.
func (j *Job) weighing(ctx context.Context, sources ...Source) *Job {
	heavier := *j
	for _, s := range sources {
		if s.Weight == 0 {
			s.Weight = j.Weigh(ctx, s.Dataset)
		}
		heavier.weight = max(heavier.weight, s.Weight)
	}
	return &heavier
}

// Weigh is the mean weight in d's heaviest chunk: at least 1, or 0 for cells of a
// fixed size. It builds no values, and fetches a chunk only if metadata cannot tell.
// It passes over damage, which reading the cells will report.
func (j *Job) Weigh(ctx context.Context, d format.Dataset) int64 {
	info := d.Info()
	if !info.Type.HasSpans() && !view.Base(d).Info().Type.HasSpans() {
		return 0
	}
	s, plain := &scale{most: 1}, j.Inner()
	plain.cache = nil
	_ = plain.decodeOnly(ctx, d, info.Shape.All(), s)
	return s.most
}

// scale finds the greatest weight of some chunks.
type scale struct {
	mu   sync.Mutex
	most int64
}

func (s *scale) add(bytes int64, cells nd.Shape) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.most = max(s.most, saturate(bytes, 0)/max(cells.Cells(), 1)+1)
}

// addStated weighs a chunk by the sizes that its parts state, if they all do.
func (s *scale) addStated(c *format.Chunk) bool {
	var total int64
	for _, b := range c.Parts {
		if b.Size < 0 || c.Weigh != nil {
			return false
		}
		total = saturate(total, b.Size)
	}
	if c.Type.HasSpans() {
		s.add(total, c.Shape)
	}
	return true
}

// addDecoded weighs a chunk by its decoded parts.
func (s *scale) addDecoded(c *format.Chunk, parts [][]byte) {
	var total int64
	for _, part := range parts {
		total += int64(len(part))
	}
	if c.Weigh != nil {
		total = c.Weigh(parts)
	}
	s.add(total, c.Shape)
}

// WeightOf is the mean weight of cells in memory, if that is more than usual, and else 0.
func WeightOf(cells nd.Array) int64 {
	count := max(cells.Shape.Cells(), 1)
	if cells.Heap == nil || int64(len(cells.Heap.Bytes))/count <= usualWeight {
		return 0
	}
	total := len(cells.Heap.Bytes)
	if cells.Type.Kind == nd.String { // a view may use little of its heap
		total = 0
		for cell := range cells.Cells() {
			total += len(cells.Heap.Get(cell))
		}
	}
	return int64(total) / count
}

// grain is d's grain. Pages of plain cells are smaller if their values are long.
func (j *Job) grain(d format.Dataset) grain {
	g := grainOf(d)
	if g.plain && j.weight > usualWeight {
		g.grid = nd.Slabs(g.shape, max(32<<10/j.weight, 1))
		clear(g.phase)
	}
	return g
}
