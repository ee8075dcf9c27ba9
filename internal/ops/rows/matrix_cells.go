package rows

import (
	"bytes"
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// ofCells reads a sparse array whose coordinates are a row and a column, as SOMA's are.
func (m *Matrix) ofCells(ctx context.Context, s *object.Sparse) error {
	a, err := s.Load(ctx)
	if err != nil {
		return err
	}
	fields := a.Schema.Fields
	if a.Schema.Rank != 2 || len(fields) != 3 {
		return notMatrix("it has %d dimensions and %d attributes", a.Schema.Rank, len(fields)-a.Schema.Rank)
	}
	if m.Type = fields[2].Type; !m.Type.IsNumber() || fields[2].Enum != nil {
		return notMatrix("%q does not hold numbers", fields[2].Name)
	}
	for d := range m.Shape {
		if m.Shape[d], err = lengthOf(a, d); err != nil {
			return err
		}
	}
	m.read = func(ctx context.Context, rows []int64) (CSR, error) { return m.query(ctx, a, rows) }
	return nil
}

// lengthOf is that of the current domain, or of the domain if that is one that somebody chose, or else of the cells.
func lengthOf(a *sparse.Array, dim int) (int64, error) {
	const chosen = 1 << 30
	f := a.Schema.Fields[dim]
	if f.Type.Kind != nd.Int && f.Type.Kind != nd.Uint {
		return 0, notMatrix("%q does not hold integers", f.Name)
	}
	coding := column.CodingOf(f.Type)
	var written format.Column
	if bounds := a.Bounds(); bounds != nil {
		if written = bounds[dim]; coding.Key(written.Cell(0)) < coding.Zero() {
			return 0, notMatrix("%q has negative coordinates", f.Name)
		}
	}
	ends := written
	if f.Current.Len() > 0 {
		ends = f.Current
	} else if coding.Key(f.Domain.Cell(0)) == coding.Zero() && coding.Key(f.Domain.Cell(1))-coding.Zero() < chosen {
		ends = f.Domain
	}
	if ends.Len() == 0 || coding.Key(ends.Cell(1)) < coding.Zero() {
		return 0, nil
	}
	last := coding.Key(ends.Cell(1)) - coding.Zero()
	if last >= 1<<63-1 {
		return 0, notMatrix("%q reaches 2^63", f.Name)
	}
	return int64(last) + 1, nil
}

func (m *Matrix) query(ctx context.Context, a *sparse.Array, rows []int64) (CSR, error) {
	fields := a.Schema.Fields
	coding := column.CodingOf(fields[0].Type)
	wanted := format.Cond{Op: format.In, Values: format.NewColumn(fields[0].Type)}
	for _, row := range rows {
		wanted.Values.Add(coding.Cell(uint64(row) + coding.Zero()))
	}
	cells := column.NewBatch(fields)
	q := sparse.Query{Ranges: wanted, Fields: sparse.AllFields(a.Schema), Order: order.Plain(a.Schema, format.RowMajor)}
	err := a.Query(ctx, m.Job(ctx).Job, q, func(b column.Batch) error {
		if bytes.IndexByte(b[2].Valid, 0) >= 0 {
			return format.Markf(nd.ErrConvert, "%q has a null, which a matrix cannot hold", fields[2].Name)
		}
		cells.Append(b)
		return nil
	})
	if err != nil {
		return CSR{}, err
	}
	keys := make([]uint64, cells.Len())
	coding.Keys(keys, &cells[0])
	csr, runs, err := m.layOut(rows, func(row int64) (int64, int64) {
		start, _ := slices.BinarySearch(keys, uint64(row)+coding.Zero())
		end, _ := slices.BinarySearch(keys, uint64(row)+coding.Zero()+1)
		return int64(start), int64(end)
	})
	if err != nil || len(runs) == 0 {
		return csr, err
	}
	columns, err := nd.Wrap(fields[1].Type, nd.Shape{int64(cells.Len())}, cells[1].Data).Convert(m.IndexType())
	if err != nil {
		return csr, err
	}
	place(csr.Columns, columns.Data, 0, runs)
	place(csr.Values, cells[2].Data, 0, runs)
	return csr, nil
}
