package format

import (
	"context"
	"iter"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
)

// Spec describes an array to create. The format chooses what is nil, and refuses
// Settings that it does not know.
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
	// Virtual, if set, makes an array that stores no cells, and whose writer takes none.
	// It needs Capabilities.Virtual.
	Virtual []Mapping
}

// Mapping gives a box of a virtual array the first cells of another array, which is of the same format and in the same store.
type Mapping struct {
	Box    nd.Box
	Source Source
}

// ArrayWriter is an array being written. As a Dataset it reads what finished
// batches wrote, over what the array held before.
type ArrayWriter interface {
	Dataset
	// Layout tells the engine how to cut what it writes.
	Layout() Layout
	// Resize gives the array another shape, of the same rank and within its maximum. It
	// drops the chunks that fall outside, and those that come inside are fill. Unless the
	// layout is Exact, chunks that straddle an edge are left as they are. appends says that
	// the caller goes on to write every new cell. If it refuses, nothing has changed.
	Resize(ctx context.Context, shape nd.Shape, appends bool) error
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
	// CheckText, if set, refuses variable-length text that the array cannot hold.
	CheckText func(text []byte) error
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
