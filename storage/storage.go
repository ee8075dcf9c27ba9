// Package storage holds bytes by name: on a local disk, in memory, and through
// its sub-packages on S3, Google Cloud Storage, Azure, HTTP and HDFS. Every byte
// that ndslab reads or writes passes through a [Store].
package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// Errors beyond those of io/fs. A store reports fs.ErrNotExist only when it
// knows that the name is missing, never for a denied or failed request, and
// errors.ErrUnsupported for what it can never do.
var (
	ErrChanged = errors.New("changed by another writer")
	ErrLocked  = errors.New("locked by another program")
	// ErrHidden is an fs.ErrPermission that may stand for a missing name, as a bucket answers
	// those who may not list it. A writer can go on, and leave it to its commit's [Condition].
	ErrHidden = fmt.Errorf("%w", fs.ErrPermission)
)

// Store is a tree of files. Names are separated by slashes. Its methods are
// safe for concurrent use.
type Store interface {
	// Stat describes a file or folder.
	Stat(ctx context.Context, name string) (Info, error)
	// List describes the entries of a folder, sorted by name. It may leave out
	// their Size and ModTime.
	List(ctx context.Context, dir string) ([]Info, error)
	// Open opens a file for reading. It takes no lock.
	Open(ctx context.Context, name string) (Reader, error)
	// Create starts a file, which appears under name only when it is committed.
	// It makes the folders above it.
	Create(ctx context.Context, name string) (Writer, error)
	// Remove deletes a file, or a folder and all within it, durably. A missing
	// name is no error.
	Remove(ctx context.Context, name string) error
	// Traits tells how to use the store well.
	Traits() Traits
}

// Info describes a file or folder.
type Info struct {
	Name    string // the last part alone
	Dir     bool
	Size    int64
	ModTime time.Time
	// Link is set by List for a symbolic link, whose Dir is that of its target.
	Link bool
	// ID, if Stat gives one, is the same under every name of one file or folder.
	ID string
}

// Traits are the costs and the identity of a store. The zero value suits a local disk.
type Traits struct {
	// Requests is how many requests are worth having in flight, whatever the
	// number of cores. It is 0 if a request costs no round trip.
	Requests int
	// Gap is how many unwanted bytes cost less to read than another request.
	Gap int64
	// Root is the same for stores in which a name means the same file, and holds no secret.
	Root string
	// Patience is how long a lease must go unrenewed before its holder counts as dead. 0 means 30 seconds.
	Patience time.Duration
}

// Reader is an open file. ReadAt is safe for concurrent use.
type Reader interface {
	// ReadAt fills p or fails: with io.ErrUnexpectedEOF past the end, and with
	// ErrChanged if a remote object is no longer the one that was opened.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Size is the file's length.
	Size() int64
	// Version differs between any two contents that the name has had.
	Version() string
	Close() error
}

// Writer is a file being made. WriteAt and ReadAt are safe for concurrent use.
// Stores that upload in parts do best when each byte is written once.
type Writer interface {
	// WriteAt writes all of p, and neither keeps nor changes it. Bytes that are
	// never written are zero.
	WriteAt(ctx context.Context, p []byte, offset int64) error
	// ReadAt reads back what was written.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Commit publishes the file whole and durably, or not at all, and ends the Writer.
	Commit(ctx context.Context, when Condition) error
	// Abort discards the file. After Commit it does nothing.
	Abort()
}

// Condition says what a commit may replace. The zero value replaces nothing,
// and fails with fs.ErrExist.
type Condition struct {
	// Overwrite replaces whatever file has the name.
	Overwrite bool
	// Version replaces only the file whose [Reader.Version] this is, and fails
	// with ErrChanged if another writer came first.
	Version string
}

// Renamer is a store with real folders, which can be built under a temporary
// name and published at once. What is in such a folder need not be durable until then.
type Renamer interface {
	// MakeDir makes a folder and those above it, durably.
	MakeDir(ctx context.Context, name string) error
	// Rename moves a file or folder in one durable step. If to exists it fails
	// with fs.ErrExist, unless overwrite is set: then what was there is gone in
	// the same step, or the call fails with errors.ErrUnsupported.
	Rename(ctx context.Context, from, to string, overwrite bool) error
}

// Editor is a store whose files can change in place.
type Editor interface {
	// Edit opens a file for update under the exclusive lock that libhdf5 takes,
	// or fails at once with ErrLocked.
	Edit(ctx context.Context, name string) (File, error)
	// Join opens for update, with no lock, a file that another process of the
	// same job is editing, or is creating under its [Draft] name. The processes
	// may write any bytes that no other writes; see [Sharer].
	Join(ctx context.Context, name string) (File, error)
}

// Draft is a [Writer] of an [Editor], which other processes can join.
type Draft interface {
	// DraftName is the name that the file has until it is committed.
	DraftName() string
}

// Sharer is a [Draft] or a [File] that must be told before another process joins it.
type Sharer interface {
	// Share stops this process's reads and writes from resting on cached bytes,
	// which the others may change.
	Share() error
}

// File is a file open for update. Changes are durable only after Sync.
type File interface {
	Reader
	WriteAt(ctx context.Context, p []byte, offset int64) error
	Truncate(ctx context.Context, size int64) error
	Sync(ctx context.Context) error
}

// Resolver is a store in which a file can have several names.
type Resolver interface {
	// Resolve is the absolute name that name leads to, with every symbolic
	// link followed. Its last parts need not exist.
	Resolve(ctx context.Context, name string) (string, error)
}

// Prober is a store whose server may lack what [Condition.Version] needs.
type Prober interface {
	// ProbeVersions fails with errors.ErrUnsupported if it does, so that a change of several
	// files can be refused before the first. It may briefly make a hidden file beside name.
	ProbeVersions(ctx context.Context, name string) error
}

// Uploader is a store that keeps unfinished files out of sight.
type Uploader interface {
	// AbortUploads discards those at or beneath name that were last written
	// before the given time, and returns their names.
	AbortUploads(ctx context.Context, name string, before time.Time) ([]string, error)
}
