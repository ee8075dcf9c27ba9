package dense

import (
	"context"
	"iter"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// blockSize is large enough to pay for a task, and small enough to stay in cache.
const blockSize = 1 << 20

// Visit takes block number i: a box, and its cells in C order, for each dataset.
// They are valid only during the call.
type Visit func(i int, box nd.Box, cells []nd.Array) error

// EachBlock reads datasets of one shape, each as the type given for it, in
// blocks that suit the first. It visits them on many workers at once.
func (j *Job) EachBlock(ctx context.Context, sources []Source, types []nd.Type, visit Visit) error {
	j = j.weighing(ctx, sources...)
	j.estimate(sources[0].Dataset)
	g := j.grain(sources[0].Dataset)
	if g.shape.Cells() == 0 {
		return nil
	}
	if len(sources) > 1 { // the others are sorted by a grid that starts at 0
		clear(g.phase)
	}
	grid := g.grow(g.grid, g.shape, min(blockSize, j.Limit()/16)/j.footprint(types[0], nil))
	fills := []filler{sources[0].read}
	for i, s := range sources[1:] {
		fill, rest, done, err := j.regrid(ctx, s, types[i+1], grid, grid)
		if err != nil {
			return err
		}
		defer done()
		j, fills = rest, append(fills, fill)
	}
	return j.eachBlock(ctx, g.boxes(grid), g.clip(grid), types, fills, visit)
}

func (j *Job) eachBlock(ctx context.Context, boxes iter.Seq[nd.Box], largest nd.Shape, types []nd.Type, fills []filler, visit Visit) error {
	var need int64
	for _, t := range types {
		need = saturate(need, j.footprint(t, largest))
	}
	if err := j.Part(j.Limit() / 2).Fits(need); err != nil {
		return err
	}
	hold, rest := j.Split(min(j.Limit()/2, need*int64(j.Tasks())))
	rest = rest.Inner()
	return j.Run(ctx, func(_ context.Context, g *exec.Group) error {
		count := 0
		for box := range boxes {
			i := count
			count++
			err := g.Go(func(ctx context.Context) error {
				if err := hold.Reserve(ctx, need); err != nil {
					return err
				}
				defer hold.Release(need)
				var held lease
				defer held.free()
				shape, cells := box.Shape(), make([]nd.Array, len(types))
				for k, t := range types {
					cells[k] = nd.Wrap(t, shape, held.take(shape.Bytes(t.Size)))
					if err := fills[k](ctx, rest, box, cells[k]); err != nil {
						return err
					}
				}
				defer j.Advance(shape.Bytes(types[0].Size))
				return j.Compute(func() error { return visit(i, box, cells) })
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Stream reads d as type t from its first cell to its last, and gives use a run of
// them at a time, on the calling goroutine. The cells are valid only during the call.
func (j *Job) Stream(ctx context.Context, d format.Dataset, t nd.Type, use func(box nd.Box, cells nd.Array) error) error {
	j = j.weighing(ctx, Source{Dataset: d})
	g := j.grain(d)
	if g.shape.Cells() == 0 {
		return nil
	}
	// A run is whole chunks if they fit, and enough of them for all workers.
	cell := max(j.footprint(t, nil), 1)
	most := j.Limit() / 4 / cell
	grid := nd.Slabs(g.shape, min(most, int64(4*j.Workers())*blockSize/cell))
	for i, n := range grid {
		if n == g.shape[i] {
			continue
		}
		grid[i] = max(n/g.grid[i], 1) * g.grid[i]
		if later := g.shape[i+1:].Cells(); grid[i] > 1 && grid[i] <= most/later {
			copy(grid[i+1:], g.shape[i+1:])
			break
		}
		grid[i] = n
	}
	need := j.footprint(t, g.clip(grid))
	rest := j.without(j.Limit() / 4)
	if err := j.Part(j.Limit() / 4).Fits(need); err != nil {
		return err
	}
	fill, rest, done, err := rest.regrid(ctx, Source{Dataset: d}, t, grid, grid)
	if err != nil {
		return err
	}
	defer done()
	buffer := exec.NewBuffer(g.clip(grid).Bytes(t.Size))
	defer buffer.Free()
	for box := range grid.Touched(g.shape.All()) {
		box = box.Intersect(g.shape.Box())
		cells := nd.Wrap(t, box.Shape(), buffer.B[:box.Shape().Bytes(t.Size)])
		if t.Contains(isRecord) {
			clear(cells.Data)
		}
		if err := fill(ctx, rest.Inner(), box, cells); err != nil {
			return err
		}
		if err := use(box, cells); err != nil {
			return err
		}
		j.Advance(int64(len(cells.Data)))
	}
	return nil
}
