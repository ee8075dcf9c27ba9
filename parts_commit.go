package ndslab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Commit makes the array durable and visible, and removes all other attempts. It
// takes one receipt for each part, in any order. The parts must be the blocks that
// come of cutting each axis right through the array. If it fails they are kept, for
// another try or for Abort.
func (p *Parts) Commit(ctx context.Context, receipts [][]byte) error {
	parts, own, boxes := make([]receipt, len(receipts)), make([][]byte, len(receipts)), make([]nd.Box, len(receipts))
	for i, text := range receipts {
		if err := unpack(text, &parts[i]); err != nil {
			return err
		}
		own[i], boxes[i] = parts[i].Own, parts[i].Box
	}
	publish := func(s partStore) error {
		if _, err := newTiling(p.ticket.Shape, boxes); err != nil {
			return err
		}
		return explainExists(s.patiently(ctx, func() error { return s.Publish(ctx, s.Place, s.opts, p.ticket.Own, own, p.ticket.Attrs) }), p.options)
	}
	// Writes of neighbouring arrays race to make the file or groups above them.
	const tries = 4
	for try := 1; ; try++ {
		err := p.with(ctx, publish)
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, storage.ErrChanged) {
			return err
		}
		if try == 1 && p.stored(ctx, parts) {
			_ = p.Abort(ctx) // at worst the attempts are leftovers
			return nil
		}
		if try == tries {
			return err
		}
	}
}

// stored reports whether the destination holds just these parts. That is the only
// trace of a Commit whose process died before it could tell of its success.
func (p *Parts) stored(ctx context.Context, parts []receipt) bool {
	a, err := OpenArray(ctx, p.location, (*Options)(&p.options))
	if err != nil {
		return false
	}
	defer a.Close()
	attrs, err := a.Attrs(ctx)
	if err != nil || !slices.Equal(a.Shape(), p.ticket.Shape) || !a.Type().Packed().Equal(p.Type().Packed()) {
		return false
	}
	if !p.ticket.sameAxes(a) {
		return false
	}
	for _, want := range p.ticket.Attrs {
		i := slices.IndexFunc(attrs, func(a Attr) bool { return a.Name == want.Name && a.Err == nil })
		if sum, err := digest(want.Value, want.Value.Type); i < 0 || err != nil || !hasDigest(attrs[i].Value, want.Value.Type, sum) {
			return false
		}
	}
	return !slices.ContainsFunc(parts, func(part receipt) bool {
		cells, err := a.Read(ctx, part.Box.Selection())
		return err != nil || !hasDigest(cells, p.Type(), part.Digest)
	})
}

// sameAxes reports whether an array has the origin and the names that were asked for.
func (k *ticket) sameAxes(a *Array) bool {
	dims := a.Dims()
	for i, name := range k.Dims {
		if name != "" && (i >= len(dims) || dims[i] != name) {
			return false
		}
	}
	origin := make([]int64, len(k.Shape))
	copy(origin, a.Origin())
	return len(k.Origin) == 0 || slices.Equal(origin, k.Origin)
}

func hasDigest(cells nd.Array, t nd.Type, want uint64) bool {
	sum, err := digest(cells, t)
	return err == nil && sum == want
}

// digest sums up the values that cells have as type t, however they lie in memory.
func digest(cells nd.Array, t nd.Type) (uint64, error) {
	sum := xxhash.New()
	if data, ok := cells.Bytes(); ok && t.IsNumber() && cells.Type.Equal(t) || cells.Shape.Cells() == 0 {
		_, _ = sum.Write(data)
		return sum.Sum64(), nil
	}
	const slab = 256 << 10 // bytes, which stay in cache
	for box := range nd.Slabs(cells.Shape, max(slab/int64(max(t.Size, 1)), 1)).Touched(cells.Shape.All()) {
		plain, err := cells.Slice(box.Intersect(cells.Shape.Box()).Selection()).Convert(t.Packed())
		if err != nil {
			return 0, err
		}
		if _, _ = sum.Write(plain.Data); plain.Heap != nil {
			_, _ = sum.Write(plain.Heap.Bytes)
		}
	}
	return sum.Sum64(), nil
}

// patiently waits for another writer's lock, as long as that writer is seen to work.
// A program that only keeps the file open may do so for ever.
func (s partStore) patiently(ctx context.Context, work func() error) error {
	const patience, pause = 10 * time.Second, 50 * time.Millisecond
	var last storage.Info
	for seen := time.Now(); ; {
		err := work()
		if !errors.Is(err, storage.ErrLocked) {
			return err
		}
		if now, _ := s.Place.Store.Stat(ctx, s.Place.Name); now.Size != last.Size || !now.ModTime.Equal(last.ModTime) {
			last, seen = now, time.Now()
		} else if time.Since(seen) > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// tiling is an array cut right through along each axis.
type tiling struct {
	edges [][]int64 // where each block starts along each axis, and the last ends
	parts []int     // for each block in C order, its place in the list of boxes
}

// newTiling fails unless the boxes are the blocks of a tiling, each once.
func newTiling(shape nd.Shape, boxes []nd.Box) (tiling, error) {
	t, counts := tiling{edges: make([][]int64, len(shape))}, make(nd.Shape, len(shape))
	wrong := fmt.Errorf("the %d parts are not the blocks of one grid over shape %v: one is missing, repeated or out of line", len(boxes), shape)
	if slices.ContainsFunc(boxes, func(b nd.Box) bool {
		return len(b.Lo) != len(shape) || len(b.Hi) != len(shape) || b.Empty() || !shape.Box().Covers(b)
	}) {
		return t, wrong
	}
	for axis, n := range shape {
		edges := []int64{0, n}
		for _, b := range boxes {
			edges = append(edges, b.Lo[axis], b.Hi[axis])
		}
		slices.Sort(edges)
		t.edges[axis] = slices.Compact(edges)
		counts[axis] = int64(len(t.edges[axis]) - 1)
	}
	if counts.Cells() != int64(len(boxes)) {
		return t, wrong
	}
	t.parts = slices.Repeat([]int{-1}, len(boxes))
	for i, b := range boxes {
		blocks := t.blocks(b)
		if len(blocks) != 1 || t.parts[blocks[0]] >= 0 {
			return t, wrong
		}
		t.parts[blocks[0]] = i
	}
	return t, nil
}

// blocks lists those that a box overlaps.
func (t tiling) blocks(box nd.Box) []int {
	blocks := []int{0}
	for axis, edges := range t.edges {
		after, _ := slices.BinarySearch(edges, box.Lo[axis]+1)
		end, _ := slices.BinarySearch(edges, box.Hi[axis])
		var longer []int
		for _, outer := range blocks {
			for i := after - 1; i < end; i++ {
				longer = append(longer, outer*(len(edges)-1)+i)
			}
		}
		blocks = longer
	}
	return blocks
}
