package parts

import (
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// tiling is a region cut right through along each axis.
type tiling struct {
	edges [][]int64 // where each block starts along each axis, and the last ends
	parts []int     // for each block in C order, its place in the list of boxes
}

// newTiling fails unless the boxes are the blocks of a tiling, each once.
func newTiling(region nd.Box, boxes []nd.Box) (tiling, error) {
	shape := region.Shape()
	t, counts := tiling{edges: make([][]int64, len(shape))}, make(nd.Shape, len(shape))
	wrong := fmt.Errorf("the %d parts are not the blocks of one grid over shape %v: one is missing, repeated or out of line", len(boxes), shape)
	if slices.ContainsFunc(boxes, func(b nd.Box) bool {
		return len(b.Lo) != len(shape) || len(b.Hi) != len(shape) || b.Empty() || !region.Covers(b)
	}) {
		return t, wrong
	}
	for axis := range shape {
		edges := []int64{region.Lo[axis], region.Hi[axis]}
		for _, b := range boxes {
			edges = append(edges, b.Lo[axis], b.Hi[axis])
		}
		slices.Sort(edges)
		t.edges[axis] = slices.Compact(edges)
		counts[axis] = int64(len(t.edges[axis]) - 1)
	}
	if counts.Cells() != int64(len(boxes)) {
		return t, wrong
	}
	t.parts = slices.Repeat([]int{-1}, len(boxes))
	for i, b := range boxes {
		blocks := t.blocks(b)
		if len(blocks) != 1 || t.parts[blocks[0]] >= 0 {
			return t, wrong
		}
		t.parts[blocks[0]] = i
	}
	return t, nil
}

// blocks lists those that a box overlaps.
func (t tiling) blocks(box nd.Box) []int {
	blocks := []int{0}
	for axis, edges := range t.edges {
		after, _ := slices.BinarySearch(edges, box.Lo[axis]+1)
		end, _ := slices.BinarySearch(edges, box.Hi[axis])
		var longer []int
		for _, outer := range blocks {
			for i := after - 1; i < end; i++ {
				longer = append(longer, outer*(len(edges)-1)+i)
			}
		}
		blocks = longer
	}
	return blocks
}
