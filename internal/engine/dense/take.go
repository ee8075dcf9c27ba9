package dense

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Take is Read with a list of indexes, in any order and with repeats, in the
// place of sel's range on one axis. It decodes each chunk once.
func (j *Job) Take(ctx context.Context, d format.Dataset, sel nd.Selection, axis int, indexes []int64, dst nd.Array) error {
	info := d.Info()
	if axis < 0 || axis >= len(sel) || len(sel) != len(info.Shape) {
		return fmt.Errorf("%w: axis %d of %v, in shape %v", nd.ErrIndex, axis, sel, info.Shape)
	}
	if i := slices.IndexFunc(indexes, func(i int64) bool { return i < 0 || i >= info.Shape[axis] }); i >= 0 {
		return fmt.Errorf("%w: %d is outside shape %v on axis %d", nd.ErrIndex, indexes[i], info.Shape, axis)
	}
	sel = slices.Clone(sel)
	sel[axis] = nd.Range{Step: 1}
	shape := sel.Shape()
	shape[axis] = int64(len(indexes))
	dst, ok := dst.Refit(shape)
	if err := sel.Check(info.Shape); err != nil || !ok {
		return cmp.Or(err, fmt.Errorf("%w: the result must have shape %v", nd.ErrIndex, shape))
	}
	copier, err := nd.NewCopier(dst.Type, info.Type)
	if err != nil || shape.Cells() == 0 {
		return err
	}
	sel, dst = Rising(sel, dst)

	places := make([]int, len(indexes))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return cmp.Compare(indexes[a], indexes[b]) })
	g := grainOf(d)
	reach := slices.Clone(g.shape)
	reach[axis] = 1
	grid := g.grow(g.grid, reach, min(blockSize, j.Limit()/16)/Footprint(info.Type, nil))
	hold, rest := j.Split(j.Limit() / 4)
	rest = rest.Inner()

	// gather reads the cells that some indexes lie among, and picks them out.
	gather := func(ctx context.Context, at, from nd.Selection, places []int) error {
		need := Footprint(info.Type, from.Shape())
		if err := hold.Reserve(ctx, need); err != nil {
			return err
		}
		defer hold.Release(need)
		buffer := exec.NewBuffer(from.Shape().Bytes(info.Type.Size))
		defer buffer.Free()
		cells := nd.Wrap(info.Type, from.Shape(), buffer.B)
		if err := rest.Read(ctx, d, from, cells); err != nil {
			return err
		}
		at[axis] = nd.Between(0, 1)
		to := dst.Slice(at)
		cells.Shape = to.Shape
		for _, place := range places {
			to, cells := to, cells
			to.Offset += int64(place) * to.Strides[axis]
			cells.Offset += (indexes[place] - from[axis].Start) * cells.Strides[axis]
			if err := copier.Copy(to, cells); err != nil {
				return err
			}
		}
		j.Advance(int64(len(places)) * to.Shape.Bytes(to.Type.Size))
		return nil
	}
	return j.Run(ctx, func(_ context.Context, group *exec.Group) error {
		for len(places) > 0 {
			first := indexes[places[0]]
			n, _ := slices.BinarySearchFunc(places, first/grid[axis]+1, func(place int, chunk int64) int {
				return cmp.Compare(indexes[place]/grid[axis], chunk)
			})
			near := places[:n]
			sel[axis], places = nd.Between(first, indexes[near[n-1]]+1), places[n:]
			for box := range grid.Touched(sel) {
				at, from, _ := sel.Clip(box)
				if err := group.Go(func(ctx context.Context) error { return gather(ctx, at, from, near) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
