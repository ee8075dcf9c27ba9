package vfs

import (
	"io"
	"io/fs"
	"syscall"
)

// maxMemFile makes a write at a wild offset an error rather than a crash.
const maxMemFile = 1 << 36

// memFile is an open file of a Mem, whose mutex guards it.
type memFile struct {
	fs     *Mem
	node   *node
	closed bool
}

// change runs do on the file while it is open and nobody else reads or writes.
func (f *memFile) change(do func(n *node) error) error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return fs.ErrClosed
	}
	return do(f.node)
}

func (f *memFile) ReadAt(p []byte, offset int64) (int, error) {
	f.fs.mu.RLock()
	defer f.fs.mu.RUnlock()
	switch {
	case f.closed:
		return 0, fs.ErrClosed
	case offset < 0:
		return 0, fs.ErrInvalid
	}
	data := f.node.data
	if n := copy(p, data[min(offset, int64(len(data))):]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (f *memFile) WriteAt(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	if err := f.edit(edit{offset, p}); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (f *memFile) Truncate(size int64) error { return f.edit(edit{offset: size}) }

// edit is a write of data at offset or, with no data, a truncation there.
type edit struct {
	offset int64
	data   []byte
}

func (f *memFile) edit(e edit) error {
	switch {
	case e.offset < 0:
		return fs.ErrInvalid
	case e.offset > maxMemFile:
		return syscall.EFBIG
	}
	return f.change(func(n *node) error {
		n.data, n.modTime = e.apply(n.data), f.fs.tick()
		f.fs.journal.edited(n, e)
		return nil
	})
}

func (e edit) apply(file []byte) []byte {
	if more := e.offset + int64(len(e.data)) - int64(len(file)); more > 0 {
		file = append(file, make([]byte, more)...)
	}
	if e.data == nil {
		return file[:e.offset]
	}
	copy(file[e.offset:], e.data)
	return file
}

func (f *memFile) Stat() (stat Stat, err error) {
	err = f.change(func(n *node) error { stat = n.stat(); return nil })
	return stat, err
}

func (f *memFile) Sync() error {
	return f.change(func(n *node) error { f.fs.journal.sync(n); return nil })
}

func (f *memFile) SyncEdit(bool) error { return f.Sync() }
func (*memFile) StartSync()            {}
func (*memFile) SyncEarly() error      { return nil }

func (*memFile) Share() error { return nil }

// Stamp has nothing to do: no two changes have the same time.
func (*memFile) Stamp() {}

func (f *memFile) Adopt(old Stat) error {
	return f.change(func(n *node) error { n.mode = n.mode.Type() | old.Mode.Perm(); return nil })
}

func (f *memFile) Lock(exclusive bool) error {
	return f.change(func(n *node) error {
		for holder, alone := range n.locks {
			if holder != f && (alone || exclusive) {
				return ErrBusy
			}
		}
		if n.locks == nil {
			n.locks = map[*memFile]bool{}
		}
		n.locks[f] = exclusive
		return nil
	})
}

func (f *memFile) Close() error {
	return f.change(func(n *node) error {
		delete(n.locks, f)
		f.closed = true
		return nil
	})
}
