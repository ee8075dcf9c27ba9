package format

import (
	"context"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
)

// Object is a [Group], a [Dataset], a [NamedType] or a sparse array.
type Object interface {
	// ID is the same for every path that leads to this object, and differs from
	// that of any other object that the container can reach.
	ID() string
	// Attrs reads the attributes, in the order that the format lists them.
	Attrs(ctx context.Context) ([]Attr, error)
	// Details describes what is particular to the format, without reading cells.
	Details(ctx context.Context) ([]Detail, error)
}

// Attr is one attribute.
type Attr struct {
	Name  string
	Value nd.Array // in C order, and in its stored byte order
	Null  bool     // it has a type but no cells, not even one
	Err   error    // why it cannot be read; one bad attribute does not hide the others
	Tag   any      // what the format that read it needs to write it again exactly
}

// Detail is one line of `ndslab info`. Its Value must encode as JSON.
type Detail struct {
	Name  string
	Value any
}

// Group holds other objects by name.
type Group interface {
	Object
	// Links lists the members, without opening them.
	Links(ctx context.Context) ([]Link, error)
	// Open follows a link that Links gave.
	Open(ctx context.Context, link Link) (Object, error)
}

// LinkKind says how a link names its target.
type LinkKind uint8

// The kinds of link.
const (
	Hard     LinkKind = iota // the object itself
	Soft                     // a path in this container
	External                 // a path in another container
)

// Link is one member of a group.
type Link struct {
	Name   string
	Kind   LinkKind
	Target string // the path that a Soft or External link holds
	File   string // the container that an External link names
	Tag    any    // the format's own, to open the target without a search
}

// NamedType is a type stored as an object of its own.
type NamedType interface {
	Object
	Type() nd.Type
}

// Dataset is a dense array.
type Dataset interface {
	Object
	// Info describes the array. Callers do not change it.
	Info() *Info
	// Plan tells p where each selected cell comes from, exactly once. The
	// selection is within the shape, rising, and not empty.
	Plan(ctx context.Context, sel nd.Selection, p Planner) error
}

// Info describes a dense array, as read or as it is to be created.
type Info struct {
	Type   nd.Type    // as stored, byte order included
	Shape  nd.Shape   // nil for a scalar
	Null   bool       // it has a type but no cells; Shape is then (0,)
	Chunks nd.Shape   // the unit of encoding; nil if the cells lie in one run
	Shards nd.Shape   // the unit of storage, if several chunks share one
	Codec  codec.Spec // the chain, in users' words
	Fill   nd.Array   // a scalar: the value of cells never written; with no Type, zeros
	Masks  bool       // cells that equal Fill count as missing, though no attribute says so
	Origin []int64    // the coordinates of index 0, as bits if unsigned; nil for zeros
	Dims   []string   // the names of the axes, if it has them
}

// Sizer is an Object that can total the bytes that its cells take in storage.
type Sizer interface {
	StoredSize(ctx context.Context) (int64, error)
}

// Versioned is an Object that can name the state in which it was opened.
type Versioned interface {
	// Version differs whenever the object's cells may.
	Version(ctx context.Context) (string, error)
}

// Columnar is a Dataset of records that stores each member apart.
type Columnar interface {
	// Column is the named member alone, or fails with ErrNoObject. A dataset of
	// one named column has that column's type, and answers to its name too.
	Column(name string) (Dataset, error)
}

// Particular is a Dataset with properties that matter to its users, and that Info has no words for.
type Particular interface {
	// Settings are the [Spec] settings that give a new array of its format those properties.
	// If the array has more than any copy can hold, lost says what.
	Settings() (settings map[string]string, lost error)
}
