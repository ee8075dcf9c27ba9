package dense

import (
	"context"

	"github.com/ndslab/ndslab/nd"
)

// regrid prepares to read s as cells of type t, in the boxes of a grid, which come
// in C order of outer, a multiple of it. It keeps the source from being decoded
// again for each box: by a cache if that fits, and else by sorting all cells
// through a scratch file. The boxes must be read with the Job that it returns.
func (j *Job) regrid(ctx context.Context, s Source, t nd.Type, grid, outer nd.Grid) (_ filler, rest *Job, done func(), err error) {
	j.estimate(s.Dataset)
	g := j.grain(s.Dataset)
	times, _ := g.cost(grid)
	_, live := g.cost(outer)
	cell := j.footprint(s.Info().Type, nil)
	share := CacheShare(j.Limit())
	// Room for the chunks that tasks are working on, too.
	cache := saturate(nd.Shape{live}.Bytes(int(cell)), nd.Shape(g.grid).Bytes(int(cell))*int64(j.Workers()+1))
	switch {
	case times == 1 || g.plain && times <= 4:
		return s.read, j, func() {}, nil
	case !g.plain && cache+cache/4 <= share:
		return s.read, j.Cached(NewCache(min(2*cache+1<<20, share)).Open()), func() {}, nil
	case times <= 2:
		return s.read, j, func() {}, nil
	}
	rest = j.without(share)
	sorted := newStage(j.NewScratch(share), grid, t)
	j.Expect(g.shape.Bytes(t.Size))
	// The further a block reaches toward the grid's shape, the larger its patches.
	most := min(rest.Limit()/int64(2*j.Workers()), 64<<20) / j.footprint(t, nil)
	blocks := g.grow(g.grow(g.grid, nd.Shape(grid), most), g.shape, min(most, 1<<18))
	err = rest.eachBlock(ctx, g.boxes(blocks), g.clip(blocks), []nd.Type{t}, []filler{s.read}, func(_ int, box nd.Box, cells []nd.Array) error {
		sel := box.Selection()
		for chunk := range grid.Touched(sel) {
			if err := sorted.add(chunk, &sel, cells[0]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		sorted.log.Close()
		return nil, nil, nil, err
	}
	return func(_ context.Context, _ *Job, box nd.Box, dst nd.Array) error { return sorted.apply(box, dst) }, rest, sorted.log.Close, nil
}
