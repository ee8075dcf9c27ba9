package folder

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

func (c *commit) apply(ctx context.Context, change format.Change) error {
	o, _ := change.Node.(Object)
	switch change.Op {
	case format.Put:
		return c.put(ctx, change.To, o)
	case format.Remove:
		return c.remove(ctx, change, o)
	}
	return c.move(ctx, change, o)
}

// enter notes that an object has come into a slot.
func (c *commit) enter(at format.Slot, o Object) {
	m := Member{at.Name, o}
	switch group := c.groupOf(at); {
	case at.Group == nil:
	case group.hidden && group.members == nil:
		group.members = map[string]Member{at.Name: m}
	case group.hidden:
		group.members[at.Name] = m
	default:
		c.listed[at.Group.(Object)] = append(c.listed[at.Group.(Object)], m)
	}
}

// leave notes that the member in a slot is about to go.
func (c *commit) leave(ctx context.Context, at format.Slot, o Object, replaced bool) error {
	if group := c.groupOf(at); at.Group == nil || group.hidden {
		delete(group.members, at.Name)
		return nil
	}
	return at.Group.(Object).Unlist(ctx, Member{at.Name, o}, replaced)
}

func (c *commit) put(ctx context.Context, at format.Slot, o Object) (err error) {
	f, group := o.Folder(), c.groupOf(at)
	to := c.dirIn(group, f.home)
	switch {
	case group.hidden:
		err = c.putHidden(ctx, f, group.members[at.Name], to)
	case f.inPlace:
		err = c.reveal(ctx, o)
	case f.Dir() == to: // it came with its group
	case f.clash == format.Replace:
		err = c.list(ctx)
		if err == nil {
			err = c.leave(ctx, at, nil, true)
		}
		if err == nil {
			err = c.replace(ctx, f.Dir(), to)
		}
	default:
		err = c.renamer.Rename(ctx, f.Dir(), to, false)
	}
	if errors.Is(err, fs.ErrExist) && f.clash == format.Merge {
		return c.merge(ctx, at, o)
	} else if errors.Is(err, fs.ErrExist) {
		return format.ErrExists
	} else if err != nil {
		return err
	}
	c.place(f, group, f.home)
	c.enter(at, o)
	if !group.hidden {
		f.show()
	}
	if f.marker == "" {
		return nil
	}
	f.inPlace = true // so that nothing clears it now
	if !group.hidden {
		c.marked = append(c.marked, f)
		return nil
	}
	marker := f.marker
	f.marker, f.inPlace = "", group.inPlace
	return c.store.Remove(ctx, to+"/"+marker)
}

func (f *Folder) show() {
	f.hidden = false
	for _, m := range f.members {
		m.Object.Folder().show()
	}
}

func (c *commit) putHidden(ctx context.Context, f *Folder, old Member, to string) error {
	if old.Object != nil {
		old.Object.Folder().gone = true
		if err := c.store.Remove(ctx, old.Object.Folder().Dir()); err != nil {
			return err
		}
	}
	if f.Dir() == to {
		return nil
	}
	return c.renamer.Rename(ctx, f.Dir(), to, false)
}

// reveal finishes a tree that was built in place, its top last.
func (c *commit) reveal(ctx context.Context, o Object) error {
	top := o.Folder()
	if top.marker == "" { // it is implied, or came with its group
		kind, err := c.layout.Classify(ctx, c.store, top.Dir())
		if err != nil {
			return err
		} else if kind == format.NoKind {
			return o.Finish(ctx)
		}
		top.fresh = false
		return o.Update(ctx)
	}
	if err := c.finishDrafts(ctx, func(f *Folder) bool { return f.hidden && f.inPlace && top.Holds(f) }); err != nil {
		return err
	}
	if err := o.Finish(ctx); err != nil {
		return err
	}
	err := c.checkMarker(ctx, top)
	if errors.Is(err, storage.ErrChanged) { // its files may be another writer's by now
		entries, _ := c.store.List(ctx, top.Dir())
		return errors.Join(err, c.removeEntries(ctx, top.Dir(), entries, c.defines))
	}
	return err
}

// merge gives the members and attributes of a new group to one that another writer has made first.
func (c *commit) merge(ctx context.Context, at format.Slot, o Object) error {
	f, group := o.Folder(), c.groupOf(at)
	to := c.dirIn(group, f.home)
	if c.locks == nil {
		if err := c.relock(ctx); err != nil {
			return err
		}
	}
	if kind, err := c.layout.Classify(ctx, c.store, to); err != nil || kind != format.GroupKind {
		return cmp.Or(err, format.ErrExists)
	}
	if err := c.checkPut(ctx, f, to, nil); err != nil {
		return err
	}
	draft := &Folder{name: f.Dir()}
	for _, other := range c.drafts {
		if other.Folder().in == f {
			other.Folder().in = draft
		}
	}
	members := f.Members()
	c.trash = append(c.trash, draft.name)
	*f = Folder{home: f.home}
	c.place(f, group, f.home)
	c.enter(at, o)
	for _, m := range members {
		if err := c.put(ctx, format.Slot{Group: o, Name: m.Name}, m.Object); err != nil {
			return err
		}
	}
	return o.Update(ctx)
}

func (c *commit) remove(ctx context.Context, change format.Change, o Object) error {
	group := c.groupOf(change.From)
	if err := c.leave(ctx, change.From, o, false); err != nil || elsewhere(change) {
		return err
	}
	dir := c.root
	if o != nil {
		f := o.Folder()
		switch dir = f.Dir(); {
		case group.hidden || !f.hidden:
			f.gone, f.marker = true, ""
		case f.clash == format.Replace: // it was never put, but a stored one was to make way for it
			dir = c.dirIn(group, f.home)
		default:
			return nil
		}
	}
	switch {
	case group.hidden:
		return c.store.Remove(ctx, dir)
	case c.renamer == nil:
		return c.erase(ctx, dir)
	}
	if err := c.store.Remove(ctx, asideOf(dir)); err != nil { // or it would be taken for the object
		return err
	}
	temp := storage.TempName(dir)
	c.trash = append(c.trash, temp)
	return unlessMissing(c.renamer.Rename(ctx, dir, temp, false))
}

// move keeps the member listed at every moment, under one name or both.
func (c *commit) move(ctx context.Context, change format.Change, o Object) error {
	group, stays := c.groupOf(change.To), elsewhere(change)
	c.enter(change.To, o)
	if !group.hidden {
		if err := c.list(ctx); err != nil {
			return err
		}
	}
	if err := c.leave(ctx, change.From, o, false); err != nil || stays {
		return err
	}
	f, name := o.Folder(), change.Tag.(string)
	if to := c.dirIn(group, name); to != f.Dir() {
		if err := c.renamer.Rename(ctx, f.Dir(), to, false); err != nil {
			return err
		}
	}
	f.home = name
	c.place(f, group, name)
	c.enter(change.To, o)
	return nil
}
