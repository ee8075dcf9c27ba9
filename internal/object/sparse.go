package object

import (
	"context"
	"sync"

	"github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Sparse is an open sparse array. Package sparse queries and writes them.
type Sparse struct {
	*Handle
	Storage format.Sparse

	mu    sync.Mutex
	cells *sparse.Array
}

// OpenSparse is [Open] for a sparse array.
func OpenSparse(ctx context.Context, location string, opts *Options) (*Sparse, error) {
	return As[*Sparse](Open(ctx, location, opts))
}

// SparseSchema describes a sparse array.
type SparseSchema struct {
	Dims, Attrs []SparseField
	// CellOrder is "row", "col" or "hilbert", and TileOrder "row" or "col". The default is "row".
	CellOrder, TileOrder string
	// Capacity is how many cells are encoded together.
	Capacity int
	// Duplicates lets several cells have the same coordinates. Otherwise the newest wins.
	Duplicates bool
}

// SparseField is a dimension or an attribute of a sparse array. Its values are
// given as int64, uint64, float64, bool or string, and times as counts of their unit.
type SparseField struct {
	Name string
	// Type is a number, a time or text; for an attribute also fixed bytes, or a vector or list of numbers.
	Type     nd.Type
	Nullable bool
	// Codec is a chain in writing order, such as "shuffle,zstd:3".
	Codec string
	// Lo and Hi are the lowest and highest coordinate that a dimension of numbers or
	// times allows, and Extent is the length of its space tiles, or nil if it has one.
	Lo, Hi, Extent any
	// Labels, if not nil, are the values that an integer attribute's cells stand for.
	Labels    []any
	LabelType nd.Type
	Ordered   bool // the labels' order has meaning
}

// TypeName is the field's type in words, such as "float32", "str?" or "enum<str>".
func (f SparseField) TypeName() string {
	name := f.Type.String()
	if f.Labels != nil {
		name = "enum<" + SparseField{Type: f.LabelType}.TypeName() + ">"
	} else if f.Type.Kind == nd.List && predicate.IsText(f.Type) {
		name = "bytes"
	}
	if f.Nullable {
		name += "?"
	}
	return name
}

// Load reads, once, what every use of the cells needs.
func (s *Sparse) Load(ctx context.Context) (*sparse.Array, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cells != nil {
		return s.cells, nil
	}
	a, err := Ask(s.Handle, func() (*sparse.Array, error) { return sparse.Open(ctx, s.Storage) })
	if err == nil {
		s.cells = a
	}
	return a, err
}

// Schema describes the array.
func (s *Sparse) Schema(ctx context.Context) (SparseSchema, error) {
	stored, err := Ask(s.Handle, func() (*format.Schema, error) { return s.Storage.Schema(ctx) })
	if err != nil {
		return SparseSchema{}, err
	}
	fields := make([]SparseField, len(stored.Fields))
	for i, f := range stored.Fields {
		fields[i] = SparseField{Name: f.Name, Type: f.Type, Nullable: f.Nullable, Codec: f.Codec.String()}
		if f.Domain.Len() > 0 {
			fields[i].Lo, fields[i].Hi = predicate.Value(f.Domain.Cell(0), f.Type), predicate.Value(f.Domain.Cell(1), f.Type)
		}
		if f.Extent.Len() > 0 {
			fields[i].Extent = predicate.Value(f.Extent.Cell(0), f.Type)
		}
		if f.Enum != nil {
			labels := make([]any, f.Enum.Values.Len())
			for n := range labels {
				labels[n] = predicate.Value(f.Enum.Values.Cell(n), f.Enum.Type)
			}
			fields[i].Labels, fields[i].LabelType, fields[i].Ordered = labels, f.Enum.Type, f.Enum.Ordered
		}
	}
	orders := [...]string{format.RowMajor: "row", format.ColMajor: "col", format.Hilbert: "hilbert"}
	return SparseSchema{
		Dims: fields[:stored.Rank:stored.Rank], Attrs: fields[stored.Rank:],
		CellOrder: orders[stored.CellOrder], TileOrder: orders[stored.TileOrder],
		Capacity: stored.Capacity, Duplicates: stored.Duplicates,
	}, nil
}

// SparseSummary is what a sparse array's metadata tells of its cells. It covers
// all that are stored, those that were since overwritten or deleted too.
type SparseSummary struct {
	Cells     int64
	Fragments int
	Bounds    [][2]any // the lowest and highest coordinate on each dimension; nil with no cells
}

// Summary describes the cells without reading any.
func (s *Sparse) Summary(ctx context.Context) (sum SparseSummary, _ error) {
	a, err := s.Load(ctx)
	if err != nil {
		return sum, err
	}
	sum.Fragments = len(a.History.Fragments)
	for _, f := range a.History.Fragments {
		sum.Cells += f.Cells
	}
	for d, ends := range a.Bounds() {
		t := a.Schema.Fields[d].Type
		sum.Bounds = append(sum.Bounds, [2]any{predicate.Value(ends.Cell(0), t), predicate.Value(ends.Cell(1), t)})
	}
	return sum, nil
}
