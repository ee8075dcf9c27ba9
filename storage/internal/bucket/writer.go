package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/spool"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// writer keeps the whole file in a spool, since a service can neither read back nor
// patch a part, and uploads each part as soon as it is full.
type writer struct {
	store  *Store
	draft  Draft
	spool  spool.Spool
	parts  *upload
	failed atomic.Pointer[error]
	ended  atomic.Bool
}

// Create implements [storage.Store].
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	if Key(name) == "" {
		return nil, remote.At("create", s.Location(name), fs.ErrInvalid)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &writer{store: s, draft: Draft{Key: Key(name), Mark: rand.Text()}}
	w.parts = newUpload(ctx, w, s.parts.Size)
	return w, nil
}

func (w *writer) WriteAt(_ context.Context, p []byte, offset int64) error {
	_, err := w.spool.WriteAt(p, offset)
	if err == nil {
		err = w.parts.written(offset, int64(len(p)))
	}
	if err == nil {
		return nil
	}
	failure := remote.At("write", w.store.Location(w.draft.Key), err)
	w.failed.Store(&failure)
	return failure
}

func (w *writer) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := w.spool.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return storage.PastEnd(len(p), offset)
	}
	return err
}

func (w *writer) Abort() {
	if !w.ended.Swap(true) {
		w.release()
	}
}

func (w *writer) release() {
	w.parts.abort()
	w.spool.Close()
}

func (w *writer) Commit(ctx context.Context, when storage.Condition) error {
	location := w.store.Location(w.draft.Key)
	if w.ended.Swap(true) {
		return remote.At("commit", location, fs.ErrClosed)
	}
	defer w.release()
	if failed := w.failed.Load(); failed != nil {
		return *failed
	}
	err := w.store.Policy.Retry(ctx, func() error {
		err := w.publish(ctx, when)
		if errors.Is(err, ErrConflict) {
			w.restart(ctx, w.parts.size)
			return &remote.Transient{Cause: err}
		}
		return err
	})
	if errors.Is(err, ErrCondition) || errors.Is(err, fs.ErrNotExist) && when.Version != "" {
		return storage.Unmet(location, when)
	}
	return remote.At("write", location, err)
}

func (w *writer) restart(ctx context.Context, partSize int64) {
	w.parts.abort()
	w.parts = newUpload(ctx, w, partSize)
}

func (w *writer) publish(ctx context.Context, when storage.Condition) error {
	s, size := w.store, w.spool.Size()
	if size <= w.parts.size {
		return w.finally(ctx, func() error {
			return s.service.PutObject(ctx, w.draft, io.NewSectionReader(&w.spool, 0, size), when)
		})
	}
	if size > w.parts.size*s.parts.Max {
		w.restart(ctx, (size+s.parts.Max-1)/s.parts.Max)
	}
	tags, err := w.parts.finish(ctx, size)
	if err != nil {
		return err
	}
	err = w.finally(ctx, func() error { return w.parts.begun.Complete(ctx, tags, when) })
	if err == nil {
		w.parts.begun = nil
	}
	return err
}

// finally makes the request that publishes the object. If an answer was lost, the mark shows whether it did.
func (w *writer) finally(ctx context.Context, request func() error) error {
	tries := 0
	err := w.store.Policy.Retry(ctx, func() error {
		tries++
		return request()
	})
	if err != nil && tries > 1 {
		if object, failed := w.store.head(ctx, w.draft.Key); failed == nil && object.Mark == w.draft.Mark {
			return nil
		}
	}
	return err
}
