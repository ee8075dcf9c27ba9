package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/nd"
)

// mismatch says why cells cannot be compared, or "".
func mismatch(a, b nd.Type, shapeA, shapeB nd.Shape) string {
	if !slices.Equal(shapeA, shapeB) {
		return fmt.Sprintf("shape %v against %v", shapeA, shapeB)
	}
	if !compare.Comparable(a, b) {
		if a.Labels != nil && b.Labels != nil {
			return fmt.Sprintf("enum labels %.200v against %.200v", fmt.Sprint(a.Labels), fmt.Sprint(b.Labels))
		}
		return fmt.Sprintf("type %v against %v", a, b)
	}
	return ""
}

func (d *differ) arrays(ctx context.Context, pair [2]*object.Array) (string, error) {
	a, b := pair[0], pair[1]
	if what := mismatch(a.Type(), b.Type(), a.Shape(), b.Shape()); what != "" {
		return what, nil
	}
	if a.Dims() != nil && b.Dims() != nil && !slices.Equal(a.Dims(), b.Dims()) {
		return fmt.Sprintf("axes named %q against %q", a.Dims(), b.Dims()), nil
	}
	if a.Format() == b.Format() && !slices.Equal(a.Origin(), b.Origin()) {
		return fmt.Sprintf("origin %v against %v", a.Origin(), b.Origin()), nil
	}
	var inputs []dense.Source
	for i, array := range pair {
		s := dense.Source{Dataset: array.Data, Blame: array.Fail}
		if convention.HasRefs(array.Type()) {
			s.Revise = func(cells nd.Array) error { return d.relativeRefs(ctx, cells, array.Handle, i) }
		}
		inputs = append(inputs, s)
	}
	var total compare.Result
	var order exec.Turns[compare.Result]
	d.job.Expect(a.Shape().Bytes(a.Type().Size))
	err := d.job.EachBlock(ctx, inputs, []nd.Type{a.Type(), b.Type()}, func(i int, box nd.Box, cells []nd.Array) error {
		result := compare.Cells(cells[0], cells[1], compare.Tolerance(d.tol))
		for axis := range result.First {
			result.First[axis] += box.Lo[axis]
		}
		return order.Done(i, result, func(r compare.Result) error { total.Add(r); return nil })
	})
	return total.Describe(a.Shape()), err
}

// sparseDifference says how the schemas or the cells of two sparse arrays differ, or "" if they do not.
func sparseDifference(ctx context.Context, job *dense.Job, s, other *object.Sparse, tol Tolerance) (string, error) {
	a, errA := s.Load(ctx)
	b, errB := other.Load(ctx)
	if err := cmp.Or(errA, errB); err != nil {
		return "", err
	}
	differences, err := sparse.Diff(ctx, job.Job, a, b, compare.Tolerance(tol))
	if failed := (*sparse.SecondError)(nil); errors.As(err, &failed) {
		err = other.Fail(failed.Err)
	}
	return strings.Join(differences, "; "), err
}
