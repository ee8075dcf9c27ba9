// Package view holds lazy arrays over others: a slice, or one member of records.
package view

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// view is some cells, or one member, of another dataset.
type view struct {
	format.Dataset
	info   format.Info
	sel    nd.Selection
	axes   []int // the axes of the dataset that the view has
	member string
}

func (v *view) Info() *format.Info { return &v.info }

// Column implements format.Dataset. The columns of the dataset beneath are not the view's.
func (v *view) Column(string) (format.Dataset, error) { return nil, format.ErrNoObject }

func (v *view) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	sub := v.sel.Shape().All()
	for i, axis := range v.axes {
		sub[axis] = sel[i]
	}
	return p.Include(sel.Shape().All(), v.sel.Then(sub), v.Dataset, v.member)
}

// Slice views the selected cells of d, without the axes in drop, which have one index each.
func Slice(d format.Dataset, sel nd.Selection, drop []int) (format.Dataset, error) {
	base := d.Info()
	if err := sel.Check(base.Shape); err != nil {
		return nil, err
	}
	v := &view{Dataset: d, sel: slices.Clone(sel), info: format.Info{Type: base.Type, Null: base.Null, Codec: base.Codec, Fill: base.Fill, Masks: base.Masks}}
	v.info.UnsignedOrigin = base.UnsignedOrigin
	grid, phase := base.Boxes()
	for axis, r := range sel {
		if slices.Contains(drop, axis) {
			if r.Count != 1 {
				return nil, fmt.Errorf("%w: axis %d of %v cannot be dropped", nd.ErrIndex, axis, sel)
			}
			continue
		}
		v.axes, v.info.Shape = append(v.axes, axis), append(v.info.Shape, r.Count)
		length, offset := grainAlong(r, grid[axis], phase[axis])
		v.info.Grain, v.info.Phase = append(v.info.Grain, length), append(v.info.Phase, offset)
		if base.Chunks != nil {
			v.info.Chunks = append(v.info.Chunks, max(min(base.Chunks[axis], r.Count), 1))
		}
		if base.Origin != nil && !slices.ContainsFunc(sel, func(r nd.Range) bool { return r.Step != 1 }) {
			v.info.Origin = append(v.info.Origin, base.Origin[axis]+r.Start)
		}
		if base.Dims != nil {
			v.info.Dims = append(v.info.Dims, base.Dims[axis])
		}
	}
	return v, nil
}

// Member views one attribute of an array that has several, or one member of its records.
func Member(d format.Dataset, name string) (format.Dataset, error) {
	if column, err := d.Column(name); err == nil {
		return column, nil
	}
	base := d.Info()
	f, ok := base.Type.Field(name)
	if !ok {
		var names []string
		for _, f := range base.Type.Fields {
			names = append(names, fmt.Sprintf("%q", f.Name))
		}
		if names == nil {
			return nil, format.Markf(format.ErrNoObject, "no field %q: the cells are plain %v", name, base.Type)
		}
		return nil, format.Markf(format.ErrNoObject, "no field %q; there are %s", name, strings.Join(names, ", "))
	}
	v := &view{Dataset: d, info: *base, sel: base.Shape.All(), member: name}
	for axis := range base.Shape {
		v.axes = append(v.axes, axis)
	}
	v.info.Grain, v.info.Phase = base.Boxes()
	v.info.Type, v.info.Fill, v.info.Lost, v.info.Columnar = f.Type, nd.Array{}, nil, false
	if stored, ok := base.Fill.Type.Field(name); ok {
		v.info.Fill = base.Fill.Member(stored)
	}
	return v, nil
}

// Base is the stored dataset under any views.
func Base(d format.Dataset) format.Dataset {
	if v, ok := d.(*view); ok {
		return Base(v.Dataset)
	}
	return d
}

// grainAlong is the grain of a range on an axis that has boxes of length n. With a
// step that does not divide them, it is only nearly right.
func grainAlong(r nd.Range, n, phase int64) (length, offset int64) {
	step, within := max(r.Step, -r.Step), (r.Start+phase)%n
	if r.Step < 0 {
		within = n - 1 - within
	}
	return (n-1)/step + 1, max(within, 0) / step
}
