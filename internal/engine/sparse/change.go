package sparse

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/order"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

// CopyTo writes the array's present cells as one fragment of an array with the same fields and order.
// It leaves out each tile that cannot be read, or that such a tile may hide, if lose returns nil for it.
func (a *Array) CopyTo(ctx context.Context, job *exec.Job, schema *format.Schema, w format.TileWriter, lose func(covers string, err error) error) error {
	return a.rewrite(ctx, job, schema, w, Query{Fields: AllFields(a.Schema), Order: order.Global(schema), lose: lose})
}

func (a *Array) rewrite(ctx context.Context, job *exec.Job, schema *format.Schema, w format.TileWriter, q Query) error {
	tileJob, readJob := split(job, job.Limit()/4)
	t := tiler{job: tileJob.Inner(), schema: schema, to: w}
	return t.write(ctx, func(ctx context.Context, emit Emit) error { return a.Query(ctx, readJob, q, emit) })
}

// Editor is an array that is about to change.
type Editor struct {
	*Array
	To format.SparseEditor
}

// Edit reads what a change to an array needs.
func Edit(ctx context.Context, to format.SparseEditor) (*Editor, error) {
	a, err := Open(ctx, to)
	return &Editor{a, to}, err
}

// Consolidate merges the array's fragments. Every version of a cell stays, with
// its times, so the array reads as before at any time.
func (a *Editor) Consolidate(ctx context.Context, job *exec.Job) error {
	if len(a.History.Fragments) < 2 {
		return nil
	}
	return a.merge(ctx, job, nil)
}

// merge is Consolidate. It also marks as deleted the cells that pass gone, unless that is nil.
func (a *Editor) merge(ctx context.Context, job *exec.Job, gone *predicate.Filter) error {
	marked := gone != nil || len(a.History.Deletes) > 0 ||
		slices.ContainsFunc(a.History.Fragments, func(f format.Fragment) bool { return f.Marked })
	q := Query{
		Fields:  append(AllFields(a.Schema), format.Written),
		Order:   order.Global(a.Schema).ThenNewest(len(a.Schema.Fields)),
		history: true,
	}
	if marked {
		q.Fields = append(q.Fields, format.Deleted)
	}
	if gone != nil {
		q.deletes = []deletion{{format.Delete{Time: a.To.Time()}, predicate.Not(gone), true}}
	}
	return a.rewrite(ctx, job, a.Schema, a.To.Merge(marked), q)
}

// Count counts the cells that q chooses, and decodes only what decides that.
func (a *Array) Count(ctx context.Context, job *exec.Job, q Query) (n int64, err error) {
	q.Fields, q.Order, q.Group = []int{format.Written}, nil, nil
	err = a.Query(ctx, job, q, func(b column.Batch) error {
		n += int64(b.Len())
		return nil
	})
	return n, err
}

// Delete removes exactly the cells that a query with a parsed condition gives, and counts them.
//
// A stored delete says which cells to keep, and has no way to keep a null, or a
// cell that is older than the field tested. If it would take such cells too, the
// array is instead merged into one fragment, in which the matches are marked.
func (a *Editor) Delete(ctx context.Context, job *exec.Job, cond format.Cond) (int64, error) {
	then := a.asOf(a.To.Time())
	matches, err := then.Count(ctx, job, Query{Where: cond})
	if err != nil || matches == 0 {
		return 0, err
	}
	a.To.Exclusive()
	gone, keep := predicate.Compile(cond, a.Schema), a.storable(predicate.Negate(cond))
	all := format.Delete{Time: math.MaxUint64}
	others := deletion{all, predicate.Not(gone), true}
	spared, err := then.Count(ctx, job, Query{deletes: []deletion{others}})
	if err != nil {
		return 0, err
	}
	kept, err := then.Count(ctx, job, Query{deletes: []deletion{{all, predicate.Compile(keep, a.Schema), false}}})
	if err != nil {
		return 0, err
	}
	if kept == spared {
		if err := a.To.Delete(keep); !errors.Is(err, errors.ErrUnsupported) {
			return matches, err
		}
	}
	return matches, a.merge(ctx, job, gone)
}

// asOf is the array as it was at a time.
func (a *Array) asOf(time uint64) *Array {
	return &Array{a.Sparse, a.Schema, &format.History{
		Fragments: slices.DeleteFunc(slices.Clone(a.History.Fragments), func(f format.Fragment) bool { return f.First > time }),
		Deletes:   slices.DeleteFunc(slices.Clone(a.History.Deletes), func(d format.Delete) bool { return d.Time > time }),
		Now:       time,
	}}
}

// storable is as much of a condition as a stored delete can keep.
func (a *Array) storable(keep format.Cond) format.Cond {
	switch keep.Op {
	case format.And, format.Or:
		keep.Args = slices.Clone(keep.Args)
		for i, arg := range keep.Args {
			keep.Args[i] = a.storable(arg)
		}
	case format.IsNull:
		keep.Op = format.In // of no values
	case format.NotNull:
		keep.Op = format.NotIn
	case format.Less, format.LessEqual, format.Greater, format.GreaterEqual:
		// A NaN failed the comparison before it was turned around, too.
		if coding := column.CodingOf(a.Schema.Fields[keep.Field].Type); coding.Float() && keep.Field >= a.Schema.Rank {
			_, infinity := coding.Limits()
			quiet := infinity + (coding.Max()-infinity)/2 + 1
			nans := column.Column{Size: coding.Size, Data: slices.Concat(coding.Cell(quiet), coding.Cell(quiet^coding.Max()))}
			return predicate.Join(format.Or, keep, format.Cond{Op: format.In, Field: keep.Field, Values: nans})
		}
	}
	return keep
}
