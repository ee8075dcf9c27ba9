// Package vfs is the few file-system calls that the local store is built on.
// It has two sources of them, the operating system and memory, so that a
// simulated power cut tests the same syncs that protect a real disk.
//
// Names are separated by slashes. Nothing is durable until it is synced: a
// file's bytes by [File.Sync], and its name by [FS.SyncDir] of its folder.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// ErrBusy says that somebody else holds a file's lock.
var ErrBusy = errors.New("the lock is held")

// FS is a file system. A name that goes on below a file does not exist.
type FS interface {
	// Open opens an existing file, and never waits on a pipe or device.
	Open(name string, write bool) (File, error)
	// Create makes a new file, or fails with fs.ErrExist.
	Create(name string, perm fs.FileMode) (File, error)
	// Stat follows symbolic links.
	Stat(name string) (Stat, error)
	// Lstat describes a symbolic link itself.
	Lstat(name string) (Stat, error)
	// ReadDir lists a folder, sorted by name.
	ReadDir(name string) ([]Entry, error)
	Mkdir(name string) error
	// Remove deletes a file, a symbolic link or an empty folder.
	Remove(name string) error
	// Rename fails with errors.ErrUnsupported if the file system lacks the mode.
	Rename(from, to string, mode RenameMode) error
	// Link fails with errors.ErrUnsupported if the file system has no hard links.
	Link(from, to string) error
	SyncDir(name string) error
	// OpenVolume opens the file system of a folder, if that can be synced
	// whole, and no more than dirty bytes, whoever's they are, wait for a sync.
	OpenVolume(dir string, dirty int64) (Volume, bool)
	// Resolve is the absolute name with no symbolic link in it. Its last parts need not exist.
	Resolve(name string) (string, error)
}

// Volume syncs a whole file system. The disk then gets a few large requests, and
// not several small ones for each file. It is safe for concurrent use.
type Volume interface {
	// Include has the next Sync stand for a file's own. The file may then be closed.
	Include(File, Stat) error
	// Sync makes those files durable, and every name on the file system.
	Sync() error
	io.Closer
}

// Client is a file system in which some files may be on an NFS server. What it
// says of those may come from a cache, and be a minute old.
type Client interface {
	FS
	// Refresh asks the server for the attributes of what name is thought to lead
	// to. If that is a folder and has changed, its cached names are forgotten.
	Refresh(name string)
	// Relookup asks the server what a name that is thought to exist leads to. It
	// does not depend on the folder's time, which two changes can share.
	Relookup(name string)
	// AwaitTick returns once a change to a folder would give it a new time. Other
	// hosts go by that time, and miss a change that leaves it the same.
	AwaitTick()
}

// RenameMode says what becomes of a rename's target.
type RenameMode int

// The modes. Every file system can Replace a file.
const (
	Replace   RenameMode = iota
	NoReplace            // fail with fs.ErrExist
	Exchange             // the two swap names
)

// File is an open file, safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	// Close also releases the lock.
	io.Closer
	Stat() (Stat, error)
	Truncate(size int64) error
	Sync() error
	// SyncEdit is Sync for a step of a change in place. It may leave out the file's times, unless they are asked for.
	SyncEdit(times bool) error
	// StartSync begins to write changes out, and promises nothing.
	StartSync()
	// SyncEarly does some of the work of a later Sync, which may not report its failure again.
	SyncEarly() error
	// Stamp sets the time of change with the clock's full precision, if it may.
	// Kernels use a tick of milliseconds, too coarse to tell versions apart.
	Stamp()
	// Adopt takes another file's permissions, and its owner if it may.
	Adopt(old Stat) error
	// Lock takes the whole-file lock that libhdf5 takes, without waiting. It
	// fails with ErrBusy, or with errors.ErrUnsupported where there are no locks.
	Lock(exclusive bool) error
	// Share readies the file for other hosts to write other bytes of it: from now
	// on, reads see their synced writes, and a write changes only its own bytes.
	Share() error
}

// Interrupter is a new [File] whose Sync is long, and can be given up.
type Interrupter interface {
	// Interrupt makes Sync fail soon.
	Interrupt()
}

// Stat describes a file.
type Stat struct {
	Mode          fs.FileMode
	Size          int64
	ModTime       time.Time
	Device, Inode uint64
	User, Group   int
	NFS           bool // the file is on an NFS server
}

// Entry is a name in a folder.
type Entry struct {
	Name string
	Type fs.FileMode
}
