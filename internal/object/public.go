package object

import "context"

// Public gives a public type the methods that all objects have. Only [Of] reaches what it holds.
type Public struct{ object Object }

// Publish makes the Public of an object.
func Publish(o Object) Public { return Public{o} }

// Published is a type that embeds a Public.
type Published interface{ inner() Object }

// Of is the object within a public type.
func Of(p Published) Object { return p.inner() }

func (p Public) inner() Object { return p.object }

// Location opens the object again, from any working folder. A URL in it keeps its secrets.
func (p Public) Location() string { return p.object.Location() }

// String is the location in the form for people.
func (p Public) String() string { return p.object.String() }

// Path is the object's path inside its container.
func (p Public) Path() string { return p.object.Path() }

// Format is "hdf5", "tiledb", "zarr" or "npy".
func (p Public) Format() string { return p.object.Format() }

// Attrs reads the attributes. One that cannot be read has its Err set.
func (p Public) Attrs(ctx context.Context) ([]Attr, error) { return p.object.Attrs(ctx) }

// Details is what is particular to the format, for people to read.
func (p Public) Details(ctx context.Context) ([]Detail, error) { return p.object.Details(ctx) }

// StoredSize is the bytes that an array's cells take in storage, or -1 if the format or store cannot tell.
func (p Public) StoredSize(ctx context.Context) (int64, error) {
	return p.object.Base().StoredSize(ctx)
}

// Version names the state in which the object was opened: it differs whenever
// the cells may. It is empty if the format or store cannot tell.
func (p Public) Version(ctx context.Context) (string, error) { return p.object.Base().Version(ctx) }

// Close releases the object. Calls that are under way run to their end.
func (p Public) Close() error { return p.object.Close() }
