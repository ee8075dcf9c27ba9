package tiledb

import "github.com/ndslab/ndslab/internal/format"

func openSparse(*array) (format.Object, error) {
	return nil, format.Unsupportedf("it is a sparse array")
}
