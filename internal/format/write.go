package format

import (
	"context"
	"iter"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
)

// Tx is a change to a container. Readers see none of it before Commit. Its own
// methods are for one goroutine; its ArrayWriters may work at once.
//
// Creating an object makes the groups above it. If one is already at the path,
// the call fails with fs.ErrExist, or under Options.Overwrite replaces that
// object alone. Creating "/" means a new container. What the format cannot hold
// is refused by the call that declares it, and a copy declares every object
// before it sets attributes or writes cells, so references can be resolved.
type Tx interface {
	// CreateGroup makes an empty group. like is the group that it copies, or nil.
	CreateGroup(ctx context.Context, path string, like Group) error
	// CreateArray makes an array of fill values.
	CreateArray(ctx context.Context, path string, spec Spec) (ArrayWriter, error)
	// CreateType stores a copy of a named type.
	CreateType(ctx context.Context, path string, like NamedType) error
	// CreateLink adds a link; a Hard one's Target is a path created earlier. It
	// fails with errors.ErrUnsupported, and changes nothing, if the format has no such links.
	CreateLink(ctx context.Context, path string, link Link) error
	// EditArray opens an existing array for writing.
	EditArray(ctx context.Context, path string) (ArrayWriter, error)
	// SetAttrs adds attributes to a new or existing object, replacing those of the same names.
	SetAttrs(ctx context.Context, path string, attrs []Attr) error
	// Attach stores a file in the folder of a new object. It fails with
	// errors.ErrUnsupported, and changes nothing, if the format has no place for it.
	Attach(ctx context.Context, path string, a Attachment) error
	// Commit makes the change durable and visible, and ends the Tx.
	Commit(ctx context.Context) error
	// Abort undoes the change. After a Commit that succeeded it does nothing.
	Abort()
}

// Spec describes an array to create. The format chooses what is nil.
type Spec struct {
	Info
	// Like is the dataset that this one copies, or nil. The Info then holds only
	// what the user asked for beside Type, Shape, Null, Fill, Origin and Dims. The
	// format keeps Like's chunks and codec where it can, and if Like is one of its
	// own, also the details that Info has no words for.
	Like Dataset
	// Suggested is the chunks to use if the format needs some, and has none asked
	// for or to keep. They are near 1 MiB, or less under a small memory budget.
	Suggested nd.Shape
	// Heavy says that values are so long that no more cells than Suggested holds should be written at a time.
	Heavy bool
	// Settings are choices particular to one format, by name, such as a Zarr
	// version or a TileDB cell order. A format refuses those that it does not know.
	Settings map[string]string
}

// ArrayWriter is an array being written. As a Dataset it reads what finished
// batches wrote, over what the array held before.
type ArrayWriter interface {
	Dataset
	// Layout tells the engine how to cut what it writes.
	Layout() Layout
	// Grow lengthens the first axis. The new rows hold the fill value.
	Grow(ctx context.Context, rows int64) error
	// Begin starts writing a box that is not empty. Unless the layout is Exact,
	// its edges are those of chunks or of the array. One batch is open at a time.
	Begin(ctx context.Context, box nd.Box) (Batch, error)
}

// Layout is how an ArrayWriter takes its cells.
type Layout struct {
	// Grid cuts the array into the chunks that a Batch takes. For an array stored
	// in one run, these are slabs of it.
	Grid nd.Grid
	// Exact says that a batch may cover parts of chunks, and changes only the
	// cells in its box. The engine then never rewrites cells that it was not given.
	Exact bool
	// Skips says that a chunk of fill values can be put with no payload.
	Skips bool
}

// Batch writes one box of an array. The engine calls Split on many workers,
// encodes the parts, and calls Put for one chunk at a time, in the order of Chunks.
type Batch interface {
	// Chunks yields the whole box of each chunk that the batch touches.
	Chunks() iter.Seq[nd.Box]
	// Accepts reports whether a stored chunk of the grid's shape can be put as it
	// is, with no decoding.
	Accepts(c *Chunk) bool
	// Split turns a chunk's cells into parts to encode. The cells have the whole
	// chunk's shape and the array's stored type, and are adjacent and in C order.
	// Those outside the batch's box hold the fill value. Split may change them, and
	// its parts, but not its Tag, may share their memory.
	Split(ctx context.Context, chunk nd.Box, cells nd.Array) (*Payload, error)
	// Put finds the place for a chunk whose parts are now encoded. It should be
	// quick, and leave the writing to the function that it returns, which may be
	// nil, and runs beside others. The parts' memory is reused once that returns.
	// A nil payload is a chunk of fill values; see [Layout].
	Put(chunk nd.Box, p *Payload) (write func(ctx context.Context) error, err error)
	// Finish ends the batch, after every write. If the batch fails instead, the Tx is aborted.
	Finish(ctx context.Context) error
}

// Payload is one chunk on its way to storage.
type Payload struct {
	Parts []Part
	Tag   any    // the format's own, from Split to Put
	From  *Chunk // set if the parts are this chunk's, moved undecoded
}

// Part is a run of bytes. The engine replaces Data with its encoding by Codec.
type Part struct {
	Data  []byte
	Codec codec.Chain
}
