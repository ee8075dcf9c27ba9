package dense

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// filler puts the cells of a box, which lies within one chunk, into dst.
type filler func(ctx context.Context, j *Job, box nd.Box, dst nd.Array) error

// supply is where a write gets its cells.
type supply struct {
	fill  filler
	reads bool // fill needs memory of its own
	// move, if set, may give a chunk's payload as it is already stored.
	move func(ctx context.Context, b format.Batch, chunk nd.Box, held *lease) (*format.Payload, error)
	// skipFill leaves out chunks that hold only the fill value.
	skipFill bool
	// weight is that of cells from memory. They may be a small part of a chunk, so
	// it can keep all other chunks waiting, but refuses none.
	weight int64
}

// writeMemory is what one chunk takes on its way to storage: its cells, and the
// input and output of one codec at a time.
func writeMemory(w format.ArrayWriter, weight int64) int64 {
	size := saturate(weighedSize(w.Info().Type, nd.Shape(w.Layout().Grid), weight), 0)
	return 3*size + size/8 + 1<<10
}

// WriteChunks writes a box of whole chunks. Workers call gather for the cells of each.
func (j *Job) WriteChunks(ctx context.Context, w format.ArrayWriter, box nd.Box, gather func(box nd.Box, dst nd.Array) error) error {
	return j.writeBox(ctx, w, box, supply{fill: func(_ context.Context, _ *Job, box nd.Box, dst nd.Array) error { return gather(box, dst) }})
}

// writeBox writes one batch. Chunks are gathered and encoded on all workers, put
// in order, and then written on all workers again.
func (j *Job) writeBox(ctx context.Context, w format.ArrayWriter, box nd.Box, src supply) error {
	need, share := writeMemory(w, j.weight), j.Limit()
	if src.reads {
		share /= 2
	}
	if err := j.Part(share).Fits(need); err != nil {
		return fmt.Errorf("chunks of %v: %w", nd.Shape(w.Layout().Grid), err)
	}
	need = max(need, min(writeMemory(w, src.weight), share))
	// Beyond a few chunks for each task, more in flight only pushes them out of cache.
	inFlight := int64(2*j.Tasks() + 2)
	length := max(min(j.seriesLength(w, box), share/need/inFlight), 1)
	hold, rest := j.Split(min(share, need*length*inFlight))
	batch, err := w.Begin(ctx, box)
	if err != nil {
		return err
	}
	b := &batchWrite{Job: j, inner: rest.Inner(), hold: hold, need: need, info: w.Info(), batch: batch, box: box, supply: src}
	err = j.Run(ctx, func(_ context.Context, g *exec.Group) error {
		var series []*outgoing
		start := func() error {
			chunks := series
			series = nil
			if err := g.Reserve(hold, need*int64(len(chunks))); err != nil {
				return err
			}
			return g.Go(func(ctx context.Context) error { return b.writeSeries(ctx, chunks) })
		}
		turn := 0
		for chunk := range batch.Chunks() {
			series = append(series, &outgoing{turn: turn, chunk: chunk.Clone()})
			if turn++; int64(len(series)) < length {
				continue
			}
			if err := start(); err != nil {
				return err
			}
		}
		if series == nil {
			return nil
		}
		return start()
	})
	if err != nil {
		return err
	}
	return batch.Finish(ctx)
}

// seriesLength is how many chunks of a box one task should take. A remote task is one request.
func (j *Job) seriesLength(w format.ArrayWriter, box nd.Box) int64 {
	if j.Traits().Requests > 0 {
		return 1
	}
	grid := w.Layout().Grid
	return codec.SeriesLength(weighedSize(w.Info().Type, nd.Shape(grid), j.weight), grid.Counts(box.Shape()).Cells())
}

type batchWrite struct {
	*Job
	supply
	inner *Job
	hold  *exec.Budget
	need  int64
	info  *format.Info
	batch format.Batch
	box   nd.Box
	order exec.Turns[*outgoing]
}

// outgoing is one chunk of a batch.
type outgoing struct {
	turn    int
	chunk   nd.Box
	held    lease
	payload *format.Payload
	write   func(context.Context) error
}

func (b *batchWrite) writeSeries(ctx context.Context, chunks []*outgoing) error {
	var series *codec.Series
	if len(chunks) > 1 {
		series = new(codec.Series)
	}
	for _, out := range chunks {
		if err := cmp.Or(b.write(ctx, out, series), context.Cause(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (b *batchWrite) write(ctx context.Context, out *outgoing, series *codec.Series) error {
	if err := b.prepare(ctx, out, series); err != nil {
		return err
	}
	var due []*outgoing
	err := b.order.Done(out.turn, out, func(o *outgoing) (err error) {
		o.write, err = b.batch.Put(o.chunk, o.payload)
		due = append(due, o)
		return err
	})
	for _, o := range due {
		if err == nil && o.write != nil {
			err = o.write(ctx)
		}
		o.held.free()
		b.hold.Release(b.need)
		b.Advance(o.chunk.Intersect(b.box).Shape().Bytes(b.info.Type.Size))
	}
	return err
}

// prepare makes a chunk's payload.
func (b *batchWrite) prepare(ctx context.Context, out *outgoing, series *codec.Series) (err error) {
	if b.move != nil {
		if out.payload, err = b.move(ctx, b.batch, out.chunk, &out.held); err != nil || out.payload != nil {
			return err
		}
	}
	shape, part := out.chunk.Shape(), out.chunk.Intersect(b.box)
	var gathered lease
	defer gathered.free()
	cells := nd.Wrap(b.info.Type, shape, gathered.take(shape.Bytes(b.info.Type.Size)))
	// Padding within records must not carry the last user's bytes into the file.
	if b.info.Type.Contains(isRecord) {
		clear(cells.Data)
	}
	for _, outside := range out.chunk.Subtract(part) {
		if err := fillWith(cells.Slice(outside.Within(out.chunk.Lo)), b.info.Fill); err != nil {
			return err
		}
	}
	if err := b.fill(ctx, b.inner, part, cells.Slice(part.Within(out.chunk.Lo))); err != nil {
		return err
	}
	if b.skipFill && onlyFill(cells, b.info.Fill) {
		return nil
	}
	return b.Compute(func() error {
		if out.payload, err = b.batch.Split(ctx, out.chunk, cells); err != nil {
			return err
		}
		// The next chunk finds the cells' buffer in cache, unless a part that is not encoded may lie in it.
		if slices.ContainsFunc(out.payload.Parts, func(p format.Part) bool { return len(p.Codec) == 0 }) {
			out.held, gathered = append(out.held, gathered...), nil
		}
		return encode(out.payload.Parts, &out.held, series)
	})
}

// encode replaces the data of each part with its encoding.
func encode(parts []format.Part, held *lease, series *codec.Series) error {
	for i := range parts {
		part := &parts[i]
		var last *exec.Buffer
		for _, c := range part.Codec {
			next := exec.NewBuffer(int64(c.Bound(len(part.Data))))
			n, err := series.Encode(c, next.B, part.Data)
			if err != nil {
				return err
			}
			last.Free()
			last, part.Data = next, next.B[:n]
		}
		*held = append(*held, last)
		series = nil // the other parts are not like the first
	}
	return nil
}

// fillWith sets every cell of dst to a fill value.
func fillWith(dst, fill nd.Array) error {
	if fill.Type.Kind == nd.Invalid {
		dst.Zero()
		return nil
	}
	fill, err := fill.Broadcast(dst.Shape)
	if err != nil {
		return err
	}
	return nd.Copy(dst, fill)
}

// onlyFill reports whether adjacent cells all have the very bytes of the fill value.
func onlyFill(cells, fill nd.Array) bool {
	one, size := nd.New(cells.Type, nil), cells.Type.Size
	return !cells.Type.HasSpans() && fillWith(one, fill) == nil && slices.Equal(cells.Data[:size], one.Data) &&
		string(cells.Data[size:]) == string(cells.Data[:len(cells.Data)-size])
}
