package matlab

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// maxValues bounds a tree, in which a few shared groups or cells can stand for very many values.
const maxValues = 1 << 26

// loader makes the value of one tree.
type loader struct {
	Encoding
	root  object.Object
	done  map[string]*Value // by the object's ID; nil while it is being loaded
	depth int
}

// Load is an object's value: a variable of a .mat file as MATLAB saved it, any other
// array as h5read gives it, and a group as a struct. Large arrays are read only when
// they are asked for, so obj must stay open.
func Load(ctx context.Context, obj object.Object, e Encoding) (*Value, error) {
	return (&loader{Encoding: e, root: obj, done: map[string]*Value{}}).load(ctx, obj)
}

// Part is [Load] for a part of an array, by h5read's conventions: axes are in MATLAB's
// order, start counts from 1, a count of Inf runs to the end, and stride may be nil.
func Part(ctx context.Context, obj object.Object, e Encoding, start, count, stride []float64) (*Value, error) {
	a, ok := obj.(*object.Array)
	if !ok {
		return nil, obj.Base().Fail(format.Markf(object.ErrWrongKind, "it is %s, and only a dense array has parts", object.KindOf(obj)))
	}
	l := &loader{Encoding: e, root: obj, done: map[string]*Value{}}
	return object.Ask(a.Handle, func() (*Value, error) {
		sel, err := selection(a.Shape(), start, count, stride)
		if err != nil {
			return nil, err
		}
		return l.value(ctx, a, sel)
	})
}

func selection(shape nd.Shape, start, count, stride []float64) (nd.Selection, error) {
	if stride == nil {
		stride = slices.Repeat([]float64{1}, len(shape))
	}
	if len(start) != len(shape) || len(count) != len(shape) || len(stride) != len(shape) {
		return nil, format.Markf(fs.ErrInvalid, "start, count and stride each need one number for each of the array's %d dimensions", len(shape))
	}
	whole := func(x, least float64) bool { return x == math.Floor(x) && x >= least && x <= 1<<53 }
	sel := make(nd.Selection, len(shape))
	for i, length := range reversed(shape) {
		all := math.IsInf(count[i], 1)
		if !whole(start[i], 1) || !whole(stride[i], 1) || !all && !whole(count[i], 0) {
			return nil, format.Markf(fs.ErrInvalid, "start and stride must be whole numbers from 1, and count a whole number or Inf")
		}
		r := nd.Range{Start: int64(start[i]) - 1, Step: int64(stride[i])}
		r.Count = (length - r.Start + r.Step - 1) / r.Step
		if r.Start >= max(length, 1) || !all && int64(count[i]) > r.Count {
			return nil, format.Markf(nd.ErrIndex, "start %.0f, count %.0f and stride %.0f pass the end of dimension %d, whose length is %d", start[i], count[i], stride[i], i+1, length)
		}
		if !all {
			r.Count = int64(count[i])
		}
		sel[len(sel)-1-i] = r
	}
	return sel, nil
}

// with runs work on the object at a path of the root's container.
func (l *loader) with(ctx context.Context, path string, work func(object.Object) error) error {
	obj, err := object.Ask(l.root.Base(), func() (object.Object, error) { return l.root.Base().Container.Find(ctx, path) })
	if err != nil {
		return err
	}
	defer obj.Close()
	return work(obj)
}

func (l *loader) loadPath(ctx context.Context, path string) (v *Value, err error) {
	err = l.with(ctx, path, func(obj object.Object) error {
		v, err = l.load(ctx, obj)
		return err
	})
	return v, err
}

func (l *loader) load(ctx context.Context, obj object.Object) (*Value, error) {
	return object.Ask(obj.Base(), func() (*Value, error) {
		id := obj.Base().Stored.ID()
		switch v, met := l.done[id]; {
		case v != nil:
			return v, nil
		case met:
			return nil, format.Unsupportedf("it holds itself, which no struct or cell can")
		case l.depth >= object.MaxDepth:
			return nil, object.ErrTooDeep
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		}
		l.done[id] = nil
		l.depth++
		v, err := l.value(ctx, obj, nil)
		l.depth--
		if err == nil && v.beneath > maxValues {
			return nil, format.Markf(format.ErrLimit, "it holds more than %d values", maxValues)
		}
		l.done[id] = v
		return v, err
	})
}

// value is that of the selected cells of an array, or with nil, of any whole object.
func (l *loader) value(ctx context.Context, obj object.Object, sel nd.Selection) (*Value, error) {
	attrs, err := obj.Attrs(ctx)
	if err != nil {
		return nil, err
	}
	if m, err := marksOf(attrs); err != nil {
		return nil, err
	} else if m.class != "" {
		return l.variable(ctx, obj, m, sel)
	}
	switch obj := obj.(type) {
	case *object.Array:
		return l.array(ctx, obj, sel)
	case *object.Group:
		return l.group(ctx, obj, attrs)
	}
	return nil, format.Unsupportedf("it is %s, and only dense arrays and groups can be read", object.KindOf(obj))
}

func (l *loader) array(ctx context.Context, a *object.Array, sel nd.Selection) (*Value, error) {
	if a.Data.Info().Null {
		return held(Numbers, []int64{0, 0}, nd.From([]float64{})), nil
	}
	if t, ok := numberType(a.Type()); ok {
		return l.numbers(ctx, a, sel, t, t)
	}
	cells, err := a.Read(ctx, sel)
	if err != nil {
		return nil, err
	}
	return l.of(cells)
}

// numbers is a value of type t, whose bytes are those of the cells read as another.
func (l *loader) numbers(ctx context.Context, a *object.Array, sel nd.Selection, t, as nd.Type) (*Value, error) {
	shape, path := a.Shape(), a.Path()
	if sel != nil {
		shape = sel.Shape()
	}
	if shape.Bytes(t.Size) <= 4<<10 { // not worth opening again
		cells, err := a.ReadAs(ctx, as, sel)
		cells.Type = t
		return held(Numbers, sizeOf(shape), cells), err
	}
	read := func(ctx context.Context, dst nd.Array) error {
		dst.Type = as
		if object.Object(a) == l.root {
			return a.ReadInto(ctx, dst, sel)
		}
		return l.withArray(ctx, path, func(again *object.Array) error { return again.ReadInto(ctx, dst, sel) })
	}
	return &Value{Kind: Numbers, Size: sizeOf(shape), Type: t, Read: read}, nil
}

// members lists a group's names, but for the bookkeeping of a .mat file.
func members(ctx context.Context, g *object.Group) (names []string, err error) {
	links, err := g.Links(ctx)
	for _, link := range links {
		if link.Name != "#refs#" && link.Name != "#subsystem#" {
			names = append(names, link.Name)
		}
	}
	return names, err
}

// group is a struct of a group's members. Its attributes are in the field Attributes,
// and those of an array x in x_Attributes.
func (l *loader) group(ctx context.Context, g *object.Group, attrs []object.Attr) (*Value, error) {
	names, err := members(ctx, g)
	if err != nil {
		return nil, err
	}
	v, extra := record(), record()
	note := func(field string, attrs []object.Attr) error {
		if len(attrs) == 0 {
			return nil
		}
		all := record()
		for _, a := range attrs {
			value, err := l.attr(a)
			if err != nil {
				return err
			}
			all.set(a.Name, value)
		}
		extra.set(field, all.nameFields())
		return nil
	}
	if err := note("Attributes", attrs); err != nil {
		return nil, err
	}
	for _, name := range names {
		err := l.with(ctx, object.MemberPath(g.Path(), name), func(member object.Object) error {
			if _, isType := member.(*object.NamedType); isType {
				return nil
			}
			item, err := l.load(ctx, member)
			if err != nil {
				return err
			}
			v.set(name, item)
			if _, isGroup := member.(*object.Group); isGroup {
				return nil
			}
			attrs, err := member.Attrs(ctx)
			if err != nil || hasClass(attrs) {
				return err
			}
			return member.Base().Fail(note(name+"_Attributes", attrs))
		})
		if err != nil {
			return nil, err
		}
	}
	for i, field := range extra.Fields {
		v.set(field, extra.Items[i])
	}
	return v.nameFields(), nil
}

func (e Encoding) attr(a object.Attr) (*Value, error) {
	if a.Err != nil {
		return nil, a.Err
	} else if a.Null {
		return held(Numbers, []int64{0, 0}, nd.From([]float64{})), nil
	}
	v, err := e.of(a.Value)
	if err != nil {
		return nil, fmt.Errorf("attribute %q: %w", a.Name, err)
	}
	return v, nil
}
