package dense

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Take is [Job.Gather] with one list.
func (j *Job) Take(ctx context.Context, d format.Dataset, sel nd.Selection, axis int, indexes []int64, dst nd.Array) error {
	return j.Gather(ctx, d, sel, []nd.Pick{{Axis: axis, Indexes: indexes}}, dst)
}

// Gather is Read with lists of indexes, or masks, in the place of some of sel's ranges. It
// decodes a chunk only if a chosen cell lies in it, and once if it fits a quarter of the budget.
// It is done with them before it writes a cell, so they may lie in dst.
func (j *Job) Gather(ctx context.Context, d format.Dataset, sel nd.Selection, picks []nd.Pick, dst nd.Array) error {
	info := d.Info()
	shape, err := sel.Picked(info.Shape, picks...)
	if err != nil {
		return err
	}
	dst, ok := dst.Refit(shape)
	if !ok {
		return fmt.Errorf("%w: the result must have shape %v", nd.ErrIndex, shape)
	}
	g := &gathering{d: d, cell: info.Type.Native(), job: j}
	if g.copier, err = nd.NewCopier(dst.Type, g.cell); err != nil || shape.Cells() == 0 {
		return err
	}
	ranges := slices.Clone(sel)
	listed := listedAxes(picks)
	for _, axis := range listed {
		ranges[axis] = nd.Between(0, shape[axis])
	}
	ranges, g.dst = Rising(ranges, dst)
	g.hold, g.rest = j.Split(j.Limit() / 4)
	g.rest = g.rest.Inner()

	grain := j.gatherGrain(ctx, d, picks, g.hold.Limit())
	g.points = sortPoints(picks, grain)
	for _, axis := range listed {
		ranges[axis] = nd.Between(0, 1)
	}
	if grain.plain {
		if done, err := g.readFlat(ctx, ranges); done {
			return err
		}
	}
	return j.Run(ctx, func(_ context.Context, group *exec.Group) error { return g.plan(group, grain, ranges) })
}

func listedAxes(picks []nd.Pick) (axes []int) {
	for _, p := range picks {
		for i := range max(len(p.Mask.Shape), 1) {
			axes = append(axes, p.Axis+i)
		}
	}
	return axes
}

const (
	plainBox   = 32 << 10  // takes about as long to read as to ask for
	gatherTask = 256 << 10 // in bytes decoded
)

// gatherGrain is the boxes to read one at a time. Along a listed axis they are one chunk long,
// or less if a chunk is plain or would not fit in room.
func (j *Job) gatherGrain(ctx context.Context, d format.Dataset, picks []nd.Pick, room int64) grain {
	g, cell := grainOf(d), max(Footprint(d.Info().Type, nil), 1)
	most := min(blockSize, j.Limit()/16) / cell
	switch chunk := g.clip(g.grid).Cells(); {
	case g.plain:
		g.grid = g.grow(g.grid, g.shape, min(plainBox/cell, most))
	case chunk > min(8*plainBox/cell, most) && isPlainAt(ctx, d, picks):
		g = g.cut(min(plainBox/cell, most))
		g.plain = true
	case chunk > min(room/cell, mostInBox): // to decode it a few times is better than to fail
		g = g.cut(min(room/cell, mostInBox))
	}
	reach := slices.Clone(g.shape)
	for _, axis := range listedAxes(picks) {
		reach[axis] = 1
	}
	g.grid = g.grow(g.grid, reach, most)
	return g
}

// isPlainAt says that the chunk of the first point can be read in parts, as no codec lies over its cells.
func isPlainAt(ctx context.Context, d format.Dataset, picks []nd.Pick) bool {
	info := d.Info()
	if len(info.Codec) > 0 || info.Chunks == nil {
		return false
	}
	chunk := info.Chunks.Box()
	for _, p := range picks {
		if p.Mask.Shape != nil { // for which the first chunk stands
			continue
		}
		start := p.Indexes[0] - p.Indexes[0]%info.Chunks[p.Axis]
		chunk.Lo[p.Axis], chunk.Hi[p.Axis] = start, start+info.Chunks[p.Axis]
	}
	p := newProbe(ctx, d, chunk)
	defer p.close()
	// Any real failure comes again in the read.
	return d.Plan(ctx, p.want.Selection(), p) == nil && p.chunk != nil && isPlain(p.chunk) && p.chunk.Order == nil
}

// gathering is one Gather under way.
type gathering struct {
	d      format.Dataset
	cell   nd.Type
	dst    nd.Array
	copier *nd.Copier
	points []points

	job, rest *Job
	hold      *exec.Budget // for the boxes that cells are picked from
}

// visit is the chosen cells of one box of the grain.
type visit struct {
	at, from nd.Selection // on listed axes, at has only index 0, and from spans the clusters
	clusters []*cluster   // one of each set of points
}

// plan starts tasks for the boxes that hold chosen cells. On listed axes, ranges has only index 0.
func (g *gathering) plan(group *exec.Group, grain grain, ranges nd.Selection) error {
	var visits []visit
	var weight int64
	flush := func() error {
		batch := visits
		visits, weight = nil, 0
		return group.Go(func(ctx context.Context) error { return g.visitAll(ctx, batch) })
	}
	cost := grain.clip(grain.grid).Bytes(g.cell.Size)
	for clusters := range combinations(g.points) {
		for box := range grain.grid.Phased(ranges, grain.phase) {
			at, from, _ := ranges.Clip(box)
			for k, c := range clusters {
				for i, l := range g.points[k].lists {
					from[l.axis] = nd.Between(c.bounds.Lo[i], c.bounds.Hi[i])
				}
			}
			visits = append(visits, visit{at, from, clusters})
			if grain.plain {
				cost = from.Shape().Bytes(g.cell.Size)
			}
			// A remote task is one round of requests, so that the most are in flight.
			if weight += saturate(callCost, cost); weight < gatherTask && g.job.Traits().Requests == 0 {
				continue
			}
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// visitAll reads the points that are alone in their boxes straight into the result, with one plan.
func (g *gathering) visitAll(ctx context.Context, visits []visit) error {
	var alone []request
	var size int64
	for _, v := range visits {
		to, count := g.dst.Slice(v.at), int64(1)
		for _, c := range v.clusters {
			count *= c.count
		}
		size += count * to.Shape.Bytes(to.Type.Size)
		if count > 1 {
			if err := g.visit(ctx, v, to); err != nil {
				return err
			}
			continue
		}
		for k, c := range v.clusters {
			to.Offset += int64(c.points[0].place) * to.Strides[g.points[k].lists[0].axis]
		}
		alone = append(alone, request{v.from, to})
	}
	defer g.job.Advance(size)
	return g.rest.readParts(ctx, g.d, alone)
}

// visit reads the cells that some points lie among, and picks them out.
func (g *gathering) visit(ctx context.Context, v visit, to nd.Array) error {
	shape := v.from.Shape()
	need := Footprint(g.cell, shape)
	if err := g.hold.Reserve(ctx, need); err != nil {
		return err
	}
	defer g.hold.Release(need)
	buffer := exec.NewBuffer(shape.Bytes(g.cell.Size))
	defer buffer.Free()
	if g.cell.Contains(isRecord) { // padding is copied with the members
		clear(buffer.B)
	}
	cells := nd.Wrap(g.cell, shape, buffer.B)
	if err := g.rest.Read(ctx, g.d, v.from, cells); err != nil {
		return err
	}
	cells.Shape = to.Shape
	return g.job.Compute(func() error { return g.scatter(to, cells, v.clusters) })
}

// scatter copies the cells of src to dst for each combination of the clusters' points.
// The two views are those of a point at the low corner of the box, and first in the result.
func (g *gathering) scatter(dst, src nd.Array, clusters []*cluster) error {
	const few = 16 // runs, which take less time to move than a copy takes to start
	if len(clusters) == 0 {
		return g.copier.Copy(dst, src)
	}
	c, set := clusters[0], &g.points[len(g.points)-len(clusters)]
	outer, size := adjacent(&dst, &src)
	// Points that lie side by side in the result make the better inner loop.
	inner := c.count >= few && dst.Strides[set.lists[0].axis] == size
	direct := len(clusters) == 1 && g.copier.Verbatim() && (outer.Cells() <= few || inner)
	for jumps := range set.jumps(c, dst.Strides, src.Strides) {
		if direct {
			moveRuns(&dst, &src, outer, size, jump{dst.Offset, src.Offset}, jumps)
			continue
		}
		for _, by := range jumps {
			dst, src := dst, src
			dst.Offset += by.dst
			src.Offset += by.src
			if err := g.scatter(dst, src, clusters[1:]); err != nil {
				return err
			}
		}
	}
	return nil
}

// adjacent finds the bytes that lie end to end in two views of one shape, and the axes outside those runs.
func adjacent(dst, src *nd.Array) (outer nd.Shape, size int64) {
	outer, size = dst.Shape, int64(dst.Type.Size)
	for i := len(outer) - 1; i >= 0 && (outer[i] == 1 || dst.Strides[i] == size && src.Strides[i] == size); i-- {
		outer, size = outer[:i], size*outer[i]
	}
	return outer, size
}

// moveRuns copies the runs of a view at each of many jumps from its start.
func moveRuns(dst, src *nd.Array, outer nd.Shape, size int64, start jump, jumps []jump) {
	if last := len(outer) - 1; last >= 0 {
		for i := range outer[last] {
			moveRuns(dst, src, outer[:last], size, jump{start.dst + i*dst.Strides[last], start.src + i*src.Strides[last]}, jumps)
		}
		return
	}
	to, from := dst.Data, src.Data
	for _, by := range jumps {
		d, s := start.dst+by.dst, start.src+by.src
		switch size { // a copy of a constant size is one instruction
		case 1:
			to[d] = from[s]
		case 2:
			*(*[2]byte)(to[d:]) = [2]byte(from[s:])
		case 4:
			*(*[4]byte)(to[d:]) = [4]byte(from[s:])
		case 8:
			*(*[8]byte)(to[d:]) = [8]byte(from[s:])
		default:
			copy(to[d:d+size], from[s:])
		}
	}
}
