package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/cespare/xxhash/v2"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Some file systems, such as NFS and Lustre, cannot exchange two folders. There the old
// one is first renamed aside, and a crash may leave nothing under its name. So the
// writer, which holds the container's lock, first names the folder in a journal, and
// whoever next opens the container puts the old one back. The root needs no journal,
// since whoever finds no container looks beside it.

// asideOf is where the object in dir waits while it is replaced.
func asideOf(dir string) string {
	above, base := path.Split(dir)
	return fmt.Sprintf("%s%s%016x", above, asidePrefix, xxhash.Sum64String(base))
}

// replace renames from to to, in the place of whatever is there.
func (c *commit) replace(ctx context.Context, from, to string) error {
	err := c.renamer.Rename(ctx, from, to, true)
	if !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	journal, aside := c.root+"/"+journalFile, asideOf(to)
	if err := c.store.Remove(ctx, aside); err != nil {
		return err
	}
	if to != c.root {
		if err := storage.WriteFile(ctx, c.store, journal, []byte(to[len(c.root):]), storage.Condition{Overwrite: true}); err != nil {
			return err
		}
	}
	err = c.renamer.Rename(ctx, to, aside, false)
	if err == nil {
		err = c.renamer.Rename(ctx, from, to, false)
	}
	ctx = context.WithoutCancel(ctx)
	trash, mended := restore(ctx, c.store, to)
	c.trash = append(c.trash, trash...)
	if mended == nil && to != c.root {
		_ = c.store.Remove(ctx, journal) // the next writer would find nothing to do
	}
	return err
}

// restore ends the replacement of dir: it puts the old folder back or, if a new one has
// its place, gives it a temporary name, which it returns.
func restore(ctx context.Context, store storage.Store, dir string) (trash []string, err error) {
	renamer, aside := store.(storage.Renamer), asideOf(dir)
	if _, err := store.Stat(ctx, aside); err != nil {
		return nil, unlessMissing(err)
	}
	if _, err := store.Stat(ctx, dir); errors.Is(err, fs.ErrNotExist) {
		return nil, renamer.Rename(ctx, aside, dir, false)
	} else if err != nil {
		return nil, err
	}
	temp := storage.TempName(dir)
	return []string{temp}, renamer.Rename(ctx, aside, temp, false)
}

// replay ends the replacement that a container's journal names. The caller holds the lock.
func replay(ctx context.Context, store storage.Store, root string) error {
	if _, ok := store.(storage.Renamer); !ok {
		return nil
	}
	journal := root + "/" + journalFile
	inner, err := storage.ReadFile(ctx, store, journal, 1<<16)
	if err != nil {
		return unlessMissing(err)
	}
	if _, err := restore(ctx, store, root+path.Clean("/"+string(inner))); err != nil {
		return err
	}
	return store.Remove(ctx, journal)
}

// Recover waits for a replacement within a container to end, or takes back one that a crash cut short.
func Recover(ctx context.Context, at format.Place) error {
	if _, ok := at.Store.(storage.Renamer); !ok {
		return nil
	}
	if _, err := at.Store.Stat(ctx, at.Name+"/"+journalFile); err != nil {
		return unlessMissing(err)
	}
	lock, err := acquire(ctx, at.Store, at.Name)
	if err != nil {
		return fmt.Errorf("a replacement in it was cut short, and must first be taken back by someone who may write there: %w", err)
	}
	lock.Unlock()
	return nil
}

// RecoverRoot is [Recover] for a container that seems to be missing. It reports whether that may have changed.
func RecoverRoot(ctx context.Context, at format.Place) (bool, error) {
	if _, ok := at.Store.(storage.Renamer); !ok {
		return false, nil
	}
	aside := asideOf(at.Name)
	if _, err := at.Store.Stat(ctx, aside); err != nil {
		return false, unlessMissing(err)
	}
	lock, err := storage.Acquire(ctx, at.Store, aside+"/"+lockFile) // the lock has moved with it
	if err != nil {
		return true, unlessMissing(err)
	}
	defer lock.Unlock()
	_, err = restore(ctx, at.Store, at.Name)
	return true, err
}
