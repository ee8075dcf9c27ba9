package concat

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// array is one array of all files, or of the first if it lacks the joined dimension.
type array struct {
	*node
	info   format.Info
	axis   int
	pieces []*piece
}

// piece is one file's part of an array.
type piece struct {
	*member
	box        nd.Box // in the array
	conversion *join.Conversion
	byChunk    format.Dataset // its cells as the array's, in chunks that the engine can cache; nil if they vary in length
}

func newArray(n *node, held *file) (*array, error) {
	c := n.container
	first, files := c.first.members[n.key], c.all
	if first.axis < 0 {
		files = []*file{c.first}
	}
	to, err := reconcile(files, n.key)
	if held != nil && first.axis >= 0 {
		to, err = &held.members[n.key].meaning, nil
	}
	if err != nil {
		return nil, err
	}
	a := &array{node: n, axis: first.axis, info: format.Info{Type: to.Type, Shape: first.across(), Dims: first.info.Dims}}
	for _, f := range files {
		p := &piece{member: f.members[n.key]}
		p.box = p.info.Shape.Box().Clone()
		// An integer that does not fit is an error when it is read, but a float would be rounded.
		whole := p.meaning.Type.Kind == nd.Int && to.Type.Kind == nd.Int && to.Packing == ""
		if p.conversion, err = p.meaning.To(to); err == nil && p.conversion == nil && !whole && !nd.Lossless(p.meaning.Type, to.Type) {
			err = fmt.Errorf("different types (%v and %v), of which the first cannot hold the second", to.Type, p.meaning.Type)
		}
		if err != nil {
			return nil, mismatch(cmp.Or(held, files[0]), f, n.key, err)
		}
		if err := a.add(p); err != nil {
			return nil, err
		}
	}
	if a.chooseStorage(to); held == nil {
		n.attrs, err = c.shared[n.key].For(to, first.meaning.Type)
	}
	return a, first.blame(err)
}

func (a *array) add(p *piece) error {
	if a.axis >= 0 {
		start := a.info.Shape[a.axis]
		if p.box.Hi[a.axis] > math.MaxInt64-start {
			return format.Markf(format.ErrLimit, "the joined axis is too long")
		}
		p.box.Lo[a.axis], p.box.Hi[a.axis] = start, start+p.box.Hi[a.axis]
		a.info.Shape[a.axis] = p.box.Hi[a.axis]
	}
	if !p.info.Type.HasSpans() && !a.info.Type.HasSpans() {
		p.byChunk = join.Converted(p.info, p.conversion, a.info.Type, p.read, p.blame)
	}
	a.pieces = append(a.pieces, p)
	return nil
}

// chooseStorage describes the array as its first piece is stored, or as the first with a
// checksum, so that a copy has no less protection than any.
func (a *array) chooseStorage(meaning *join.Meaning) {
	const smallest = 4 << 10 // bytes of a chunk that is worth keeping in a long array
	model := a.pieces[max(slices.IndexFunc(a.pieces, func(p *piece) bool { return p.info.Codec.MayCheck() }), 0)].info
	if !meaning.Made && model.Type.Native().Equal(a.info.Type) {
		a.info.Type, a.info.Fill = model.Type, model.Fill
	} else if meaning.Marker != nil && meaning.Made {
		a.info.Fill = nd.Wrap(meaning.Type, nil, meaning.Marker)
	}
	if model.Chunks != nil && (a.axis < 0 || model.Chunks.Bytes(a.info.Type.Size) >= smallest) {
		a.info.Chunks = model.Chunks
		if !model.Lossy { // a copy would lose more
			a.info.Codec = model.Codec
		}
	}
	grain, _ := model.Boxes()
	if p := a.pieces[0]; p.conversion != nil {
		grain, _ = p.byChunk.Info().Boxes()
	}
	a.info.Grain, a.info.Phase = slices.Clone(grain), make([]int64, len(grain))
	if a.info.MaxShape = slices.Clone(a.info.Shape); a.axis >= 0 {
		a.info.Grain[a.axis] = max(min(grain[a.axis], model.Shape[a.axis]), 1)
		a.info.MaxShape[a.axis] = nd.Unlimited
	}
}

func (a *array) Info() *format.Info { return &a.info }

func (a *array) Plan(_ context.Context, sel nd.Selection, planner format.Planner) error {
	pieces := a.pieces
	if a.axis >= 0 {
		r := sel[a.axis]
		pieces = pieces[sort.Search(len(pieces), func(i int) bool { return pieces[i].box.Hi[a.axis] > r.Start }):]
		pieces = pieces[:sort.Search(len(pieces), func(i int) bool { return pieces[i].box.Lo[a.axis] > r.Last() })]
	}
	for _, p := range pieces {
		if at, from, ok := sel.Clip(p.box); ok {
			if err := p.plan(at, from.Within(p.box.Lo), planner); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *piece) plan(at, from nd.Selection, planner format.Planner) error {
	if p.conversion != nil || p.byChunk != nil && (p.cells.Data != nil || p.cutsChunks(from)) {
		return planner.Include(at, from, p.byChunk, "")
	}
	return dense.LaterIn(planner, p.blame, func(ctx context.Context, planner format.Planner) error {
		a, err := openFiles.borrow(ctx, p.member)
		if err != nil {
			return err
		}
		planner.Cleanup(func() { _ = a.Close() }) // it was only read
		return planner.Include(at, from, a.Data, "")
	})
}

// cutsChunks reports whether a selection is narrower than the chunks, whose other cells
// will likely be wanted next. They then stay cached even after the file has been closed.
func (p *piece) cutsChunks(sel nd.Selection) bool {
	for i, n := range p.info.Chunks {
		if r := sel[i]; r.Count < n && (r.Start%n != 0 || r.Last() != p.info.Shape[i]-1) {
			return true
		}
	}
	return false
}

// read implements [join.Reader].
func (m *member) read(ctx context.Context, sel nd.Selection, dst nd.Array) error {
	if m.cells.Data != nil {
		return nd.Copy(dst, m.cells.Slice(sel))
	}
	a, err := openFiles.borrow(ctx, m)
	if err != nil {
		return err
	}
	defer a.Close()
	return join.ReaderOf(a)(ctx, sel, dst)
}
