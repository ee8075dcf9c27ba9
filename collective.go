package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/ops/collective"
	"github.com/ndslab/ndslab/nd"
)

// Communicator joins the ranks of a job, as an MPI communicator does. It has Rank and Size, and
// Exchange, which every rank calls: that gives send[i], which may be empty, to rank i, and returns
// what each rank gave to this one. Nobody changes the bytes afterwards. A [Collective]
// calls it only from the goroutine that called the Collective.
type Communicator = collective.Communicator

// InProcess makes the Communicators of n ranks that are goroutines of this process.
func InProcess(n int) []Communicator { return collective.InProcess(n) }

// Collective is one HDF5 file that the ranks of a job write together, on a file
// system that they share. Every rank makes every call, in the same order, and ends
// with Commit or Abort. An error on one rank is returned on all, ends the
// Collective, and leaves the file as it was at the last Flush.
//
// Rank 0 holds the file's structure. Each rank compresses its own chunks and writes
// them itself; only sizes, index entries and the cells of chunks that straddle ranks travel.
type Collective struct{ file *collective.Collective }

// OpenCollective starts writing a group of an HDF5 file, usually its root. The
// group must be new, unless reopen is set: then objects are added to what is there.
// The file is HDF5 whatever its name.
func OpenCollective(ctx context.Context, location string, comm Communicator, reopen bool, opts *Options) (*Collective, error) {
	c, err := collective.Open(ctx, location, comm, reopen, opts.inner())
	if err != nil {
		return nil, err
	}
	return &Collective{c}, nil
}

// Write makes an array of all ranks' rows, joined along the first axis in rank
// order. A rank may have none; it may then pass the zero Array. The ranks must agree
// on the name, the other axes, and the stored type, chunks and codec. Attrs
// are those of the lowest rank that has any, and the rest of the spec is that of the
// lowest that has cells.
func (c *Collective) Write(ctx context.Context, name string, rows nd.Array, spec Spec) error {
	return c.file.Write(ctx, name, rows, spec.inner())
}

// WriteFrom makes an array, which may be a scalar, of one rank's cells. Those of
// the other ranks are not looked at.
func (c *Collective) WriteFrom(ctx context.Context, root int, name string, cells nd.Array, spec Spec) error {
	return c.file.WriteFrom(ctx, root, name, cells, spec.inner())
}

// WriteBlock makes an array of a shape, of which each rank gives the block that begins
// at its start. Blocks need not match chunks, but must not overlap. Cells that no rank
// gives have the fill value. A rank with no block passes the zero Array, and the same shape.
func (c *Collective) WriteBlock(ctx context.Context, name string, block nd.Array, shape nd.Shape, start []int64, spec Spec) error {
	return c.file.WriteBlock(ctx, name, block, shape, start, spec.inner())
}

// Append adds all ranks' rows to the end of an array, in rank order. If there is no such
// array it is [Collective.Write]. Otherwise only the spec's Type and Attrs are looked at.
func (c *Collective) Append(ctx context.Context, name string, rows nd.Array, spec Spec) error {
	return c.file.Append(ctx, name, rows, spec.inner())
}

// SetAttrs gives an object the attributes of the lowest rank that has any.
func (c *Collective) SetAttrs(ctx context.Context, name string, attrs []Attr) error {
	return c.file.SetAttrs(ctx, name, attrs)
}

// Group makes an empty group. The groups above any new object are made unasked.
func (c *Collective) Group(ctx context.Context, name string) error { return c.file.Group(ctx, name) }

// Link adds a link, whose Name is its path. A hard link's Target is a path in the file.
func (c *Collective) Link(ctx context.Context, link Link) error { return c.file.Link(ctx, link) }

// Remove takes an object, with all beneath it, or a link, from its group.
func (c *Collective) Remove(ctx context.Context, name string) error { return c.file.Remove(ctx, name) }

// Move gives an object, or a link, another path. With overwrite it replaces what is there.
func (c *Collective) Move(ctx context.Context, from, to string, overwrite bool) error {
	return c.file.Move(ctx, from, to, overwrite)
}

// RemoveAttrs removes attributes of an object, each of which must be there.
func (c *Collective) RemoveAttrs(ctx context.Context, name string, attrs []string) error {
	return c.file.RemoveAttrs(ctx, name, attrs)
}

// Flush commits all so far, and goes on. A later error or crash does not undo it.
func (c *Collective) Flush(ctx context.Context) error { return c.file.Flush(ctx) }

// Commit makes the file durable and visible on every rank, and ends the Collective.
func (c *Collective) Commit(ctx context.Context) error { return c.file.Commit(ctx) }

// Abort gives up: the call that the other ranks are in, or make next, returns the
// cause. So does Abort, unless a lower rank failed too. Once the Collective has
// ended it does nothing, so it may be deferred.
func (c *Collective) Abort(ctx context.Context, cause error) error { return c.file.Abort(ctx, cause) }

// Leave frees this rank's files without a word to the others, for when the
// Communicator can no longer be used. What was not committed is lost.
func (c *Collective) Leave() { c.file.Leave() }
