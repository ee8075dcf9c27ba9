package copy

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// declareSparse declares a copy of s at path, and returns the function that writes its cells.
func declareSparse(ctx context.Context, s *object.Sparse, tx *object.Tx, path string, spec Spec,
	lose func(context.Context, object.Damage) error) (func(context.Context, *dense.Job) error, error) {
	a, err := s.Load(ctx)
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
	created, err := tx.Declare(ctx, path, format.Draft{Kind: format.SparseKind, Schema: &schema, Like: s.Storage})
	return func(ctx context.Context, job *dense.Job) error {
		return a.CopyTo(ctx, job.Job, &schema, created.Tiles, func(covers string, cause error) error {
			return lose(ctx, object.Damage{Path: s.Name, Err: s.Fail(fmt.Errorf("cells within %s: %w", covers, cause))})
		})
	}, err
}

// refuseReshaping refuses what a copy of one sparse array cannot honour. In a tree, those choices are for the dense arrays.
func refuseReshaping(source object.Object, spec Spec) error {
	s, ok := source.(*object.Sparse)
	if !ok || spec.Slice == "" && spec.Field == "" && spec.Type.Kind == nd.Invalid && spec.Fill.Type.Kind == nd.Invalid &&
		len(spec.Chunks)+len(spec.Shards)+len(spec.Origin)+len(spec.Dims)+len(spec.Settings) == 0 {
		return nil
	}
	return s.Fail(format.Unsupportedf("a copy of a sparse array can change only its codec; for more, query it and ingest the result"))
}
