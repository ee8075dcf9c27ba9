package ndslab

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
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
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
func Diff(ctx context.Context, a, b string, tol Tolerance, opts *Options) iter.Seq2[Difference, error] {
	return sequence(func(yield func(Difference) error) error {
		o, err := opts.settle()
		if err != nil {
			return err
		}
		if !(tol.Relative >= 0 && tol.Absolute >= 0) {
			return fmt.Errorf("tolerances must be 0 or more, not %v and %v", tol.Relative, tol.Absolute)
		}
		var roots [2]Object
		for i, location := range []string{a, b} {
			if roots[i], err = openSide(ctx, location, []string{b, a}[i], o); err != nil {
				return err
			}
			defer roots[i].Close()
		}
		for i, root := range roots {
			if roots[i], err = forFormat(ctx, root, roots[1-i].Format(), true); err != nil {
				return err
			}
			defer roots[i].Close()
		}
		d := newDiffer(o.Job(ctx, roots[0].base().container.target.Place.Store, roots[1].base().container.target.Place.Store), tol, yield)
		d.paths, d.apart = [2]string{roots[0].Path(), roots[1].Path()}, roots[0].Format() != roots[1].Format()
		if err := d.objects(ctx, "/", roots, 0); err != nil {
			return err
		}
		if first, ok := roots[0].(*Group); ok {
			if second, ok := roots[1].(*Group); ok {
				return d.links(ctx, [2]*Group{first, second})
			}
		}
		return nil
	})
}

// openSide opens one side of a comparison. A time is for the other side if only that keeps history.
func openSide(ctx context.Context, location, other string, o locate.Options) (Object, error) {
	keepsHistory := func(location string) bool {
		t, err := locate.Find(ctx, location, o)
		return err == nil && t.KeepsHistory()
	}
	if !o.At.IsZero() && !keepsHistory(location) && keepsHistory(other) {
		o.At = time.Time{}
	}
	return openEither(ctx, location, o)
}

type differ struct {
	paths [2]string // of the two roots
	apart bool      // their formats differ
	job   *engine.Job
	tol   Tolerance
	yield func(Difference) error
	seen  map[[2]string]bool // pairs of IDs, so that links cost nothing twice and cycles end
	said  map[string]bool    // the paths that have a difference
}

func newDiffer(job *engine.Job, tol Tolerance, yield func(Difference) error) *differ {
	return &differ{paths: [2]string{"/", "/"}, job: job, tol: tol, yield: yield, seen: map[[2]string]bool{}, said: map[string]bool{}}
}

// identical reports whether two objects hold the same, however each is linked within.
func identical(ctx context.Context, job *engine.Job, a, b Object) (bool, error) {
	differs := errors.New("they differ")
	err := newDiffer(job, Tolerance{}, func(Difference) error { return differs }).objects(ctx, "/", [2]Object{a, b}, 0)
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

func (d *differ) objects(ctx context.Context, where string, pair [2]Object, depth int) error {
	ids := [2]string{pair[0].base().stored.ID(), pair[1].base().stored.ID()}
	if d.seen[ids] {
		return nil
	}
	d.seen[ids] = true
	if kindOf(pair[0]) != kindOf(pair[1]) {
		return d.say(where, "%s against %s", kindOf(pair[0]), kindOf(pair[1]))
	}
	var what string
	var err error
	switch a := pair[0].(type) {
	case *Array:
		what, err = ask(a.object, func() (string, error) { return d.arrays(ctx, [2]*Array{a, pair[1].(*Array)}) })
	case *Sparse:
		what, err = ask(a.object, func() (string, error) { return a.differ(ctx, d.job, pair[1].(*Sparse), d.tol) })
	case *NamedType:
		if b := pair[1].(*NamedType); !a.Type().Packed().Equal(b.Type().Packed()) {
			what = fmt.Sprintf("type %v against %v", a.Type(), b.Type())
		}
	case *Group:
		if depth >= MaxDepth {
			return a.fail(errTooDeep)
		}
		err = d.groups(ctx, where, [2]*Group{a, pair[1].(*Group)}, depth)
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

func (d *differ) groups(ctx context.Context, where string, pair [2]*Group, depth int) (err error) {
	var links [2][]format.Link
	for i, g := range pair {
		if links[i], err = g.storedLinks(ctx); err != nil {
			return err
		}
	}
	return matched(links, func(l format.Link) string { return l.Name }, func(link [2]format.Link) error {
		var members [2]Object
		var errs [2]error
		for i, g := range pair {
			if members[i], errs[i] = g.follow(ctx, link[i]); errs[i] == nil {
				defer members[i].Close()
			} else if link[i].Kind == HardLink || !errors.Is(errs[i], ErrNoObject) && !errors.Is(errs[i], fs.ErrNotExist) && !errors.Is(errs[i], ErrLimit) {
				return errs[i]
			}
		}
		where := memberPath(where, link[0].Name)
		switch {
		case errs[0] == nil && errs[1] == nil:
			return d.objects(ctx, where, members, depth+1)
		case errs[0] == nil || errs[1] == nil:
			return d.say(where, "it leads nowhere in the %s: %v", sides[1-slices.Index(errs[:], nil)], cmp.Or(errs[0], errs[1]))
		case publicLink(link[0]) == publicLink(link[1]):
			return nil
		}
		return d.say(where, "different links, which both lead nowhere")
	}, func(name, side string) error { return d.say(memberPath(where, name), "only in the %s", side) })
}

// meantAttrs is an object's attributes, in a form that does not depend on how its format holds them.
func meantAttrs(ctx context.Context, obj Object) ([]format.Attr, error) {
	o := obj.base()
	stored, err := ask(o, func() ([]format.Attr, error) { return o.stored.Attrs(ctx) })
	array, _ := obj.(*Array)
	if array != nil {
		stored = withMask(stored, array.data.Info())
	}
	var attrs []format.Attr
	for _, a := range stored {
		switch {
		case isRecord(a), array != nil && (a.Name == axisNamesAttr && array.Dims() != nil || holdsSettings(a)):
			continue
		case isEmptyList(a):
			a.Value = emptyList()
		case a.Err == nil: // a copy, whose references may change
			a.Value, a.Err = a.Value.Convert(a.Value.Type.Native())
		}
		if a.Err != nil {
			a.Err = o.fail(fmt.Errorf("attribute %q: %w", a.Name, a.Err))
		}
		attrs = append(attrs, a)
	}
	return attrs, err
}

func (d *differ) attrs(ctx context.Context, where string, pair [2]Object) (err error) {
	var attrs [2][]format.Attr
	for i, obj := range pair {
		if attrs[i], err = meantAttrs(ctx, obj); err != nil {
			return err
		}
	}
	return matched(attrs, func(a format.Attr) string { return a.Name }, func(attr [2]format.Attr) error {
		for i, a := range attr {
			if a.Err != nil {
				return a.Err
			} else if err := d.relativeRefs(a.Value, i); err != nil {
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

func (d *differ) arrays(ctx context.Context, pair [2]*Array) (string, error) {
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
	var sources []engine.Source
	for i, array := range pair {
		s := engine.Source{Dataset: array.data, Blame: array.fail}
		if hasRefs(array.Type()) {
			s.Revise = func(cells nd.Array) error { return d.relativeRefs(cells, i) }
		}
		sources = append(sources, s)
	}
	var total compare.Result
	var order engine.Turns[compare.Result]
	d.job.Expect(a.Shape().Bytes(a.Type().Size))
	err := d.job.EachBlock(ctx, sources, []nd.Type{a.Type(), b.Type()}, func(i int, box nd.Box, cells []nd.Array) error {
		result := compare.Cells(cells[0], cells[1], compare.Tolerance(d.tol))
		for axis := range result.First {
			result.First[axis] += box.Lo[axis]
		}
		return order.Done(i, result, func(r compare.Result) error { total.Add(r); return nil })
	})
	return total.Describe(a.Shape()), err
}
