package format

import (
	"context"
	"errors"
	"slices"
	"time"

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
	// StoredSize totals the bytes that its cells take in storage, or fails with errors.ErrUnsupported.
	StoredSize(ctx context.Context) (int64, error)
	// Version names the state in which it was opened, and differs whenever its cells
	// may. It fails with errors.ErrUnsupported if the store cannot tell.
	Version(ctx context.Context) (string, error)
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
	// Column is a member of its records that is stored apart, or fails with ErrNoObject.
	// A dataset of one named column has that column's type, and answers to its name too.
	Column(name string) (Dataset, error)
	// Stamps names the present state of each file that holds selected cells, or with
	// no selection, any cells. That of a missing file is empty. It is nil unless the
	// dataset's files change one by one.
	Stamps(ctx context.Context, sel nd.Selection) (map[string]string, error)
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
	Origin []int64    // the coordinates of index 0; nil for zeros
	Dims   []string   // the names of the axes, if it has them

	// MaxShape is how long each axis may become, or nd.Unlimited. With nil, none has a limit.
	MaxShape nd.Shape
	// Lossy says that its codec would lose more if it encoded the cells again.
	Lossy bool
	// Columnar says that the members of its records are stored apart, and can be read as arrays of their own.
	Columnar bool
	// UnsignedOrigin says that Origin holds the bits of unsigned numbers.
	UnsignedOrigin bool
	// Written is the time of the last write to its cells, in a format that keeps history.
	Written time.Time
	// Occupied is the least box that holds all written cells, if the format's readers go by that and not by Shape.
	Occupied *nd.Box
	// Grain and Phase are what [Info.Boxes] gives, if not the chunks from index 0.
	Grain nd.Grid
	Phase []int64
	// Settings are the [Spec] settings that give a new array of its format the properties
	// that matter to its users, and that Info has no other words for.
	Settings map[string]string
	// Lost is set if the array has more than any copy can hold, and says what.
	Lost error
}

// Boxes gives the boxes that cost as much to read in part as whole, and how far
// into the first of them index 0 lies. They may be only nearly right.
func (info *Info) Boxes() (grid nd.Grid, phase []int64) {
	const page = 4 << 10
	switch {
	case info.Grain != nil:
		return info.Grain, slices.Clone(info.Phase)
	case info.Chunks == nil:
		grid = nd.Slabs(info.Shape, page/int64(max(info.Type.Size, 1)))
	default:
		grid = nd.Grid(info.Chunks)
	}
	return grid, make([]int64, len(info.Shape))
}

// Bare gives a Dataset that is nothing but its cells the rest of its methods.
type Bare struct{}

// Attrs implements [Object].
func (Bare) Attrs(context.Context) ([]Attr, error) { return nil, nil }

// Details implements [Object].
func (Bare) Details(context.Context) ([]Detail, error) { return nil, nil }

// StoredSize implements [Object].
func (Bare) StoredSize(context.Context) (int64, error) { return 0, errors.ErrUnsupported }

// Version implements [Object].
func (Bare) Version(context.Context) (string, error) { return "", errors.ErrUnsupported }

// Column implements [Dataset].
func (Bare) Column(string) (Dataset, error) { return nil, ErrNoObject }

// Stamps implements [Dataset].
func (Bare) Stamps(context.Context, nd.Selection) (map[string]string, error) { return nil, nil }
