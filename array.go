package ndslab

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Array is an open dense array, or a view of one.
type Array struct {
	*object
	data format.Dataset
}

// Shape is the length of each axis. A scalar has none.
func (a *Array) Shape() nd.Shape { return slices.Clone(a.data.Info().Shape) }

// Type is the type that the cells read as.
func (a *Array) Type() nd.Type { return a.data.Info().Type.Native() }

// StoredType is Type with the byte order that it has in storage.
func (a *Array) StoredType() nd.Type { return a.data.Info().Type }

// Null reports an HDF5 dataset that has a type but no space. Its shape is (0,).
func (a *Array) Null() bool { return a.data.Info().Null }

// Chunks is the shape of the blocks that are encoded together, or nil.
func (a *Array) Chunks() nd.Shape { return slices.Clone(a.data.Info().Chunks) }

// Shards is the shape of the blocks of chunks that share a file, or nil.
func (a *Array) Shards() nd.Shape { return slices.Clone(a.data.Info().Shards) }

// Codec is how chunks are encoded, such as "shuffle,gzip:4" or "none".
func (a *Array) Codec() string { return a.data.Info().Codec.String() }

// Origin is the coordinates that index 0 has in a TileDB domain, or nil for zeros.
func (a *Array) Origin() []int64 { return slices.Clone(a.data.Info().Origin) }

// Dims is the names of the axes, or nil.
func (a *Array) Dims() []string { return slices.Clone(a.data.Info().Dims) }

// Fill is the scalar that cells never written read as.
func (a *Array) Fill() nd.Array {
	if fill := a.data.Info().Fill; fill.Type.Kind != nd.Invalid {
		if fill, err := fill.Convert(a.Type()); err == nil {
			return fill
		}
	}
	return nd.New(a.Type(), nil)
}

// Field views one attribute of a TileDB array, or one member of records.
// The view must be closed too.
func (a *Array) Field(name string) (*Array, error) {
	return a.view(func() (format.Dataset, error) { return engine.Member(a.data, name) })
}

// Slice views the selected cells, without the axes in drop, which must have one
// index each. It reads nothing. The view must be closed too.
func (a *Array) Slice(sel nd.Selection, drop ...int) (*Array, error) {
	return a.view(func() (format.Dataset, error) { return engine.Slice(a.data, sel, drop) })
}

func (a *Array) view(derive func() (format.Dataset, error)) (*Array, error) {
	return ask(a.object, func() (*Array, error) {
		data, err := derive()
		if err != nil {
			return nil, err
		}
		a.container.users.Add(1)
		return &Array{object: &object{container: a.container, stored: a.stored, path: a.path}, data: data}, nil
	})
}

// orAll is sel, or for nil, every cell.
func (a *Array) orAll(sel nd.Selection) nd.Selection {
	if sel == nil {
		return a.data.Info().Shape.All()
	}
	return sel
}

// Read returns the selected cells, or all if sel is nil.
func (a *Array) Read(ctx context.Context, sel nd.Selection) (nd.Array, error) {
	return a.readAs(ctx, a.Type(), a.orAll(sel))
}

// Read returns the selected cells of a, or all if sel is nil, as values of T in
// C order. A value that T cannot hold is an error.
func Read[T nd.Element](ctx context.Context, a *Array, sel nd.Selection) ([]T, error) {
	cells, err := a.readAs(ctx, nd.TypeOf[T](), a.orAll(sel))
	if err != nil {
		return nil, err
	}
	return nd.Values[T](cells)
}

func (a *Array) readAs(ctx context.Context, t nd.Type, sel nd.Selection) (nd.Array, error) {
	if err := sel.Check(a.data.Info().Shape); err != nil {
		return nd.Array{}, a.fail(err)
	}
	dst, err := engine.Alloc(t, sel.Shape())
	if err != nil {
		return nd.Array{}, a.fail(err)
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
	return a.into(ctx, dst, func(j *engine.Job) error { return j.Read(ctx, a.data, sel, dst) })
}

// Take is [Array.ReadInto] with a list of indexes, in any order and with repeats,
// in the place of sel's range on one axis.
func (a *Array) Take(ctx context.Context, dst nd.Array, sel nd.Selection, axis int, indexes []int64) error {
	return a.into(ctx, dst, func(j *engine.Job) error { return j.Take(ctx, a.data, a.orAll(sel), axis, indexes, dst) })
}

func (a *Array) into(ctx context.Context, dst nd.Array, read func(*engine.Job) error) error {
	return a.use(func() error {
		if err := dst.Check(); err != nil {
			return err
		}
		j := a.job(ctx)
		j.Expect(dst.Shape.Bytes(dst.Type.Size))
		if dst.Shape.Cells() < engine.Base(a.data).Info().Shape.Cells() { // a read of a part is seldom the last
			j = a.container.cached(j)
		}
		return read(j)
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
	return sequence(func(yield func(Block) error) error {
		return a.use(func() error {
			j := a.job(ctx)
			j.Expect(a.data.Info().Shape.Bytes(t.Size))
			return j.Stream(ctx, a.data, t, func(box nd.Box, cells nd.Array) error { return yield(Block{box, cells}) })
		})
	})
}

var errStopped = errors.New("the caller stopped the loop")

// sequence makes an iterator of a function that gives values until it is told an
// error. The loop's body runs outside it, so that the body's panics stay its own.
func sequence[T any](produce func(yield func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var err error
		next, stop := iter.Pull(func(give func(T) bool) {
			err = produce(func(value T) error {
				if !give(value) {
					return errStopped
				}
				return nil
			})
		})
		defer stop()
		value, ok := next()
		for ; ok; value, ok = next() {
			if !yield(value, nil) {
				return
			}
		}
		if err != nil {
			yield(value, err)
		}
	}
}
