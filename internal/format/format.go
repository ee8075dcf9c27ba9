// Package format is the contract between the file formats and the engine.
//
// A format knows metadata: where chunks lie, how they are encoded, and how a
// write commits. The engine does the rest: it fetches, decodes, converts and
// places, and owns the workers and the memory budget. Everything here is safe
// for concurrent use unless it says otherwise.
//
// Paths inside a container start with a slash. A format's errors give the
// cause; its callers add the file and the object.
package format

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/storage"
)

// Kinds of failure. Beside these, formats use fs.ErrExist, fs.ErrNotExist for a
// missing file, and errors.ErrUnsupported.
var (
	ErrCorrupt  = codec.ErrCorrupt
	ErrNoObject = errors.New("no such object")
	ErrKey      = errors.New("missing or wrong key")
	ErrLimit    = errors.New("beyond a limit")
)

// Corruptf makes an [ErrCorrupt].
func Corruptf(text string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrCorrupt, fmt.Errorf(text, args...))
}

// Unsupportedf makes an errors.ErrUnsupported whose message is the text alone.
func Unsupportedf(text string, args ...any) error {
	return Markf(errors.ErrUnsupported, text, args...)
}

// Markf makes an error that matches kind, and whose message is the text alone.
func Markf(kind error, text string, args ...any) error {
	return marked{fmt.Errorf(text, args...), kind}
}

type marked struct {
	error
	kind error
}

func (m marked) Unwrap() []error { return []error{m.error, m.kind} }

// Format is one kind of container.
type Format interface {
	// Name is the word for it in options and in listings.
	Name() string
	// Extensions are the endings, with their dots, that choose it for a new container.
	Extensions() []string
	// Capabilities says what the format can do. Nothing above it tests its name.
	Capabilities() Capabilities
	// Detect reports whether the file or folder at place is of this format, by its content.
	Detect(ctx context.Context, at Place, dir bool) (bool, error)
	// Open opens a container for reading.
	Open(ctx context.Context, at Place, opts Options) (Container, error)
	// Begin starts a change to a container, which it creates if there is none.
	Begin(ctx context.Context, at Place, opts Options) (Tx, error)
	// Join starts one attempt at a part of the array that an invitation stands for.
	Join(ctx context.Context, at Place, opts Options, invitation []byte) (Guest, error)
	// Dismiss removes the attempts of an invitation's guests that were never committed.
	Dismiss(ctx context.Context, at Place, opts Options, invitation []byte) error
	// Vacuum removes, at and beneath path, what was merged, and what unfinished writes last
	// touched before a time, beyond the drafts that storage.Vacuum removes. The container
	// need not exist. It returns the names of what it removed, even with an error.
	Vacuum(ctx context.Context, at Place, path string, opts Options, before time.Time) ([]string, error)
}

// Capabilities is what a format can do.
type Capabilities struct {
	Links      bool // an object can have several names, and there are soft and external links
	Scales     bool // axes can be tied to arrays, as netCDF-4 does
	Virtual    bool // an array can take its cells from others of the format; see [Spec]
	Sparse     bool // it has sparse arrays
	Encryption bool // it honours Options.Key
	History    bool // it honours Options.At, and its writes can be consolidated
	Folders    bool // each object is a folder, which may take long to open
	JSONAttrs  bool // attributes are JSON, so that numbers and lists have no type of their own
	Sharing    Sharing
}

// Place is where a container lies. A format reaches no store but this one.
type Place struct {
	Store storage.Store
	Name  string
}

// Options are the caller's settings, as far as formats need them.
type Options struct {
	Key []byte    // for encryption; only with Capabilities.Encryption
	At  time.Time // the time to read or write at; zero is now; only with Capabilities.History

	FillMissing  bool     // a missing virtual source reads as fill values, not as an error
	ExternalDirs []string // folders, beyond the file's own, that raw external storage may lie in

	// Cache is how many bytes of metadata an open container may keep.
	Cache int64
	// Each calls do for 0 to n-1 on the engine's workers, and returns the first error.
	Each func(ctx context.Context, n int, do func(ctx context.Context, i int) error) error

	// A Tx is given these three as well.

	// Resolve finds the object that a reference names, in the transaction as it now is.
	Resolve func(ctx context.Context, path string) (Node, error)
	// Transfer writes all of from into to, in one batch.
	Transfer func(ctx context.Context, to ArrayWriter, from Dataset) error
	// Validate fails with storage.ErrChanged if what the transaction has read is out
	// of date. A Tx that lets other writers in calls it once it has shut them out.
	Validate func(ctx context.Context) error
}

// Container is an open file or folder. Its objects work until it is closed.
type Container interface {
	// Lookup follows links to the object at path, or fails with ErrNoObject.
	Lookup(ctx context.Context, path string) (Object, error)
	// Sources lists what the object at path takes its cells from, beyond itself, and
	// what those do in turn. It reads no cells.
	Sources(ctx context.Context, path string) ([]Source, error)
	// Attachments lists the files in the folder of the object at path that are no
	// part of it or of a member, such as the XML in an OME-Zarr.
	Attachments(ctx context.Context, path string) ([]Attachment, error)
	// Audit finds what is wrong with the object at path that no read would meet, such as
	// cells that have lost their commit. A finding that fails [IsDamage] is only a doubt.
	Audit(ctx context.Context, path string) (findings []error, err error)
	Close() error
}

// Source is an object, or a plain file, that a dataset reads from.
type Source struct {
	File string // in the container's store
	Path string // inside File; empty if it is a plain file
}

// Attachment is a file that lies beside an object's own.
type Attachment struct {
	Name string // from the object's folder; it may have slashes
	Open func(ctx context.Context) (storage.Reader, error)
}
