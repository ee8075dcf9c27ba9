package tiledb

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/storage"
)

// Commit implements format.Tx. Members are finished before their groups.
func (t *tx) Commit(ctx context.Context) error {
	for _, n := range t.nodes {
		if n.Site != nil && n.Site.Claim != "" {
			if _, err := t.env.Store.Stat(ctx, n.Site.Claim); errors.Is(err, fs.ErrNotExist) {
				n.Site = nil // the folder is another's now
				return format.Markf(storage.ErrChanged, "the unfinished write was removed, by vacuum or another writer, before it could be committed")
			} else if err != nil {
				return err
			}
		}
	}
	defer t.touch()
	for _, n := range slices.Backward(t.nodes) {
		finish := t.finishOld
		if n.Fresh {
			finish = t.finishNew
		}
		if err := finish(ctx, n); err != nil {
			return err
		}
	}
	t.ended = true
	return t.Close()
}

// touch shows the change in the times of the folders above it.
func (t *tx) touch() {
	folders := []string{t.root}
	for _, n := range t.nodes {
		if !n.Fresh {
			folders = append(folders, n.Dir)
		}
	}
	storage.Touch(t.env.Store, t.root, folders...)
}

func (t *tx) finishNew(ctx context.Context, n *node) error {
	if err := t.env.AddTimeless(ctx, n.Dir, n.timeless); err != nil {
		return err
	}
	if err := t.env.AddMetadata(ctx, n.Dir, n.attrs); err != nil {
		return err
	}
	var err error
	if n.change != nil {
		err = n.change.Commit(ctx)
	} else {
		err = t.env.CreateGroup(ctx, n.Dir, n.members())
	}
	if err != nil || n.Site == nil {
		return err
	}
	if n.Site.Claim == "" {
		return t.move(ctx, n, n.Site.Home, n.Site.Replace)
	}
	n.published = true
	_ = t.env.Store.Remove(ctx, n.Site.Claim) // at worst a leftover
	return nil
}

// move renames a finished object to its home. If it is an implied group, and
// another writer has made that first, its members join that one.
func (t *tx) move(ctx context.Context, n *node, home string, replace bool) error {
	store := t.env.Store
	if replace && (!t.overwrite || n.Implied) { // it was an empty folder, and must still be
		var err error
		if replace, err = t.occupied(ctx, home, false); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	err := store.(storage.Renamer).Rename(ctx, n.Dir, home, replace)
	if !errors.Is(err, fs.ErrExist) {
		n.published = err == nil
		return err
	}
	if kind, _ := folder.Detect(ctx, store, home); !n.Implied || kind != folder.IsGroup {
		return errExists
	}
	for _, child := range n.children {
		if err := t.move(ctx, child, home+"/"+path.Base(child.Dir), false); err != nil {
			return err
		}
	}
	if err := t.enrol(ctx, n, home); err != nil {
		return err
	}
	n.published = true
	_ = store.Remove(ctx, n.Dir) // at worst a leftover
	return t.env.AddMetadata(ctx, home, n.attrs)
}

// members is the new members of a group.
func (n *node) members() []folder.Member {
	members := make([]folder.Member, len(n.children))
	for i, child := range n.children {
		home := child.Dir
		if child.Site != nil {
			home = child.Site.Home
		}
		members[i] = folder.Member{Name: path.Base(child.Path), URI: strings.TrimPrefix(home, n.Dir+"/"), Relative: true, Kind: child.Kind}
	}
	return members
}

// enrol lists new members, which are already in place, in the existing group in dir.
func (t *tx) enrol(ctx context.Context, n *node, dir string) error {
	if len(n.children) == 0 {
		return nil
	}
	key, err := t.env.GroupKey(ctx, dir)
	if errors.Is(err, folder.ErrBlank) {
		if err = nil; n.AtOnce || n.attrs != nil {
			key = t.env.Key
		}
	}
	if err != nil {
		return err
	}
	return t.env.AddMembers(ctx, dir, n.members(), key)
}

func (t *tx) finishOld(ctx context.Context, n *node) error {
	if n.change != nil {
		if err := n.change.Commit(ctx); err != nil {
			return err
		}
	}
	if err := t.enrol(ctx, n, n.Dir); err != nil {
		return err
	}
	return t.env.AddMetadata(ctx, n.Dir, n.attrs)
}

// Abort implements format.Tx. What cannot be removed is left for vacuum.
func (t *tx) Abort() {
	if t.ended {
		return
	}
	t.ended = true
	_ = t.Close()
	ctx, store := context.Background(), t.env.Store
	for _, n := range slices.Backward(t.nodes) {
		if n.change != nil {
			n.change.Abort()
		}
		switch {
		case n.published:
		case n.Site != nil && n.Site.Claim != "":
			t.env.Withdraw(ctx, n.Dir, n.Site.Claim)
		case n.Site != nil:
			_ = store.Remove(ctx, n.Dir)
		case n.AtOnce:
			if entries, err := store.List(ctx, n.Dir); err == nil && len(entries) == 1 {
				_ = store.Remove(ctx, n.Dir+"/"+entries[0].Name)
			}
		}
	}
}
