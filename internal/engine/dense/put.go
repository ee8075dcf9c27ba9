package dense

import (
	"cmp"
	"context"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// Put is Write with a list of indexes in the place of sel's range on one axis. Of two
// cells for one index, the later counts.
func (w *Writer) Put(ctx context.Context, j *Job, sel nd.Selection, axis int, indexes []int64, cells nd.Array) error {
	const longRun = 64 << 10 // bytes, which take longer to copy than a write takes to start
	if cells.Shape.Cells() == 0 {
		return nil
	}
	sel = slices.Clone(sel)
	sel[axis] = nd.Between(0, int64(len(indexes)))
	sel, cells = Rising(sel, cells)
	runs := 0
	for rest := indexes; len(rest) > 0; rest = rest[runLength(rest):] {
		runs++
	}
	return w.call(func() error {
		if w.exact || cells.Shape.Bytes(cells.Type.Size)/int64(runs) >= longRun {
			return w.putRuns(ctx, j, sel, axis, indexes, cells)
		}
		return w.putListed(ctx, j, sel, axis, indexes, cells)
	})
}

// runLength counts the leading indexes that follow one another.
func runLength(indexes []int64) int {
	n := 1
	for n < len(indexes) && indexes[n] == indexes[n-1]+1 {
		n++
	}
	return n
}

func (w *Writer) putRuns(ctx context.Context, j *Job, sel nd.Selection, axis int, indexes []int64, cells nd.Array) error {
	part := cells.Shape.All()
	for at, n := int64(0), int64(0); at < int64(len(indexes)); at += n {
		n = int64(runLength(indexes[at:]))
		sel[axis], part[axis] = nd.Between(indexes[at], indexes[at]+n), nd.Between(at, at+n)
		if err := w.write(ctx, j, sel, cells.Slice(part)); err != nil {
			return err
		}
	}
	return nil
}

// putListed stages one patch for each chunk, with all the indexes that lie in it.
func (w *Writer) putListed(ctx context.Context, j *Job, sel nd.Selection, axis int, indexes []int64, cells nd.Array) error {
	length := w.grid[axis]
	all := make([]listed, len(indexes))
	for place, index := range indexes {
		all[place] = listed{index, int64(place)}
	}
	slices.SortFunc(all, func(a, b listed) int { return cmp.Or(cmp.Compare(a.index, b.index), cmp.Compare(b.place, a.place)) })
	all = slices.CompactFunc(all, func(a, b listed) bool { return a.index == b.index }) // which keeps the last in the list
	for len(all) > 0 {
		n, start := 1, all[0].index-all[0].index%length
		for n < len(all) && all[n].index-start < length {
			n++
		}
		span := slices.Clone(sel) // the stage keeps it
		span[axis] = nd.Between(all[0].index, all[n-1].index+1)
		w.noteWritten(span)
		for chunk := range w.grid.Touched(span) {
			if err := context.Cause(ctx); err != nil {
				return err
			}
			if err := w.stage.addListed(chunk, &span, axis, all[:n], cells); err != nil {
				return err
			}
			w.touched = true
		}
		if err := w.drainIfFull(ctx, j); err != nil {
			return err
		}
		all = all[n:]
	}
	return nil
}
