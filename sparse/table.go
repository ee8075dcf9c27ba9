package sparse

import (
	"context"
	"errors"

	"github.com/ndslab/ndslab"
	engine "github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/rows"
)

// OpenTable opens anything that can be queried; see [AsTable].
func OpenTable(ctx context.Context, location string, opts *ndslab.Options) (*Array, error) {
	obj, err := ndslab.Open(ctx, location, opts)
	if err != nil {
		return nil, err
	}
	a, err := AsTable(ctx, obj)
	if err != nil {
		return nil, errors.Join(err, obj.Close())
	}
	return a, nil
}

// AsTable lets an object be queried: a sparse array, a dense one with one axis, or a group of arrays
// of one length. The last two get one dimension, which numbers their rows. Closing either closes both.
func AsTable(ctx context.Context, obj ndslab.Object) (*Array, error) {
	s, err := rows.AsTable(ctx, object.Of(obj))
	if err != nil {
		return nil, err
	}
	return &Array{Public: object.Publish(s)}, nil
}

// meant is the array that a selection is of. Aggregates of a dense table go by the values that its cells mean.
func (sel Select) meant(ctx context.Context, a *engine.Array) (*engine.Array, error) {
	table, dense := a.Sparse.(*rows.Table)
	if !dense || len(sel.Aggregates)+len(sel.By) == 0 {
		return a, nil
	}
	table, err := table.Meant(ctx)
	if err != nil {
		return nil, err
	}
	return engine.Open(ctx, table)
}
