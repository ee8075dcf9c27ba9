// Package object holds open containers, their objects, and the one transaction tree
// through which every write goes. The root package shows them to users.
package object

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Object is an [*Array], a [*Group], a [*Sparse] or a [*NamedType]. Each keeps its
// container open until it is closed itself, so they may be closed in any order.
type Object interface {
	// Location opens the object again, from any working folder. A URL in it keeps
	// its secrets; String is the form for people.
	Location() string
	String() string
	// Path is the object's path inside its container.
	Path() string
	// Format is "hdf5", "tiledb", "zarr" or "npy".
	Format() string
	// Attrs reads the attributes. One that cannot be read has its Err set.
	Attrs(ctx context.Context) ([]Attr, error)
	// Details is what is particular to the format, such as TileDB's fragments.
	Details(ctx context.Context) ([]Detail, error)
	Close() error

	Base() *Handle
}

// Attr is an attribute: a small named array that describes an object.
type Attr struct {
	Name  string
	Value nd.Array
	Null  bool  // it has a type, but not even one cell
	Err   error // why it could not be read
}

// Detail is a named fact about an object. Its Value encodes as JSON.
type Detail struct {
	Name  string
	Value any
}

// Handle is what all kinds of Object share.
type Handle struct {
	Container *Container
	Stored    format.Object
	Name      string
	closed    atomic.Bool

	views     []func(format.Dataset) (format.Dataset, error) // that lead from the stored array to this one
	viewNames []string
}

// Base implements [Object].
func (o *Handle) Base() *Handle { return o }

// Location implements [Object].
func (o *Handle) Location() string { return o.Container.Target.Location(o.Name) }

// Path implements [Object].
func (o *Handle) Path() string { return o.Name }

// Format implements [Object].
func (o *Handle) Format() string { return o.Container.Target.Format.Name() }

func (o *Handle) String() string {
	if o.Name == "/" {
		return o.Container.Target.File
	}
	return o.Container.Target.File + o.Name
}

// Close implements [Object]. Calls that are under way run to their end.
func (o *Handle) Close() error {
	if o.closed.Swap(true) {
		return nil
	}
	return o.Container.release()
}

// Share gives another handle of an open object, which is closed on its own.
func (o *Handle) Share() *Handle {
	o.Container.users.Add(1)
	return &Handle{Container: o.Container, Stored: o.Stored, Name: o.Name, views: o.views, viewNames: o.viewNames}
}

// Use runs work while the container stays open, and names the object in its error.
func (o *Handle) Use(work func() error) error {
	if o.closed.Load() || !o.Container.retain() {
		return o.Fail(fs.ErrClosed)
	}
	defer func() { _ = o.Container.release() }() // it was only read
	return Guard(o.Container.Target.File, o.Name, work)
}

func (o *Handle) Fail(err error) error {
	return Guard(o.Container.Target.File, o.Name, func() error { return err })
}

// Ask is use for work that has a result.
func Ask[T any](o *Handle, work func() (T, error)) (result T, err error) {
	err = o.Use(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func (o *Handle) Job(ctx context.Context) *dense.Job {
	return o.Container.Options.Job(ctx, o.Container.Target.Place.Store)
}

// Attrs implements [Object].
func (o *Handle) Attrs(ctx context.Context) ([]Attr, error) {
	return Ask(o, func() ([]Attr, error) {
		stored, err := o.Stored.Attrs(ctx)
		attrs := make([]Attr, len(stored))
		for i, a := range stored {
			attrs[i] = Attr{Name: a.Name, Value: a.Value, Null: a.Null, Err: a.Err}
			if a.Err == nil { // a copy, which the caller may change
				attrs[i].Value, attrs[i].Err = a.Value.Convert(a.Value.Type.Native())
			}
			if attrs[i].Err != nil {
				attrs[i].Err = o.Fail(fmt.Errorf("attribute %q: %w", a.Name, attrs[i].Err))
			}
		}
		return attrs, err
	})
}

// Details implements [Object].
func (o *Handle) Details(ctx context.Context) ([]Detail, error) {
	return Ask(o, func() ([]Detail, error) {
		stored, err := o.Stored.Details(ctx)
		details := make([]Detail, len(stored))
		for i, d := range stored {
			details[i] = Detail(d)
		}
		return details, err
	})
}

// StoredSize is the bytes that an array's cells take in storage, or -1 if the
// format or store cannot tell.
func (o *Handle) StoredSize(ctx context.Context) (int64, error) {
	n, err := Ask(o, func() (int64, error) { return o.Stored.StoredSize(ctx) })
	if errors.Is(err, errors.ErrUnsupported) {
		return -1, nil
	}
	return n, err
}

// Capabilities are those of the object's format.
func (o *Handle) Capabilities() format.Capabilities { return o.Container.Target.Format.Capabilities() }

// Version names the state in which the object was opened. It is empty if the format or store cannot tell.
func (o *Handle) Version(ctx context.Context) (string, error) {
	version, err := Ask(o, func() (string, error) { return o.Stored.Version(ctx) })
	if errors.Is(err, errors.ErrUnsupported) {
		return "", nil
	}
	return version, err
}

// NamedType is a type that is stored as an object of its own.
type NamedType struct {
	*Handle
	Named format.NamedType
}

// Type is the type, in the machine's byte order.
func (t *NamedType) Type() nd.Type { return t.Named.Type().Native() }
