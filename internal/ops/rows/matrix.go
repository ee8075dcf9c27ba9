package rows

import (
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// CSR is some rows of a matrix. Those of row i lie from Starts[i] up to Starts[i+1] in Columns and Values.
type CSR struct {
	Starts  []int64
	Columns nd.Array // int32 if every column's number fits, or else int64
	Values  nd.Array
}

// Matrix is a sparse matrix whose rows can be read in any order.
type Matrix struct {
	*object.Handle
	Shape [2]int64
	Type  nd.Type
	read  func(ctx context.Context, rows []int64) (CSR, error)
}

// AsMatrix views a CSR group or a sparse array as a matrix, which shares its handle.
func AsMatrix(ctx context.Context, obj object.Object) (*Matrix, error) {
	m := &Matrix{Handle: obj.Base()}
	return m, m.Use(func() error {
		switch obj := obj.(type) {
		case *object.Group:
			return m.ofGroup(ctx, obj)
		case *object.Sparse:
			return m.ofCells(ctx, obj)
		}
		return notMatrix("it is %s", object.KindOf(obj))
	})
}

func notMatrix(why string, args ...any) error {
	return format.Markf(object.ErrWrongKind, why+"; a matrix is a CSR group, or a sparse array of numbers on two integer dimensions", args...)
}

// IndexType is that of a [CSR]'s Columns.
func (m *Matrix) IndexType() nd.Type {
	if m.Shape[1] < 1<<31 {
		return nd.Int32
	}
	return nd.Int64
}

// Rows reads rows, which may come in any order and with repeats.
func (m *Matrix) Rows(ctx context.Context, rows []int64) (CSR, error) {
	return object.Ask(m.Handle, func() (CSR, error) {
		if i := slices.IndexFunc(rows, func(row int64) bool { return row < 0 || row >= m.Shape[0] }); i >= 0 {
			return CSR{}, fmt.Errorf("%w: there is no row %d among %d", nd.ErrIndex, rows[i], m.Shape[0])
		}
		csr, err := m.read(ctx, rows)
		if err != nil {
			return csr, err
		}
		// SciPy trusts the indexes, and would reach outside its memory.
		if csr.Columns.Type.Size == 4 && !within(recast.Slice[int32](csr.Columns.Data), m.Shape[1]) ||
			csr.Columns.Type.Size == 8 && !within(recast.Slice[int64](csr.Columns.Data), m.Shape[1]) {
			return CSR{}, format.Corruptf("an index lies outside its %d columns", m.Shape[1])
		}
		return csr, nil
	})
}

func within[T int32 | int64](indexes []T, n int64) bool {
	return !slices.ContainsFunc(indexes, func(i T) bool { return uint64(i) >= uint64(n) })
}

// run is the cells of one row: count of them, from a place in the source to one in the result.
type run struct{ from, to, count int64 }

// layOut makes the result for some rows, whose places in the source extent gives.
func (m *Matrix) layOut(rows []int64, extent func(row int64) (start, end int64)) (csr CSR, runs []run, err error) {
	csr.Starts = make([]int64, len(rows)+1)
	for i, row := range rows {
		start, end := extent(row)
		if csr.Starts[i+1] = csr.Starts[i] + end - start; csr.Starts[i+1] < 0 {
			return csr, nil, format.Markf(exec.ErrMemory, "the rows have more than 2^63 cells")
		}
		if end > start {
			runs = append(runs, run{start, csr.Starts[i], end - start})
		}
	}
	shape := nd.Shape{csr.Starts[len(rows)]}
	if csr.Columns, err = exec.Alloc(m.IndexType(), shape); err == nil {
		csr.Values, err = exec.Alloc(m.Type, shape)
	}
	return csr, runs, err
}

// place copies runs to dst from src, which begins at a place in the source.
func place(dst nd.Array, src []byte, first int64, runs []run) {
	size := int64(dst.Type.Size)
	for _, r := range runs {
		copy(dst.Data[r.to*size:], src[(r.from-first)*size:][:r.count*size])
	}
}
