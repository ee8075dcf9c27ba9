package dense

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Copy writes all of src into a new array of the same shape.
func (j *Job) Copy(ctx context.Context, w format.ArrayWriter, src Source) error {
	return j.CopyBox(ctx, w, src, w.Info().Shape.Box())
}

// CopyBox writes a box of src into an array of the same shape. The box is one that the array's Begin takes.
func (j *Job) CopyBox(ctx context.Context, w format.ArrayWriter, src Source, box nd.Box) error {
	info, layout := w.Info(), w.Layout()
	if box.Empty() {
		return nil
	}
	j = j.weighing(ctx, src)
	j.estimate(w)
	outer := layout.Grid
	if info.Shards != nil {
		outer = nd.Grid(info.Shards)
	}
	fill, j, done, err := j.regrid(ctx, src, info.Type, layout.Grid, outer)
	if err != nil {
		return err
	}
	defer done()
	s := supply{fill: fill, reads: true, skipFill: layout.Skips}
	// Salvage must decode to find the damage.
	if from := src.Info(); src.Damaged == nil && src.Revise == nil && from.Type.Equal(info.Type) && slices.Equal(from.Chunks, nd.Shape(layout.Grid)) {
		s.move = (&mover{from: src, most: writeMemory(w, j.weight)}).move
	}
	return j.writeBox(ctx, w, box, s)
}

// mover finds chunks that can go from one array to another undecoded.
type mover struct {
	from Source
	most int64 // the memory reserved for a chunk
	// Asking costs a lookup, and is given up if the answer is nearly always no.
	refused, accepted atomic.Int64
}

func (m *mover) move(ctx context.Context, b format.Batch, chunk nd.Box, held *lease) (*format.Payload, error) {
	if m.refused.Load() > 8*(1+m.accepted.Load()) {
		return nil, nil
	}
	p := newProbe(ctx, m.from, chunk)
	defer p.close()
	switch err := m.from.Plan(ctx, p.want.Selection(), p); {
	case errors.Is(err, errNotOneChunk) || err == nil && p.chunk == nil:
		return nil, nil
	case err != nil:
		return nil, m.from.blame(err)
	}
	var size int64
	for _, part := range p.chunk.Parts {
		size = saturate(size, part.Length)
	}
	if size > m.most || p.cut || !b.Accepts(p.chunk) {
		m.refused.Add(1)
		return nil, nil
	}
	m.accepted.Add(1)
	data, err := readBlobs(ctx, p.chunk.Parts, held)
	payload := &format.Payload{From: p.chunk}
	for _, d := range data {
		payload.Parts = append(payload.Parts, format.Part{Data: d})
	}
	return payload, m.from.blame(err)
}

var errNotOneChunk = errors.New("not one whole chunk")

// probe is a Planner that only asks whether a box is one stored chunk, from its first cell.
type probe struct {
	ctx      context.Context
	shape    nd.Shape
	whole    *format.Info
	depth    int
	want     nd.Box
	chunk    *format.Chunk
	cut      bool // past the array's edge, the chunk may hold other cells than fill values
	cleanups []func()
}

func newProbe(ctx context.Context, d format.Dataset, chunk nd.Box) *probe {
	return &probe{ctx: ctx, shape: chunk.Shape(), whole: d.Info(), want: chunk.Intersect(d.Info().Shape.Box())}
}

func (p *probe) Chunk(at, from nd.Selection, c *format.Chunk) error {
	all := p.want.Shape().All()
	if !slices.Equal(at, all) || !slices.Equal(from, all) || !slices.Equal(c.Shape, p.shape) {
		return errNotOneChunk
	}
	p.chunk = c
	return nil
}

func (p *probe) Fill(nd.Selection, nd.Array) error { return errNotOneChunk }

func (p *probe) Include(at, from nd.Selection, d format.Dataset, member string) error {
	rising := !slices.ContainsFunc(from, func(r nd.Range) bool { return r.Step != 1 })
	if member != "" || !rising || !slices.Equal(at, p.want.Shape().All()) || !slices.Equal(from.Shape(), at.Shape()) ||
		!d.Info().Type.Equal(p.whole.Type) || p.depth == maxDepth {
		return errNotOneChunk
	}
	for i, n := range p.want.Shape() {
		if n < p.shape[i] && (from[i].Start+n < d.Info().Shape[i] || !slices.Equal(d.Info().Fill.Data, p.whole.Fill.Data)) {
			p.cut = true
		}
	}
	p.depth++
	return d.Plan(p.ctx, from, p)
}

func (p *probe) Later(plan func(context.Context, format.Planner) error) error { return plan(p.ctx, p) }
func (p *probe) Cleanup(release func())                                       { p.cleanups = append(p.cleanups, release) }

func (p *probe) close() {
	for _, release := range slices.Backward(p.cleanups) {
		release()
	}
}
