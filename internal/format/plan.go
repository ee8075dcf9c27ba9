package format

import (
	"context"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Planner takes the pieces of a read. Pieces never overlap in the result, so the
// engine fills them in any order, with no locks.
//
// In each call, at is the piece's place in the result, and from its place in the
// source. Both are rising, and have one shape but for axes of length 1. The
// Planner keeps its arguments, and is for one goroutine. An error ends the plan.
type Planner interface {
	// Chunk takes cells from a stored chunk.
	Chunk(at, from nd.Selection, c *Chunk) error
	// Fill takes cells from memory, broadcast to at's shape. A value with no Type gives zeros.
	Fill(at nd.Selection, value nd.Array) error
	// Include takes cells from another dataset, or from one member of its
	// records. They are converted to the type of the dataset being planned.
	Include(at, from nd.Selection, d Dataset, member string) error
	// Later runs more of the plan on a worker, with a Planner of its own for the
	// same result. It is for planning that must wait for storage, such as
	// opening a file or reading a shard's index.
	Later(plan func(ctx context.Context, p Planner) error) error
	// Cleanup runs release once the pieces given to this Planner are done or have failed.
	Cleanup(release func())
	// Confirm runs check once those pieces are done or have failed. It is for files
	// that can change beneath a read, which then fails with check's error.
	// It may leave check out if watch is not nil and shows no change, so that one look serves many plans.
	Confirm(watch *storage.Watch, check func(ctx context.Context) error)
}

// Chunk is a block of cells that was encoded together.
type Chunk struct {
	Origin []int64  // the index of its first cell in the array, for messages
	Shape  nd.Shape // as stored, which may pass the array's edge
	Type   nd.Type  // of its cells, once decoded and assembled
	// Order lists the axes from slowest to fastest in storage; nil is C order.
	Order []int
	// Parts are its stored bytes. Without Assemble there is one, which decodes to
	// exactly the cells. If that one has no codec either, the engine reads only
	// what it needs, so the chunk may be of any size.
	Parts []Blob
	// Assemble, if set, makes the cells from the decoded parts. It is for cells
	// that vary in length, lie in several parts, or have a layout that nd lacks.
	// It fills at least what want selects of cells, a view with the chunk's Shape
	// and Type over memory laid out in Order, whose heap is empty. It keeps no part.
	Assemble func(ctx context.Context, cells nd.Array, want nd.Selection, parts [][]byte) error
	// Weigh is set if the cells' values lie outside the parts. It totals their bytes,
	// given the decoded parts. Assemble then builds only the values that are wanted.
	Weigh func(parts [][]byte) int64
	// Key is a comparable value that stands for the file and its version. It lets
	// the engine cache chunks whose File is opened anew for each read.
	Key any
	// Tag is the format's own, for [Batch.Accepts].
	Tag any
}

// Blob is a run of encoded bytes.
type Blob struct {
	// File is a comparable value, the same for all blobs of one open file, so
	// that the engine can merge near ranges and cache what it decodes.
	File   ReaderAt
	Offset int64
	Length int64 // checked against the file's size by the format
	Codec  codec.Chain
	Size   int64 // decoded; -1 if only decoding can tell
}

// ReaderAt is the part of a storage.Reader that the engine needs.
type ReaderAt interface {
	ReadAt(ctx context.Context, p []byte, offset int64) error
}

// Inline is bytes that a format already holds, as the File of a [Blob].
type Inline struct{ Data []byte }

// ReadAt implements [ReaderAt].
func (in *Inline) ReadAt(_ context.Context, p []byte, offset int64) error {
	if offset < 0 || offset > int64(len(in.Data)-len(p)) {
		return Corruptf("%d bytes at offset %d of %d", len(p), offset, len(in.Data))
	}
	copy(p, in.Data[offset:])
	return nil
}
