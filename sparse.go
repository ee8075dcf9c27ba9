package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
)

// Sparse is an open sparse array. Package sparse queries it.
type Sparse struct {
	*object
	sparse format.Sparse
}

var errSparse = format.Unsupportedf("sparse arrays cannot be handled here")

// declareCopy declares a copy of s at path, and returns the function that writes its cells.
func (s *Sparse) declareCopy(context.Context, format.Tx, string, CopySpec) (func(context.Context, *engine.Job) error, error) {
	return nil, errSparse
}

// differ says how the schemas or the cells of two sparse arrays differ, or "" if they do not.
func (s *Sparse) differ(context.Context, *engine.Job, *Sparse, Tolerance) (string, error) {
	return "", errSparse
}

// verify decodes every tile, and tells damaged of each that cannot be read.
func (s *Sparse) verify(context.Context, *engine.Job, func(where string, cause error) error) error {
	return errSparse
}
