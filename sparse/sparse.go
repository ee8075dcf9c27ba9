// Package sparse queries and writes sparse TileDB arrays, with Apache Arrow in and out.
//
//	a, err := sparse.Open(ctx, "cells.tdb", nil)
//	...
//	defer a.Close()
//	r, err := sparse.Query(ctx, a, sparse.Select{
//		Ranges: map[string][]sparse.Range{"x": {{Lo: 0, Hi: 99}}},
//		Where:  "v > 0.5",
//	})
//	...
//	defer r.Release()
//	for r.Next() {
//		use(r.RecordBatch())
//	}
//	return r.Err()
//
// The root package's Copy, Diff, Verify, Consolidate and Vacuum take sparse arrays too.
package sparse

import (
	"context"

	"github.com/ndslab/ndslab"
	engine "github.com/ndslab/ndslab/internal/engine/sparse"
	"github.com/ndslab/ndslab/internal/engine/sparse/predicate"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/object"
)

type (
	// Array is an open sparse array. It shows the cells that it had when it was opened.
	Array = ndslab.Sparse
	// Schema describes an array.
	Schema = ndslab.SparseSchema
	// Field is a dimension or an attribute.
	Field = ndslab.SparseField

	// Range is the coordinates from Lo to Hi, both included. An end is any Go
	// number, a time.Time or time.Duration, text, or nil for no limit. Text is read as
	// the dimension's type, so "7" and "2024-05-01" work where numbers and dates do.
	Range = predicate.Range
	// ConditionError is a mistake in a condition, at a Position that counts characters from 1.
	ConditionError = predicate.Error
	// RowError is a row of a table that cannot be written. Its Row counts from 0.
	RowError = engine.RowError
)

// ErrDuplicate marks two rows with the same coordinates, for an array that allows none.
var ErrDuplicate = engine.ErrDuplicate

// Open opens the sparse array at a location.
func Open(ctx context.Context, location string, opts *ndslab.Options) (*Array, error) {
	return ndslab.OpenSparse(ctx, location, opts)
}

// Point is the range of one coordinate.
func Point(v any) Range { return Range{Lo: v, Hi: v} }

// Delete removes the cells that a query with the condition gives, and counts
// them. The array still reads as before at earlier times.
func Delete(ctx context.Context, location, condition string, opts *ndslab.Options) (deleted int64, err error) {
	err = object.Revise(ctx, location, (*object.Options)(opts), func(tx *object.Tx) error {
		return tx.Sparse().Run(ctx, func(job *exec.Job) error {
			a, err := tx.Sparse().Edit(ctx)
			if err != nil {
				return err
			}
			cond, err := predicate.Parse(condition, a.Schema)
			if err == nil {
				deleted, err = a.Delete(ctx, job, cond)
			}
			return err
		})
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}
