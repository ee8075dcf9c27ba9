package netcdf

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// books works out the dimensions that a change leaves, and the further changes that record them.
type books struct {
	*tx
	all     []*item               // that the file will have
	former  map[format.Slot]int64 // the numbers of the dimensions that have gone
	changes []format.Change
}

// keepBooks gives the changes that must follow the given ones.
func (t *tx) keepBooks(ctx context.Context, changes []format.Change) ([]format.Change, error) {
	b := &books{tx: t, former: map[format.Slot]int64{}}
	root, err := t.describe(ctx, t.root)
	if err != nil {
		return nil, err
	}
	reshapes := slices.ContainsFunc(changes, func(c format.Change) bool { return c.Op != format.SetAttrs && c.Op != format.RemoveAttrs })
	for n, w := range t.edited {
		it, err := t.describe(ctx, n)
		if err != nil {
			return nil, err
		}
		it.resized = it.cells != nil && !slices.Equal(it.cells.Info().Shape, w.Info().Shape)
		it.cells, reshapes = w, reshapes || it.resized
	}
	if reshapes {
		if err := b.settle(ctx, root, changes); err != nil {
			return nil, err
		}
	}
	if err := b.addImplied(ctx, root, changes); err != nil {
		return nil, err
	}
	for i := range b.changes {
		if err := t.Tx.Prepare(ctx, &b.changes[i]); err != nil {
			return nil, err
		}
	}
	return b.changes, nil
}

func (b *books) settle(ctx context.Context, root *item, changes []format.Change) error {
	if err := b.load(ctx, root); err != nil {
		return err
	}
	before := b.survey(root)
	bind(before)
	for _, c := range changes {
		b.apply(c)
	}
	b.all = b.survey(root)
	b.untie(before)
	for _, it := range b.all {
		if it.fresh {
			it.nameNumbered()
		}
		if len(it.axes) > 0 && !it.isScale() && it.axes[0].scale == nil && it.axes[0].name == it.name {
			it.axes[0], it.retied = axis{own: true}, true
		}
		if it.isScale() {
			it.length = it.cells.Info().Shape[0]
		}
	}
	for _, stage := range []func(context.Context, use) error{b.keep, b.tie, b.check} {
		for _, it := range b.all {
			for i := range it.axes {
				if err := stage(ctx, use{it, i}); err != nil {
					return err
				}
			}
		}
	}
	b.record()
	return nil
}

// untie parts variables from the dimensions that they have lost, and drops the bare ones that have lost all their variables.
func (b *books) untie(before []*item) {
	kept := map[*item]bool{}
	for _, it := range before {
		for i := range it.axes {
			a := &it.axes[i]
			if a.scale == nil {
				continue
			}
			unmoved := it.path == it.origin && a.scale.path == a.scale.origin
			if it.path != "" && a.scale.path != "" && (unmoved || it.within(a.scale.parent)) {
				kept[a.scale] = true
			} else {
				a.scale.dirty, a.scale, it.retied = true, nil, true
			}
		}
	}
	for _, it := range before {
		if it.bare && it.dirty && !kept[it] && it.path != "" {
			b.changes = append(b.changes, format.Change{Op: format.Remove, From: it.slot(), Node: it.node})
			delete(it.parent.members, it.name)
			it.path = ""
		}
		if it.isScale() && it.path == "" {
			b.former[it.slot()] = it.id
		}
	}
	b.all = slices.DeleteFunc(b.all, func(it *item) bool { return it.path == "" })
}

func (it *item) slot() format.Slot { return format.Slot{Group: it.parent.node, Name: it.name} }

func (u use) extent() int64 { return u.cells.Info().Shape[u.axis] }

// keep counts an axis among the users of the dimension that it has.
func (*books) keep(_ context.Context, u use) error {
	if scale := u.axes[u.axis].scale; scale != nil {
		if scale.users = append(scale.users, u); scale.unlimited(0) {
			scale.length = max(scale.length, u.extent())
		}
	}
	return nil
}

// tie gives an axis that has only a name the dimension of that name, which it makes if there is none.
func (b *books) tie(ctx context.Context, u use) (err error) {
	a := &u.axes[u.axis]
	if a.own || a.scale != nil || a.name == "" && !u.fresh {
		return nil
	}
	a.name = cmp.Or(a.name, phonyName(u.cells.Info().Shape, u.axis))
	group := u.homeOf(*a)
	if a.scale = group.members[a.name]; a.scale == nil {
		if a.scale, err = b.addDimension(ctx, group, u); err != nil {
			return err
		}
	} else if !a.scale.isScale() {
		return format.Markf(fs.ErrInvalid, "%s has the dimension %q, but that is the name of something that does not lie along it", u.path, a.name)
	}
	a.scale.dirty, u.retied = true, true
	return b.keep(ctx, u)
}

// homeOf is the group that has, or is to have, the dimension of an axis.
func (u use) homeOf(a axis) *item {
	for g := u.parent; g != nil; g = g.parent {
		if g.path == a.home {
			return g
		}
	}
	for g := u.parent; g != nil; g = g.parent {
		if scale := g.members[a.name]; scale != nil && scale.isScale() {
			if scale.length == u.extent() {
				return g
			}
			break
		}
	}
	return u.parent
}

// addDimension makes a dimension that has no coordinates.
func (b *books) addDimension(ctx context.Context, group *item, u use) (*item, error) {
	const chunk = 1 << 20 // none is ever stored
	it := &item{kind: format.ArrayKind, fresh: true, bare: true, id: noID, axes: []axis{{own: true}}}
	it.parent, it.name, it.length = group, u.axes[u.axis].name, u.extent()
	it.path = path.Join(group.path, it.name)
	info := format.Info{Type: nd.Float32, Shape: nd.Shape{it.length}, MaxShape: nd.Shape{it.length}, Chunks: nd.Shape{chunk}, Codec: codec.Spec{}}
	if u.unlimited(u.axis) { // its variables give its length
		info.Shape[0], info.MaxShape[0] = 0, nd.Unlimited
	}
	created, err := b.Tx.Create(ctx, format.Draft{Kind: format.ArrayKind, At: it.slot(), Spec: format.Spec{Info: info}})
	if err != nil {
		return nil, err
	}
	it.node, it.cells = created.Node, created.Array
	b.hdf5.TrackOrder(it.node)
	group.setMember(it.name, it)
	b.all = append(b.all, it)
	b.changes = append(b.changes, format.Change{Op: format.Put, To: it.slot(), Node: it.node})
	return it, nil
}

// check refuses an axis that the change has left at odds with its dimension.
func (*books) check(_ context.Context, u use) error {
	scale := u.axes[u.axis].scale
	if u.fresh && !u.bare && u.parent.members[renamed+u.name] != nil {
		return format.Markf(fs.ErrExist, "the variable %s is there already, stored as %s", u.path, renamed+u.name)
	} else if scale == nil {
		return nil
	}
	for g := u.parent; g != nil && g != scale.parent; g = g.parent {
		if other := g.members[scale.name]; other != nil && other.isScale() && other.fresh && !other.copied {
			return format.Markf(fs.ErrInvalid, "the dimension %s would hide %s, which %s has", other.path, scale.path, u.path)
		}
	}
	switch {
	case !u.retied && !u.resized && !scale.resized:
	case !scale.unlimited(0) && u.extent() != scale.length:
		return format.Markf(fs.ErrInvalid, "%s would have %d cells along the dimension %s, whose length would be %d", u.path, u.extent(), scale.path, scale.length)
	case scale.unlimited(0) && !u.unlimited(u.axis) && u.retied && !u.copied:
		return format.Markf(fs.ErrInvalid, "the dimension %s would be unlimited, but %s cannot grow along it", scale.path, u.path)
	}
	return nil
}

// addImplied adds the attributes that new objects lack, and drops the promise to keep to the classic model if that is broken.
func (b *books) addImplied(ctx context.Context, root *item, changes []format.Change) error {
	if root.fresh {
		root.implied = attrs{chars(propertiesAttr, "version=2,ndslab=1")}
	}
	for _, c := range changes {
		if it := b.items[c.Node]; it != nil {
			it.implied = slices.DeleteFunc(it.implied, func(a format.Attr) bool { return attrs(c.Attrs).has(a.Name) })
		}
	}
	for _, it := range b.all {
		b.set(it, it.implied...)
	}
	if root.fresh || !b.enhanced {
		return nil
	}
	promise, err := b.hdf5.StoredAttrs(ctx, root.node, classicAttr)
	if len(promise) > 0 {
		b.remove(root, classicAttr)
	}
	if err != nil {
		return fmt.Errorf("attribute %s: %w", classicAttr, err)
	}
	return nil
}
