// Package diff compares arrays and trees.
package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/compare"
	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
)

// Tolerance lets numbers a and b count as equal if |a-b| <= Absolute + Relative*|b|, as in NumPy.
type Tolerance struct{ Relative, Absolute float64 }

// Difference is one way in which two objects differ.
type Difference struct {
	Path string // from the two locations that are compared; "/" is those themselves
	What string
}

func (d Difference) String() string { return d.Path + ": " + d.What }

// Diff compares two arrays or two trees, of any formats, within the memory budget:
// their members, shapes, attributes and values. Numbers compare by value whatever
// their types, and NaN equals NaN. Chunks and codecs play no part. Links are followed,
// and must also be of one kind. The other files in a store count too.
func Diff(ctx context.Context, a, b string, tol Tolerance, opts *object.Options) iter.Seq2[Difference, error] {
	return object.Sequence(func(yield func(Difference) error) error {
		o, err := locate.Settle(opts)
		if err != nil {
			return err
		}
		if !(tol.Relative >= 0 && tol.Absolute >= 0) {
			return fmt.Errorf("tolerances must be 0 or more, not %v and %v", tol.Relative, tol.Absolute)
		}
		var roots [2]object.Object
		for i, location := range []string{a, b} {
			if roots[i], err = openSide(ctx, location, []string{b, a}[i], o); err != nil {
				return err
			}
			defer roots[i].Close()
		}
		for i, root := range roots {
			if roots[i], err = convention.ForFormat(ctx, root, roots[1-i].Base().Capabilities(), true); err != nil {
				return err
			}
			defer roots[i].Close()
		}
		d := newDiffer(o.Job(ctx, roots[0].Base().Container.Target.Place.Store, roots[1].Base().Container.Target.Place.Store), tol, yield)
		d.paths = [2]string{roots[0].Path(), roots[1].Path()}
		if err := d.objects(ctx, "/", roots, 0); err != nil {
			return err
		}
		if first, ok := roots[0].(*object.Group); ok {
			if second, ok := roots[1].(*object.Group); ok {
				return d.links(ctx, [2]*object.Group{first, second})
			}
		}
		return nil
	})
}

// openSide opens one side of a comparison. A time is for the other side if only that keeps history.
func openSide(ctx context.Context, location, other string, o locate.Options) (object.Object, error) {
	keepsHistory := func(location string) bool {
		t, err := locate.Find(ctx, location, o)
		return err == nil && t.KeepsHistory()
	}
	if !o.At.IsZero() && !keepsHistory(location) && keepsHistory(other) {
		o.At = time.Time{}
	}
	return object.OpenEither(ctx, location, o)
}

type differ struct {
	paths [2]string // of the two roots
	job   *dense.Job
	tol   Tolerance
	yield func(Difference) error
	seen  map[[2]string]bool // pairs of IDs, so that links cost nothing twice and cycles end
	said  map[string]bool    // the paths that have a difference
}

func newDiffer(job *dense.Job, tol Tolerance, yield func(Difference) error) *differ {
	return &differ{paths: [2]string{"/", "/"}, job: job, tol: tol, yield: yield, seen: map[[2]string]bool{}, said: map[string]bool{}}
}

// Identical reports whether two objects hold the same, however each is linked within.
func Identical(ctx context.Context, job *dense.Job, a, b object.Object) (bool, error) {
	differs := errors.New("they differ")
	err := newDiffer(job, Tolerance{}, func(Difference) error { return differs }).objects(ctx, "/", [2]object.Object{a, b}, 0)
	if errors.Is(err, differs) {
		return false, nil
	}
	return err == nil, err
}

var sides = [2]string{"first", "second"}

func (d *differ) say(where, text string, args ...any) error {
	d.said[where] = true
	return d.yield(Difference{Path: where, What: fmt.Sprintf(text, args...)})
}

func (d *differ) objects(ctx context.Context, where string, pair [2]object.Object, depth int) error {
	ids := [2]string{pair[0].Base().Stored.ID(), pair[1].Base().Stored.ID()}
	if d.seen[ids] {
		return nil
	}
	d.seen[ids] = true
	if object.KindOf(pair[0]) != object.KindOf(pair[1]) {
		return d.say(where, "%s against %s", object.KindOf(pair[0]), object.KindOf(pair[1]))
	}
	var what string
	var err error
	switch a := pair[0].(type) {
	case *object.Array:
		what, err = object.Ask(a.Handle, func() (string, error) { return d.arrays(ctx, [2]*object.Array{a, pair[1].(*object.Array)}) })
	case *object.Sparse:
		what, err = object.Ask(a.Handle, func() (string, error) { return sparseDifference(ctx, d.job, a, pair[1].(*object.Sparse), d.tol) })
	case *object.NamedType:
		if b := pair[1].(*object.NamedType); !a.Type().Packed().Equal(b.Type().Packed()) {
			what = fmt.Sprintf("type %v against %v", a.Type(), b.Type())
		}
	case *object.Group:
		if depth >= object.MaxDepth {
			return a.Fail(object.ErrTooDeep)
		}
		err = d.groups(ctx, where, [2]*object.Group{a, pair[1].(*object.Group)}, depth)
	}
	if err == nil && what != "" {
		err = d.say(where, "%s", what)
	}
	if err == nil {
		err = d.files(ctx, where, pair)
	}
	if err != nil {
		return err
	}
	return d.attrs(ctx, where, pair)
}

// matched calls both for each name on the two sides, in order, and reports those on one side only.
func matched[T any](lists [2][]T, name func(T) string, both func([2]T) error, only func(name, side string) error) error {
	byName := map[string]*[2]*T{}
	for side, list := range lists {
		for i, item := range list {
			byName[name(item)] = cmp.Or(byName[name(item)], new([2]*T))
			byName[name(item)][side] = &list[i]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		var err error
		if pair := byName[name]; pair[0] != nil && pair[1] != nil {
			err = both([2]T{*pair[0], *pair[1]})
		} else {
			err = only(name, sides[1-slices.Index(pair[:], nil)])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *differ) groups(ctx context.Context, where string, pair [2]*object.Group, depth int) (err error) {
	var links [2][]format.Link
	for i, g := range pair {
		if links[i], err = g.StoredLinks(ctx); err != nil {
			return err
		}
		recorded, err := object.Ask(g.Handle, func() (map[string]format.Link, error) { return convention.RecordedLinks(ctx, g.Stored) })
		if err != nil {
			return err
		}
		links[i] = append(slices.Clip(links[i]), convention.DanglingLinks(recorded, links[i])...)
	}
	return matched(links, func(l format.Link) string { return l.Name }, func(link [2]format.Link) error {
		var members [2]object.Object
		var errs [2]error
		for i, g := range pair {
			if convention.IsDangling(link[i]) {
				errs[i] = object.ErrNoObject
			} else if members[i], errs[i] = g.Follow(ctx, link[i]); errs[i] == nil {
				defer members[i].Close()
			} else if link[i].Kind == object.HardLink || !errors.Is(errs[i], object.ErrNoObject) && !errors.Is(errs[i], fs.ErrNotExist) && !errors.Is(errs[i], object.ErrLimit) {
				return errs[i]
			}
		}
		where := object.MemberPath(where, link[0].Name)
		switch {
		case errs[0] == nil && errs[1] == nil:
			return d.objects(ctx, where, members, depth+1)
		case errs[0] == nil || errs[1] == nil:
			return d.say(where, "it leads nowhere in the %s: %v", sides[1-slices.Index(errs[:], nil)], cmp.Or(errs[0], errs[1]))
		case object.PublicLink(link[0]) == object.PublicLink(link[1]):
			return nil
		}
		return d.say(where, "different links, which both lead nowhere")
	}, func(name, side string) error {
		if where == "/" && name == convention.UnnamedGroup {
			return d.unnamed(ctx, pair, slices.Index(sides[:], side))
		}
		return d.say(object.MemberPath(where, name), "only in the %s", side)
	})
}

// meantAttrs is an object's attributes, in a form that does not depend on how its format holds them.
func meantAttrs(ctx context.Context, obj object.Object) ([]format.Attr, error) {
	o := obj.Base()
	stored, err := object.Ask(o, func() ([]format.Attr, error) { return o.Stored.Attrs(ctx) })
	array, _ := obj.(*object.Array)
	if array != nil {
		stored = convention.WithMask(stored, array.Data.Info())
	}
	var attrs []format.Attr
	for _, a := range stored {
		switch {
		case convention.IsRecord(a), array != nil && (a.Name == convention.AxisNamesAttr && array.Dims() != nil || convention.HoldsSettings(a)):
			continue
		case convention.IsEmptyList(a):
			a.Value = convention.EmptyList()
		case a.Err == nil: // a copy, whose references may change
			a.Value, a.Err = a.Value.Convert(a.Value.Type.Native())
		}
		if a.Err != nil {
			a.Err = o.Fail(fmt.Errorf("attribute %q: %w", a.Name, a.Err))
		}
		attrs = append(attrs, a)
	}
	return attrs, err
}

func (d *differ) attrs(ctx context.Context, where string, pair [2]object.Object) (err error) {
	var attrs [2][]format.Attr
	for i, obj := range pair {
		if attrs[i], err = meantAttrs(ctx, obj); err != nil {
			return err
		}
	}
	for i, obj := range pair {
		if array, ok := obj.(*object.Array); ok {
			attrs[1-i] = slices.DeleteFunc(attrs[1-i], func(a format.Attr) bool {
				return convention.Restates(a, array.Data.Info()) && !slices.ContainsFunc(attrs[i], func(b format.Attr) bool { return b.Name == a.Name })
			})
		}
	}
	return matched(attrs, func(a format.Attr) string { return a.Name }, func(attr [2]format.Attr) error {
		for i, a := range attr {
			if a.Err != nil {
				return a.Err
			} else if err := d.relativeRefs(ctx, a.Value, pair[i].Base(), i); err != nil {
				return err
			}
		}
		a, b := attr[0].Value, attr[1].Value
		what := mismatch(a.Type, b.Type, a.Shape, b.Shape)
		if what == "" {
			what = compare.Cells(a, b, compare.Tolerance(d.tol)).Describe(a.Shape)
		}
		if what == "" {
			return nil
		}
		return d.say(where, "attribute %q: %s", attr[0].Name, what)
	}, func(name, side string) error { return d.say(where, "attribute %q is only in the %s", name, side) })
}
