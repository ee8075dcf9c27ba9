package ndslab

import (
	"context"
	"iter"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Array is an open dense array, or a view of one.
type Array struct{ object.Public }

// OpenArray is [Open] for a dense array.
func OpenArray(ctx context.Context, location string, opts *Options) (*Array, error) {
	return publishArray(object.OpenArray(ctx, location, opts.inner()))
}

func publishArray(a *object.Array, err error) (*Array, error) {
	if err != nil {
		return nil, err
	}
	return &Array{object.Publish(a)}, nil
}

func (a *Array) array() *object.Array { return object.Of(a).(*object.Array) }
func (a *Array) info() *format.Info   { return a.array().Data.Info() }

// Shape is the length of each axis. A scalar has none.
func (a *Array) Shape() nd.Shape { return a.array().Shape() }

// MaxShape is the shape that the array may grow to, with nd.Unlimited for an axis that has no bound.
func (a *Array) MaxShape() nd.Shape { return a.array().MaxShape() }

// Type is the type that the cells read as.
func (a *Array) Type() nd.Type { return a.array().Type() }

// StoredType is Type with the byte order that it has in storage.
func (a *Array) StoredType() nd.Type { return a.info().Type }

// Null reports an HDF5 dataset that has a type but no space. Its shape is (0,).
func (a *Array) Null() bool { return a.info().Null }

// Chunks is the shape of the blocks that are encoded together, or nil.
func (a *Array) Chunks() nd.Shape { return slices.Clone(a.info().Chunks) }

// Shards is the shape of the blocks of chunks that share a file, or nil.
func (a *Array) Shards() nd.Shape { return slices.Clone(a.info().Shards) }

// Codec is how chunks are encoded, such as "shuffle,gzip:4" or "none".
func (a *Array) Codec() string { return a.info().Codec.String() }

// Origin is the coordinates that index 0 has in a TileDB domain, or nil for zeros.
func (a *Array) Origin() []int64 { return a.array().Origin() }

// Dims is the names of the axes, or nil.
func (a *Array) Dims() []string { return a.array().Dims() }

// Fill is the scalar that cells never written read as.
func (a *Array) Fill() nd.Array { return a.array().Fill() }

// Field views one attribute of a TileDB array, or one member of records.
// The view must be closed too.
func (a *Array) Field(name string) (*Array, error) { return publishArray(a.array().Field(name)) }

// Slice views the selected cells, without the axes in drop, which must have one
// index each. It reads nothing. The view must be closed too.
func (a *Array) Slice(sel nd.Selection, drop ...int) (*Array, error) {
	return publishArray(a.array().Slice(sel, drop...))
}

// Select views what a field and Python indexes, either of which may be empty, pick
// from an array. An integer index drops its axis. The view must be closed too.
func (a *Array) Select(field, indexes string) (*Array, error) {
	return publishArray(a.array().Select(field, indexes))
}

// Read returns the selected cells, or all if sel is nil.
func (a *Array) Read(ctx context.Context, sel nd.Selection) (nd.Array, error) {
	return a.array().Read(ctx, sel)
}

// Read returns the selected cells of a, or all if sel is nil, as values of T in
// C order. A value that T cannot hold is an error.
func Read[T nd.Element](ctx context.Context, a *Array, sel nd.Selection) ([]T, error) {
	cells, err := a.array().ReadAs(ctx, nd.TypeOf[T](), sel)
	if err != nil {
		return nil, err
	}
	return nd.Values[T](cells)
}

// ReadInto fills dst with the selected cells, or all if sel is nil, converted to
// dst's type. Their shapes may differ by axes of length 1. After an error, dst
// may be partly written.
func (a *Array) ReadInto(ctx context.Context, dst nd.Array, sel nd.Selection) error {
	return a.array().ReadInto(ctx, dst, sel)
}

// Take is [Array.ReadInto] with a list of indexes, in any order and with repeats,
// in the place of sel's range on one axis.
func (a *Array) Take(ctx context.Context, dst nd.Array, sel nd.Selection, axis int, indexes []int64) error {
	return a.array().Take(ctx, dst, sel, axis, indexes)
}

// Gather is [Array.ReadInto] with lists of indexes in the place of some of sel's ranges.
// dst has the shape that [nd.Selection.Picked] gives. A chunk is decoded only if a chosen
// cell lies in it, and only once unless it is large beside the memory budget.
func (a *Array) Gather(ctx context.Context, dst nd.Array, sel nd.Selection, picks ...nd.Pick) error {
	return a.array().Gather(ctx, dst, sel, picks)
}

// Block is some Cells of an array, and the Box in which they lie.
type Block = object.Block

// Blocks reads an array of any size within the memory budget, as type t. The
// blocks, end to end, are the cells in C order. Each is valid until the next.
func (a *Array) Blocks(ctx context.Context, t nd.Type) iter.Seq2[Block, error] {
	return a.array().Blocks(ctx, t)
}
