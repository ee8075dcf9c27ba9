package dense

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// isolate reads a box, and if that fails, halves it until it has found each chunk
// that is at fault. It tells lost the part of the box, and the whole chunk.
func isolate(ctx context.Context, g grain, box nd.Box, read func(nd.Box) error, lost func(part, chunk nd.Box, cause error) error) error {
	if g.plain {
		g.grid = g.grow(g.grid, g.shape, max(1<<16, g.shape.Cells()>>12))
	}
	amid := false // the last chunk was at fault, so a box that starts with the next would probably fail too
	var search func(box nd.Box) error
	search = func(box nd.Box) error {
		low, high, several := g.halve(box)
		if !several || !amid {
			err := read(box)
			damaged := format.IsDamage(err) && ctx.Err() == nil
			amid = damaged && !several
			if !damaged {
				return err
			} else if !several {
				return lost(box, g.around(box), err)
			}
		}
		if err := search(low); err != nil {
			return err
		}
		return search(high)
	}
	return search(box)
}

// halve cuts a box between the grain's, if it touches several of those.
func (g grain) halve(box nd.Box) (low, high nd.Box, several bool) {
	for i, n := range g.grid {
		if first, last := (box.Lo[i]+g.phase[i])/n, (box.Hi[i]-1+g.phase[i])/n; first != last {
			low, high = box.Clone(), box.Clone()
			low.Hi[i] = (first+(last-first+1)/2)*n - g.phase[i]
			high.Lo[i] = low.Hi[i]
			return low, high, true
		}
	}
	return low, high, false
}

// around is the grain's box in which another starts, clipped to the dataset.
func (g grain) around(box nd.Box) nd.Box {
	whole := box.Clone()
	for i, n := range g.grid {
		whole.Lo[i] = (box.Lo[i]+g.phase[i])/n*n - g.phase[i]
		whole.Hi[i] = whole.Lo[i] + n
	}
	return whole.Intersect(g.shape.Box())
}
