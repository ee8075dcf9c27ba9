package sparse

import (
	"context"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/rows"
	"github.com/ndslab/ndslab/nd"
)

// Matrix is a sparse matrix whose rows can be read in any order. It is safe for concurrent use.
type Matrix struct{ inner *rows.Matrix }

// CSR is some rows of a matrix. Those of row i lie from Starts[i] up to Starts[i+1] in Columns and Values.
type CSR = rows.CSR

// AsMatrix views as a matrix a CSR group, as anndata writes one, or a sparse array of
// numbers on two integer dimensions. It can be read for as long as obj is open.
func AsMatrix(ctx context.Context, obj ndslab.Object) (*Matrix, error) {
	m, err := rows.AsMatrix(ctx, object.Of(obj))
	if err != nil {
		return nil, err
	}
	return &Matrix{m}, nil
}

// Shape counts the rows and the columns.
func (m *Matrix) Shape() [2]int64 { return m.inner.Shape }

// Types are those of a [CSR]'s Columns and Values.
func (m *Matrix) Types() (columns, values nd.Type) { return m.inner.IndexType(), m.inner.Type }

// Rows reads the listed rows, in any order and with repeats. It decodes each chunk or tile once.
func (m *Matrix) Rows(ctx context.Context, list []int64) (CSR, error) { return m.inner.Rows(ctx, list) }
