package vfs

import (
	"io/fs"
	"syscall"
	_ "unsafe" // for linkname

	"golang.org/x/sys/unix"
)

func (f osFile) StartSync() {
	// This waits for nothing, so a write that fails is still reported by Sync.
	_ = f.control(func(fd uintptr) error {
		return unix.SyncFileRange(int(fd), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
	})
}

func (f osFile) SyncEarly() error { return f.sync(yielding(unix.SYS_FDATASYNC)) }
func (f osFile) Sync() error      { return f.sync(yielding(unix.SYS_FSYNC)) }

// SyncEdit keeps its core, since the few bytes of a commit take about as long as to wake another thread.
func (f osFile) SyncEdit(times bool) error {
	if times {
		return f.sync(unix.Fsync)
	}
	return f.sync(unix.Fdatasync)
}

func (f osFile) sync(call func(fd int) error) error {
	err := f.control(func(fd uintptr) error {
		return uninterrupted(func() error { return call(int(fd)) })
	})
	if err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}

func yielding(call uintptr) func(fd int) error {
	return func(fd int) error {
		if errno := waitForDisk(call, uintptr(fd)); errno != 0 {
			return errno
		}
		return nil
	}
}

// waitForDisk makes a system call, and lets another goroutine have the core at once. After
// an ordinary call Go leaves it idle for up to 10 ms, which is a third of the time of a
// write to many files. The runtime keeps these two names stable: see go.dev/issue/67401.
//
//go:nosplit
//go:norace
func waitForDisk(call, fd uintptr) syscall.Errno {
	entersyscallblock()
	_, _, errno := syscall.RawSyscall6(call, fd, 0, 0, 0, 0, 0)
	exitsyscall()
	return errno
}

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
