package tiledb

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/nd"
)

// TileDB-Py's from_numpy makes a whole array one tile. Such a tile is read in
// slabs, each from its own filter chunks, so that all cores work on it and it need not fit the budget.
const (
	largeTile       = 8 << 20
	largeRemoteTile = 64 << 20 // finding the chunks of a compressed tile fetches it once more
	slabSize        = 1 << 20
	leastSlab       = 64 << 10
)

// slabs is the grid that cuts a tile into runs of cells in storage, or nil if tiles are read whole.
func (d *dense) slabs() nd.Grid {
	budget, large := max(d.container.cache, leastSlab), int64(largeTile)
	if d.Env.Store.Traits().Requests > 0 {
		large = largeRemoteTile
	}
	if nd.Shape(d.grid).Bytes(d.cell.Size) <= min(large, 4*budget) ||
		slices.ContainsFunc(d.columns, func(c *column) bool { return c.attr.Varies() }) {
		return nil
	}
	return permute(nd.Slabs(permute(nd.Shape(d.grid), d.cellOrder), min(slabSize, budget)/int64(d.cell.Size)), d.cellOrder)
}

// slabKey tells apart slabs that start in one filter chunk.
type slabKey struct {
	file  format.ReaderAt
	first int64
}

// planSlabs plans the part of a box that lies in one tile; ok is false if the tile's own chunks are too large for that.
func (r reading) planSlabs(ctx context.Context, p format.Planner, s source, box nd.Box, slabs nd.Grid) (ok bool, err error) {
	for _, column := range s.columns {
		if column != nil {
			if ok, err = column.Divisible(ctx, s.position); !ok {
				return false, err
			}
		}
	}
	strides := permute(permute(nd.Shape(r.grid), r.cellOrder).Strides(1), r.cellOrder)
	_, selected := r.clip(box)
	for slab := range slabs.Touched(selected.Within(s.tile.Lo)) {
		slab, first := slab.Intersect(nd.Shape(r.grid).Box()), int64(0)
		for i, start := range s.tile.Lo {
			first += slab.Lo[i] * strides[i]
			slab.Lo[i], slab.Hi[i] = slab.Lo[i]+start, slab.Hi[i]+start
		}
		chunk, err := r.chunk(s, slab.Lo, slab.Shape(), func(column *fragment.Column) ([]format.Blob, error) {
			return column.Window(ctx, s.position, first, slab.Shape().Cells())
		})
		if err != nil {
			return false, err
		}
		chunk.Key = slabKey{chunk.Parts[0].File, first}
		at, from := r.clip(box.Intersect(slab))
		if err := p.Chunk(at, from.Within(slab.Lo), chunk); err != nil {
			return false, err
		}
	}
	return true, nil
}

// grain is the boxes that a read decodes, and how far into the first of them index 0 lies.
func (d *dense) grain() (grid nd.Grid, phase []int64) {
	if grid = d.slabs(); grid == nil {
		grid = d.grid
	}
	for i := range d.info.Shape {
		phase = append(phase, d.bounds.Lo[i]%grid[i])
	}
	return grid[:len(phase)], phase
}
