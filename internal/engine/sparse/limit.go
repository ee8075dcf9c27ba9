package sparse

import (
	"context"
	"errors"

	"github.com/ndslab/ndslab/internal/engine/sparse/column"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
)

var errEnough = errors.New("the query has reached its limit")

// limited is a query that stops after its first rows.
func (a *Array) limited(ctx context.Context, job *exec.Job, q Query, emit Emit) error {
	left := *q.Limit
	if q.Limit = nil; left == 0 {
		return nil
	}
	err := a.inSteps(ctx, job, q, left, func(b column.Batch) error {
		n := min(int64(b.Len()), left)
		if q.Stats != nil && q.Group == nil {
			q.Stats.Cells.Add(n - int64(b.Len()))
		}
		left -= n
		if err := emit(b.Slice(0, int(n))); err != nil || left > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// inSteps is Query for a caller that probably wants only a few rows. A sort would have to read every
// cell before it gave one, so this sorts ever longer stretches of the order's leading dimension in turn.
func (a *Array) inSteps(ctx context.Context, job *exec.Job, q Query, wanted int64, emit Emit) error {
	if q.Order == nil || q.Group != nil {
		return a.Query(ctx, job, q, emit)
	}
	s := newScan(a, q)
	dim, through, ok := q.Order.Lead()
	if _, sorted := s.group(s.liveFragments()); sorted || !ok {
		return a.Query(ctx, job, q, emit)
	}
	ends, every, err := s.tileEnds(ctx, job, dim, 1<<12)
	if err != nil {
		return err
	}
	ranges, after := q.Ranges, format.Cond{}
	q.again = true
	var last []byte
	for i := wanted / int64(max(a.Schema.Capacity, 1)) / int64(every); i < int64(len(ends)/2); i = 4*i + 3 {
		cut := through(ends[i])
		if last != nil && s.codings[dim].Equal(cut, last) {
			continue
		}
		upTo := format.Cond{Op: format.LessEqual, Field: dim, Values: format.NewColumn(a.Schema.Fields[dim].Type)}
		upTo.Values.Add(cut)
		q.Ranges = predicate.Join(format.And, ranges, after, upTo)
		if err := a.Query(ctx, job, q, emit); err != nil {
			return err
		}
		after, last = predicate.Negate(upTo), cut
	}
	q.Ranges = predicate.Join(format.And, ranges, after)
	return a.Query(ctx, job, q, emit)
}
