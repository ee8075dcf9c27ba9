package storage

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/ndslab/ndslab/internal/vfs"
)

// Lock is a name that one holder at a time has, among all the processes that use a store.
type Lock interface {
	// Held fails with [ErrChanged] if the lock has passed to another, who took its holder for dead.
	Held(ctx context.Context) error
	// Unlock frees the name. What it cannot remove does not keep the next holder waiting for long.
	Unlock()
}

// Locker is a store that has locks of its own, which end with their process.
type Locker interface {
	// Lock waits for the lock of a name in a folder that exists. It fails with
	// errors.ErrUnsupported if that folder has no locks.
	Lock(ctx context.Context, name string) (Lock, error)
}

// Acquire waits for the lock of a name, which is a file while it is held. Where the
// store has no locks, the file is a lease, which its holder renews.
func Acquire(ctx context.Context, s Store, name string) (Lock, error) {
	if locker, ok := s.(Locker); ok {
		if lock, err := locker.Lock(ctx, name); !errors.Is(err, errors.ErrUnsupported) {
			return lock, err
		}
	}
	if _, hasFolders := s.(Renamer); hasFolders {
		// A lease would make its folder, and so take the name that a new container is to be renamed to.
		if _, err := s.Stat(ctx, path.Dir(name)); err != nil {
			return nil, err
		}
	}
	return acquireLease(ctx, s, name)
}

// Lock implements [Locker].
func (d *Disk) Lock(ctx context.Context, name string) (Lock, error) {
	for start := time.Now(); ; {
		lock, err := d.tryLock(name)
		if !errors.Is(err, vfs.ErrBusy) {
			return lock, err
		}
		if err := pause(ctx, start, lockPause); err != nil {
			return nil, err
		}
	}
}

// lockPause is the longest sleep between tries, which is short so that no waiter starves.
const lockPause = 5 * time.Millisecond

func (d *Disk) tryLock(name string) (Lock, error) {
	file, err := d.fs.Create(name, 0o666)
	made := err == nil
	if errors.Is(err, fs.ErrExist) {
		file, _, err = d.open(name, true)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrChanged) { // its holder has just left
			err = vfs.ErrBusy
		}
	}
	if err != nil {
		return nil, err
	}
	l := &diskLock{disk: d, name: name, file: file}
	err = file.Lock(true)
	if made && errors.Is(err, errors.ErrUnsupported) {
		_ = d.fs.Remove(name) // a lease takes its place
	}
	if err == nil && !l.current() {
		err = vfs.ErrBusy
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return l, nil
}

// diskLock is the system's lock on a file, which its holder removes before it lets go.
type diskLock struct {
	disk *Disk
	name string
	file vfs.File
}

// current reports whether the name still leads to the file that is locked.
func (l *diskLock) current() bool {
	held, err := l.file.Stat()
	if err != nil {
		return false
	}
	now, err := l.disk.fs.Stat(l.name)
	return err == nil && now.Inode == held.Inode
}

func (*diskLock) Held(context.Context) error { return nil }

func (l *diskLock) Unlock() {
	if l.current() {
		_ = l.disk.fs.Remove(l.name)
	}
	_ = l.file.Close()
}
