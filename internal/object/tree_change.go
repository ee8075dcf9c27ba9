package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// vacancy makes the groups above a path, and checks that something may go there.
func (t *tree) vacancy(ctx context.Context, where string, overwrite bool) (slot, error) {
	at, err := (&walk{tree: t, makes: true}).slotOf(ctx, where)
	if err != nil {
		return at, err
	}
	// The root may be replaced though it cannot be read, so only the format looks whether it is there.
	e := t.root
	if at.group != nil {
		e, err = t.entry(ctx, at)
	}
	if e != nil && !e.gone && !overwrite {
		return at, format.ErrExists
	}
	return at, err
}

// put makes an object at a path.
func (t *tree) put(ctx context.Context, where string, d format.Draft, overwrite bool) (*node, format.Created, error) {
	at, err := t.vacancy(ctx, where, overwrite)
	if err != nil {
		return nil, format.Created{}, err
	}
	if overwrite {
		d.Clash = format.Replace
	}
	return t.create(ctx, at, d)
}

// create makes an object in a slot, in the place of anything there.
func (t *tree) create(ctx context.Context, at slot, d format.Draft) (*node, format.Created, error) {
	d.At = at.stored()
	var old *node
	if e := t.known(at); e != nil {
		d.Clash, old = format.Replace, e.node
	}
	// The object's other links are to lead to the new one. Arrays of a named type still need the old.
	succeeds := t.caps.Links && old != nil && old.kind == d.Kind && d.Kind != format.TypeKind &&
		at.group != nil && old != at.group && old != t.root.node
	if succeeds {
		d.Replaces = old.handle
	}
	created, err := t.store.Create(ctx, d)
	if err != nil {
		return nil, created, err
	}
	t.undo = append(t.undo, func() { t.store.Discard(created.Node) })
	n := &node{handle: created.Node, kind: d.Kind, like: d.Like}
	if succeeds {
		if old.array != nil {
			assign(t, &old.array.replaced, true)
		}
		assign(t, old, *n)
		n = old
	}
	t.set(at, entry{node: n})
	return n, created, t.record(ctx, format.Change{Op: format.Put, To: d.At, Node: n.handle})
}

// group makes a group, unless one is there.
func (t *tree) group(ctx context.Context, where string, overwrite bool) error {
	n, err := t.find(ctx, where)
	if err == nil && n.kind == format.GroupKind {
		return nil
	} else if err != nil && where == "/" && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	at, err := t.vacancy(ctx, where, overwrite)
	if err == nil {
		_, _, err = t.create(ctx, at, format.Draft{Kind: format.GroupKind, Clash: format.Merge})
	}
	return err
}

// link adds a link. A hard one's Target is a path in the container.
func (t *tree) link(ctx context.Context, where string, l format.Link, overwrite bool) (err error) {
	if !t.caps.Links {
		return format.Unsupportedf("the format has no links; HDF5 has")
	}
	e := entry{link: l}
	if l.Kind == format.Hard && l.Target != "" {
		if e.node, err = t.find(ctx, l.Target); err != nil {
			return fmt.Errorf("the link's target %q: %w", l.Target, err)
		}
		e.link = format.Link{}
	}
	if where == "/" {
		return errors.New("a link needs a name")
	}
	at, err := t.vacancy(ctx, where, overwrite)
	if err != nil {
		return err
	}
	t.set(at, e)
	return t.record(ctx, format.Change{Op: format.Put, To: at.stored(), Link: e.link, Node: e.handle()})
}

// occupant is the entry that a path names, without following it.
func (t *tree) occupant(ctx context.Context, where string) (slot, *entry, error) {
	at, err := (&walk{tree: t}).slotOf(ctx, where)
	if err != nil {
		return at, nil, err
	}
	e, err := t.entry(ctx, at)
	if e == nil && err == nil && at.group == nil {
		err = errNoFile
	} else if e == nil && err == nil {
		err = absent{at}
	}
	return at, e, err
}

// remove takes a link from its group, or with the root's path, the whole container.
func (t *tree) remove(ctx context.Context, where string) (err error) {
	at, e := slot{}, cmp.Or(t.root, new(entry))
	if where != "/" {
		if at, e, err = t.occupant(ctx, where); err != nil {
			return err
		}
	} else if e.gone {
		return errNoFile
	}
	t.set(at, entry{gone: true})
	return t.record(ctx, format.Change{Op: format.Remove, From: at.stored(), Node: e.handle()})
}

// move gives a link another path.
func (t *tree) move(ctx context.Context, from, to string, overwrite bool) error {
	if from == "/" || to == "/" {
		return format.Markf(fs.ErrInvalid, "the root of a container cannot be moved or moved to; copy it")
	}
	source, e, err := t.occupant(ctx, from)
	if err != nil {
		return err
	}
	w := walk{tree: t, makes: true}
	target, err := w.slotOf(ctx, to)
	if err != nil || target == source {
		return err
	}
	if e.node != nil && slices.Contains(w.way, e.node) {
		return format.Markf(fs.ErrInvalid, "a group cannot be moved into itself")
	}
	taken, err := t.entry(ctx, target)
	if err == nil && taken != nil {
		err = t.makeWay(ctx, from, to, e, taken, overwrite)
	}
	if err != nil {
		return err
	}
	t.set(source, entry{gone: true})
	t.set(target, *e)
	return t.record(ctx, format.Change{Op: format.Move, From: source.stored(), To: target.stored(), Link: e.link, Node: e.handle()})
}

// makeWay removes what a move is to replace.
func (t *tree) makeWay(ctx context.Context, from, to string, moved, taken *entry, overwrite bool) error {
	if !overwrite {
		return format.ErrExists
	}
	w := walk{tree: t}
	if _, err := w.slotOf(ctx, from); err != nil {
		return err
	} else if taken.node != nil && slices.Contains(w.way, taken.node) {
		return format.Markf(fs.ErrInvalid, "an object cannot take the place of a group that holds it")
	}
	// A link that leads nowhere may be moved too, so only the way counts.
	if _, _ = w.to(ctx, nil, from); moved.node == nil && taken.node != nil && slices.Contains(w.way, taken.node) {
		return format.Markf(fs.ErrInvalid, "a link cannot take the place of what it leads to, or through")
	}
	return t.remove(ctx, to)
}

// setAttrs adds attributes, which it keeps.
func (t *tree) setAttrs(ctx context.Context, where string, attrs []format.Attr) error {
	n, err := t.find(ctx, where)
	if err != nil || len(attrs) == 0 {
		return err
	}
	assign(t, &n.attrs, append(n.attrs, attrs...))
	return t.record(ctx, format.Change{Op: format.SetAttrs, Node: n.handle, Attrs: attrs})
}

// removeAttrs removes attributes, each of which must be there.
func (t *tree) removeAttrs(ctx context.Context, where string, names []string) error {
	n, err := t.find(ctx, where)
	if err != nil || len(names) == 0 {
		return err
	}
	present, err := n.currentAttrs(ctx)
	if err != nil {
		return err
	}
	gone := make([]format.Attr, len(names))
	for i, name := range names {
		if !slices.ContainsFunc(present, func(a format.Attr) bool { return a.Name == name }) {
			return format.Markf(ErrNoObject, "it has no attribute %q", name)
		}
		gone[i].Name = name
	}
	assign(t, &n.attrs, append(n.attrs, gone...))
	return t.record(ctx, format.Change{Op: format.RemoveAttrs, Node: n.handle, Attrs: gone})
}

// currentAttrs is the stored attributes, with the transaction's changes.
func (n *node) currentAttrs(ctx context.Context) (attrs []format.Attr, err error) {
	if n.origin != "" {
		stored, err := n.stored()
		if err == nil {
			attrs, err = stored.Attrs(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	attrs = slices.Clone(attrs)
	places := make(map[string]int, len(attrs))
	for i, a := range attrs {
		places[a.Name] = i
	}
	for _, a := range n.attrs {
		if i, ok := places[a.Name]; ok {
			attrs[i] = a
		} else {
			places[a.Name], attrs = len(attrs), append(attrs, a)
		}
	}
	return slices.DeleteFunc(attrs, func(a format.Attr) bool { return a.Err == nil && a.Value.Type.Kind == nd.Invalid }), nil
}
