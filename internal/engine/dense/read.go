package dense

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Read fills dst with the selected cells of d, converted to dst's type.
func (j *Job) Read(ctx context.Context, d format.Dataset, sel nd.Selection, dst nd.Array) error {
	info := d.Info()
	if err := sel.Check(info.Shape); err != nil {
		return err
	}
	t := target{dst: dst, routes: j.routes.to(dst.Type), whole: true}
	if !hasShape(sel, dst.Shape) {
		var ok bool
		if t.dst, ok = dst.Refit(sel.Shape()); !ok {
			return fmt.Errorf("%w: %v has shape %v, not %v", nd.ErrIndex, sel, sel.Shape(), dst.Shape)
		}
	}
	if _, err := t.routes.find(dst.Type, info.Type); err != nil {
		return err
	}
	return j.read(ctx, d, sel, t, nil)
}

func hasShape(sel nd.Selection, shape nd.Shape) bool {
	return slices.EqualFunc(sel, shape, func(r nd.Range, n int64) bool { return r.Count == n })
}

// request is some cells to read, and a view of their shape to fill.
type request struct {
	from nd.Selection
	dst  nd.Array
}

// readParts is Read for several small selections, which share the cost of starting one.
func (j *Job) readParts(ctx context.Context, d format.Dataset, parts []request) error {
	routes := new(routes)
	return reading{Job: j, taskSize: maxTask}.scope(ctx, target{routes: routes}, func(ctx context.Context, p format.Planner) error {
		for _, one := range parts {
			inner := planner{p.(*planner).queue, target{dst: one.dst, routes: routes}}
			if err := inner.plan(ctx, d, one.from); err != nil {
				return err
			}
		}
		return nil
	})
}

// maxTask is the most bytes that a task decodes. With more, workers read too far apart for the kernel to read ahead.
const maxTask = 4 << 20

// decodeOnly does all that Read does, but keeps nothing. With a scale, it only weighs.
func (j *Job) decodeOnly(ctx context.Context, d format.Dataset, sel nd.Selection, s *scale) error {
	nowhere := nd.Array{Type: d.Info().Type, Shape: sel.Shape(), Strides: make([]int64, len(sel))}
	return j.read(ctx, d, sel, target{dst: nowhere, routes: &routes{discard: true}}, s)
}

func (j *Job) read(ctx context.Context, d format.Dataset, sel nd.Selection, t target, s *scale) error {
	size := t.dst.Shape.Bytes(d.Info().Type.Size)
	r := reading{Job: j, taskSize: min(max(size/int64(16*j.Workers()), 64<<10), maxTask), scale: s}
	if t.whole && j.Workers() > 1 {
		result, _ := t.dst.Bytes()
		r.result, r.origin = exec.NewFresh(result), t.dst.Offset
	}
	return r.scope(ctx, t, func(ctx context.Context, p format.Planner) error {
		return p.(*planner).plan(ctx, d, sel)
	})
}

// reading is one read under way.
type reading struct {
	*Job
	taskSize int64       // small enough to share the work evenly
	result   *exec.Fresh // nil if it is small, or has gaps
	origin   int64       // of the result in its array's data
	scale    *scale      // nil unless the chunks are only to be weighed
}

// target is where a plan's cells go, and how.
type target struct {
	dst     nd.Array
	routes  *routes
	planned *format.Info // of the dataset that is being planned
	depth   int          // how many datasets include this one
	whole   bool         // dst is all that the read is for
}

// scope runs a plan, waits for its pieces, and then runs its cleanups.
func (r reading) scope(ctx context.Context, t target, plan func(context.Context, format.Planner) error) error {
	s := &struct { // one allocation, since a small read is little else
		queue   queue
		planner planner
		checks  [1]confirmation
	}{queue: queue{reading: r, ctx: ctx}, planner: planner{target: t}}
	q := &s.queue
	q.checks, s.planner.queue = s.checks[:0], q
	defer func() {
		for _, release := range slices.Backward(q.cleanups) {
			release()
		}
	}()
	err := q.finish(exec.Guard(func() error { return plan(ctx, &s.planner) }))
	return confirm(ctx, q.checks, err)
}

// planner is the engine's format.Planner.
type planner struct {
	*queue
	target
}

// plan asks d for its pieces. Formats see only rising selections: a falling axis
// is read the right way round into a mirrored view of the result.
func (p *planner) plan(ctx context.Context, d format.Dataset, sel nd.Selection) error {
	if p.dst.Shape.Cells() == 0 {
		return nil
	}
	p.planned = d.Info()
	sel, p.dst = Rising(sel, p.dst)
	return d.Plan(ctx, sel, p)
}

// Rising mirrors the falling axes of a selection, and those of its cells to match.
func Rising(sel nd.Selection, cells nd.Array) (nd.Selection, nd.Array) {
	if !slices.ContainsFunc(sel, func(r nd.Range) bool { return r.Step < 0 || r.Step > 1 && r.Count <= 1 }) {
		return sel, cells
	}
	sel, mirror := slices.Clone(sel), cells.Shape.All()
	for i, r := range sel {
		if r.Count <= 1 {
			sel[i].Step = 1
		} else if r.Step < 0 {
			sel[i].Start, sel[i].Step = r.Last(), -r.Step
			mirror[i].Start, mirror[i].Step = r.Count-1, -1
		}
	}
	return sel, cells.Slice(mirror)
}

func falls(r nd.Range) bool { return r.Step < 0 }

// view is the part of the result that a piece fills. A format's mistake here
// would overwrite other cells, so nothing is taken on trust.
func (p *planner) view(at, from nd.Selection, within nd.Shape) (nd.Array, error) {
	if at.Check(p.dst.Shape) == nil && from.Check(within) == nil {
		if hasShape(at, p.dst.Shape) && hasShape(from, p.dst.Shape) && !slices.ContainsFunc(at, falls) {
			return p.dst, nil
		}
		if dst, ok := p.dst.Slice(at).Refit(from.Shape()); ok {
			return dst, nil
		}
	}
	return nd.Array{}, format.Corruptf("cells %v of %v cannot fill %v of %v", from, within, at, p.dst.Shape)
}

func (p *planner) Chunk(at, from nd.Selection, c *format.Chunk) error {
	dst, err := p.view(at, from, c.Shape)
	if err != nil || dst.Shape.Cells() == 0 || p.scale != nil && p.scale.addStated(c) {
		return err
	}
	route, err := p.routes.find(dst.Type, c.Type)
	if err != nil {
		return err
	}
	pc := piece{dst: dst, from: from, chunk: c, route: route}
	if isPlain(c) {
		if done, err := p.readAlone(&pc); done {
			return err
		}
		return pc.windows(p.queue)
	}
	// To copy a few cached cells costs less than to make a task of them.
	if size := dst.Shape.Bytes(dst.Type.Size); p.cache != nil && size <= pieceOverhead {
		if served, err := p.cache.serveOne(&pc); served {
			p.Advance(size)
			return err
		}
	}
	return p.add(pc.encoded(p.Job))
}

// isPlain says that a chunk's cells lie in its file as they are.
func isPlain(c *format.Chunk) bool { return c.Assemble == nil && len(c.Parts[0].Codec) == 0 }

// mostAlone is how many pieces take less time to read in turn than to share among workers.
const mostAlone = 16

// readAlone reads a piece of a plain chunk at once, if it is a short run of the result's bytes. It
// must be all that the plan has, or one of a few local ones that could not share a fetch.
func (p *planner) readAlone(pc *piece) (done bool, _ error) {
	c, blob := pc.chunk, &pc.chunk.Parts[0]
	if !p.whole || !pc.route.verbatim() || c.Order != nil {
		return false, nil
	}
	cells, all := pc.dst.Shape.Cells(), p.dst.Shape.Cells()
	size := int64(c.Type.Size)
	few := all/mostAlone <= cells && blob.Length-cells*size > p.gap() && p.Traits().Requests == 0
	if all*size > leastShared || cells < all && !few {
		return false, nil
	}
	dst, adjacent := pc.dst.Bytes()
	if !adjacent {
		return false, nil
	}
	first, last := int64(0), int64(0)
	for i, r := range pc.from {
		first, last = first*c.Shape[i]+r.Start, last*c.Shape[i]+r.Last()
	}
	if (last-first+1)*size != int64(len(dst)) || blob.Length < c.Shape.Bytes(c.Type.Size) {
		return false, nil
	}
	defer p.Advance(int64(len(dst)))
	return true, pc.fail(blob.File.ReadAt(p.ctx, dst, blob.Offset+first*size))
}

func (p *planner) Fill(at nd.Selection, value nd.Array) error {
	dst, err := p.view(at, at, p.dst.Shape)
	if p.scale != nil && value.Heap != nil {
		p.scale.add(int64(len(value.Heap.Bytes)), value.Shape)
	}
	if err != nil || p.routes.discard {
		p.Advance(dst.Shape.Bytes(dst.Type.Size))
		return err
	}
	var route *route
	if value.Type.Kind != nd.Invalid {
		if route, err = p.routes.find(dst.Type, value.Type); err != nil {
			return err
		}
	}
	if b := p.routes.blanks; b != nil && value.Shape.Cells() == 1 {
		return b.add(dst, value, route)
	}
	if route != nil {
		if value, err = value.Broadcast(dst.Shape); err != nil {
			return err
		}
	}
	for box := range nd.Slabs(dst.Shape, p.taskSize/int64(max(dst.Type.Size, 1))).Touched(dst.Shape.All()) {
		part := box.Intersect(dst.Shape.Box()).Selection()
		pc := piece{dst: dst.Slice(part), route: route}
		if route != nil {
			pc.value = value.Slice(part)
		}
		if err := p.add(pc); err != nil {
			return err
		}
	}
	return nil
}

// maxDepth bounds how deep datasets include one another. Formats stop their own
// cycles sooner, with a better message.
const maxDepth = 128

func (p *planner) Include(at, from nd.Selection, d format.Dataset, member string) error {
	if p.depth >= maxDepth {
		return format.Markf(format.ErrLimit, "arrays include one another more than %d deep", maxDepth)
	}
	dst, err := p.view(at, from, d.Info().Shape)
	if err != nil {
		return err
	}
	inner := planner{p.queue, target{dst: dst, routes: p.routes.through(member, p.planned.Type), depth: p.depth + 1}}
	return inner.plan(p.ctx, d, from)
}

func (p *planner) Later(plan func(context.Context, format.Planner) error) error {
	r, t := p.reading, p.target
	return p.start(func(ctx context.Context) error { return r.scope(ctx, t, plan) })
}

func (p *planner) Cleanup(release func()) { p.cleanups = append(p.cleanups, release) }
