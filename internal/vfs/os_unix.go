//go:build unix

package vfs

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// OpenLimit is how many files the process may have open.
func OpenLimit() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 256
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// Open implements [FS].
func (OS) Open(name string, write bool) (File, error) {
	flag := os.O_RDONLY
	if write {
		flag = os.O_RDWR
	}
	f, err := os.OpenFile(name, flag|unix.O_NONBLOCK, 0)
	if errors.Is(err, unix.EWOULDBLOCK) { // a file server must first give up its lease
		f, err = os.OpenFile(name, flag, 0)
	}
	if err != nil {
		return nil, missing(err)
	}
	return osFile{f, write}, nil
}

// Create implements [FS].
func (OS) Create(name string, perm fs.FileMode) (File, error) {
	// O_NONBLOCK means nothing for a new file, but spares the four calls with which Go would set and clear it.
	f, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL|unix.O_NONBLOCK, perm)
	if err != nil {
		return nil, err
	}
	return osFile{f, true}, nil
}

// Stat implements [FS].
func (OS) Stat(name string) (Stat, error) { return describe(name, os.Stat) }

// Lstat implements [FS].
func (OS) Lstat(name string) (Stat, error) { return describe(name, os.Lstat) }

// Rename implements [FS].
func (OS) Rename(from, to string, mode RenameMode) error {
	err := uninterrupted(func() error {
		if mode == Replace {
			return unix.Rename(from, to)
		}
		return renameAs(from, to, mode)
	})
	// Sandboxes refuse system calls that they don't know with EPERM.
	if mode != Replace && (errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EPERM)) {
		err = errors.ErrUnsupported
	}
	return linkError("rename", from, to, err)
}

// Link implements [FS].
func (OS) Link(from, to string) error {
	err := os.Link(from, to)
	if errors.Is(err, unix.EPERM) { // what FAT and many FUSE mounts say
		return errors.ErrUnsupported
	}
	return err
}

// SyncDir implements [FS].
func (OS) SyncDir(name string) error {
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NONBLOCK, 0)
	if err == nil {
		defer dir.Close()
		err = osFile{File: dir}.Sync()
	}
	// Some file systems can't sync a folder, and nobody can sync one that may
	// be written but not read. Nothing more can be done for either.
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EACCES) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (f osFile) Stat() (Stat, error) {
	return describe(f.Name(), func(string) (fs.FileInfo, error) { return f.File.Stat() })
}

func (f osFile) Stamp() {
	now := time.Now()
	_ = os.Chtimes(f.Name(), time.Time{}, now) // only the owner may
}

func (f osFile) Adopt(old Stat) error {
	if f.Chown(old.User, old.Group) != nil {
		_ = f.Chown(-1, old.Group) // only a member may
	}
	err := f.Chmod(old.Mode.Perm())
	if errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported) { // no modes here
		return nil
	}
	return err
}

func (f osFile) Lock(exclusive bool) error {
	how := unix.LOCK_SH
	if exclusive {
		how = unix.LOCK_EX
	}
	err := f.control(func(fd uintptr) error {
		return uninterrupted(func() error { return unix.Flock(int(fd), how|unix.LOCK_NB) })
	})
	// The kernel's own ENOTSUPP, which Lustre and Cray DVS let out.
	const notSupported = syscall.Errno(524)
	switch {
	case errors.Is(err, unix.EWOULDBLOCK):
		return ErrBusy
	case errors.Is(err, unix.ENOLCK), errors.Is(err, notSupported):
		return errors.ErrUnsupported
	}
	return err
}

func describe(name string, stat func(string) (fs.FileInfo, error)) (Stat, error) {
	info, err := stat(name)
	if err != nil {
		return Stat{}, missing(err)
	}
	sys := info.Sys().(*syscall.Stat_t)
	s := Stat{
		Mode: info.Mode(), Size: info.Size(), ModTime: info.ModTime(),
		Device: uint64(sys.Dev), Inode: sys.Ino, //nolint:unconvert // Dev is an int32 on macOS
		User: int(sys.Uid), Group: int(sys.Gid),
	}
	s.NFS = onNFS(name, s)
	return s, nil
}

// missing makes a name below a file one that does not exist.
func missing(err error) error {
	if !errors.Is(err, unix.ENOTDIR) {
		return err
	}
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: e.Op, Path: e.Path, Err: unix.ENOENT}
	}
	return unix.ENOENT
}

// absolute leaves ".." alone: after a symbolic link it is not the name's parent.
func absolute(name string) (string, error) {
	if len(name) > 0 && name[0] == '/' {
		return name, nil
	}
	dir, err := os.Getwd()
	return dir + "/" + name, err
}

func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
