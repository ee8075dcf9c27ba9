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
	return payload, m.from.blame(confirm(ctx, p.checks, err))
}
