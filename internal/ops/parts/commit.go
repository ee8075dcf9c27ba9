package parts

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ndslab/ndslab/internal/object"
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
	publish := func(s destination) error {
		if _, err := newTiling(p.ticket.Shape, boxes); err != nil {
			return err
		}
		return object.Patiently(ctx, s.Place, func() error { return s.method.publish(ctx, own) })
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
	a, err := object.OpenArray(ctx, p.location, &p.options)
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
		i := slices.IndexFunc(attrs, func(a object.Attr) bool { return a.Name == want.Name && a.Err == nil })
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
func (k *ticket) sameAxes(a *object.Array) bool {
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
