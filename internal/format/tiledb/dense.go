package tiledb

import (
	"context"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// dense is a dense array, or one member of its cells.
type dense struct {
	*array
	*geometry
	*mapping
	info        *format.Info
	description description
	layers      []layer // oldest first
	noFill      error   // why cells that were never written cannot be read
}

// layer is a fragment, and the box that it covers.
type layer struct {
	*fragment.Fragment
	box nd.Box
	// If the fragment is sparse, the box is a run of its cells, from first on in a tile.
	tile, first int
}

// An array with no axes has one dimension, of one cell and one of these names.
const (
	scalarDim = "__scalar"
	nullDim   = "__null"
)

func defaultDim(axis int) string { return "__dim_" + strconv.Itoa(axis) }

func openDense(ctx context.Context, a *array) (*dense, error) {
	d, err := readDescription(ctx, a.Metadata)
	if err != nil {
		return nil, err
	}
	return newDense(ctx, a, d)
}

func newDense(ctx context.Context, a *array, description description) (_ *dense, err error) {
	d := &dense{array: a, description: description, layers: make([]layer, 0, len(a.Fragments))}
	written := a.written()
	if written == nil {
		written = description.region
	}
	if d.geometry, err = newGeometry(a.Schema, written); err != nil {
		return nil, err
	}
	for _, f := range a.Fragments {
		if !f.Dense {
			if err := d.addScattered(ctx, f); err != nil {
				return nil, err
			}
			continue
		}
		box, err := d.box(f.Domain)
		if err != nil {
			return nil, err
		}
		d.layers = append(d.layers, layer{Fragment: f, box: box})
		d.reach(box)
	}
	m, err := mapCells(ctx, a.Schema.Attrs, description, a.Enumeration)
	if err != nil {
		return nil, err
	}
	return d.through(m), nil
}

// through is d, read through another mapping.
func (d *dense) through(m *mapping) *dense {
	view := *d
	view.mapping = m
	view.describe()
	return &view
}

// describe sets the Info.
func (d *dense) describe() {
	info := &format.Info{Type: d.cell, Shape: d.bounds.Shape(), Chunks: nd.Shape(d.grid), Codec: d.columns[0].attr.Filters.Spec()}
	info.Fill, d.noFill = d.fill()
	named := false
	for i := range d.dims {
		dim := &d.dims[i]
		info.Origin = append(info.Origin, dim.Type.Int(dim.Coord(uint64(d.bounds.Lo[i]))))
		info.Dims = append(info.Dims, dim.Name)
		named = named || dim.Name != defaultDim(i) && dim.Name != ""
	}
	if len(d.description.Dims) == len(d.dims) {
		info.Dims = d.description.Dims
	} else if !named {
		info.Dims = nil
	}
	if !slices.ContainsFunc(info.Origin, func(coord int64) bool { return coord != 0 }) {
		info.Origin = nil
	}
	if name := d.dims[0].Name; slices.Equal(info.Shape, nd.Shape{1}) && (name == scalarDim || name == nullDim) {
		info.Shape, info.Chunks, info.Origin, info.Dims = nil, nil, nil, nil
		if info.Null = name == nullDim; info.Null {
			info.Shape = nd.Shape{0}
		}
	}
	info.Columnar = len(d.columns) > 1
	info.UnsignedOrigin = !d.dims[0].Type.IsTime() && d.dims[0].Type.Element().Kind == nd.Uint
	for _, l := range d.layers {
		if written := time.UnixMilli(int64(min(l.Name.End, math.MaxInt64))); written.After(info.Written) {
			info.Written = written
		}
	}
	info.Occupied = new(d.writtenBox())
	d.info = info
	info.Grain, info.Phase = d.grain()
	info.Settings, info.Lost = d.settings(), d.labelsLost()
}

// stretch makes the open axes at least as long as a shape's, for cells that are about to be written.
func (d *dense) stretch(shape nd.Shape) {
	box := d.bounds.Clone()
	for i, length := range shape {
		box.Hi[i] = box.Lo[i] + length
	}
	d.reach(box)
	d.describe()
}

func (d *dense) Info() *format.Info { return d.info }

// writtenBox is the least box of indexes that holds every cell that was written.
func (d *dense) writtenBox() nd.Box {
	written := make(nd.Shape, len(d.dims)).Box()
	for _, l := range d.layers {
		if !l.box.Overlaps(d.bounds) {
			continue
		}
		box := l.box.Intersect(d.bounds).Within(d.bounds.Lo).Bounds()
		if !written.Empty() {
			box = box.Union(written)
		}
		written = box
	}
	return written
}

// Column implements format.Dataset.
func (d *dense) Column(name string) (format.Dataset, error) {
	m, ok := d.member(name)
	if !ok {
		return nil, format.Markf(format.ErrNoObject, "no attribute %q", name)
	}
	return d.through(m), nil
}

// attrs is copies of the attributes that d reads.
func (d *dense) attrs() []schema.Field {
	attrs := make([]schema.Field, len(d.columns))
	for i, c := range d.columns {
		attrs[i] = *c.attr
	}
	return attrs
}

// Stamps implements format.Dataset. An open array keeps its state.
func (*dense) Stamps(context.Context, nd.Selection) (map[string]string, error) { return nil, nil }
