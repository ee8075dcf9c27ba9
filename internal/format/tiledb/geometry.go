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
	tileOrder []int    // the axes, slowest first
	cellOrder []int    // likewise, within a tile
	bounds    nd.Box   // the cells that the array has
	skipped   []uint64 // the cells of the domain below that corner; see [geometry.skip]
	open      []bool   // the axes that are too long to index, and so end at their last written cell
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

// newGeometry is that of an array whose written cells lie within a region, which is nil if it has none.
func newGeometry(s *schema.Schema, written []schema.Range) (*geometry, error) {
	n := len(s.Dims)
	g := &geometry{dims: slices.Clone(s.Dims), skipped: make([]uint64, n), grid: make(nd.Grid, n), open: make([]bool, n), bounds: make(nd.Shape, n).Box(),
		tileOrder: axisOrder(s.TileOrder, n), cellOrder: axisOrder(s.CellOrder, n)}
	for i := range s.Dims {
		dim, ends := &g.dims[i], s.Dims[i].Domain
		if s.Current != nil {
			ends = s.Current[i]
		}
		g.open[i] = dim.Index(ends.Hi) >= math.MaxInt64
		if s.Current != nil && g.open[i] && dim.Index(ends.Hi)-dim.Index(ends.Lo) < math.MaxInt64/2 {
			g.open[i] = false
			g.skip(i, ends.Lo)
		} else if g.open[i] && written != nil && farUp(dim, written[i]) && dim.Index(written[i].Lo) >= dim.Index(ends.Lo) {
			ends.Lo = startOf(dim, ends.Lo, written[i].Lo)
			g.skip(i, ends.Lo)
		}
		first, last := dim.Index(ends.Lo), dim.Index(ends.Hi)
		if first >= math.MaxInt64 || !g.open[i] && last >= math.MaxInt64 {
			return nil, errTooFar(dim)
		}
		g.grid[i], g.bounds.Lo[i], g.bounds.Hi[i] = int64(min(dim.TileLength(), math.MaxInt64)), int64(first), int64(first)
		if !g.open[i] {
			g.bounds.Hi[i] = int64(last + 1)
		}
	}
	return g, nil
}

// farUp reports whether written cells are beyond any index from the domain's low end, or lie
// around zero in a domain that is all of its type, as that of a frame from TileDB-Py may be.
func farUp(dim *schema.Field, written schema.Range) bool {
	full := dim.Type.IsSigned() && dim.Type.Int(dim.Domain.Lo) <= math.MinInt64+1
	return dim.Index(written.Hi) >= math.MaxInt64 || full && dim.Index(written.Lo) >= math.MaxInt64/2
}

// startOf is where such an axis starts: at coordinate 0 if it has that, or else, or if that is lower, at its first written cell.
func startOf(dim *schema.Field, low, written []byte) []byte {
	if dim.Type.IsSigned() && dim.Type.Int(low) < 0 {
		return dim.Type.PutInt(min(dim.Type.Int(written), 0))
	}
	return written
}

// skip moves the low corner along an axis up to the tile that holds a coordinate.
func (g *geometry) skip(axis int, coord []byte) {
	dim := &g.dims[axis]
	g.skipped[axis] = dim.Index(coord) - dim.Index(coord)%dim.TileLength()
	dim.Domain.Lo = dim.Coord(g.skipped[axis])
}

func errTooFar(dim *schema.Field) error {
	return format.Markf(format.ErrLimit, "dimension %q has cells 2^63 or more above its low end, beyond any index", dim.Name)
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
