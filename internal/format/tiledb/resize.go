package tiledb

import (
	"context"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// Resize changes the domain, by a new schema, on each axis that is not open.
func (w *writer) Resize(ctx context.Context, shape nd.Shape, appends bool) error {
	bounds, s := w.bounds.Clone(), w.change.Schema.Clone()
	evolves := false
	for i, length := range shape {
		if length > math.MaxInt64-1-bounds.Lo[i] {
			return errTooFar(&w.dims[i])
		}
		bounds.Hi[i] = bounds.Lo[i] + length
		if bounds.Hi[i] == w.bounds.Hi[i] {
			continue
		}
		if length == 0 && (!w.open[i] || len(w.layers) > 0) {
			return format.Unsupportedf("TileDB cannot make an axis empty; save an empty array in its place")
		}
		if !w.open[i] {
			if err := setEnd(s, i, w.skipped[i]+uint64(bounds.Hi[i]-1)); err != nil {
				return err
			}
			evolves = true
		}
	}
	for i, open := range w.open {
		if open && bounds.Empty() && bounds.Hi[i] > bounds.Lo[i] && !appends {
			return format.Unsupportedf("dimension %q ends at its last written cell, and an array of shape %v has none", w.dims[i].Name, shape)
		}
	}
	outside := slices.DeleteFunc(slices.Clone(w.layers), func(l layer) bool { return bounds.Covers(l.box) || !w.bounds.Overlaps(l.box) })
	shrinks := !bounds.Covers(w.bounds)
	if shrinks && slices.ContainsFunc(w.layers, func(l layer) bool { return !l.Dense }) {
		return errScattered
	}
	if evolves {
		if err := w.change.Evolve(s, nil); err != nil {
			return err
		}
	}
	if appends {
		w.change.Extend()
	} else {
		w.change.Exclusive()
	}
	if shrinks && len(outside) > 0 {
		if err := w.crop(ctx, bounds, outside); err != nil {
			return format.Partial{Cause: err}
		}
	}
	w.bounds = bounds
	w.describe()
	return nil
}

// setEnd makes an axis end at a cell: its current domain if it has one, and else its domain.
func setEnd(s *schema.Schema, axis int, last uint64) error {
	dim := &s.Dims[axis]
	_, highest := dim.Type.Limits()
	changes := last > dim.Index(dim.Domain.Hi) || s.Current == nil
	if changes && len(s.Labels) > 0 {
		return format.Unsupportedf("dimension %q cannot be made %d cells long, since the array has dimension labels; a copy that excludes __labels can be resized", dim.Name, last+1)
	}
	if changes && (last > dim.Index(highest) || dim.Extent == nil) {
		return format.Unsupportedf("dimension %q cannot be made %d cells long", dim.Name, last+1)
	}
	if changes {
		dim.Domain.Hi = dim.Coord(last)
	}
	if s.Current != nil {
		s.Current[axis].Hi = dim.Coord(last)
	}
	return nil
}

// crop replaces the fragments that reach outside the bounds by ones that do not, as a
// consolidation would. libtiledb then sees no cell beyond the domain, and earlier times
// read as they did.
func (w *writer) crop(ctx context.Context, bounds nd.Box, outside []layer) error {
	for len(outside) > 0 {
		// One that has no cell left must still be replaced by something.
		corner := bounds.Clone()
		for i := range corner.Hi {
			corner.Hi[i] = corner.Lo[i] + 1
		}
		box := corner
		if i := slices.IndexFunc(outside, func(l layer) bool { return l.box.Overlaps(bounds) }); i >= 0 {
			box = outside[i].box.Intersect(bounds)
		}
		box = w.closure(box, bounds)
		replaced := func(l layer) bool { return l.box.Overlaps(box) || !l.box.Overlaps(bounds) }
		sources := slices.DeleteFunc(slices.Clone(w.layers), func(l layer) bool { return !replaced(l) })
		merged, err := w.merge(ctx, sources, box, true)
		if err != nil {
			return err
		}
		w.layers = append(slices.DeleteFunc(slices.Clone(w.layers), replaced), merged)
		outside = slices.DeleteFunc(outside, replaced)
	}
	if !w.Env.Dated { // so that what is written next comes after
		w.change.Time, w.recent = w.change.Time+1, nil
	}
	return nil
}

// closure widens a box, within the bounds, until no fragment lies partly in it.
func (w *writer) closure(box, bounds nd.Box) nd.Box {
	for grown := true; grown; {
		grown = false
		for _, l := range w.layers {
			if part := l.box.Intersect(bounds); l.box.Overlaps(box) && !box.Covers(part) {
				box, grown = box.Union(part), true
			}
		}
	}
	return box
}

// reachEnds writes the last cell of an array whose open axes would otherwise end too soon.
func (w *writer) reachEnds(ctx context.Context) error {
	short := false
	for i, open := range w.open {
		reaches := func(l layer) bool { return l.box.Hi[i] >= w.bounds.Hi[i] }
		short = short || open && !slices.ContainsFunc(w.layers, reaches)
	}
	if !short || w.bounds.Empty() {
		return nil
	}
	last := w.bounds.Clone()
	for i := range last.Lo {
		last.Lo[i] = last.Hi[i] - 1
	}
	from := w.part(nil, last)
	return w.container.transfer(ctx, &writer{dense: from, change: w.change}, from)
}
