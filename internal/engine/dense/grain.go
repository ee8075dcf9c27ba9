package dense

import (
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// grain is the boxes of a dataset that cost as much to read in part as whole.
type grain struct {
	shape nd.Shape
	grid  nd.Grid
	phase []int64 // how far into its first box the dataset starts
	plain bool    // the boxes are pages of plain cells, not encoded chunks
}

func grainOf(d format.Dataset) grain {
	info := d.Info()
	grid, phase := info.Boxes()
	return grain{shape: info.Shape, grid: grid, phase: phase, plain: view.Base(d).Info().Chunks == nil}
}

// boxes yields the boxes of a grid that is a multiple of the grain, clipped to the dataset.
func (g grain) boxes(grid nd.Grid) iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		all := g.shape.All()
		for i := range all {
			all[i].Start = g.phase[i]
		}
		for box := range grid.Touched(all) {
			if at, _, _ := all.Clip(box); !yield(at.Bounds()) {
				return
			}
		}
	}
}

// grow is a multiple of the grain of at most the given cells, or else the grain
// itself. It grows as far as a shape along the last axes first.
func (g grain) grow(grid nd.Grid, toward nd.Shape, cells int64) nd.Grid {
	grid = slices.Clone(grid)
	for i := range slices.Backward(grid) {
		room := cells / max(g.clip(grid).Cells(), 1)
		grid[i] *= max(min(room, (min(toward[i], g.shape[i]+g.phase[i])-1)/grid[i]+1), 1)
	}
	return grid
}

// cut is a finer grain, of slabs of at most the given cells. They cross the edges of boxes along one axis at most.
func (g grain) cut(cells int64) grain {
	box := g.clip(g.grid)
	g.grid, g.phase = slices.Clone(g.grid), slices.Clone(g.phase)
	for i, n := range nd.Slabs(box, cells) {
		if n < box[i] {
			g.grid[i], g.phase[i] = n, 0
		}
	}
	return g
}

// clip is the shape of the largest box that a grid cuts from the dataset.
func (g grain) clip(grid nd.Grid) nd.Shape {
	shape := slices.Clone(g.shape)
	for i := range shape {
		shape[i] = min(shape[i], grid[i])
	}
	return shape
}

// cost is how many times over the dataset is read if the boxes of another grid
// are read one by one, and how many cells a cache must hold to make that once.
func (g grain) cost(other nd.Grid) (times float64, cache int64) {
	times = 1
	live, shared := g.clip(other), false
	for i, n := range g.shape {
		a, b := g.grid[i], other[i]
		own := (n+g.phase[i]-1)/a + 1
		cuts := (n - 1) / b // those of the other grid, less those that fall on ours
		if g.phase[i] == 0 {
			cuts -= cuts / (a / gcd(a, b))
		}
		times *= float64(own+cuts) / float64(own)
		if shared { // a chunk is wanted again only after a whole pass over the later axes
			live[i] = own * a
		} else if cuts > 0 {
			shared, live[i] = true, min(own, (b-1)/a+2)*a
		}
	}
	return times, live.Cells()
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
