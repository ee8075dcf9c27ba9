// Package bridge gives package sparse the insides of the root package's objects,
// which are no part of the public API. The root package sets its variables.
package bridge

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/engine/cells"
	"github.com/ndslab/ndslab/internal/format"
)

// Held is a sparse array whose container stays open until Release.
type Held struct {
	*cells.Array
	Job *engine.Job
	// Guard runs work, and gives its error, or panic, the array's location.
	Guard   func(work func() error) error
	Release func()
}

// Change is a write to one sparse array, which commits if it returns nil.
type Change func(tx format.SparseTx, path string, job *engine.Job) error

var (
	// Hold takes an *ndslab.Sparse.
	Hold func(ctx context.Context, array any) (Held, error)
	// Write takes an *ndslab.Options and an []ndslab.Attr to set. existing
	// says that the location must be there already.
	Write func(ctx context.Context, location string, opts, attrs any, existing bool, change Change) error
)
