package storage

import (
	"context"
	"errors"
	"io/fs"
	"time"
)

// Vacuum removes what unfinished writes have left: the drafts of name, and all
// drafts beneath it if it is a folder. It spares any that has changed since
// before, follows no symbolic link beneath name, and returns the names of what
// it removed, even with an error. The name need not exist.
func Vacuum(ctx context.Context, s Store, name string, before time.Time) ([]string, error) {
	v := vacuum{store: s, before: before}
	var err error
	if u, ok := s.(Uploader); ok {
		v.removed, err = u.AbortUploads(ctx, name, before)
	}
	if err != nil {
		return v.removed, err
	}
	err = v.beside(ctx, trim(name))
	if _, drafts := s.(Renamer); drafts && err == nil {
		err = v.beneath(ctx, trim(name))
	} else if !drafts && (errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)) {
		err = nil // only writes in parts leave anything there, and they need the right to
	}
	return v.removed, err
}

type vacuum struct {
	store   Store
	before  time.Time
	removed []string
}

func (v *vacuum) beside(ctx context.Context, name string) error {
	target, err := canonical(ctx, v.store, name)
	if err != nil {
		return err
	}
	// A draft lies in the nearest folder that existed.
	for dir := parent(target); ; dir = parent(dir) {
		entries, err := v.store.List(ctx, dir)
		if errors.Is(err, fs.ErrNotExist) && parent(dir) != dir {
			continue
		}
		for i := 0; i < len(entries) && err == nil; i++ {
			if !entries[i].Link && IsTempOf(entries[i].Name, target) {
				err = v.remove(ctx, join(dir, entries[i].Name))
			}
		}
		return ignoreMissing(err)
	}
}

func (v *vacuum) beneath(ctx context.Context, dir string) error {
	entries, err := v.store.List(ctx, dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		switch e := entries[i]; {
		case e.Link:
		case IsTemp(e.Name):
			err = v.remove(ctx, join(dir, e.Name))
		case e.Dir:
			err = v.beneath(ctx, join(dir, e.Name))
		}
	}
	return ignoreMissing(err)
}

func (v *vacuum) remove(ctx context.Context, name string) error {
	old, err := Untouched(ctx, v.store, name, v.before)
	if err != nil || !old {
		return err
	}
	if err := v.store.Remove(ctx, name); err != nil {
		return err
	}
	v.removed = append(v.removed, name)
	return nil
}

// Untouched reports whether a file, or a folder and all within it, was last
// changed before the given time. What vanishes meanwhile counts as changed.
func Untouched(ctx context.Context, s Store, name string, before time.Time) (bool, error) {
	info, err := s.Stat(ctx, name)
	if err != nil || !info.ModTime.Before(before) {
		return false, ignoreMissing(err)
	}
	if !info.Dir {
		return true, nil
	}
	entries, err := s.List(ctx, name)
	old := err == nil
	for i := 0; i < len(entries) && old; i++ {
		if !entries[i].Link {
			old, err = Untouched(ctx, s, join(name, entries[i].Name), before)
		}
	}
	return old, ignoreMissing(err)
}
