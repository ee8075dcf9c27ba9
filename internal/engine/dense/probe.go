package dense

import (
	"context"
	"errors"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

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
	checks   []confirmation // to make once the chunk has been read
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

func (p *probe) Confirm(watch *storage.Watch, check func(context.Context) error) {
	p.checks = append(p.checks, confirmation{watch, check})
}

func (p *probe) close() {
	for _, release := range slices.Backward(p.cleanups) {
		release()
	}
}
