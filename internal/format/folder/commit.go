package folder

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
)

// commit is a Stage's changes on their way to the store.
type commit struct {
	*Stage
	locks  []storage.Lock
	listed map[Object][]Member // those that are in place, and that their groups have not been told of
	marked []*Folder           // those among them that still hold a marker
	trash  []string            // what was renamed out of sight, to be removed once the lock is free
}

// Commit applies the changes that name folders, and updates the stored objects. If
// readers may have come to see any of it, it then calls done, still under the lock.
func (s *Stage) Commit(ctx context.Context, changes []format.Change, done func(context.Context) error) error {
	c := &commit{Stage: s, listed: map[Object][]Member{}}
	defer c.end(context.WithoutCancel(ctx))
	visible, err := c.applyHidden(ctx, changes)
	if err == nil {
		err = c.finishDrafts(ctx, (*Folder).Temporary)
	}
	if err != nil {
		return s.Explain(ctx, err)
	}
	visible = fold(visible)
	if err := c.begin(ctx, visible); err != nil {
		return err
	}
	// From here on, stopping would leave a part of the change.
	ctx = context.WithoutCancel(ctx)
	err = c.applyVisible(ctx, visible)
	if stale := done(ctx); err == nil {
		err = stale
	}
	dirs := []string{s.root}
	for _, o := range s.stored {
		dirs = append(dirs, o.Folder().Dir())
	}
	storage.Touch(s.store, s.root, dirs...)
	return err
}

func (c *commit) end(ctx context.Context) {
	unlock(c.locks)
	for _, name := range c.trash {
		_ = c.store.Remove(ctx, name) // at worst a leftover for vacuum
	}
}

func folderOf(n format.Node) *Folder {
	if n == nil {
		return nil
	}
	return n.(Object).Folder()
}

// applyHidden makes the changes that lie wholly within new groups, and returns the others.
func (c *commit) applyHidden(ctx context.Context, changes []format.Change) (visible []format.Change, err error) {
	for _, change := range changes {
		var involved []*Folder
		switch change.Op {
		case format.Put:
			involved = []*Folder{c.groupOf(change.To)}
		case format.Remove:
			involved = []*Folder{c.groupOf(change.From)}
		case format.Move:
			involved = []*Folder{c.groupOf(change.From), c.groupOf(change.To)}
		default:
			continue
		}
		f, groups := folderOf(change.Node), len(involved)
		involved = append(involved, cmp.Or(f, &c.outside))
		if !slices.ContainsFunc(involved, func(f *Folder) bool { return !f.hidden || f.late || f.kept }) {
			if err := c.apply(ctx, change); err != nil {
				return nil, err
			}
			continue
		}
		visible = append(visible, change)
		for _, group := range involved[:groups] {
			for ; group != nil; group = group.in {
				group.late = true
			}
		}
	}
	return visible, nil
}

// fold leaves out the steps that a later Put makes needless: a removal, which then
// becomes a replacement in one step, and the putting of an array that never stays.
func fold(changes []format.Change) []format.Change {
	next := map[format.Slot]format.ChangeOp{} // what next happens in each slot
	var kept []format.Change
	for _, c := range slices.Backward(changes) {
		switch c.Op {
		case format.Put:
			op, again := next[c.To]
			if again && op != format.Move && c.Node.Kind() == format.ArrayKind {
				continue
			}
			next[c.To] = c.Op
		case format.Remove:
			if op, again := next[c.From]; again && op == format.Put && !elsewhere(c) {
				continue
			}
			next[c.From] = c.Op
		case format.Move:
			next[c.From], next[c.To] = c.Op, c.Op
		}
		kept = append(kept, c)
	}
	slices.Reverse(kept)
	return kept
}

// Shared is the Tag of a Remove whose folder another member has too, as after a rename that was cut short.
type Shared struct{}

// elsewhere reports whether the member that a change takes from a group has no folder in that group's.
func elsewhere(c format.Change) bool {
	f, group := folderOf(c.Node), folderOf(c.From.Group)
	return group != nil && (f == nil || c.Tag == (Shared{}) || !f.fresh && f.home == "" && !group.Holds(f))
}

// finishDrafts finishes the chosen objects, many at once, since a disk syncs many files for about the cost of one.
func (c *commit) finishDrafts(ctx context.Context, chosen func(*Folder) bool) error {
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.SetLimit(FileShare())
	for _, o := range c.drafts {
		if f := o.Folder(); !f.removed() && chosen(f) {
			tasks.Go(func() error { return o.Finish(ctx) })
		}
	}
	return tasks.Wait()
}

// FileShare is how many files a transaction keeps open for any one purpose.
func FileShare() int { return vfs.OpenShare() }

// begin shuts other writers out, and finds those that have got in the way.
func (c *commit) begin(ctx context.Context, changes []format.Change) (err error) {
	// A new container appears in one step, which only one writer can take.
	alone := len(changes) == 1 && changes[0].Op == format.Put && changes[0].To.Group == nil &&
		folderOf(changes[0].Node).clash == format.Refuse
	if !alone {
		var dirs []string
		for _, o := range c.stored {
			dirs = append(dirs, o.Folder().Dir())
		}
		if c.locks, err = c.lock(ctx, dirs); err != nil {
			return err
		}
	}
	if err := c.check(ctx, changes); err != nil {
		return err
	}
	for _, lock := range c.locks {
		if err := lock.Held(ctx); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (c *commit) applyVisible(ctx context.Context, changes []format.Change) error {
	for _, o := range c.stored {
		if err := o.Update(ctx); err != nil {
			return err
		}
	}
	for i, change := range changes {
		if i == 1 && c.locks == nil { // the first has made the container
			if err := c.relock(ctx); err != nil {
				return err
			}
		}
		if change.Op != format.Put {
			if err := c.list(ctx); err != nil {
				return err
			}
		}
		if err := c.apply(ctx, change); err != nil {
			return errors.Join(err, c.list(ctx))
		}
	}
	return c.list(ctx)
}

func (c *commit) relock(ctx context.Context) (err error) {
	unlock(c.locks)
	c.locks, err = c.lock(ctx, nil)
	return err
}

// list tells groups of their new members, whose markers then go.
func (c *commit) list(ctx context.Context) error {
	for group, members := range c.listed {
		if err := group.List(ctx, members); err != nil {
			return err
		}
		delete(c.listed, group)
	}
	for _, f := range c.marked {
		_ = c.store.Remove(ctx, f.Dir()+"/"+f.marker) // in an object it is harmless, and vacuum removes it
		f.marker = ""
	}
	c.marked = nil
	return nil
}
