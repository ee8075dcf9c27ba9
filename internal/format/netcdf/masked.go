package netcdf

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// masked takes numbers that may be null, and stores each null as the variable's fill value.
type masked struct {
	format.ArrayWriter
	stored nd.Type
	fill   []byte
}

func newMasked(w format.ArrayWriter) *masked {
	return &masked{ArrayWriter: w, stored: w.Info().Type, fill: w.Info().Fill.Data}
}

func (m *masked) Info() *format.Info {
	info := *m.ArrayWriter.Info()
	info.Type, info.Fill = nd.NullableOf(m.stored), nd.Array{}
	return &info
}

func (m *masked) Begin(ctx context.Context, box nd.Box) (format.Batch, error) {
	b, err := m.ArrayWriter.Begin(ctx, box)
	return maskedBatch{b, m}, err
}

type maskedBatch struct {
	format.Batch
	array *masked
}

func (maskedBatch) Accepts(*format.Chunk) bool { return false }

func (b maskedBatch) Split(ctx context.Context, chunk nd.Box, cells nd.Array) (*format.Payload, error) {
	m := b.array
	data := make([]byte, 0, cells.Shape.Bytes(m.stored.Size))
	for cell := range cells.Cells() {
		value := cell[:m.stored.Size]
		if cell[m.stored.Size] == 0 {
			value = m.fill
		} else if bytes.Equal(value, m.fill) {
			return nil, fmt.Errorf("%w %v, which is the fill value and would read as missing; choose another fill value", nd.ErrConvert, cells.Value(cell))
		}
		data = append(data, value...)
	}
	return b.Batch.Split(ctx, chunk, nd.Wrap(m.stored, cells.Shape, data))
}

func (m *masked) Plan(ctx context.Context, sel nd.Selection, p format.Planner) error {
	return m.ArrayWriter.Plan(ctx, sel, unmasker{p, m})
}

// unmasker reads back what has been written, with its nulls.
type unmasker struct {
	format.Planner
	array *masked
}

func (u unmasker) Fill(at nd.Selection, _ nd.Array) error { return u.Planner.Fill(at, nd.Array{}) }

func (u unmasker) Later(plan func(context.Context, format.Planner) error) error {
	return u.Planner.Later(func(ctx context.Context, p format.Planner) error { return plan(ctx, unmasker{p, u.array}) })
}

func (u unmasker) Chunk(at, from nd.Selection, c *format.Chunk) error {
	m, shown := u.array, *c
	shown.Type, shown.Parts = nd.NullableOf(m.stored), slices.Clone(c.Parts)
	shown.Parts[0].Size = c.Shape.Bytes(m.stored.Size)
	shown.Assemble = func(_ context.Context, cells nd.Array, _ nd.Selection, parts [][]byte) error {
		values := parts[0]
		for cell := range cells.Cells() {
			if value := values[:m.stored.Size]; !bytes.Equal(value, m.fill) {
				copy(cell, value)
				cell[m.stored.Size] = 1
			}
			values = values[m.stored.Size:]
		}
		return nil
	}
	return u.Planner.Chunk(at, from, &shown)
}
