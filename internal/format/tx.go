package format

import (
	"context"
	"io/fs"

	"github.com/ndslab/ndslab/storage"
)

// Tx stores one transaction's changes to a container. The transaction's tree, in
// package object, knows paths and checks each step against those before it. A Tx knows
// only nodes. Readers see nothing before Commit. Its own methods are for one
// goroutine; its ArrayWriters may work at once.
type Tx interface {
	// Member finds what a slot of a stored group held when the transaction began, or
	// fails with ErrNoObject. The Node is nil unless the link is Hard. Two links to
	// one object give the same Node.
	Member(ctx context.Context, at Slot) (Link, Node, error)
	// Create makes an object that has no name until a [Put] is committed. It refuses
	// what the format or the store cannot hold, and then leaves nothing.
	Create(ctx context.Context, d Draft) (Created, error)
	// Discard drops the newest object that Create made and that is still there.
	Discard(n Node)
	// Edit opens a stored dense array for writing, once. invitation is nil, or that of its guests.
	Edit(ctx context.Context, n Node, invitation []byte) (ArrayWriter, error)
	// EditSparse opens a stored sparse array, with all that was ever written to it, for one change.
	EditSparse(ctx context.Context, n Node) (SparseEditor, error)
	// Consolidate merges the writes of a stored dense array, which reads as before
	// at every time until it is vacuumed.
	Consolidate(ctx context.Context, n Node) error
	// Attach stores a file with a new object. It fails with errors.ErrUnsupported,
	// and changes nothing, if the format has no place for it.
	Attach(ctx context.Context, n Node, a Attachment) error

	// Invite describes an array that is being written, and has its final shape, to other
	// processes; see [Sharing].
	Invite(ctx context.Context, n Node) ([]byte, error)
	// Reserve hands out size adjacent bytes for guests to Place chunks in, and gives their address.
	Reserve(size int64) (int64, error)
	// Adopt makes the chunks of a guest's receipt a part of the array. It may be called from many goroutines.
	Adopt(ctx context.Context, n Node, receipt []byte) error

	// Prepare refuses a change that the format or the store could not commit, and may
	// set its Tag. The change may never be committed.
	Prepare(ctx context.Context, c *Change) error
	// Commit applies prepared changes in order, with all that was written to arrays, makes
	// them durable, and ends the Tx. After storage.ErrChanged or fs.ErrExist nothing has changed.
	Commit(ctx context.Context, changes []Change) error
	// Abort drops all that was written. After a Commit that succeeded it does nothing.
	Abort()
}

// Kind is what an object is.
type Kind uint8

// The kinds. A stored sparse array, or named type, may pass for an array or a group until it is opened.
const (
	NoKind Kind = iota // nothing, or something that cannot be read
	GroupKind
	ArrayKind
	SparseKind
	TypeKind
)

// Node is a Tx's handle on a stored or a new object. It is comparable.
type Node interface {
	Kind() Kind
	// Stored opens a stored object as it was. It works until the Tx ends.
	Stored(ctx context.Context) (Object, error)
}

// Slot is a name in a group. The zero Slot holds the container's root.
type Slot struct {
	Group Node
	Name  string
}

// Clash says what becomes of a new object if its slot turns out to be taken.
type Clash uint8

// The ways to settle a clash.
const (
	Refuse  Clash = iota // fail with fs.ErrExist
	Replace              // the new object takes the place of the other
	Merge                // a group gives its members and attributes to a group that is there
)

// Draft describes an object to create.
type Draft struct {
	Kind  Kind
	At    Slot // where it is first put
	Clash Clash
	// Replaces is the object of the same kind in that slot, whose other links and
	// references are to lead to the new one. It is nil without Capabilities.Links.
	Replaces Node
	// Implied says that a group is made only to hold another object.
	Implied bool
	// Like is the group, sparse array or named type that it copies, or nil.
	Like   Object
	Spec   Spec    // of a dense array
	Schema *Schema // of a sparse one
	// Shared says that guests will write the array's cells.
	Shared bool
	// Invitation, if set, takes the place of Spec: the array is the one that it describes.
	Invitation []byte
}

// Created is a new object.
type Created struct {
	Node  Node
	Array ArrayWriter // of a dense array, which holds fill values
	Tiles TileWriter  // the first fragment of a sparse array
}

// ChangeOp is what a [Change] does.
type ChangeOp uint8

// The operations, with the fields that each uses.
const (
	Put         ChangeOp = iota // Link, and Node if that is Hard, goes to To, in the place of anything there
	Remove                      // the link in From goes; Node is its object if it is Hard, and not the root
	Move                        // Link and Node go from From to To, which is free
	SetAttrs                    // Node gains Attrs, which replace those of the same names
	RemoveAttrs                 // Node loses the attributes that have the names of Attrs
)

// Change is one step of a transaction.
type Change struct {
	Op       ChangeOp
	From, To Slot
	Link     Link
	Node     Node
	Attrs    []Attr
	Tag      any // the format's own, from Prepare to Commit
}

// ErrExists is the fs.ErrExist of a slot that is taken.
var ErrExists = Markf(fs.ErrExist, "it already exists")

// Changedf makes a storage.ErrChanged whose message is the text alone.
func Changedf(text string, args ...any) error { return Markf(storage.ErrChanged, text, args...) }

// NoSparse gives the Tx of a format with no sparse arrays and no history the methods that it must refuse.
type NoSparse struct{}

// ErrNoSparse refuses a sparse array.
var ErrNoSparse = Unsupportedf("only TileDB (.tdb) can hold a sparse array; a query can write its cells as a table")

// EditSparse implements [Tx].
func (NoSparse) EditSparse(context.Context, Node) (SparseEditor, error) { return nil, ErrNoSparse }

// Consolidate implements [Tx].
func (NoSparse) Consolidate(context.Context, Node) error {
	return Unsupportedf("the format has no fragments to consolidate")
}

// Partial is a failure after which an array may have been changed in part, so that its Tx must not commit.
type Partial struct{ Cause error }

func (p Partial) Error() string { return p.Cause.Error() }
func (p Partial) Unwrap() error { return p.Cause }
