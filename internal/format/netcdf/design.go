package netcdf

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// plannedDim is a dimension that a new variable is the first to name.
type plannedDim struct {
	unlimited bool
	by        format.Node
}

// design makes the draft of an array that of a variable, and gives its item the axes.
func (t *tx) design(ctx context.Context, it *item, d *format.Draft) (err error) {
	spec := &d.Spec
	if spec.Null {
		return format.Unsupportedf("netCDF has no variable that lacks a shape")
	}
	var like attrs
	if spec.Like != nil {
		if like, err = attrsOf(ctx, spec.Like); format.UnlessDamage(err) != nil {
			return err
		}
	}
	it.copied = like.has(scalesAttr) || like.isScale() || spec.Like != nil && t.namedTypes && isUserDefined(spec.Type)
	if err := it.chooseType(spec); err != nil {
		return err
	}
	it.chooseFill(spec, like)
	if err := t.chooseAxes(ctx, it, d, like); err != nil {
		return err
	}
	spec.Dims = nil // HDF5's labels would show as an attribute
	return t.chooseLimits(ctx, it, d)
}

func (it *item) chooseType(spec *format.Spec) error {
	given := spec.Type
	if it.masked = given.Kind == nd.Nullable; it.masked {
		given = *given.Elem
	}
	stored, ok := atomic(given)
	switch {
	case it.copied && !it.masked && (isUserDefined(given) || given.Kind == nd.Bytes):
		return nil
	case !ok, it.masked && !stored.IsNumber():
		return unsupportedType(spec.Type)
	case given.Kind == nd.Bool && !it.masked: // as xarray marks them
		it.implied = append(it.implied, chars("dtype", "bool"))
	}
	spec.Type = stored
	return nil
}

// chooseFill makes the cells that are never written those that netCDF's readers take for missing.
func (it *item) chooseFill(spec *format.Spec, like attrs) {
	fill, err := spec.Fill, error(nil)
	inherited := spec.Like != nil && (fill.Type.Kind == nd.Invalid || sameValue(spec.Like.Info().Fill, fill))
	if inherited && !spec.Like.Info().Masks && !it.masked {
		if it.copied {
			return
		}
		fill, _ = like.get(fillAttr) // if it is damaged, copying it fails
	}
	stated := fill.Type.Kind != nd.Invalid
	if stated {
		fill, err = asFill(fill, spec.Type)
	}
	if stated = stated && err == nil; !stated {
		fill = nd.Array{}
	}
	if !stated && (it.masked || spec.Type.Size > 1) { // bytes have too few values to spare one unasked
		fill = padding(&format.Info{Type: spec.Type}, nil)
	}
	if it.masked || stated && !inherited {
		value, _ := asFill(fill, spec.Type) // it has the type
		it.implied = append(it.implied, format.Attr{Name: fillAttr, Value: value})
	}
	spec.Fill = nd.Array{}
	if fill.Type.Kind != nd.Invalid {
		spec.Fill, _ = fill.Refit(nil)
	}
}

// sameValue reports whether b is the scalar a, converted.
func sameValue(a, b nd.Array) bool {
	if a.Type.Kind == nd.Invalid {
		return false
	}
	a, err := a.Convert(b.Type)
	return err == nil && bytes.Equal(a.Data, b.Data) && (a.Heap == nil || bytes.Equal(a.Heap.Bytes, b.Heap.Bytes))
}

func (t *tx) chooseAxes(ctx context.Context, it *item, d *format.Draft, like attrs) error {
	spec := &d.Spec
	it.axes = make([]axis, len(spec.Shape))
	it.absorb(like)
	tied := like.has(scalesAttr) || like.isScale()
	it.named = len(spec.Dims) > 0 && (!tied || !slices.Equal(spec.Dims, spec.Like.Info().Dims))
	for i := range it.axes {
		it.axes[i].home = "" // it is the source's
		if it.named {
			if err := checkName(spec.Dims[i]); err != nil {
				return err
			}
			it.axes[i], it.numbers, it.bare = axis{name: spec.Dims[i]}, nil, false
		}
	}
	if !it.named && !tied && d.Replaces != nil {
		old, err := t.describe(ctx, d.Replaces)
		if err != nil {
			return err
		}
		if old.suits(spec.Shape) {
			it.axes, it.numbers = slices.Clone(old.axes), old.numbers
		}
	}
	if len(it.axes) == 1 && it.axes[0] == (axis{}) {
		it.axes[0].own = true
	}
	return nil
}

// suits reports whether an array of the given shape could have the item's dimensions.
func (it *item) suits(shape nd.Shape) bool {
	if len(shape) != len(it.axes) {
		return false
	}
	for i, n := range shape {
		if n != it.cells.Info().Shape[i] && !it.unlimited(i) {
			return false
		}
	}
	return true
}

// chooseLimits lets a variable grow along its unlimited dimensions, and no others.
func (t *tx) chooseLimits(ctx context.Context, it *item, d *format.Draft) error {
	spec := &d.Spec
	asked := spec.MaxShape
	spec.MaxShape = slices.Clone(spec.Shape)
	for i, n := range spec.Shape {
		name := it.dimensionName(i, d.At.Name)
		unlimited, known, err := t.dimension(ctx, d.At.Group, name)
		switch {
		case err != nil:
			return err
		case asked != nil && asked[i] != nd.Unlimited && asked[i] != n:
			return format.Unsupportedf("a netCDF dimension is fixed or unlimited, so shape %v cannot have the maximum shape %v", spec.Shape, asked)
		case asked != nil:
			unlimited = asked[i] == nd.Unlimited
		case known && (!it.copied || it.named || !t.items[t.root].isFresh()):
		case spec.Like != nil && len(spec.Like.Info().MaxShape) == len(spec.Shape):
			unlimited = spec.Like.Info().MaxShape[i] == nd.Unlimited
		default:
			unlimited = strings.EqualFold(name, "time")
		}
		if unlimited = unlimited || n == 0; unlimited {
			spec.MaxShape[i] = nd.Unlimited
		}
		if name != "" || it.isScale() && it.numbers != nil {
			continue
		}
		if it.axes[i].name = phonyName(spec.Shape, i); unlimited { // it grows by itself
			it.axes[i].name = fmt.Sprintf("%s_dim_%d", d.At.Name, i)
		}
	}
	return nil
}

func (it *item) isFresh() bool { return it != nil && it.fresh }

// dimensionName is that of an axis of a variable that has the given name.
func (it *item) dimensionName(axis int, own string) string {
	if it.axes[axis].own {
		return own
	}
	return it.axes[axis].name
}

// dimension finds whether the dimension that a name has in a group is unlimited.
// It does not follow moves, so the commit checks what comes of it.
func (t *tx) dimension(ctx context.Context, group format.Node, name string) (unlimited, known bool, err error) {
	for ; group != nil && name != ""; group = t.parents[group] {
		at := format.Slot{Group: group, Name: name}
		if p, ok := t.planned[at]; ok {
			return p.unlimited, true, nil
		} else if t.items[group].isFresh() {
			continue
		}
		_, n, err := t.Tx.Member(ctx, at)
		if format.UnlessDamage(err) != nil {
			return false, false, err
		} else if n == nil {
			continue
		}
		if _, err := t.noteMarks(ctx, n); err != nil || !t.active {
			return false, false, err
		}
		if it, err := t.describe(ctx, n); err != nil {
			return false, false, err
		} else if it.isScale() {
			return it.unlimited(0), true, nil
		}
	}
	return false, false, nil
}

// plan notes the dimensions of a new variable, for those that follow.
func (t *tx) plan(it *item, at format.Slot) {
	t.namedTypes = t.namedTypes || it.kind == format.TypeKind
	for i := range it.axes {
		dim := format.Slot{Group: at.Group, Name: it.dimensionName(i, at.Name)}
		if _, ok := t.planned[dim]; !ok {
			t.planned[dim] = plannedDim{it.unlimited(i), it.node}
		}
	}
}
