package storage

import (
	"container/list"
	"context"
	"errors"
	"io/fs"
	"sync"
	"syscall"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Lazy is a [Reader] that holds its file open only while there is room, so that
// a program can have more of them than it may have open files. It keeps to the
// version that it first opened: if it must open the file again and finds
// another, or none, reads fail with [ErrChanged].
type Lazy struct {
	store Store
	name  string

	opening sync.Mutex // held while the file is opened

	mu      sync.Mutex // guards the rest, and is taken after the pool's
	recent  bool       // it has been read since the pool last looked for a file to close
	reader  Reader
	users   int
	place   *list.Element // which the pool's mutex guards
	pinned  bool
	closed  bool
	size    int64
	version string
	state   State
	local   bool // its state is known
}

// pool is the open files of every Lazy.
var pool struct {
	sync.Mutex
	list.List // of *Lazy, in the order in which they are looked at for closing
}

// poolSize leaves most of the process's files to writers, sockets and the host program.
var poolSize = sync.OnceValue(func() int { return min(max(vfs.OpenLimit()/4, 4), 4096) })

// NewLazy makes a reader that opens name when it is first read.
func NewLazy(s Store, name string) *Lazy { return &Lazy{store: s, name: name} }

// OpenLazy opens name now, so that its size and version are known.
func OpenLazy(ctx context.Context, s Store, name string) (*Lazy, error) {
	l := NewLazy(s, name)
	if err := l.Pin(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

// Pin opens the file if it has never been opened. Until then Size and Version are zero.
func (l *Lazy) Pin(ctx context.Context) error {
	l.mu.Lock()
	pinned := l.pinned
	l.mu.Unlock()
	if pinned {
		return nil
	}
	_, err := l.acquire(ctx)
	if err == nil {
		l.release()
	}
	return err
}

// ReadAt implements [Reader].
func (l *Lazy) ReadAt(ctx context.Context, p []byte, offset int64) error {
	r, err := l.acquire(ctx)
	if err != nil {
		return err
	}
	defer l.release()
	return r.ReadAt(ctx, p, offset)
}

// Size implements [Reader].
func (l *Lazy) Size() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.size
}

// Version implements [Reader].
func (l *Lazy) Version() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.version
}

// Close implements [Reader]. Reads that have begun run to their end.
func (l *Lazy) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	return l.closeIfIdle()
}

func (l *Lazy) closeIfIdle() error {
	pool.Lock()
	r := l.detachIfIdle()
	pool.Unlock()
	if r == nil {
		return nil
	}
	return r.Close()
}

// use claims the open file, if there is one.
func (l *Lazy) use() (Reader, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, &fs.PathError{Op: "read", Path: l.name, Err: fs.ErrClosed}
	}
	if l.reader != nil {
		l.users++
	}
	return l.reader, nil
}

func (l *Lazy) acquire(ctx context.Context) (Reader, error) {
	if r, err := l.use(); r != nil || err != nil {
		return r, err
	}
	l.opening.Lock()
	defer l.opening.Unlock()
	if r, err := l.use(); r != nil || err != nil {
		return r, err
	}
	evict(poolSize() - 1)
	r, err := l.store.Open(ctx, l.name)
	if errors.Is(err, syscall.EMFILE) { // the host program has taken more than its share
		evict(0)
		r, err = l.store.Open(ctx, l.name)
	}
	if l.pinned && (errors.Is(err, fs.ErrNotExist) || err == nil && r.Version() != l.version) {
		if err == nil {
			_ = r.Close()
		}
		err = &fs.PathError{Op: "read", Path: l.name, Err: ErrChanged}
	}
	if err != nil {
		return nil, err
	}
	size, version := r.Size(), r.Version()
	pool.Lock()
	defer pool.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.reader, l.users, l.pinned, l.size, l.version = r, 1, true, size, version
	if file, ok := r.(watchable); ok {
		l.state, l.local = file.opened()
	}
	l.place = pool.PushBack(l)
	return r, nil
}

func (l *Lazy) release() {
	l.mu.Lock()
	l.users--
	l.recent = true
	closed := l.closed
	l.mu.Unlock()
	if closed {
		_ = l.closeIfIdle()
	}
}

// spared reports whether the file has been read since this was last asked.
func (l *Lazy) spared() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	recent := l.recent
	l.recent = false
	return recent
}

// detachIfIdle takes the file out of the pool, for the caller to close.
func (l *Lazy) detachIfIdle() Reader {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.reader
	if r == nil || l.users > 0 {
		return nil
	}
	pool.Remove(l.place)
	l.reader, l.place = nil, nil
	return r
}

// evict closes idle files until at most keep are open. Files in use are never
// waited for: there are no more of them than workers.
func evict(keep int) {
	var idle []Reader
	pool.Lock()
	for turns := 2 * pool.Len(); turns > 0 && pool.Len() > keep; turns-- {
		l := pool.Front().Value.(*Lazy)
		pool.MoveToBack(l.place)
		if l.spared() {
			continue
		}
		if r := l.detachIfIdle(); r != nil {
			idle = append(idle, r)
		}
	}
	pool.Unlock()
	for _, r := range idle {
		_ = r.Close()
	}
}
