package reduce

import (
	"iter"
	"math/big"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// layout cuts a reduction into work, by its shapes and its memory but not by its
// workers, so that floats are always added in one order.
//
// A block is the chunks that are read at once. A run is the blocks that one task
// adds into bins of its own. A tile is the bins that are held until they are whole.
type layout struct {
	*source
	blocks, runs nd.Grid // of cells
	phase        []int64
	tiles        nd.Grid // of bins
	tilePhase    []int64
}

// arrange makes tiles of at most the given number of bins, and runs with enough cells for each bin.
func (l *layout) arrange(blocks nd.Grid, phase []int64, most, enough int64) {
	l.blocks, l.phase = blocks, phase
	l.alignTiles()
	l.shrinkTiles(max(most, 1))
	l.growRuns(enough)
}

// alignTiles ends tiles where both a bin and a block do, so that no chunk is in two of them.
func (l *layout) alignTiles() {
	l.tiles, l.tilePhase = make(nd.Grid, len(l.bins)), make([]int64, len(l.bins))
	for i, width := range l.widths {
		period := l.blocks[i] / new(big.Int).GCD(nil, nil, big.NewInt(l.blocks[i]), big.NewInt(width)).Int64()
		if l.tiles[i] = l.bins[i]; l.phase[i]%width == 0 && period < l.bins[i]+l.phase[i]/width {
			l.tiles[i], l.tilePhase[i] = period, l.phase[i]/width
		}
	}
}

// shrinkTiles halves the axis that spans the most blocks, as the fewest are then read twice.
func (l *layout) shrinkTiles(most int64) {
	for l.tileShape().Cells() > most {
		axis, widest := 0, 0.0
		for i, n := range l.tileShape() {
			if blocks := float64(n) * float64(l.widths[i]) / float64(l.blocks[i]); n > 1 && blocks > widest {
				axis, widest = i, blocks
			}
		}
		l.tiles[axis] = (l.tileShape()[axis] + 1) / 2
		l.tilePhase[axis] %= l.tiles[axis]
	}
}

// growRuns gives each bin of a run enough cells to pay for merging it, which one goroutine does.
func (l *layout) growRuns(enough int64) {
	const plenty, manyRuns = 64, 64 // it goes beyond enough only while many runs are left to share out
	l.runs = slices.Clone(l.blocks)
	perBin := func() int64 { return clip(l.runs, l.widths).Cells() }
	runs := func() int64 { return l.runs.Counts(l.data.Info().Shape).Cells() }
	for i, width := range slices.Backward(l.widths) {
		for l.runs[i] < width && (perBin() < enough || perBin() < plenty && runs() >= manyRuns) {
			l.runs[i] *= 2
		}
	}
}

func clip(grid nd.Grid, most nd.Shape) nd.Shape {
	shape := slices.Clone(most)
	for i, n := range grid {
		shape[i] = min(shape[i], n)
	}
	return shape
}

// tileShape is the bins of the largest tile.
func (l *layout) tileShape() nd.Shape { return clip(l.tiles, l.bins) }

// blockShape is the cells of the largest block, which lies within a tile.
func (l *layout) blockShape() nd.Shape { return clip(l.blocks, l.cellsOf(l.tileShape().Box()).Shape()) }

// cut yields the parts of a box that lie in each chunk of a grid.
func cut(box nd.Box, grid nd.Grid, phase []int64) iter.Seq[nd.Box] {
	return func(yield func(nd.Box) bool) {
		for chunk := range grid.Phased(box.Selection(), phase) {
			if !yield(chunk.Intersect(box)) {
				return
			}
		}
	}
}
