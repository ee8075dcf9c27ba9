package object

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
)

// Array is an open dense array, or a view of one.
type Array struct {
	*Handle
	Data format.Dataset

	spare atomic.Pointer[dense.Job] // that of the last read of a part, which the next need not make again
}

// Shape is the length of each axis. A scalar has none.
func (a *Array) Shape() nd.Shape { return slices.Clone(a.Data.Info().Shape) }

// MaxShape is the shape that the array may grow to.
func (a *Array) MaxShape() nd.Shape {
	info := a.Data.Info()
	if info.MaxShape == nil {
		return slices.Repeat(nd.Shape{nd.Unlimited}, len(info.Shape))
	}
	return slices.Clone(info.MaxShape)
}

// Type is the type that the cells read as.
func (a *Array) Type() nd.Type { return a.Data.Info().Type.Native() }

// Origin is the coordinates that index 0 has in a TileDB domain, or nil for zeros.
func (a *Array) Origin() []int64 { return slices.Clone(a.Data.Info().Origin) }

// Dims is the names of the axes, or nil.
func (a *Array) Dims() []string { return slices.Clone(a.Data.Info().Dims) }

// Fill is the scalar that cells never written read as.
func (a *Array) Fill() nd.Array {
	if fill := a.Data.Info().Fill; fill.Type.Kind != nd.Invalid {
		if fill, err := fill.Convert(a.Type()); err == nil {
			return fill
		}
	}
	return nd.New(a.Type(), nil)
}

// Field views one attribute of a TileDB array, or one member of records.
func (a *Array) Field(name string) (*Array, error) {
	return a.named("field "+name, func(d format.Dataset) (format.Dataset, error) { return view.Member(d, name) })
}

func (a *Array) named(name string, derive func(format.Dataset) (format.Dataset, error)) (*Array, error) {
	v, err := a.view(derive)
	if err == nil {
		v.viewNames = append(slices.Clip(a.viewNames), name)
	}
	return v, err
}

// Slice views the selected cells, without the axes in drop, which must have one index each.
func (a *Array) Slice(sel nd.Selection, drop ...int) (*Array, error) {
	sel, drop = slices.Clone(sel), slices.Clone(drop)
	return a.named(fmt.Sprint(sel, drop), func(d format.Dataset) (format.Dataset, error) { return view.Slice(d, sel, drop) })
}

func (a *Array) view(derive func(format.Dataset) (format.Dataset, error)) (*Array, error) {
	return Ask(a.Handle, func() (*Array, error) {
		data, err := derive(a.Data)
		if err != nil {
			return nil, err
		}
		h := a.Share()
		h.views = append(slices.Clip(a.views), derive)
		return &Array{Handle: h, Data: data}, nil
	})
}

// orAll is sel, or for nil, every cell.
func (a *Array) orAll(sel nd.Selection) nd.Selection {
	if sel == nil {
		return a.Data.Info().Shape.All()
	}
	return sel
}

// Read returns the selected cells, or all if sel is nil.
func (a *Array) Read(ctx context.Context, sel nd.Selection) (nd.Array, error) {
	return a.ReadAs(ctx, a.Type(), sel)
}

// ReadAs is Read with the cells converted to a type.
func (a *Array) ReadAs(ctx context.Context, t nd.Type, sel nd.Selection) (nd.Array, error) {
	sel = a.orAll(sel)
	if err := sel.Check(a.Data.Info().Shape); err != nil {
		return nd.Array{}, a.Fail(err)
	}
	dst, err := exec.Alloc(t, sel.Shape())
	if err != nil {
		return nd.Array{}, a.Fail(err)
	}
	if err := a.ReadInto(ctx, dst, sel); err != nil {
		return nd.Array{}, err
	}
	return dst, nil
}

// ReadInto fills dst with the selected cells, or all if sel is nil, converted to
// dst's type. Their shapes may differ by axes of length 1. After an error, dst
// may be partly written.
func (a *Array) ReadInto(ctx context.Context, dst nd.Array, sel nd.Selection) error {
	sel = a.orAll(sel)
	return a.into(ctx, dst, func(j *dense.Job) error { return j.Read(ctx, a.Data, sel, dst) })
}

// Take is [Array.ReadInto] with a list of indexes, in any order and with repeats,
// in the place of sel's range on one axis.
func (a *Array) Take(ctx context.Context, dst nd.Array, sel nd.Selection, axis int, indexes []int64) error {
	return a.into(ctx, dst, func(j *dense.Job) error { return j.Take(ctx, a.Data, a.orAll(sel), axis, indexes, dst) })
}

// Gather is [Array.Take] with lists on several axes.
func (a *Array) Gather(ctx context.Context, dst nd.Array, sel nd.Selection, picks []nd.Pick) error {
	return a.into(ctx, dst, func(j *dense.Job) error { return j.Gather(ctx, a.Data, a.orAll(sel), picks, dst) })
}

func (a *Array) into(ctx context.Context, dst nd.Array, read func(*dense.Job) error) error {
	return a.Use(func() error {
		if err := dst.Check(); err != nil {
			return err
		}
		// A read of a part is seldom the last, so it keeps what it decodes, and its job if that reports to nobody.
		part := dst.Shape.Cells() < view.Base(a.Data).Info().Shape.Cells()
		reusable := part && exec.ProgressOf(ctx) == nil
		var j *dense.Job
		if reusable {
			j = a.spare.Swap(nil)
		}
		if j == nil {
			if j = a.Job(ctx); part {
				j = a.Container.cached(j)
			}
			j.Expect(dst.Shape.Bytes(dst.Type.Size))
		}
		err := read(j)
		if err == nil && reusable { // a job that failed may still have memory reserved
			a.spare.Store(j)
		}
		return err
	})
}

// Block is some cells of an array, and where in it they lie.
type Block struct {
	Box   nd.Box
	Cells nd.Array
}

// Blocks reads an array of any size within the memory budget, as type t. The
// blocks, end to end, are the cells in C order. Each is valid until the next.
func (a *Array) Blocks(ctx context.Context, t nd.Type) iter.Seq2[Block, error] {
	return Sequence(func(yield func(Block) error) error {
		return a.Use(func() error {
			j := a.Job(ctx)
			j.Expect(a.Data.Info().Shape.Bytes(t.Size))
			return j.Stream(ctx, a.Data, t, func(box nd.Box, cells nd.Array) error { return yield(Block{box, cells}) })
		})
	})
}

// Select views what a field and Python indexes, either of which may be empty, pick
// from an array. An integer index drops its axis. The view must be closed too.
func (a *Array) Select(field, indexes string) (*Array, error) {
	if field != "" {
		member, err := a.Field(field)
		if err != nil || indexes == "" {
			return member, err
		}
		defer member.Close()
		a = member
	}
	if indexes == "" {
		return a.view(func(d format.Dataset) (format.Dataset, error) { return d, nil })
	}
	sel, single, err := nd.ParseSelection(indexes, a.Shape())
	if err != nil {
		return nil, a.Fail(err)
	}
	return a.Slice(sel, single...)
}
