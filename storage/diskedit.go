package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/vfs"
)

// writeBehind is how many written bytes may gather before the disk is set to
// work on them, so that it runs beside the writer and the last sync is short.
const writeBehind = 2 << 20

// syncBehind is the same for the disk's own cache, which only a sync empties.
const syncBehind = 8 << 20

// output is a file being written.
type output struct {
	file     vfs.File
	gathered atomic.Int64
	flushing sync.Mutex
	cached   int64 // bytes that the disk has been given since the last sync
	failed   error // of a sync that nobody waited for: the system reports it only once
}

func (o *output) ReadAt(_ context.Context, p []byte, offset int64) error {
	return readAt(o.file, p, offset)
}

func (o *output) WriteAt(_ context.Context, p []byte, offset int64) error {
	if _, err := o.file.WriteAt(p, offset); err != nil {
		return err
	}
	if o.gathered.Add(int64(len(p))) >= writeBehind && o.flushing.TryLock() {
		go o.flush()
	}
	return nil
}

// flush releases the lock that its caller took.
func (o *output) flush() {
	defer o.flushing.Unlock()
	for o.gathered.Load() >= writeBehind {
		o.cached += o.gathered.Swap(0)
		if o.cached < syncBehind {
			o.file.StartSync()
			continue
		}
		o.cached = 0
		o.failed = cmp.Or(o.failed, o.file.SyncEarly())
	}
}

// sync makes all that has been written durable, by one of the file's calls for that.
func (o *output) sync(call func() error) error {
	o.gathered.Store(0)
	err := call()
	o.flushing.Lock()
	defer o.flushing.Unlock()
	o.cached = 0
	return cmp.Or(o.failed, err)
}

// Share implements [Sharer].
func (o *output) Share() error { return o.file.Share() }

func (o *output) Close() error {
	o.flushing.Lock()
	defer o.flushing.Unlock()
	return o.file.Close()
}

// Edit implements [Editor]. It heeds HDF5_USE_FILE_LOCKING as libhdf5 does:
// FALSE takes no lock, TRUE insists on one, and otherwise a file system that
// has no locks is used without them.
func (d *Disk) Edit(ctx context.Context, name string) (File, error) {
	setting := strings.ToUpper(os.Getenv("HDF5_USE_FILE_LOCKING"))
	if setting == "FALSE" || setting == "0" {
		return d.Join(ctx, name)
	}
	for {
		f, err := d.join(ctx, name)
		if err != nil {
			return nil, err
		}
		err = f.file.Lock(true)
		switch {
		case errors.Is(err, vfs.ErrBusy):
			err = lockedError(name)
		case errors.Is(err, errors.ErrUnsupported) && (setting == "TRUE" || setting == "1"):
			err = fmt.Errorf("%s: its file system has no locks, and HDF5_USE_FILE_LOCKING asks for one: %w", name, err)
		case err == nil || errors.Is(err, errors.ErrUnsupported):
			// The last holder of the lock may have changed the file, or replaced it.
			var now vfs.Stat
			if now, err = d.fs.Stat(name); err == nil && version(now) == f.Version() {
				return f, nil
			}
		}
		_ = f.Close()
		if err != nil {
			return nil, err
		}
	}
}

func lockedError(name string) error {
	return fmt.Errorf("%s is %w: close it there first", name, ErrLocked)
}

// Join implements [Editor].
func (d *Disk) Join(ctx context.Context, name string) (File, error) {
	f, err := d.join(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := f.Share(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (d *Disk) join(ctx context.Context, name string) (*diskFile, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	file, stat, err := d.open(name, true)
	if err != nil {
		return nil, err
	}
	f := &diskFile{output: output{file: file}}
	f.last.Store(&stat)
	return f, nil
}

// diskFile is a file open for update. Its size and version are those of the
// moment, with the writes of every process that has joined it.
type diskFile struct {
	output
	last    atomic.Pointer[vfs.Stat]
	stamped atomic.Bool
}

func (f *diskFile) stat() vfs.Stat {
	if stat, err := f.file.Stat(); err == nil {
		f.last.Store(&stat)
	}
	return *f.last.Load()
}

func (f *diskFile) Size() int64     { return f.stat().Size }
func (f *diskFile) Version() string { return version(f.stat()) }

func (f *diskFile) Truncate(_ context.Context, size int64) error { return f.file.Truncate(size) }

// Sync stores a new time of change once. To store it again would nearly double the cost of each later sync.
func (f *diskFile) Sync(context.Context) error {
	first := !f.stamped.Swap(true)
	if first {
		f.file.Stamp()
	}
	return f.sync(func() error { return f.file.SyncEdit(first) })
}
