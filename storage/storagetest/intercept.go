// Package storagetest tests stores, and the code that uses them: a conformance
// suite, wrappers that count and fail calls, and a disk that can lose power.
package storagetest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/ndslab/ndslab/storage"
)

// Call is one call on a store, or on a file that it has opened.
type Call struct {
	Op             string // the method's name
	Name           string
	Offset, Length int64 // of ReadAt and WriteAt
}

// Intercept calls before ahead of each call that can fail, which then fails with
// its error, if any. The result has the optional interfaces that s has.
func Intercept(s storage.Store, before func(Call) error) storage.Store {
	return dress(&wrapper{Store: s, before: before})
}

// Remote makes s look like an object store: it has round trips, and no optional interface.
func Remote(s storage.Store) storage.Store { return remote{s} }

type remote struct{ storage.Store }

func (r remote) Traits() storage.Traits {
	traits := r.Store.Traits()
	traits.Requests, traits.Gap = 16, 256<<10
	return traits
}

func (r remote) Create(ctx context.Context, name string) (storage.Writer, error) {
	w, err := r.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return struct{ storage.Writer }{w}, nil
}

// wrapper has every optional method. Only those that its store has are shown,
// and AbortUploads and Lock, which are harmless where there are none.
type wrapper struct {
	storage.Store
	before func(Call) error
	short  bool        // a write that fails stores some of its bytes
	opened func(n int) // may be nil
}

func dress(w *wrapper) storage.Store {
	type (
		s = interface {
			storage.Store
			storage.Uploader
			storage.Locker
		}
		n = storage.Renamer
		e = storage.Editor
		r = storage.Resolver
	)
	_, renames := w.Store.(n)
	_, edits := w.Store.(e)
	_, resolves := w.Store.(r)
	return map[[3]bool]s{
		{false, false, false}: struct{ s }{w},
		{true, false, false}: struct {
			s
			n
		}{w, w},
		{false, true, false}: struct {
			s
			e
		}{w, w},
		{false, false, true}: struct {
			s
			r
		}{w, w},
		{true, true, false}: struct {
			s
			n
			e
		}{w, w, w},
		{true, false, true}: struct {
			s
			n
			r
		}{w, w, w},
		{false, true, true}: struct {
			s
			e
			r
		}{w, w, w},
		{true, true, true}: w,
	}[[3]bool{renames, edits, resolves}]
}

// do runs call unless the hook objects.
func (w *wrapper) do(op, name string, call func() error) error {
	if err := w.before(Call{Op: op, Name: name}); err != nil {
		return err
	}
	return call()
}

// get is do for a call with a result.
func get[T any](ctx context.Context, w *wrapper, op, name string, call func(context.Context, string) (T, error)) (result T, err error) {
	if err := w.before(Call{Op: op, Name: name}); err != nil {
		return result, err
	}
	return call(ctx, name)
}

func (w *wrapper) Stat(ctx context.Context, name string) (storage.Info, error) {
	return get(ctx, w, "Stat", name, w.Store.Stat)
}

func (w *wrapper) List(ctx context.Context, dir string) ([]storage.Info, error) {
	return get(ctx, w, "List", dir, w.Store.List)
}

func (w *wrapper) Resolve(ctx context.Context, name string) (string, error) {
	return get(ctx, w, "Resolve", name, w.Store.(storage.Resolver).Resolve)
}

func (w *wrapper) Remove(ctx context.Context, name string) error {
	return w.do("Remove", name, func() error { return w.Store.Remove(ctx, name) })
}

func (w *wrapper) AbortUploads(ctx context.Context, name string, before time.Time) (names []string, err error) {
	if u, ok := w.Store.(storage.Uploader); ok {
		err = w.do("AbortUploads", name, func() error { names, err = u.AbortUploads(ctx, name, before); return err })
	}
	return names, err
}

func (w *wrapper) MakeDir(ctx context.Context, name string) error {
	return w.do("MakeDir", name, func() error { return w.Store.(storage.Renamer).MakeDir(ctx, name) })
}

func (w *wrapper) Rename(ctx context.Context, from, to string, overwrite bool) error {
	return w.do("Rename", to, func() error { return w.Store.(storage.Renamer).Rename(ctx, from, to, overwrite) })
}

func (w *wrapper) Open(ctx context.Context, name string) (storage.Reader, error) {
	r, err := get(ctx, w, "Open", name, w.Store.Open)
	if err != nil {
		return nil, err
	}
	return reader{r, w.newHandle(name)}, nil
}

func (w *wrapper) Create(ctx context.Context, name string) (storage.Writer, error) {
	inner, err := get(ctx, w, "Create", name, w.Store.Create)
	if err != nil {
		return nil, err
	}
	out := writer{inner, w.newHandle(name)}
	if draft, ok := inner.(storage.Draft); ok {
		return struct {
			writer
			storage.Draft
		}{out, draft}, nil
	}
	return out, nil
}

func (w *wrapper) Edit(ctx context.Context, name string) (storage.File, error) {
	return w.update(ctx, "Edit", name, w.Store.(storage.Editor).Edit)
}

func (w *wrapper) Join(ctx context.Context, name string) (storage.File, error) {
	return w.update(ctx, "Join", name, w.Store.(storage.Editor).Join)
}

func (w *wrapper) update(ctx context.Context, op, name string, open func(context.Context, string) (storage.File, error)) (storage.File, error) {
	f, err := get(ctx, w, op, name, open)
	if err != nil {
		return nil, err
	}
	return file{reader{f, w.newHandle(name)}, f}, nil
}

// handle is what the wrappers of open files share.
type handle struct {
	store *wrapper
	name  string
	end   func()
}

func (w *wrapper) newHandle(name string) *handle {
	if w.opened == nil {
		return &handle{w, name, func() {}}
	}
	w.opened(1)
	return &handle{w, name, sync.OnceFunc(func() { w.opened(-1) })}
}

func (h *handle) transfer(ctx context.Context, op string, p []byte, offset int64, call func(context.Context, []byte, int64) error) error {
	if err := h.store.before(Call{op, h.name, offset, int64(len(p))}); err != nil {
		if op == "WriteAt" && h.store.short {
			_ = call(ctx, shortened(p, offset), offset)
		}
		return err
	}
	return call(ctx, p, offset)
}

type reader struct {
	storage.Reader
	*handle
}

func (r reader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return r.transfer(ctx, "ReadAt", p, offset, r.Reader.ReadAt)
}

func (r reader) Close() error {
	r.end()
	return r.Reader.Close()
}

type file struct {
	reader
	inner storage.File
}

func (f file) WriteAt(ctx context.Context, p []byte, offset int64) error {
	return f.transfer(ctx, "WriteAt", p, offset, f.inner.WriteAt)
}

func (f file) Truncate(ctx context.Context, size int64) error {
	return f.store.do("Truncate", f.name, func() error { return f.inner.Truncate(ctx, size) })
}

func (f file) Sync(ctx context.Context) error {
	return f.store.do("Sync", f.name, func() error { return f.inner.Sync(ctx) })
}

func (f file) Share() error { return share(f.inner) }

func share(file any) error {
	if s, ok := file.(storage.Sharer); ok {
		return s.Share()
	}
	return nil
}

type writer struct {
	inner storage.Writer
	*handle
}

func (w writer) ReadAt(ctx context.Context, p []byte, offset int64) error {
	return w.transfer(ctx, "ReadAt", p, offset, w.inner.ReadAt)
}

func (w writer) WriteAt(ctx context.Context, p []byte, offset int64) error {
	return w.transfer(ctx, "WriteAt", p, offset, w.inner.WriteAt)
}

func (w writer) Commit(ctx context.Context, when storage.Condition) error {
	defer w.Abort() // a commit that fails ends the writer too
	return w.store.do("Commit", w.name, func() error { return w.inner.Commit(ctx, when) })
}

func (w writer) Share() error { return share(w.inner) }

func (w writer) Abort() {
	w.end()
	w.inner.Abort()
}

// Lock implements storage.Locker.
func (w *wrapper) Lock(ctx context.Context, name string) (storage.Lock, error) {
	locker, ok := w.Store.(storage.Locker)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	if err := w.before(Call{Op: "Lock", Name: name}); err != nil {
		return nil, err
	}
	return locker.Lock(ctx, name)
}
