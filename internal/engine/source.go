package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Source is a dataset that is to be read whole, a box at a time.
type Source struct {
	format.Dataset
	// Damaged, if set, is told of each chunk that cannot be read, from many workers
	// and perhaps more than once. The chunk then reads as the fill value.
	Damaged func(cells nd.Box, err error)
	// Blame, if set, marks an error as the source's, not the destination's.
	Blame func(error) error
	// Weight is what [Job.Weigh] gives, if the caller has asked already.
	Weight int64
	// Revise, if set, may change the cells of each box that is read.
	Revise func(cells nd.Array) error
}

func (s Source) read(ctx context.Context, j *Job, box nd.Box, dst nd.Array) error {
	read := func(part nd.Box) error {
		return j.Read(ctx, s.Dataset, part.Selection(), dst.Slice(part.Within(box.Lo)))
	}
	var err error
	if s.Damaged == nil {
		err = read(box)
	} else {
		err = isolate(ctx, j.grain(s.Dataset), box, read, func(part, chunk nd.Box, cause error) error {
			s.Damaged(chunk, cause)
			return fillWith(dst.Slice(part.Within(box.Lo)), s.Info().Fill)
		})
	}
	if err == nil && s.Revise != nil {
		err = s.Revise(dst)
	}
	return s.blame(err)
}

func (s Source) blame(err error) error {
	if err == nil || s.Blame == nil {
		return err
	}
	return s.Blame(err)
}

// isolate reads a box, and if that fails, halves it until it has found each chunk
// that is at fault. It tells lost the part of the box, and the whole chunk.
func isolate(ctx context.Context, g grain, box nd.Box, read func(nd.Box) error, lost func(part, chunk nd.Box, cause error) error) error {
	err := read(box)
	if err == nil || ctx.Err() != nil || errors.Is(err, ErrMemory) || errors.Is(err, nd.ErrConvert) || errors.Is(err, format.ErrKey) {
		return err
	}
	grid := g.grid
	if g.plain {
		grid = g.grow(grid, g.shape, max(1<<16, g.shape.Cells()>>12))
	}
	chunk := box.Clone()
	for i, n := range grid {
		first, last := (box.Lo[i]+g.phase[i])/n, (box.Hi[i]-1+g.phase[i])/n
		if first == last {
			chunk.Lo[i], chunk.Hi[i] = first*n-g.phase[i], (first+1)*n-g.phase[i]
			continue
		}
		low, high := box.Clone(), box.Clone()
		low.Hi[i] = (first+(last-first+1)/2)*n - g.phase[i]
		high.Lo[i] = low.Hi[i]
		if err := isolate(ctx, g, low, read, lost); err != nil {
			return err
		}
		return isolate(ctx, g, high, read, lost)
	}
	return lost(box, chunk.Intersect(g.shape.Box()), err)
}

// Verify decodes all of d, and tells damaged of each chunk that cannot be read, in order.
func (j *Job) Verify(ctx context.Context, d format.Dataset, damaged func(cells nd.Box, err error) error) error {
	j = j.weighing(ctx, Source{Dataset: d})
	info, inner := d.Info(), j.Inner()
	if info.Shape.Cells() == 0 {
		return nil
	}
	read := func(box nd.Box) error {
		err := inner.decodeOnly(ctx, d, box.Selection(), nil)
		if err == nil {
			j.Advance(box.Shape().Bytes(info.Type.Size))
		}
		return err
	}
	// Large boxes keep all workers busy, and there are few even if most cells were never written.
	g, cells := j.grain(d), max(info.Shape.Cells()/256, 1<<26)
	if g.plain && j.weight > usualWeight { // its format cuts a run with no regard to the values
		cells = j.limit / 4 / j.weight
	}
	// Unchunked cells that are lost to one cause, such as a truncated file, are one finding.
	var run nd.Box
	var why error
	flush := func() error {
		if why == nil {
			return nil
		}
		return damaged(run, why)
	}
	lost := func(_, chunk nd.Box, cause error) error {
		if !g.plain {
			return damaged(chunk, cause)
		}
		if why != nil && why.Error() == cause.Error() && follows(run, chunk) {
			run.Hi[0] = chunk.Hi[0]
			return nil
		}
		err := flush()
		run, why = chunk, cause
		return err
	}
	for box := range g.boxes(g.grow(g.grid, g.shape, cells)) {
		if err := isolate(ctx, g, box, read, lost); err != nil {
			return err
		}
	}
	return flush()
}

// follows reports whether b carries a on along the first axis.
func follows(a, b nd.Box) bool {
	return len(a.Lo) > 0 && a.Lo[0] <= b.Lo[0] && b.Lo[0] <= a.Hi[0] && a.Hi[0] <= b.Hi[0] &&
		slices.Equal(a.Lo[1:], b.Lo[1:]) && slices.Equal(a.Hi[1:], b.Hi[1:])
}

// regrid prepares to read s as cells of type t, in the boxes of a grid, which come
// in C order of outer, a multiple of it. It keeps the source from being decoded
// again for each box: by a cache if that fits, and else by sorting all cells
// through a scratch file. The boxes must be read with the Job that it returns.
func (j *Job) regrid(ctx context.Context, s Source, t nd.Type, grid, outer nd.Grid) (_ filler, rest *Job, done func(), err error) {
	j.foresee(s.Dataset)
	g := j.grain(s.Dataset)
	times, _ := g.cost(grid)
	_, live := g.cost(outer)
	cell := j.footprint(s.Info().Type, nil)
	share := CacheShare(j.limit)
	// Room for the chunks that tasks are working on, too.
	cache := saturate(nd.Shape{live}.Bytes(int(cell)), nd.Shape(g.grid).Bytes(int(cell))*int64(j.workers+1))
	switch {
	case times == 1 || g.plain && times <= 4:
		return s.read, j, func() {}, nil
	case !g.plain && cache+cache/4 <= share:
		return s.read, j.Cached(NewCache(min(2*cache+1<<20, share)), nil), func() {}, nil
	case times <= 2:
		return s.read, j, func() {}, nil
	}
	rest = j.without(share)
	sorted := newStage(j.NewScratch(share), grid, t)
	j.Expect(g.shape.Bytes(t.Size))
	// The further a block reaches toward the grid's shape, the larger its patches.
	most := min(rest.limit/int64(2*j.workers), 64<<20) / j.footprint(t, nil)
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
