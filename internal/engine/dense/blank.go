package dense

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Sweeping is j for reading all of d a block at a time, and the grid of those blocks: whole
// chunks, and small enough to stay in cache at size bytes a cell. It does not depend on the workers.
func (j *Job) Sweeping(ctx context.Context, d format.Dataset, size int) (_ *Job, blocks nd.Grid, phase []int64) {
	j = j.weighing(ctx, Source{Dataset: d})
	j.estimate(d)
	g := j.grain(d)
	return j, g.grow(g.grid, g.shape, min(blockSize, j.Limit()/16)/int64(max(size, 1))), g.phase
}

// ReadWritten is Read into cells of a fixed size that are adjacent in C order. But if none of
// the selected cells was ever written, it sets only the first of them, and reports a blank.
func (j *Job) ReadWritten(ctx context.Context, d format.Dataset, sel nd.Selection, dst nd.Array) (blank bool, err error) {
	var b blanks
	if err := j.read(ctx, d, sel, target{dst: dst, routes: &routes{blanks: &b}}, nil); err != nil || b.cells == 0 {
		return false, err
	}
	first := b.parts[0].value.Data
	if b.cells == dst.Shape.Cells() && !slices.ContainsFunc(b.parts, func(pc piece) bool { return !bytes.Equal(pc.value.Data, first) }) {
		copy(dst.Data[dst.Offset:], first)
		return true, nil
	}
	for _, pc := range b.parts {
		if err := fillWith(pc.dst, pc.value); err != nil {
			return false, err
		}
	}
	return false, nil
}

// blanks is the parts of a result that have one value each, and are not yet filled.
type blanks struct {
	mu    sync.Mutex
	parts []piece
	cells int64
}

// add notes a part, whose value takes a route or is zero.
func (b *blanks) add(dst, value nd.Array, r *route) error {
	cell := nd.New(dst.Type, nil)
	if r != nil {
		value, _ = value.Refit(nil)
		if err := r.carry(cell, value); err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.parts = append(b.parts, piece{dst: dst, value: cell})
	b.cells += dst.Shape.Cells()
	return nil
}
