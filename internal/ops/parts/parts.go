// Package parts writes one array from many processes that share only a store.
package parts

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Parts is one array that many processes write, a part each, and that one of them
// commits. They share only the store, a ticket and receipts. Nothing stays open
// between calls, readers see nothing before Commit, and any call may be repeated
// after a failure. It is safe for concurrent use.
type Parts struct {
	location string
	options  locate.Options
	ticket   ticket
}

// ticket is what the processes need to know. It holds no key and no location.
type ticket struct {
	ID               string
	Format           string
	Member           string // the array's name, if the location is its group's
	Spliced          bool   // which method it has
	Own              []byte // the ticket of its method
	Fresh, Overwrite bool
	Shape            nd.Shape
	Region           nd.Box // the cells that the parts fill
	Chunks           nd.Shape
	Type             nd.Type
	Attrs            []format.Attr
	Dims             []string // these two as they were asked for
	Origin           []int64
}

// receipt stands for one attempt at one part.
type receipt struct {
	Ticket string // its ID
	Box    nd.Box
	Own    []byte // the receipt of its method
	Digest uint64 // of its cells
}

// Create starts a new array of type spec.Type. block is the shape that most
// parts will have, or nil; if spec has no chunks, they are chosen to fit it.
// With a member's name, the location is that of a new group, which the commit makes.
// The write must end in Commit or Abort, or else [Vacuum] clears what it leaves.
func Create(ctx context.Context, location, member string, shape, block nd.Shape, spec object.Spec, opts *object.Options) (*Parts, error) {
	return prepareParts(ctx, location, member, opts, func(p *Parts) (*format.Spec, error) {
		spec.Whole, p.options.Overwrite = true, p.options.Overwrite || spec.Overwrite
		resolved, err := spec.Resolve(slices.Clone(shape), p.options.Memory)
		if err != nil {
			return nil, err
		}
		if block != nil {
			if len(block) != len(shape) || block.Check() != nil {
				return nil, fmt.Errorf("blocks of %v do not fit shape %v", block, shape)
			}
			resolved.Suggested = divide(block, 4*resolved.Suggested.Cells())
		}
		p.ticket.Dims, p.ticket.Origin = slices.Clone(resolved.Dims), slices.Clone(resolved.Origin)
		p.ticket.Attrs, err = object.CopyAttrs(spec.Attrs)
		return &resolved, err
	})
}

// Edit is [Create] for replacing the cells of a region of an existing array, or all if that is the zero Box.
func Edit(ctx context.Context, location, member string, region nd.Box, opts *object.Options) (*Parts, error) {
	return prepareParts(ctx, location, member, opts, func(p *Parts) (*format.Spec, error) {
		p.ticket.Region = nd.Box{Lo: slices.Clone(region.Lo), Hi: slices.Clone(region.Hi)}
		return nil, nil
	})
}

func prepareParts(ctx context.Context, location, member string, opts *object.Options, describe func(*Parts) (*format.Spec, error)) (_ *Parts, err error) {
	p := &Parts{location: location, ticket: ticket{ID: rand.Text(), Member: member}}
	if p.options, err = locate.Settle(opts); err != nil {
		return nil, err
	}
	if member == "." || member == ".." || strings.Contains(member, "/") {
		return nil, format.Markf(fs.ErrInvalid, "%q is a path, and not the name of a member", member)
	}
	err = p.with(ctx, func(d destination) error {
		spec, err := describe(p)
		if err != nil {
			return err
		} else if spec == nil && !d.Exists {
			return format.Markf(fs.ErrNotExist, "no such file or folder")
		}
		p.ticket.Format, p.ticket.Fresh, p.ticket.Overwrite = d.Format.Name(), spec != nil, p.options.Overwrite
		// The guests of a format with history write in the array's own folder, which could not appear with its group.
		caps := d.Format.Capabilities()
		p.ticket.Spliced = caps.Sharing != format.Detached || caps.History && p.ticket.makesGroup()
		prepare := func() error { return d.prepare(ctx, spec) }
		if err = object.Patiently(ctx, d.Place, prepare); errors.Is(err, errCutsChunks) {
			p.ticket.Spliced = true
			err = object.Patiently(ctx, d.Place, prepare)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (k *ticket) makesGroup() bool { return k.Fresh && k.Member != "" }

// fit notes what the array is like, and checks the region against it.
func (k *ticket) fit(info *format.Info) error {
	k.Shape, k.Chunks, k.Type = info.Shape, info.Chunks, info.Type
	if k.Region.Lo == nil && k.Region.Hi == nil {
		k.Region = k.Shape.Box()
	}
	lo, hi := k.Region.Lo, k.Region.Hi
	fits := len(lo) == len(k.Shape) && len(hi) == len(k.Shape)
	for i := 0; fits && i < len(lo); i++ {
		fits = 0 <= lo[i] && lo[i] <= hi[i] && hi[i] <= k.Shape[i]
	}
	if !fits {
		return format.Markf(nd.ErrIndex, "the region from %v to %v does not lie in shape %v", nd.Shape(lo), nd.Shape(hi), k.Shape)
	}
	return nil
}

// touched is the box that a write of the region must hand to the array: its whole chunks, unless the array takes less.
func (k *ticket) touched(layout format.Layout) nd.Box {
	box := k.Region.Clone()
	if layout.Exact || box.Empty() {
		return box
	}
	for i, n := range layout.Grid {
		box.Lo[i] -= box.Lo[i] % n
		box.Hi[i] += min((n-box.Hi[i]%n)%n, k.Shape[i]-box.Hi[i])
	}
	return box
}

// divide cuts a block into equal chunks of at most the given cells. A length that
// has no small factor is halved all the same.
func divide(block nd.Shape, cells int64) nd.Shape {
	chunks := make(nd.Shape, len(block))
	for i, n := range block {
		chunks[i] = max(n, 1)
	}
	factors := []int64{2, 3, 5, 7, 11, 13}
	for chunks.Cells() > max(cells, 1) {
		n := &chunks[slices.Index(chunks, slices.Max(chunks))]
		by := factors[max(slices.IndexFunc(factors, func(f int64) bool { return *n%f == 0 }), 0)]
		*n = (*n-1)/by + 1
	}
	return chunks
}

// Join takes up, in any process, the write that gave a ticket. It needs the
// same location and options.
func Join(location string, ticket []byte, opts *object.Options) (_ *Parts, err error) {
	p := &Parts{location: location}
	if p.options, err = locate.Settle(opts); err != nil {
		return nil, err
	}
	if err := unpack(ticket, &p.ticket); err != nil {
		return nil, err
	}
	p.options.Overwrite = p.options.Overwrite || p.ticket.Overwrite
	return p, nil
}

// Ticket is what [JoinParts] needs. It holds the attributes, but no key.
func (p *Parts) Ticket() ([]byte, error) { return pack(p.ticket) }

// Shape is the array's shape.
func (p *Parts) Shape() nd.Shape { return slices.Clone(p.ticket.Shape) }

// Type is the array's type, in the machine's byte order.
func (p *Parts) Type() nd.Type { return p.ticket.Type.Native() }

// Chunks is the shape of the array's chunks. A part is made of whole ones, as far as they lie in the region, unless this is nil.
func (p *Parts) Chunks() nd.Shape { return slices.Clone(p.ticket.Chunks) }

// Write encodes and stores the part whose first cell lies at corner, and returns a
// small receipt. Of several attempts at a part, the one whose receipt is committed counts.
func (p *Parts) Write(ctx context.Context, corner []int64, cells nd.Array) (text []byte, err error) {
	err = p.with(ctx, func(s destination) error {
		box, err := p.place(corner, cells)
		if err == nil && !p.ticket.Fresh { // nobody asked for a conversion to its type
			err = nd.CheckExact(cells, p.ticket.Type)
		}
		if err != nil {
			return err
		}
		r := receipt{Ticket: p.ticket.ID, Box: box}
		if r.Digest, err = digest(cells, p.Type()); err != nil {
			return err
		}
		if r.Own, err = s.method().write(ctx, box, cells); err != nil {
			return err
		}
		text, err = pack(r)
		return err
	})
	return text, err
}

// place is the box that a part fills.
func (p *Parts) place(corner []int64, cells nd.Array) (nd.Box, error) {
	region, box := p.ticket.Region, nd.Box{Lo: slices.Clone(corner), Hi: slices.Clone(corner)}
	if err := cells.Check(); err != nil {
		return box, err
	}
	fits := len(corner) == len(region.Lo) && len(cells.Shape) == len(corner) && cells.Shape.Cells() > 0
	for i := 0; fits && i < len(corner); i++ {
		box.Hi[i] += cells.Shape[i]
		fits = corner[i] >= region.Lo[i] && corner[i] <= region.Hi[i]-cells.Shape[i]
	}
	if !fits {
		return box, format.Markf(nd.ErrIndex, "a part of shape %v at %v is empty, or does not lie in %v", cells.Shape, nd.Shape(corner), region)
	}
	for i, n := range p.ticket.Chunks {
		if box.Lo[i]%n != 0 && box.Lo[i] != region.Lo[i] || box.Hi[i]%n != 0 && box.Hi[i] != region.Hi[i] {
			return box, format.Markf(nd.ErrIndex, "the part %v is not made of whole chunks of %v", box, p.ticket.Chunks)
		}
	}
	return box, nil
}

// Abort removes every attempt, unless they have been committed.
func (p *Parts) Abort(ctx context.Context) error {
	return p.with(ctx, func(s destination) error { return s.method().discard(ctx) })
}

func pack(value any) ([]byte, error) {
	var text bytes.Buffer
	err := gob.NewEncoder(&text).Encode(value)
	return text.Bytes(), err
}

func unpack(text []byte, into any) error {
	if gob.NewDecoder(bytes.NewReader(text)).Decode(into) != nil {
		return errors.New("a ticket or receipt is not one that this version of ndslab gave")
	}
	return nil
}
