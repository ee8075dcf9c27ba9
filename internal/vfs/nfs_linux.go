package vfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// mountLife is how long a device's kind is remembered. Asking costs a request,
// but another mount may come to have the number.
const mountLife = 5 * time.Second

type mount struct {
	nfs   bool
	asked time.Time
}

var mounts sync.Map // by device

// onNFS reports whether the file that stat describes is on an NFS server.
func onNFS(name string, stat Stat) bool {
	if unix.Major(stat.Device) != 0 { // a block device
		return false
	}
	known, _ := mounts.Load(stat.Device)
	m, _ := known.(mount)
	if time.Since(m.asked) < mountLife {
		return m.nfs
	}
	if stat.Mode&fs.ModeSymlink != 0 {
		name = filepath.Dir(name)
	}
	// The name may be gone by now, and then a folder above it answers.
	for ; ; name = filepath.Dir(name) {
		var at unix.Stat_t
		var kind unix.Statfs_t
		if unix.Stat(name, &at) == nil && at.Dev == stat.Device && unix.Statfs(name, &kind) == nil {
			m.nfs = kind.Type == unix.NFS_SUPER_MAGIC
			break
		} else if filepath.Dir(name) == name {
			return m.nfs
		}
	}
	mounts.Store(stat.Device, mount{m.nfs, time.Now()})
	return m.nfs
}

// Refresh implements [Client]. Whatever uses the name next reports any trouble with it.
func (OS) Refresh(name string) {
	err := uninterrupted(func() error {
		return unix.Statx(unix.AT_FDCWD, name, unix.AT_STATX_FORCE_SYNC, unix.STATX_BASIC_STATS, new(unix.Statx_t))
	})
	if errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EPERM) { // before Linux 4.11, only opening asks the server
		if fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
			_ = unix.Close(fd)
		}
	}
}

// Relookup implements [Client]. Linux always asks the server about a name that is
// to be made. This link never is made, since a folder can have no second name.
func (OS) Relookup(name string) { _ = unix.Link("/", name) }

// AwaitTick implements [Client]. A Linux server's clock for files moves at least 100 times a second.
func (OS) AwaitTick() { time.Sleep(12 * time.Millisecond) }

// Share takes a file on NFS out of the page cache. Through it, Linux widens a
// write to its whole page, and so writes old bytes over those of other hosts.
// Direct transfers on NFS need no alignment.
func (f osFile) Share() error {
	if stat, err := f.Stat(); err != nil || !stat.NFS {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return f.control(func(fd uintptr) error {
		flags, err := unix.FcntlInt(fd, unix.F_GETFL, 0)
		if err == nil {
			_, err = unix.FcntlInt(fd, unix.F_SETFL, flags|unix.O_DIRECT)
		}
		return err
	})
}
