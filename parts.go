package ndslab

import (
	"context"

	"github.com/ndslab/ndslab/internal/ops/parts"
	"github.com/ndslab/ndslab/nd"
)

// Parts is one array that many processes write, a part each, and that one of them
// commits. They share only the store, a ticket and receipts. Nothing stays open
// between calls, readers see nothing before Commit, and any call may be repeated
// after a failure. It is safe for concurrent use.
type Parts struct{ parts *parts.Parts }

// CreateParts starts a new array of type spec.Type. block is the shape that most
// parts will have, or nil; if spec has no chunks, they are chosen to fit it.
// The write must end in Commit or Abort, or else [Vacuum] clears what it leaves.
func CreateParts(ctx context.Context, location string, shape, block nd.Shape, spec Spec, opts *Options) (*Parts, error) {
	return publishParts(parts.Create(ctx, location, "", shape, block, spec.inner(), opts.inner()))
}

// EditParts is [CreateParts] for replacing all the cells of an existing array.
func EditParts(ctx context.Context, location string, opts *Options) (*Parts, error) {
	return publishParts(parts.Edit(ctx, location, "", nd.Box{}, opts.inner()))
}

// CreateMemberParts is [CreateParts] for one member of a new group, which [CommitParts] makes with all its members.
func CreateMemberParts(ctx context.Context, group, member string, shape, block nd.Shape, spec Spec, opts *Options) (*Parts, error) {
	return publishParts(parts.Create(ctx, group, member, shape, block, spec.inner(), opts.inner()))
}

// EditRegionParts is [EditParts] for a region, or for all cells if that is the zero Box. With a member's name,
// the location is that of the array's group. Parts need not be whole chunks at the edges of the region.
func EditRegionParts(ctx context.Context, location, member string, region nd.Box, opts *Options) (*Parts, error) {
	return publishParts(parts.Edit(ctx, location, member, region, opts.inner()))
}

// CommitParts is [Parts.Commit] for members of one group, in one transaction, with the receipts of
// them all. attrs are those of the group, if it is new.
func CommitParts(ctx context.Context, members []*Parts, attrs []Attr, receipts [][]byte) error {
	writes := make([]*parts.Parts, len(members))
	for i, p := range members {
		writes[i] = p.parts
	}
	return parts.Commit(ctx, writes, attrs, receipts)
}

// JoinParts takes up, in any process, the write that gave a ticket. It needs the
// same location and options.
func JoinParts(location string, ticket []byte, opts *Options) (*Parts, error) {
	return publishParts(parts.Join(location, ticket, opts.inner()))
}

func publishParts(p *parts.Parts, err error) (*Parts, error) {
	if err != nil {
		return nil, err
	}
	return &Parts{p}, nil
}

// Ticket is what [JoinParts] needs. It holds the attributes, but no key.
func (p *Parts) Ticket() ([]byte, error) { return p.parts.Ticket() }

// Shape is the array's shape.
func (p *Parts) Shape() nd.Shape { return p.parts.Shape() }

// Type is the array's type, in the machine's byte order.
func (p *Parts) Type() nd.Type { return p.parts.Type() }

// Chunks is the shape of the array's chunks. A part is made of whole ones, unless this is nil.
func (p *Parts) Chunks() nd.Shape { return p.parts.Chunks() }

// Write encodes and stores the part whose first cell lies at corner, and returns a
// small receipt. Of several attempts at a part, the one whose receipt is committed counts.
func (p *Parts) Write(ctx context.Context, corner []int64, cells nd.Array) (receipt []byte, err error) {
	return p.parts.Write(ctx, corner, cells)
}

// Commit makes the array durable and visible, and removes all other attempts. It
// takes one receipt for each part, in any order. The parts must be the blocks that
// come of cutting each axis right through the array or region. If it fails they are kept, for
// another try or for Abort.
func (p *Parts) Commit(ctx context.Context, receipts [][]byte) error {
	return CommitParts(ctx, []*Parts{p}, nil, receipts)
}

// Abort removes every attempt, unless they have been committed.
func (p *Parts) Abort(ctx context.Context) error { return p.parts.Abort(ctx) }
