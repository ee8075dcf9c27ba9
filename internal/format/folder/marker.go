package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// ErrVanished is the error of a commit whose drafts are gone.
var ErrVanished = format.Changedf("the unfinished write was removed, by vacuum or by another writer, before it could be committed")

func (s *Stage) mark(ctx context.Context, f *Folder) error {
	f.marker = markerPrefix + rand.Text()
	return storage.WriteFile(ctx, s.store, f.Dir()+"/"+f.marker, nil, storage.Condition{})
}

// claim takes a folder that is no object, and clears what an earlier attempt left.
// If that attempt is still alive, then either it finds its marker gone after it has
// finished the object, or this one finds the object before it clears anything.
func (s *Stage) claim(ctx context.Context, f *Folder) error {
	dir := f.Dir()
	entries, err := s.store.List(ctx, dir)
	if unlessMissing(err) != nil && !CannotList(s.store, err) { // writing to such a store says what is wrong
		return err
	}
	if !slices.ContainsFunc(entries, IsMarker) {
		if err := s.checkLeftovers(ctx, dir, entries, 0); err != nil {
			return err
		}
	}
	if err := s.mark(ctx, f); err != nil {
		return err
	}
	if err := s.removeEntries(ctx, dir, entries, IsMarker); err != nil {
		return err
	}
	entries, ours, err := s.inspect(ctx, f)
	if err != nil {
		return err
	} else if !ours {
		return format.Changedf("another writer is creating it")
	}
	return s.removeEntries(ctx, dir, entries, f.isContent)
}

var errForeign = format.Unsupportedf("a folder is there that holds other files, which ndslab never replaces; use a new name")

// checkLeftovers fails unless a folder's entries are only what writers that failed have left.
func (s *Stage) checkLeftovers(ctx context.Context, dir string, entries []storage.Info, depth int) error {
	const deepest = 8
	for _, e := range entries {
		if IsOwn(e.Name) || s.layout.Stages(e.Name) {
			continue
		} else if !e.Dir || e.Link || depth == deepest {
			return errForeign
		}
		inner, err := s.store.List(ctx, dir+"/"+e.Name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		} else if len(inner) == 0 {
			return errForeign
		}
		if err := s.checkLeftovers(ctx, dir+"/"+e.Name, inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) isContent(e storage.Info) bool { return e.Name != f.marker && e.Name != lockFile }

// inspect lists a folder that is built in place. ours is false once it has been finished,
// or claimed by another writer.
func (s *Stage) inspect(ctx context.Context, f *Folder) (entries []storage.Info, ours bool, err error) {
	if entries, err = s.store.List(ctx, f.Dir()); err != nil {
		return nil, false, unlessMissing(err)
	}
	markers := slices.DeleteFunc(slices.Clone(entries), func(e storage.Info) bool { return !IsMarker(e) })
	if len(markers) != 1 || markers[0].Name != f.marker {
		return entries, false, nil
	}
	if !slices.ContainsFunc(entries, s.defines) {
		return entries, true, nil
	}
	kind, err := s.layout.Classify(ctx, s.store, f.Dir())
	return entries, kind == format.NoKind, err
}

func (s *Stage) defines(e storage.Info) bool { return s.layout.Defines(e.Name) }

func (s *Stage) removeEntries(ctx context.Context, dir string, entries []storage.Info, which func(storage.Info) bool) error {
	return s.opts.Each(ctx, len(entries), func(ctx context.Context, i int) error {
		if !which(entries[i]) {
			return nil
		}
		return s.store.Remove(ctx, dir+"/"+entries[i].Name)
	})
}

// checkMarker fails if what has been written may have been cleared away.
func (s *Stage) checkMarker(ctx context.Context, f *Folder) error {
	_, err := s.store.Stat(ctx, f.Dir()+"/"+f.marker)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrVanished
	}
	return err
}

// Explain turns a failure to write, before anything is visible, into [ErrVanished] if a draft has gone.
func (s *Stage) Explain(ctx context.Context, err error) error {
	for _, o := range s.drafts {
		if f := o.Folder(); f.marker != "" && !f.removed() && errors.Is(s.checkMarker(ctx, f), ErrVanished) {
			return ErrVanished
		}
	}
	return err
}

// clear removes a draft that was not published. The marker goes last, so that
// whatever a failure leaves is still known as leftovers.
func (s *Stage) clear(ctx context.Context, f *Folder) error {
	if f.marker == "" {
		return nil
	}
	dir := f.Dir()
	if !f.inPlace {
		return s.store.Remove(ctx, dir)
	}
	entries, ours, err := s.inspect(ctx, f)
	if err == nil && ours {
		err = s.undefine(ctx, dir, entries)
	}
	if err == nil && ours {
		err = s.removeEntries(ctx, dir, entries, f.isContent)
	}
	if err != nil {
		return err
	}
	return s.store.Remove(ctx, dir+"/"+f.marker)
}

// undefine makes a folder, and all beneath it, cease to be objects. Else a reader
// of one that is half removed would take its missing chunks for fill.
func (s *Stage) undefine(ctx context.Context, dir string, entries []storage.Info) error {
	kind, err := s.layout.Classify(ctx, s.store, dir)
	if format.UnlessDamage(err) != nil {
		return err
	}
	if err := s.removeEntries(ctx, dir, entries, s.defines); err != nil || kind == format.ArrayKind {
		return err
	}
	return s.opts.Each(ctx, len(entries), func(ctx context.Context, i int) error {
		e := entries[i]
		if !e.Dir || e.Link || s.defines(e) {
			return nil
		}
		inner := dir + "/" + e.Name
		if kind, err := s.layout.Classify(ctx, s.store, inner); err != nil || kind == format.NoKind {
			return format.UnlessDamage(err)
		}
		beneath, err := s.store.List(ctx, inner)
		if err != nil {
			return unlessMissing(err)
		}
		return s.undefine(ctx, inner, beneath)
	})
}

// erase removes an object from a store that cannot rename it out of sight first.
func (s *Stage) erase(ctx context.Context, dir string) error {
	f := &Folder{name: dir, inPlace: true}
	entries, err := s.store.List(ctx, dir)
	if err == nil {
		err = s.mark(ctx, f)
	}
	if err == nil {
		err = s.removeEntries(ctx, dir, entries, IsMarker)
	}
	if err == nil {
		err = s.undefine(ctx, dir, entries)
	}
	if err != nil {
		return unlessMissing(err)
	}
	return s.clear(ctx, f)
}
