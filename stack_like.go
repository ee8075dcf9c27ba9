package ndslab

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// StackLike is some of the files of a larger stack, for reading that in several
// processes. spec, shape and cell are the larger one's. It opens no file.
func StackLike(ctx context.Context, files []string, dataset string, spec StackSpec, shape nd.Shape, cell nd.Type, opts *Options) (*Stack, error) {
	s, err := startStack(files, dataset, spec, opts)
	if err != nil {
		return nil, err
	} else if len(shape) < 3 || shape.Check() != nil || cell.Kind == nd.Invalid {
		return nil, fmt.Errorf("no stack has shape %v and type %v", shape, cell)
	}
	if s.slot, s.cell, s.store = slices.Clone(shape[1:]), cell.Native(), s.options.Store; s.store == nil {
		s.store, _, err = storage.Open(ctx, files[0], s.options.StorageOptions)
	}
	return s, err
}
