package tiledb

import (
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// unwritten is the layer of cells that no fragment covers.
const unwritten = -1

// visibility finds which fragment each cell of a region comes from.
type visibility struct {
	layers []layer
	grid   nd.Grid
	found  func(layer int, box nd.Box)
}

// fewLayers is how many layers are subtracted one by one. Among more, that would
// take time in proportion to their square, so the region is halved first.
const fewLayers = 8

// visible cuts a region into boxes, and tells found the newest layer that covers each, or unwritten.
func visible(layers []layer, grid nd.Grid, region nd.Box, found func(layer int, box nd.Box)) {
	var candidates []int
	for i := len(layers) - 1; i >= 0; i-- {
		if layers[i].box.Overlaps(region) {
			candidates = append(candidates, i)
		}
	}
	(&visibility{layers, grid, found}).resolve(region, candidates)
}

// resolve takes the layers that may cover parts of a region, newest first.
func (v *visibility) resolve(region nd.Box, candidates []int) {
	var over []int
	for _, i := range candidates {
		if box := v.layers[i].box; box.Overlaps(region) {
			if over = append(over, i); box.Covers(region) {
				break
			}
		}
	}
	switch {
	case len(over) == 0:
		v.found(unwritten, region)
	case len(over) > fewLayers:
		low, high := v.halve(region, over)
		v.resolve(low, over)
		v.resolve(high, over)
	default:
		top := v.layers[over[0]].box
		v.found(over[0], region.Intersect(top))
		for _, rest := range region.Subtract(top) {
			v.resolve(rest, over[1:])
		}
	}
}

// halve cuts a region at the middle one of the layers' edges, along the axis that
// has most. It moves the cut to the edge of a tile if it can, so that no tile is decoded twice.
func (v *visibility) halve(region nd.Box, over []int) (low, high nd.Box) {
	var best []int64
	var along int
	for axis := range region.Lo {
		var edges []int64
		for _, i := range over {
			for _, edge := range [2]int64{v.layers[i].box.Lo[axis], v.layers[i].box.Hi[axis]} {
				if edge > region.Lo[axis] && edge < region.Hi[axis] {
					edges = append(edges, edge)
				}
			}
		}
		slices.Sort(edges)
		if edges = slices.Compact(edges); len(edges) > len(best) {
			best, along = edges, axis
		}
	}
	cut, tile := best[len(best)/2], v.grid[along]
	if below := cut - cut%tile; below > region.Lo[along] {
		cut = below
	} else if tile < region.Hi[along]-below {
		cut = below + tile
	}
	low, high = region.Clone(), region.Clone()
	low.Hi[along], high.Lo[along] = cut, cut
	return low, high
}
