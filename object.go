package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/object"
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

	object.Published
}

// Attr is an attribute: a Name, and a small array as its Value. Null says that it has a
// type but not even one cell, and Err why it could not be read.
type Attr = object.Attr

// Detail is a fact about an object: a Name, and a Value that encodes as JSON.
type Detail = object.Detail

// NamedType is a type that is stored as an object of its own.
type NamedType struct{ object.Public }

// Type is the type, in the machine's byte order.
func (t *NamedType) Type() nd.Type { return object.Of(t).(*object.NamedType).Type() }

// Open opens the object at a location for reading. It takes no lock.
func Open(ctx context.Context, location string, opts *Options) (Object, error) {
	return publish(object.Open(ctx, location, opts.inner()))
}

// Refresh opens an object again as it now is, with the same options and through the same
// views. That is how a reader follows a writer. The old object must still be closed.
func Refresh[T Object](ctx context.Context, obj T) (T, error) {
	fresh, err := publish(object.Refresh(ctx, object.Of(obj)))
	same, _ := fresh.(T)
	return same, err
}

func publish(obj object.Object, err error) (Object, error) {
	if err != nil {
		return nil, err
	}
	public := object.Publish(obj)
	switch obj.(type) {
	case *object.Array:
		return &Array{public}, nil
	case *object.Group:
		return &Group{public}, nil
	case *object.Sparse:
		return &Sparse{public}, nil
	case *object.NamedType:
		return &NamedType{public}, nil
	}
	return nil, nil
}
