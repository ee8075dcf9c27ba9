package folder

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Vacuum removes what unfinished writes have left at and beneath dir, if they have not
// touched it since a time. It holds the container's lock meanwhile, and calls visit for
// each object. It goes by folders and not by members, and so needs no key.
func (s *Stage) Vacuum(ctx context.Context, dir string, before time.Time, visit func(dir string, kind format.Kind) error) ([]string, error) {
	v := &vacuum{Stage: s, before: before, visit: visit}
	locks, err := s.lock(ctx, nil)
	if err != nil {
		return nil, err
	}
	err = v.walk(ctx, dir)
	unlock(locks)
	if err != nil {
		return v.removed, err
	}
	if s.renamer != nil {
		trash, err := restore(ctx, s.store, s.root)
		for i := 0; i < len(trash) && err == nil; i++ {
			err = s.store.Remove(ctx, trash[i])
		}
		return v.removed, err
	}
	above, _ := path.Split(s.root)
	beside, err := s.store.List(ctx, above)
	for i := 0; err == nil && i < len(beside); i++ {
		if storage.IsTempOf(beside[i].Name, s.root) {
			err = v.remove(ctx, above+beside[i].Name)
		}
	}
	return v.removed, unlessMissing(err)
}

type vacuum struct {
	*Stage
	before  time.Time
	visit   func(dir string, kind format.Kind) error
	removed []string
}

func (v *vacuum) walk(ctx context.Context, dir string) error {
	entries, err := v.store.List(ctx, dir)
	if err != nil {
		return unlessMissing(err)
	}
	kind, err := v.layout.Classify(ctx, v.store, dir)
	if format.UnlessDamage(err) != nil {
		return err
	} else if err == nil && kind == format.NoKind && slices.ContainsFunc(entries, IsMarker) {
		return v.clearDraft(ctx, dir)
	}
	for _, e := range entries {
		var err error
		switch name := dir + "/" + e.Name; {
		case e.Link || v.defines(e):
		case IsMarker(e) || storage.IsTemp(e.Name):
			err = v.remove(ctx, name)
		case e.Dir && kind != format.ArrayKind:
			err = v.walk(ctx, name)
		}
		if err != nil {
			return err
		}
	}
	if kind == format.NoKind {
		return nil
	}
	return v.visit(dir, kind)
}

func (v *vacuum) remove(ctx context.Context, name string) error {
	old, err := storage.Untouched(ctx, v.store, name, v.before)
	if err != nil || !old {
		return err
	}
	if err = v.store.Remove(ctx, name); err == nil {
		v.removed = append(v.removed, name)
	}
	return err
}

// clearDraft claims an unfinished object as a new writer would, and then gives up.
func (v *vacuum) clearDraft(ctx context.Context, dir string) error {
	entries, err := v.store.List(ctx, dir)
	for i := 0; i < len(entries) && err == nil; i++ {
		old := entries[i].Name == lockFile // which this vacuum has just made
		if !old {
			old, err = storage.Untouched(ctx, v.store, dir+"/"+entries[i].Name, v.before)
		}
		if !old {
			return err
		}
	}
	if err != nil {
		return err
	}
	f := &Folder{name: dir, inPlace: true}
	claimed := v.claim(ctx, f)
	if err = cmp.Or(v.clear(ctx, f), claimed); err == nil {
		v.removed = append(v.removed, dir)
	}
	return err
}
