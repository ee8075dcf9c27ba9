package hdf5

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
)

// Sources implements format.Container.
func (*container) Sources(context.Context, string) ([]format.Source, error) { return nil, nil }
