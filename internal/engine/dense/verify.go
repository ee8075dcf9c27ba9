package dense

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Verify decodes all of d, and tells damaged of each chunk that cannot be read, in order.
func (j *Job) Verify(ctx context.Context, d format.Dataset, damaged func(cells nd.Box, err error) error) error {
	return j.VerifyCounting(ctx, d, new(Tally), damaged)
}

// VerifyCounting is Verify, and adds to a tally the chunks that decode but have no checksum.
func (j *Job) VerifyCounting(ctx context.Context, d format.Dataset, tally *Tally, damaged func(cells nd.Box, err error) error) error {
	j = j.weighing(ctx, Source{Dataset: d})
	info, inner := d.Info(), j.Inner()
	if info.Shape.Cells() == 0 {
		return nil
	}
	read := func(box nd.Box) error {
		met := new(census)
		err := inner.decodeOnly(ctx, watched{d, met}, box.Selection(), nil)
		if err == nil { // or else its parts are read again
			tally.add(met)
			j.Advance(box.Shape().Bytes(info.Type.Size))
		}
		return err
	}
	// Large boxes keep all workers busy, and there are few even if most cells were never written.
	g, cells := j.grain(d), max(info.Shape.Cells()/256, 1<<26)
	if g.plain && j.weight > usualWeight { // its format cuts a run with no regard to the values
		cells = j.Limit() / 4 / j.weight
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
