package folder

import (
	"context"
	"path"

	"github.com/ndslab/ndslab/internal/format"
)

// check fails if another writer has done what would make a change go wrong.
func (c *commit) check(ctx context.Context, changes []format.Change) error {
	for _, o := range c.stored {
		if err := c.checkStored(ctx, o); err != nil {
			return err
		}
	}
	for _, o := range c.drafts {
		if f := o.Folder(); f.marker != "" && !f.removed() {
			if err := c.checkMarker(ctx, f); err != nil {
				return err
			}
		}
	}
	met := map[format.Slot]bool{} // what an earlier change leaves in a slot is known
	for _, change := range changes {
		if group := c.groupOf(change.To); change.Op != format.Remove && !met[change.To] && !group.hidden {
			if err := c.checkVacant(ctx, change, c.dirIn(group, nameFor(change)), changes); err != nil {
				return err
			}
		}
		if change.Op != format.Remove {
			met[change.To] = true
		}
		if change.Op != format.Put {
			met[change.From] = true
		}
	}
	if c.opts.Validate == nil {
		return nil
	}
	return c.opts.Validate(ctx)
}

func (c *commit) checkStored(ctx context.Context, o Object) error {
	f := o.Folder()
	id, err := c.identify(ctx, f.Dir())
	if err != nil {
		return err
	}
	same := id == f.id
	if same && id == "" && o.Kind() != format.NoKind {
		_, err = c.store.Stat(ctx, f.Dir())
		same = err == nil
	}
	if err = unlessMissing(err); err != nil {
		return err
	} else if !same {
		return format.Changedf("another writer has removed, moved or replaced %s meanwhile; nothing was written, so try again", path.Base(f.Dir()))
	}
	return o.Check(ctx)
}

// nameFor is that of the folder that a Put or a Move fills.
func nameFor(change format.Change) string {
	if change.Op == format.Move {
		return change.Tag.(string)
	}
	return folderOf(change.Node).home
}

// checkVacant fails if a change, which is one of all, cannot put its object in dir.
func (c *commit) checkVacant(ctx context.Context, change format.Change, dir string, all []format.Change) error {
	if change.Op == format.Move {
		return c.checkFree(ctx, dir)
	}
	return c.checkPut(ctx, folderOf(change.Node), dir, all)
}

// checkPut fails if a new object cannot be put in dir.
func (c *commit) checkPut(ctx context.Context, f *Folder, dir string, changes []format.Change) error {
	if f.clash == format.Replace && c.renamer != nil || f.kept && f.inPlace {
		return nil
	}
	kind, err := c.layout.Classify(ctx, c.store, dir)
	switch {
	case err != nil:
		return err
	case kind == format.GroupKind && f.clash == format.Merge:
		for _, m := range f.members {
			member := m.Object.Folder()
			if err := c.checkPut(ctx, member, dir+"/"+member.home, changes); err != nil {
				return err
			}
		}
		for _, late := range changes {
			if late.Op == format.Remove || folderOf(late.To.Group) != f {
				continue
			}
			if err := c.checkVacant(ctx, late, dir+"/"+nameFor(late), changes); err != nil {
				return err
			}
		}
		return nil
	case kind != format.NoKind:
		return format.ErrExists
	}
	return nil
}

func (c *commit) checkFree(ctx context.Context, dir string) error {
	_, err := c.store.Stat(ctx, dir)
	if err == nil {
		return format.ErrExists
	}
	return unlessMissing(err)
}
