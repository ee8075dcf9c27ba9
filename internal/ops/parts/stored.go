package parts

import (
	"context"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// stored reports whether the destination holds just these parts. That is the only
// trace of a Commit whose process died before it could tell of its success.
func (b *batch) stored(ctx context.Context) bool {
	first := b.writes[0]
	if first.ticket.Member == "" {
		a, err := object.OpenArray(ctx, first.location, &first.options)
		return err == nil && first.storedIn(ctx, a, b.receipts[0])
	}
	plain, err := object.OpenGroup(ctx, first.location, &first.options)
	if err != nil {
		return false
	}
	defer plain.Close()
	g, err := plain.NetCDF(ctx) // which names the axes
	if err != nil {
		return false
	}
	defer g.Close()
	links, err := g.StoredLinks(ctx)
	if err != nil || first.ticket.Fresh && len(links) != len(b.writes) || !hasAttrs(ctx, g.Handle, b.attrs) {
		return false
	}
	for i, p := range b.writes {
		a, err := object.As[*object.Array](g.Open(ctx, p.ticket.Member))
		if err != nil || !p.storedIn(ctx, a, b.receipts[i]) {
			return false
		}
	}
	return true
}

// storedIn reports whether an array, which it closes, is what the write would leave.
func (p *Parts) storedIn(ctx context.Context, a *object.Array, parts []receipt) bool {
	defer a.Close()
	asked, got := p.Type().Packed(), a.Type().Packed()
	sameType := got.Equal(asked) || got.Kind == nd.String && (asked.Kind == nd.Runes || asked.Kind == nd.Bytes)
	if !sameType || !slices.Equal(a.Shape(), p.ticket.Shape) || !p.ticket.sameAxes(a) || !hasAttrs(ctx, a.Handle, p.ticket.Attrs) {
		return false
	}
	return !slices.ContainsFunc(parts, func(part receipt) bool {
		cells, err := a.Read(ctx, part.Box.Selection())
		return err != nil || !hasDigest(cells, p.Type(), part.Digest)
	})
}

func hasAttrs(ctx context.Context, o *object.Handle, wanted []format.Attr) bool {
	attrs, err := o.Attrs(ctx)
	return err == nil && !slices.ContainsFunc(wanted, func(want format.Attr) bool {
		i := slices.IndexFunc(attrs, func(a object.Attr) bool { return a.Name == want.Name && a.Err == nil })
		sum, err := digest(want.Value, want.Value.Type)
		return i < 0 || err != nil || !hasDigest(attrs[i].Value, want.Value.Type, sum)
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
