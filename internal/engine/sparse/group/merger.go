package group

import (
	"context"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/exec"
)

// Merger joins partial results, within a budget. It is for one goroutine.
type Merger struct {
	*Table
	Sorter *order.Sorter // it takes the table whenever that is full

	budget *exec.Budget
	taken  int64
}

// NewMerger makes a merger that has all of a job's budget. Close it.
func (p *Plan) NewMerger(job *exec.Job) *Merger {
	var by order.Order
	for i, key := range p.Keys {
		if key.Enum != nil && key.Enum.Ordered {
			key.Enum = nil // the indexes have the labels' order
		}
		by = by.ThenField(i, key)
	}
	budget, rest := job.Split(job.Limit() / 2)
	return &Merger{Table: p.NewTable(), Sorter: order.NewSorter(rest, by), budget: budget}
}

// Close frees the merger's memory and scratch file.
func (m *Merger) Close() {
	m.Sorter.Close()
	m.budget.Release(m.taken)
}

// mostGroups keeps a group's number within 32 bits.
const mostGroups = 1 << 30

// Merge adds what [Table.Partial] gave.
func (m *Merger) Merge(ctx context.Context, partial column.Batch) error {
	for partial.Len() > 0 {
		n := partial.Fit(m.budget.Limit() / 16)
		m.merge(partial.Slice(0, n))
		partial = partial.Slice(n, partial.Len())
		size := m.bytes()
		if more := min(size, m.budget.Limit()) - m.taken; more > 0 && m.budget.TryReserve(more) {
			m.taken += more
		}
		if len(m.keys) > 0 && (size > m.budget.Limit()*3/4 || m.Len() > mostGroups) {
			if err := m.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *Merger) flush(ctx context.Context) error {
	partial := m.Partial()
	m.Table = m.plan.NewTable()
	return m.Sorter.Add(ctx, partial)
}

// Drain emits a row for each group, in the order of their keys, with nulls first.
func (m *Merger) Drain(ctx context.Context, emit func(column.Batch) error) error {
	finish := func(groups int) error {
		if groups == 0 {
			return nil
		}
		b, err := m.result(groups)
		if err != nil {
			return err
		}
		return emit(b)
	}
	if len(m.keys) == 0 {
		return finish(1)
	}
	if err := m.flush(ctx); err != nil {
		return err
	}
	err := m.Sorter.Drain(ctx, func(b column.Batch) error {
		m.merge(b)
		whole := m.Len() - 1 // the next batch may have more of the last group
		last := m.Partial().Slice(whole, whole+1).Clone()
		err := finish(whole)
		m.Table = m.plan.NewTable()
		m.merge(last)
		return err
	})
	if err != nil {
		return err
	}
	return finish(m.Len())
}
