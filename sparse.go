package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/object"
)

// Sparse is an open sparse array. Package sparse queries and writes them.
type Sparse struct{ object.Public }

// OpenSparse is [Open] for a sparse array.
func OpenSparse(ctx context.Context, location string, opts *Options) (*Sparse, error) {
	s, err := object.OpenSparse(ctx, location, opts.inner())
	if err != nil {
		return nil, err
	}
	return &Sparse{object.Publish(s)}, nil
}

// SparseSchema describes a sparse array: its Dims and Attrs, its CellOrder ("row", "col" or
// "hilbert") and TileOrder ("row" or "col"), the Capacity of cells that are encoded
// together, and whether Duplicates of coordinates are kept. Otherwise the newest wins.
type SparseSchema = object.SparseSchema

// SparseField is a dimension or an attribute of a sparse array: its Name, Type and Codec, and whether it
// is Nullable. A dimension of numbers or times runs from Lo to Hi, in space tiles of length Extent. The cells
// of an integer attribute may stand for Labels of LabelType, which may be Ordered. Values are
// given as int64, uint64, float64, bool or string, and times as counts of their unit.
type SparseField = object.SparseField

// SparseSummary is what a sparse array's metadata tells: its Cells, its Fragments and the Bounds of each
// dimension. It covers all cells that are stored, those that were since overwritten or deleted too.
type SparseSummary = object.SparseSummary

// Schema describes the array.
func (s *Sparse) Schema(ctx context.Context) (SparseSchema, error) {
	return object.Of(s).(*object.Sparse).Schema(ctx)
}

// Summary describes the cells without reading any.
func (s *Sparse) Summary(ctx context.Context) (SparseSummary, error) {
	return object.Of(s).(*object.Sparse).Summary(ctx)
}
