package storage

import (
	"context"
	"io/fs"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Watch tells whether an open file has been written to. A local file can change
// beneath its Reader; a remote one cannot, and has no Watch.
type Watch struct {
	Opened State // as it was when its Reader was opened
	reader watchable
}

// State is what a write to a file changes.
type State struct {
	Size    int64
	ModTime int64 // in nanoseconds
}

func stateOf(stat vfs.Stat) State { return State{stat.Size, stat.ModTime.UnixNano()} }

// Settled reports whether the next write is sure to change the State. One in
// the same tick of the kernel's clock as the last need not.
func (s State) Settled() bool { return s.ModTime != fileClock() }

type watchable interface {
	// opened is false if the file cannot change beneath the Reader.
	opened() (State, bool)
	now(ctx context.Context) (State, error)
}

// NewWatch starts to watch a file that has just been opened, or gives nil if it cannot change.
// It may wait for some milliseconds, until the file's State has settled.
func NewWatch(r Reader) *Watch {
	file, ok := r.(watchable)
	if !ok {
		return nil
	}
	state, ok := file.opened()
	if !ok {
		return nil
	}
	for !state.Settled() {
		time.Sleep(200 * time.Microsecond)
	}
	return &Watch{Opened: state, reader: file}
}

// Now is the file's present State.
func (w *Watch) Now(ctx context.Context) (State, error) { return w.reader.now(ctx) }

// Unchanged fails with [ErrChanged] if the file has been written to. The Watch may be nil.
func (w *Watch) Unchanged(ctx context.Context, name string) error {
	if w == nil {
		return nil
	}
	now, err := w.Now(ctx)
	if err == nil && now != w.Opened {
		err = &fs.PathError{Op: "read", Path: name, Err: ErrChanged}
	}
	return err
}

func (r *diskReader) opened() (State, bool) { return stateOf(r.stat), true }

func (r *diskReader) now(context.Context) (State, error) {
	stat, err := r.file.Stat()
	return stateOf(stat), err
}

func (l *Lazy) opened() (State, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state, l.local
}

func (l *Lazy) now(ctx context.Context) (State, error) {
	r, err := l.acquire(ctx)
	if err != nil {
		return State{}, err
	}
	defer l.release()
	return r.(watchable).now(ctx)
}
