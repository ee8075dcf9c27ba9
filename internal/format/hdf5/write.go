package hdf5

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
)

// Begin implements format.Format.
func (Format) Begin(context.Context, format.Place, format.Options) (format.Tx, error) {
	return nil, format.Unsupportedf("HDF5 files cannot be written")
}
