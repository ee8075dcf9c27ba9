package view

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// mapped is a dataset whose cells are each a function of another's. It restates that
// one's pieces, so the engine fetches, budgets and caches them as it does any others.
type mapped struct {
	format.Dataset
	info    format.Info
	member  string                        // the one of its records that counts, if any
	convert func(dst, src nd.Array) error // src has the type of the member, in either byte order
	owner   *mapped                       // the outermost, which stands for the function in the cache
}

func newMapped(d format.Dataset, to nd.Type, convert func(dst, src nd.Array) error) (_ *mapped, err error) {
	m := &mapped{Dataset: d, info: *d.Info(), convert: convert}
	m.owner, m.info.Type, m.info.Masks, m.info.Settings = m, to, false, nil
	m.info.Fill, err = m.values(d.Info().Fill)
	return m, err
}

func (m *mapped) Info() *format.Info { return &m.info }

// Column implements format.Dataset. Only a dataset of one column has plain cells.
func (m *mapped) Column(name string) (format.Dataset, error) {
	if _, err := m.Dataset.Column(name); err != nil {
		return nil, err
	}
	return m, nil
}

func (m *mapped) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	return m.Dataset.Plan(ctx, sel, mapper{p, m})
}

// apply maps cells of any type that the dataset plans.
func (m *mapped) apply(dst, src nd.Array) (err error) {
	if own := m.Dataset.Info().Type; !src.Type.Native().Equal(own.Native()) {
		if src, err = src.Convert(own); err != nil {
			return err
		}
	}
	if m.member != "" {
		f, ok := src.Type.Field(m.member)
		if !ok {
			return format.Markf(format.ErrNoObject, "%v has no member %q", src.Type, m.member)
		}
		src = src.Member(f)
	}
	return m.convert(dst, src)
}

// values maps cells in memory, or with no type, a zero.
func (m *mapped) values(src nd.Array) (nd.Array, error) {
	if src.Type.Kind == nd.Invalid {
		src = nd.New(m.Dataset.Info().Type, nil)
	}
	dst := nd.New(m.info.Type, src.Shape)
	return dst, m.apply(dst, src)
}

// mapper is the Planner of the dataset beneath.
type mapper struct {
	format.Planner
	*mapped
}

func (p mapper) Fill(at nd.Selection, value nd.Array) error {
	value, err := p.values(value)
	if err != nil {
		return err
	}
	return p.Planner.Fill(at, value)
}

func (p mapper) Include(at, from nd.Selection, d format.Dataset, member string) error {
	info := format.Info{Type: p.info.Type, Shape: d.Info().Shape}
	return p.Planner.Include(at, from, &mapped{Dataset: d, info: info, member: member, convert: p.apply, owner: p.owner}, "")
}

func (p mapper) Later(plan func(context.Context, format.Planner) error) error {
	return p.Planner.Later(func(ctx context.Context, later format.Planner) error { return plan(ctx, mapper{later, p.mapped}) })
}

// mappedKey keeps mapped chunks apart from the stored ones in the cache.
type mappedKey struct {
	owner *mapped
	file  any
	cells string // of a window
}

func (p mapper) key(c *format.Chunk, cells string) mappedKey {
	if c.Key == nil && len(c.Parts) > 0 {
		return mappedKey{p.owner, c.Parts[0].File, cells}
	}
	return mappedKey{p.owner, c.Key, cells}
}

func (p mapper) Chunk(at, from nd.Selection, c *format.Chunk) error {
	if c.Assemble == nil && len(c.Parts[0].Codec) == 0 {
		return p.windows(at, from, c)
	}
	size := c.Shape.Bytes(c.Type.Size)
	shown := &format.Chunk{Origin: c.Origin, Shape: c.Shape, Type: p.info.Type, Order: c.Order, Parts: slices.Clone(c.Parts), Key: p.key(c, p.member)}
	if c.Assemble == nil {
		shown.Parts[0].Size = size
	}
	shown.Assemble = func(ctx context.Context, cells nd.Array, want nd.Selection, parts [][]byte) error {
		if c.Assemble == nil {
			return p.apply(cells.Slice(want), laidOut(c, parts[0]).Slice(want))
		}
		stored := laidOut(c, make([]byte, size))
		if err := c.Assemble(ctx, stored, want, parts); err != nil {
			return err
		}
		return p.apply(cells.Slice(want), stored.Slice(want))
	}
	return p.Planner.Chunk(at, from, shown)
}

// windows cuts a chunk that is stored as it is, and so may have any size, into short runs of bytes.
func (p mapper) windows(at, from nd.Selection, c *format.Chunk) error {
	const most = 128 << 10
	blob := c.Parts[0]
	if size := c.Shape.Bytes(c.Type.Size); blob.Length < size {
		return format.Corruptf("%d bytes are stored for cells that take %d", blob.Length, size)
	}
	src := laidOut(c, nil).Slice(from)
	grid, span := slices.Repeat(nd.Grid{1}, len(from)), int64(c.Type.Size)
	for _, i := range slices.Backward(orderOf(c)) {
		stride := max(src.Strides[i], 1)
		grid[i] = min(src.Shape[i], max(most-span, 0)/stride+1)
		if span += (grid[i] - 1) * stride; grid[i] < src.Shape[i] {
			break
		}
	}
	for box := range grid.Touched(src.Shape.All()) {
		part := box.Intersect(src.Shape.Box()).Selection()
		window, length := src.Slice(part), int64(c.Type.Size)
		for i, stride := range window.Strides {
			length += (window.Shape[i] - 1) * stride
		}
		shown := &format.Chunk{
			Shape: window.Shape, Type: p.info.Type, Key: p.key(c, p.member+from.Then(part).String()),
			Parts: []format.Blob{{File: blob.File, Offset: blob.Offset + window.Offset, Length: length, Size: length}},
			Assemble: func(_ context.Context, cells nd.Array, _ nd.Selection, parts [][]byte) error {
				stored := window
				stored.Data, stored.Offset = parts[0], 0
				return p.apply(cells, stored)
			},
		}
		if err := p.Planner.Chunk(narrow(at, from, part), window.Shape.All(), shown); err != nil {
			return err
		}
	}
	return nil
}

// narrow is the part of at that a part of from fills. The two differ by axes of length 1.
func narrow(at, from, part nd.Selection) nd.Selection {
	sub, i := at.Shape().All(), 0
	for axis, r := range from {
		if r.Count == 1 {
			continue
		}
		for at[i].Count == 1 {
			i++
		}
		sub[i] = part[axis]
		i++
	}
	return at.Then(sub)
}

// orderOf lists a chunk's axes from slowest to fastest.
func orderOf(c *format.Chunk) []int {
	order := slices.Clone(c.Order)
	for axis := len(order); axis < len(c.Shape); axis++ {
		order = append(order, axis)
	}
	return order
}

// laidOut views a chunk's bytes as its cells.
func laidOut(c *format.Chunk, data []byte) nd.Array {
	cells, stride := nd.Wrap(c.Type, c.Shape, data), int64(c.Type.Size)
	for _, axis := range slices.Backward(orderOf(c)) {
		cells.Strides[axis] = stride
		stride *= c.Shape[axis]
	}
	return cells
}
