package ndslab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/engine/cells"
	"github.com/ndslab/ndslab/internal/engine/where"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Sparse is an open sparse array. Package sparse queries and writes them.
type Sparse struct {
	*object
	sparse format.Sparse

	mu    sync.Mutex
	cells *cells.Array
}

// OpenSparse is [Open] for a sparse array.
func OpenSparse(ctx context.Context, location string, opts *Options) (*Sparse, error) {
	return as[*Sparse](Open(ctx, location, opts))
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
	} else if f.Type.Kind == nd.List && where.IsText(f.Type) {
		name = "bytes"
	}
	if f.Nullable {
		name += "?"
	}
	return name
}

// load reads, once, what every use of the cells needs.
func (s *Sparse) load(ctx context.Context) (*cells.Array, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cells != nil {
		return s.cells, nil
	}
	a, err := ask(s.object, func() (*cells.Array, error) { return cells.Open(ctx, s.sparse) })
	if err == nil {
		s.cells = a
	}
	return a, err
}

// Schema describes the array.
func (s *Sparse) Schema(ctx context.Context) (SparseSchema, error) {
	stored, err := ask(s.object, func() (*format.Schema, error) { return s.sparse.Schema(ctx) })
	if err != nil {
		return SparseSchema{}, err
	}
	fields := make([]SparseField, len(stored.Fields))
	for i, f := range stored.Fields {
		fields[i] = SparseField{Name: f.Name, Type: f.Type, Nullable: f.Nullable, Codec: f.Codec.String()}
		if f.Domain.Len() > 0 {
			fields[i].Lo, fields[i].Hi = where.Value(f.Domain.Cell(0), f.Type), where.Value(f.Domain.Cell(1), f.Type)
		}
		if f.Extent.Len() > 0 {
			fields[i].Extent = where.Value(f.Extent.Cell(0), f.Type)
		}
		if f.Enum != nil {
			labels := make([]any, f.Enum.Values.Len())
			for n := range labels {
				labels[n] = where.Value(f.Enum.Values.Cell(n), f.Enum.Type)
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
	a, err := s.load(ctx)
	if err != nil {
		return sum, err
	}
	sum.Fragments = len(a.History.Fragments)
	for _, f := range a.History.Fragments {
		sum.Cells += f.Cells
	}
	for d, ends := range a.Bounds() {
		t := a.Schema.Fields[d].Type
		sum.Bounds = append(sum.Bounds, [2]any{where.Value(ends.Cell(0), t), where.Value(ends.Cell(1), t)})
	}
	return sum, nil
}

func sparseTx(tx format.Tx) (format.SparseTx, error) {
	if sparse, ok := tx.(format.SparseTx); ok {
		return sparse, nil
	}
	return nil, format.Unsupportedf("only TileDB (.tdb) can hold a sparse array; a query can write its cells as a table")
}

// declareCopy declares a copy of s at path, and returns the function that writes its cells.
func (s *Sparse) declareCopy(ctx context.Context, to format.Tx, path string, spec CopySpec,
	lose func(context.Context, Damage) error) (func(context.Context, *engine.Job) error, error) {
	tx, err := sparseTx(to)
	if err != nil {
		return nil, err
	}
	a, err := s.load(ctx)
	if err != nil {
		return nil, err
	}
	schema := *a.Schema
	schema.Fields = slices.Clone(schema.Fields)
	chain, err := codec.Parse(spec.Codec)
	if err != nil {
		return nil, err
	}
	for i := range schema.Fields {
		schema.Fields[i].Codec = chain // with none, the format keeps the original's
	}
	w, err := tx.CreateSparse(ctx, path, &schema, s.sparse)
	return func(ctx context.Context, job *engine.Job) error {
		return a.CopyTo(ctx, job, &schema, w, func(covers string, cause error) error {
			return lose(ctx, Damage{Path: s.path, Err: s.fail(fmt.Errorf("cells within %s: %w", covers, cause))})
		})
	}, err
}

// refuseReshaping refuses what a copy of one sparse array cannot honour. In a tree, those choices are for the dense arrays.
func refuseReshaping(source Object, spec CopySpec) error {
	s, ok := source.(*Sparse)
	if !ok || spec.Slice == "" && spec.Field == "" && spec.Type.Kind == nd.Invalid && spec.Fill.Type.Kind == nd.Invalid &&
		len(spec.Chunks)+len(spec.Shards)+len(spec.Origin)+len(spec.Dims)+len(spec.Settings) == 0 {
		return nil
	}
	return s.fail(format.Unsupportedf("a copy of a sparse array can change only its codec; for more, query it and ingest the result"))
}

// differ says how the schemas or the cells of two sparse arrays differ, or "" if they do not.
func (s *Sparse) differ(ctx context.Context, job *engine.Job, other *Sparse, tol Tolerance) (string, error) {
	a, errA := s.load(ctx)
	b, errB := other.load(ctx)
	if err := cmp.Or(errA, errB); err != nil {
		return "", err
	}
	differences, err := cells.Diff(ctx, job, a, b, compare.Tolerance(tol))
	if failed := (*cells.SecondError)(nil); errors.As(err, &failed) {
		err = other.fail(failed.Err)
	}
	return strings.Join(differences, "; "), err
}

// verify decodes every tile, and tells damaged of each that cannot be read.
func (s *Sparse) verify(ctx context.Context, job *engine.Job, damaged func(where string, cause error) error) error {
	a, err := s.load(ctx)
	if err != nil {
		return err
	}
	return a.Verify(ctx, job, func(covers string, cause error) error { return damaged(fmt.Sprintf("cells within %s", covers), cause) })
}
