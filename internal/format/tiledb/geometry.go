package tiledb

import (
	"iter"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// geometry is where the cells of a dense array lie. Its boxes count from the low
// corner of the domain, where tiles start; the array's indexes count from that of
// the current domain.
type geometry struct {
	dims      []schema.Field
	grid      nd.Grid
	tileOrder []int  // the axes, slowest first
	cellOrder []int  // likewise, within a tile
	bounds    nd.Box // the cells that the array has
	open      []bool // the axes that are too long to index, and so end at their last written cell
	rebased   bool   // dims are not the schema's, but start higher
}

func axisOrder(order schema.Order, rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	if order == schema.ColMajor {
		slices.Reverse(axes)
	}
	return axes
}

func newGeometry(s *schema.Schema) (*geometry, error) {
	n := len(s.Dims)
	g := &geometry{dims: s.Dims, grid: make(nd.Grid, n), open: make([]bool, n), bounds: make(nd.Shape, n).Box(),
		tileOrder: axisOrder(s.TileOrder, n), cellOrder: axisOrder(s.CellOrder, n)}
	for i := range s.Dims {
		dim, ends := &s.Dims[i], s.Dims[i].Domain
		if s.Current != nil {
			ends = s.Current[i]
		}
		first, last := dim.Index(ends.Lo), dim.Index(ends.Hi)
		if first >= math.MaxInt64 {
			return nil, errTooFar(dim)
		}
		g.grid[i], g.bounds.Lo[i], g.bounds.Hi[i] = int64(min(dim.TileLength(), math.MaxInt64)), int64(first), int64(first)
		if g.open[i] = last >= math.MaxInt64; !g.open[i] {
			g.bounds.Hi[i] = int64(last + 1)
		}
	}
	return g, nil
}

func errTooFar(dim *schema.Field) error {
	return format.Markf(format.ErrLimit, "dimension %q has cells 2^63 or more above its low end, beyond any index", dim.Name)
}

// rebase makes an open axis start at coordinate 0, or at a lower one that was written, if its cells
// lie too far above its low end to index. TileDB-Py's full_domain starts at the lowest int64.
func (g *geometry) rebase(written []schema.Range) {
	for i, r := range written {
		dim := g.dims[i]
		if !g.open[i] || g.bounds.Lo[i] > 0 || dim.Index(r.Hi) < math.MaxInt64 {
			continue
		}
		if !dim.Type.IsSigned() || dim.Type.Int(dim.Domain.Lo) >= 0 || dim.Extent == nil {
			continue
		}
		first := dim.Index(dim.Type.PutInt(min(dim.Type.Int(r.Lo), 0)))
		within := first % dim.TileLength()
		dim.Domain.Lo = dim.Coord(first - within)
		g.dims, g.rebased = slices.Clone(g.dims), true
		g.dims[i], g.bounds.Lo[i], g.bounds.Hi[i] = dim, int64(within), int64(within)
	}
}

// box is the box of a fragment's domain.
func (g *geometry) box(domain []schema.Range) (nd.Box, error) {
	box := g.bounds.Clone()
	for i, r := range domain {
		dim := &g.dims[i]
		if dim.Index(r.Hi) >= math.MaxInt64 {
			return box, errTooFar(dim)
		}
		box.Lo[i], box.Hi[i] = int64(dim.Index(r.Lo)), int64(dim.Index(r.Hi))+1
	}
	return box, nil
}

// cellBox is the box of one of the cells that have these coordinates.
func (g *geometry) cellBox(coords []format.Column, cell int) (nd.Box, error) {
	point := make([]schema.Range, len(coords))
	for i := range coords {
		point[i] = schema.Range{Lo: coords[i].Cell(cell), Hi: coords[i].Cell(cell)}
	}
	return g.box(point)
}

// domain is the reverse of box.
func (g *geometry) domain(box nd.Box) []schema.Range {
	domain := make([]schema.Range, len(g.dims))
	for i := range domain {
		domain[i] = schema.Range{Lo: g.dims[i].Coord(uint64(box.Lo[i])), Hi: g.dims[i].Coord(uint64(box.Hi[i] - 1))}
	}
	return domain
}

// reach lengthens the open axes to take in a box.
func (g *geometry) reach(box nd.Box) {
	for i, open := range g.open {
		if open {
			g.bounds.Hi[i] = max(g.bounds.Hi[i], box.Hi[i])
		}
	}
}

// place turns a selection of the array's indexes into one of the geometry's. A scalar's has no axes.
func (g *geometry) place(sel nd.Selection) nd.Selection {
	placed := g.bounds.Selection()
	for i, r := range sel {
		placed[i] = nd.Range{Start: r.Start + g.bounds.Lo[i], Count: r.Count, Step: r.Step}
	}
	return placed
}

// position is the place of the tile that starts at a cell, among those of a fragment that covers box.
func (g *geometry) position(box nd.Box, start []int64) int {
	var position int64
	for _, i := range g.tileOrder {
		first, last := box.Lo[i]/g.grid[i], (box.Hi[i]-1)/g.grid[i]
		position = position*(last-first+1) + start[i]/g.grid[i] - first
	}
	return int(position)
}

func permute[S ~[]E, E any](s S, order []int) S {
	moved := make(S, len(s))
	for i, axis := range order {
		moved[i] = s[axis]
	}
	return moved
}

// tiles yields the whole box of each tile that a box touches, in the order of storage.
func (g *geometry) tiles(box nd.Box) iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		// Either order is its own reverse.
		for tile := range permute(g.grid, g.tileOrder).Touched(permute(box.Selection(), g.tileOrder)) {
			if !yield(nd.Box{Lo: permute(tile.Lo, g.tileOrder), Hi: permute(tile.Hi, g.tileOrder)}) {
				return
			}
		}
	}
}

// runs yields the cells of a part of a tile or slab, which counts from its corner, by their places in storage.
func (g *geometry) runs(part nd.Selection, shape nd.Shape) fragment.Runs {
	part, shape = permute(part, g.cellOrder), permute(shape, g.cellOrder)
	strides := shape.Strides(1)
	inner := len(part) - 1 // the slowest axis within a run
	for inner > 0 && part[inner].Count == shape[inner] {
		inner--
	}
	return func(yield func(lo, hi int) bool) {
		for run := range part[:inner].Shape().Cells() {
			start := part[inner].Start * strides[inner]
			for i := inner - 1; i >= 0; i-- {
				start += (part[i].Start + run%part[i].Count) * strides[i]
				run /= part[i].Count
			}
			if !yield(int(start), int(start+part[inner].Count*strides[inner])) {
				return
			}
		}
	}
}
