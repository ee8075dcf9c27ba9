// Package zipstore shows a zip file as a folder that can only be read.
package zipstore

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// ErrReadOnly is the error of every write.
var ErrReadOnly = format.Unsupportedf("a zip file can only be read; unpack it, or copy from it")

// Store has the names of the store that the zip lies in, of which only the zip's own and
// those beneath it exist. It keeps to the version of the zip that was opened.
type Store struct {
	outer    storage.Store
	name     string
	file     *storage.Lazy
	watch    *storage.Watch
	modified time.Time // the zip's, since its members' times are too coarse to show a change
	index
}

// Detect reports whether a file begins as a zip does.
func Detect(ctx context.Context, at format.Place) (bool, error) {
	r, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return false, err
	}
	defer r.Close()
	lead := make([]byte, min(int64(len(headerMagic)), r.Size()))
	err = r.ReadAt(ctx, lead, 0)
	return string(lead) == headerMagic, err
}

// Open reads a zip's directory.
func Open(ctx context.Context, at format.Place) (*Store, error) {
	file, err := storage.OpenLazy(ctx, at.Store, at.Name)
	if err != nil {
		return nil, err
	}
	s := &Store{outer: at.Store, name: at.Name, file: file, watch: storage.NewWatch(file)}
	runtime.AddCleanup(s, func(file *storage.Lazy) { _ = file.Close() }, file) // stores need no closing
	info, err := at.Store.Stat(ctx, at.Name)
	if err != nil {
		return nil, err
	}
	s.modified = info.ModTime
	if s.index, err = readIndex(ctx, s.readAt, file.Size()); err != nil {
		return nil, err
	}
	return s, nil
}

// Reopen opens the zip as it now is.
func (s *Store) Reopen(ctx context.Context) (*Store, error) {
	return Open(ctx, format.Place{Store: s.outer, Name: s.name})
}

// readAt reads from the zip itself.
func (s *Store) readAt(ctx context.Context, p []byte, offset int64) error {
	err := s.file.ReadAt(ctx, p, offset)
	if changed := s.watch.Unchanged(ctx, s.name); changed != nil {
		return changed
	}
	runtime.KeepAlive(s)
	return err
}

// OnlyFolder is the name of the folder that holds all else, if there is one, as when a folder was zipped from outside.
func (s *Store) OnlyFolder() (string, bool) {
	top := slices.DeleteFunc(slices.Clone(s.folders["/"]), func(e storage.Info) bool { return e.Name == "__MACOSX" })
	if len(top) != 1 || !top[0].Dir {
		return "", false
	}
	return top[0].Name, true
}

// inner is a name's path in the zip, or "" if it lies outside.
func (s *Store) inner(name string) string {
	rest, ok := strings.CutPrefix(path.Clean(name)+"/", path.Clean(s.name)+"/")
	if !ok {
		return ""
	}
	return path.Clean("/" + rest)
}

// Stat implements [storage.Store].
func (s *Store) Stat(_ context.Context, name string) (storage.Info, error) {
	info, inner := storage.Info{Name: path.Base(name), ModTime: s.modified}, s.inner(name)
	if _, info.Dir = s.folders[inner]; info.Dir {
		return info, nil
	}
	m := s.members[inner]
	if m == nil {
		return storage.Info{}, &fs.PathError{Op: "stat", Path: name, Err: fs.ErrNotExist}
	}
	info.Size = m.size
	return info, nil
}

// List implements [storage.Store].
func (s *Store) List(_ context.Context, dir string) ([]storage.Info, error) {
	entries, ok := s.folders[s.inner(dir)]
	if !ok {
		return nil, &fs.PathError{Op: "list", Path: dir, Err: fs.ErrNotExist}
	}
	return slices.Clone(entries), nil
}

// Open implements [storage.Store].
func (s *Store) Open(ctx context.Context, name string) (storage.Reader, error) {
	m := s.members[s.inner(name)]
	if m == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	if err := cmp.Or(ctx.Err(), m.check()); err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &reader{store: s, member: m, name: name}, nil
}

// Create implements [storage.Store].
func (*Store) Create(context.Context, string) (storage.Writer, error) { return nil, ErrReadOnly }

// Remove implements [storage.Store].
func (*Store) Remove(context.Context, string) error { return ErrReadOnly }

// Traits has the outer store's Root, so that no job replaces a zip that it reads.
func (s *Store) Traits() storage.Traits { return s.outer.Traits() }

// Resolve implements [storage.Resolver].
func (s *Store) Resolve(ctx context.Context, name string) (string, error) {
	resolver, ok := s.outer.(storage.Resolver)
	inner := s.inner(name)
	if !ok {
		return path.Clean("/" + name), nil
	} else if inner == "" {
		return resolver.Resolve(ctx, name)
	}
	zip, err := resolver.Resolve(ctx, s.name)
	return path.Join(zip, inner), err
}
