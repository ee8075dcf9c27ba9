package ndslab

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine"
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

	base() *object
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

// object is what all kinds of Object share.
type object struct {
	container *container
	stored    format.Object
	path      string
	closed    atomic.Bool
}

func (o *object) base() *object { return o }

// Location implements [Object].
func (o *object) Location() string { return o.container.target.Location(o.path) }

// Path implements [Object].
func (o *object) Path() string { return o.path }

// Format implements [Object].
func (o *object) Format() string { return o.container.target.Format.Name() }

func (o *object) String() string {
	if o.path == "/" {
		return o.container.target.File
	}
	return o.container.target.File + o.path
}

// Close implements [Object]. Calls that are under way run to their end.
func (o *object) Close() error {
	if o.closed.Swap(true) {
		return nil
	}
	return o.container.release()
}

// use runs work while the container stays open, and names the object in its error.
func (o *object) use(work func() error) error {
	if o.closed.Load() || !o.container.retain() {
		return o.fail(fs.ErrClosed)
	}
	defer func() { _ = o.container.release() }() // it was only read
	return guard(o.container.target.File, o.path, work)
}

func (o *object) fail(err error) error {
	return guard(o.container.target.File, o.path, func() error { return err })
}

// ask is use for work that has a result.
func ask[T any](o *object, work func() (T, error)) (result T, err error) {
	err = o.use(func() (err error) {
		result, err = work()
		return err
	})
	return result, err
}

func (o *object) job(ctx context.Context) *engine.Job {
	return o.container.options.Job(ctx, o.container.target.Place.Store)
}

// Attrs implements [Object].
func (o *object) Attrs(ctx context.Context) ([]Attr, error) {
	return ask(o, func() ([]Attr, error) {
		stored, err := o.stored.Attrs(ctx)
		attrs := make([]Attr, len(stored))
		for i, a := range stored {
			attrs[i] = Attr{Name: a.Name, Value: a.Value, Null: a.Null, Err: a.Err}
			if a.Err == nil { // a copy, which the caller may change
				attrs[i].Value, attrs[i].Err = a.Value.Convert(a.Value.Type.Native())
			}
			if attrs[i].Err != nil {
				attrs[i].Err = o.fail(fmt.Errorf("attribute %q: %w", a.Name, attrs[i].Err))
			}
		}
		return attrs, err
	})
}

// Details implements [Object].
func (o *object) Details(ctx context.Context) ([]Detail, error) {
	return ask(o, func() ([]Detail, error) {
		stored, err := o.stored.Details(ctx)
		details := make([]Detail, len(stored))
		for i, d := range stored {
			details[i] = Detail(d)
		}
		return details, err
	})
}

// StoredSize is the bytes that an array's cells take in storage, or -1 if the
// format or store cannot tell.
func (o *object) StoredSize(ctx context.Context) (int64, error) {
	if sizer, ok := o.stored.(format.Sizer); ok {
		if n, err := ask(o, func() (int64, error) { return sizer.StoredSize(ctx) }); !errors.Is(err, errors.ErrUnsupported) {
			return n, err
		}
	}
	return -1, nil
}

// Version names the state in which the object was opened: it differs whenever
// the cells may. It is empty if the format or store cannot tell.
func (o *object) Version(ctx context.Context) (string, error) {
	if versioned, ok := o.stored.(format.Versioned); ok {
		if v, err := ask(o, func() (string, error) { return versioned.Version(ctx) }); !errors.Is(err, errors.ErrUnsupported) {
			return v, err
		}
	}
	return "", nil
}

// NamedType is a type that is stored as an object of its own.
type NamedType struct {
	*object
	named format.NamedType
}

// Type is the type, in the machine's byte order.
func (t *NamedType) Type() nd.Type { return t.named.Type().Native() }
