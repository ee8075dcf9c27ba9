package ndslab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// StackLike is some of the files of a larger stack, for reading that in several
// processes. spec, shape and cell are the larger one's. It opens no file.
func StackLike(ctx context.Context, files []string, dataset string, spec StackSpec, shape nd.Shape, cell nd.Type, opts *Options) (*Stack, error) {
	s := &Stack{files: slices.Clone(files), dataset: dataset, spec: spec, cell: cell.Native(), started: time.Now()}
	var err error
	switch s.options, err = opts.settle(); {
	case err != nil:
		return nil, err
	case len(files) == 0:
		return nil, errors.New("there are no files to stack")
	case len(shape) < 3 || shape.Check() != nil || cell.Kind == nd.Invalid:
		return nil, fmt.Errorf("no stack has shape %v and type %v", shape, cell)
	}
	if s.slot, s.store = slices.Clone(shape[1:]), s.options.Store; s.store == nil {
		s.store, _, err = storage.Open(ctx, files[0], s.options.StorageOptions)
	}
	return s, err
}
