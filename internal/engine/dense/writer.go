package dense

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Writer takes any selections of an array, in any order, and gives its format
// whole chunks. Parts of chunks wait in a stage until the rest has come. It is
// for one goroutine.
type Writer struct {
	to      format.ArrayWriter
	grid    nd.Grid
	stage   *stage
	exact   bool     // write just the cells given, at once: others may be writing their neighbours
	written nd.Box   // around all that was given
	stored  nd.Shape // the shape that it had, unless it is new
	touched bool     // the call under way has changed it
	oldRows int64    // the length of the first axis before any Append, or -1
}

// StageShare is the part of a job's budget that the log of its Writers may take.
func (j *Job) StageShare() int64 { return j.Limit() / 4 }

// NewWriter starts writing an array, which is new if fresh. Several Writers may share a log.
// A call that fails has changed nothing, unless its error is a format.Partial.
func NewWriter(to format.ArrayWriter, log *exec.Scratch, fresh bool) *Writer {
	layout := to.Layout()
	w := &Writer{grid: layout.Grid, exact: layout.Exact && !fresh, oldRows: -1, stage: newStage(log, layout.Grid, to.Info().Type)}
	w.to = noting{to, &w.touched}
	if !fresh {
		w.stored = to.Info().Shape
	}
	return w
}

// noting notes when a batch has begun, after which a failure leaves a part of it.
type noting struct {
	format.ArrayWriter
	touched *bool
}

func (n noting) Begin(ctx context.Context, box nd.Box) (format.Batch, error) {
	b, err := n.ArrayWriter.Begin(ctx, box)
	*n.touched = *n.touched || err == nil
	return b, err
}

// call runs one call of the Writer's, and says so if it fails half way.
func (w *Writer) call(work func() error) error {
	w.touched = false
	err := work()
	if err != nil && w.touched {
		return format.Partial{Cause: err}
	}
	return err
}

// Info describes the array as it now is.
func (w *Writer) Info() *format.Info { return w.to.Info() }

// Write sets the selected cells. The caller has checked sel, and given cells its shape.
func (w *Writer) Write(ctx context.Context, j *Job, sel nd.Selection, cells nd.Array) error {
	return w.call(func() error { return w.write(ctx, j, sel, cells) })
}

func (w *Writer) write(ctx context.Context, j *Job, sel nd.Selection, cells nd.Array) error {
	if cells.Shape.Cells() == 0 {
		return nil
	}
	sel, cells = Rising(slices.Clone(sel), cells) // the stage keeps it
	if w.exact {
		return w.writeExact(ctx, j, sel, cells)
	}
	w.noteWritten(sel)
	ready, ok := w.ready(sel)
	if ok {
		if err := w.flush(ctx, j, ready, sel, cells); err != nil {
			return err
		}
	}
	for chunk := range w.grid.Touched(sel) {
		if ok && ready.Overlaps(chunk) {
			continue
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := w.stage.add(chunk, &sel, cells); err != nil {
			return err
		}
		w.touched = true
	}
	return w.drainIfFull(ctx, j)
}

func (w *Writer) noteWritten(sel nd.Selection) {
	bounds := sel.Bounds()
	if w.written.Lo == nil {
		w.written = bounds
	}
	w.written = w.written.Union(bounds)
}

func (w *Writer) drainIfFull(ctx context.Context, j *Job) error {
	const patchMemory = 128 // the list of patches is not in the log
	if int64(w.stage.patches)*patchMemory > max(j.StageShare(), 16<<20) {
		return w.drain(ctx, j)
	}
	return nil
}

// ready finds a box of chunks that are complete once sel is added to the stage.
func (w *Writer) ready(sel nd.Selection) (box nd.Box, ok bool) {
	box = w.around(sel.Bounds())
	// Chunks that lack cells lie on the faces of a plain box, so peel those.
	for axis := range box.Lo {
		for _, high := range []bool{false, true} {
			if box.Empty() {
				return box, false
			}
			face, n := box.Clone(), w.grid[axis]
			if high {
				face.Lo[axis] = (box.Hi[axis] - 1) / n * n
			}
			face.Hi[axis] = min(face.Lo[axis]+n, box.Hi[axis])
			if w.complete(face, sel) {
				continue
			}
			if high {
				box.Hi[axis] = face.Lo[axis]
			} else {
				box.Lo[axis] = face.Hi[axis]
			}
		}
	}
	return box, !box.Empty() && w.complete(box, sel)
}

// around is the chunks that a box touches, as far as they lie in the array.
func (w *Writer) around(box nd.Box) nd.Box {
	last := slices.Clone(box.Hi)
	for i := range last {
		last[i]--
	}
	return w.grid.Chunk(w.grid.Index(box.Lo)).Union(w.grid.Chunk(w.grid.Index(last))).Intersect(w.Info().Shape.Box())
}

// complete reports whether no more cells are expected for the chunks of a box.
// It may be wrong, which costs only time.
func (w *Writer) complete(box nd.Box, sel nd.Selection) bool {
	expected := w.Info().Shape.Box()
	if w.oldRows >= 0 { // more rows may follow, and the old ones will not come
		expected.Lo[0], expected.Hi[0] = w.oldRows, 1<<62
	}
	for chunk := range w.grid.Touched(box.Selection()) {
		at, _, ok := sel.Clip(chunk)
		if !ok || at.Shape().Cells()+w.stage.find(chunk).cells < chunk.Intersect(expected).Shape().Cells() {
			return false
		}
	}
	return true
}

// flush writes a box of chunks: what the array held, under the staged patches,
// under the selected cells, if there are any.
func (w *Writer) flush(ctx context.Context, j *Job, box nd.Box, sel nd.Selection, cells nd.Array) error {
	covers := func(box nd.Box) bool {
		at, _, ok := sel.Clip(box)
		return cells.Type.Kind != nd.Invalid && ok && slices.Equal(at.Shape(), box.Shape())
	}
	src := supply{reads: !covers(box), weight: WeightOf(cells)}
	src.fill = func(ctx context.Context, j *Job, box nd.Box, dst nd.Array) error {
		if !covers(box) {
			if err := j.Read(ctx, w.to, box.Selection(), dst); err != nil {
				return err
			}
			if err := w.stage.apply(box, dst); err != nil || cells.Type.Kind == nd.Invalid {
				return err
			}
		}
		if at, from, ok := sel.Clip(box); ok {
			return nd.Copy(dst.Slice(from.Within(box.Lo)), cells.Slice(at))
		}
		return nil
	}
	if src.reads || len(w.stage.chunks) > 0 {
		j = j.without(j.StageShare())
	}
	if err := j.writeBox(ctx, w.to, box, src); err != nil {
		return err
	}
	if len(w.stage.chunks) > 0 {
		for chunk := range w.grid.Touched(box.Selection()) {
			w.stage.drop(chunk)
		}
	}
	return nil
}

// Flush writes every chunk that is still waiting, in as few batches as it can.
func (w *Writer) Flush(ctx context.Context, j *Job) error {
	return w.call(func() error { return w.drain(ctx, j) })
}

func (w *Writer) drain(ctx context.Context, j *Job) error {
	var boxes []nd.Box
	for c := range maps.Values(w.stage.chunks) {
		boxes = append(boxes, c.box)
	}
	for _, box := range joinBoxes(boxes) {
		box = box.Intersect(w.Info().Shape.Box())
		if w.to.Layout().Exact { // record as written no more than need be
			box = box.Intersect(w.written)
		}
		if err := w.flush(ctx, j, box, nil, nd.Array{}); err != nil {
			return err
		}
	}
	return nil
}

// joinBoxes merges neighbours along each axis in turn.
func joinBoxes(boxes []nd.Box) []nd.Box {
	if len(boxes) == 0 {
		return nil
	}
	for axis := range slices.Backward(boxes[0].Lo) {
		across := func(a, b nd.Box) int {
			for i := range a.Lo {
				if order := cmp.Or(cmp.Compare(a.Lo[i], b.Lo[i]), cmp.Compare(a.Hi[i], b.Hi[i])); i != axis && order != 0 {
					return order
				}
			}
			return 0
		}
		slices.SortFunc(boxes, func(a, b nd.Box) int { return cmp.Or(across(a, b), cmp.Compare(a.Lo[axis], b.Lo[axis])) })
		joined := boxes[:1]
		for _, b := range boxes[1:] {
			if last := &joined[len(joined)-1]; across(*last, b) == 0 && last.Hi[axis] == b.Lo[axis] {
				*last = last.Union(b)
			} else {
				joined = append(joined, b)
			}
		}
		boxes = joined
	}
	return boxes
}

// writeExact writes each box of adjacent cells as a batch of its own.
func (w *Writer) writeExact(ctx context.Context, j *Job, sel nd.Selection, cells nd.Array) error {
	const maxBoxes = 10_000
	runs := nd.Grid(sel.Shape())
	for i, r := range sel {
		if r.Step > 1 {
			runs[i] = 1
		}
	}
	if n := runs.Counts(cells.Shape).Cells(); n > maxBoxes {
		return format.Markf(format.ErrLimit, "%v is %d separate regions, and this format takes at most %d in one write; write a region with no steps", sel, n, maxBoxes)
	}
	for at := range runs.Touched(cells.Shape.All()) {
		part := sel.Then(at.Selection())
		if err := w.flush(ctx, j, part.Bounds(), part, cells.Slice(at.Selection())); err != nil {
			return err
		}
	}
	return nil
}
