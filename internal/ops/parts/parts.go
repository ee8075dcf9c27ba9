// Package parts writes one array from many processes that share only a store.
package parts

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/internal/engine/dense"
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
	Format           string
	Own              []byte // the ticket of its method
	Fresh, Overwrite bool
	Shape            nd.Shape
	Chunks           nd.Shape
	Type             nd.Type
	Attrs            []format.Attr
	Dims             []string // these two as they were asked for
	Origin           []int64
}

// receipt stands for one attempt at one part.
type receipt struct {
	Box    nd.Box
	Own    []byte // the receipt of its method
	Digest uint64 // of its cells
}

// Create starts a new array of type spec.Type. block is the shape that most
// parts will have, or nil; if spec has no chunks, they are chosen to fit it.
// The write must end in Commit or Abort, or else [Vacuum] clears what it leaves.
func Create(ctx context.Context, location string, shape, block nd.Shape, spec object.Spec, opts *object.Options) (*Parts, error) {
	return prepareParts(ctx, location, opts, func(p *Parts) (*format.Spec, error) {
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

// Edit is [CreateParts] for replacing all the cells of an existing array.
func Edit(ctx context.Context, location string, opts *object.Options) (*Parts, error) {
	return prepareParts(ctx, location, opts, func(*Parts) (*format.Spec, error) { return nil, nil })
}

func prepareParts(ctx context.Context, location string, opts *object.Options, describe func(*Parts) (*format.Spec, error)) (_ *Parts, err error) {
	p := &Parts{location: location}
	if p.options, err = locate.Settle(opts); err != nil {
		return nil, err
	}
	err = p.with(ctx, func(s destination) error {
		spec, err := describe(p)
		if err != nil {
			return err
		} else if spec == nil && !s.Exists {
			return format.Markf(fs.ErrNotExist, "no such file or folder")
		}
		var info *format.Info
		p.ticket.Fresh, p.ticket.Overwrite = spec != nil, p.options.Overwrite
		err = object.Patiently(ctx, s.Place, func() (err error) {
			p.ticket.Own, info, err = s.method.prepare(ctx, spec)
			return err
		})
		if err == nil {
			p.ticket.Format, p.ticket.Shape, p.ticket.Chunks, p.ticket.Type = s.Format.Name(), info.Shape, info.Chunks, info.Type
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return p, nil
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

// Chunks is the shape of the array's chunks. A part is made of whole ones, unless this is nil.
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
		r := receipt{Box: box}
		if r.Digest, err = digest(cells, p.Type()); err != nil {
			return err
		}
		if r.Own, err = s.method.write(ctx, box, cells); err != nil {
			return err
		}
		text, err = pack(r)
		return err
	})
	return text, err
}

// place is the box that a part fills.
func (p *Parts) place(corner []int64, cells nd.Array) (nd.Box, error) {
	shape, box := p.ticket.Shape, nd.Box{Lo: slices.Clone(corner), Hi: slices.Clone(corner)}
	if err := cells.Check(); err != nil {
		return box, err
	}
	fits := len(corner) == len(shape) && len(cells.Shape) == len(shape) && cells.Shape.Cells() > 0
	for i := 0; fits && i < len(shape); i++ {
		box.Hi[i] += cells.Shape[i]
		fits = corner[i] >= 0 && corner[i] <= shape[i]-cells.Shape[i]
	}
	if !fits {
		return box, format.Markf(nd.ErrIndex, "a part of shape %v at %v is empty, or does not lie in shape %v", cells.Shape, nd.Shape(corner), shape)
	}
	for i, n := range p.ticket.Chunks {
		if box.Lo[i]%n != 0 || box.Hi[i]%n != 0 && box.Hi[i] != shape[i] {
			return box, format.Markf(nd.ErrIndex, "the part %v is not made of whole chunks of %v", box, p.ticket.Chunks)
		}
	}
	return box, nil
}

// Abort removes every attempt, unless they have been committed.
func (p *Parts) Abort(ctx context.Context) error {
	return p.with(ctx, func(s destination) error { return s.method.discard(ctx) })
}

// method is a way to write in parts. Guests store their cells where they stay, or where the
// commit needs only to gather them; a splicer does without the format's help.
type method interface {
	// prepare refuses what the commit would, and changes nothing that a reader can see. spec is nil for an array that is there.
	prepare(ctx context.Context, spec *format.Spec) (ticket []byte, info *format.Info, err error)
	// write makes one attempt at a part, which is durable but unseen.
	write(ctx context.Context, box nd.Box, cells nd.Array) (receipt []byte, err error)
	// publish commits one attempt at each part, and removes the others.
	publish(ctx context.Context, receipts [][]byte) error
	// discard removes every attempt, unless they have been published.
	discard(ctx context.Context) error
}

// destination is where the array goes, as that now is.
type destination struct {
	locate.Target
	*Parts
	opts   format.Options
	method method
}

// transact runs one change to the destination's container.
func (d destination) transact(ctx context.Context, change func(*object.Tx) error) error {
	tx, err := object.BeginAt(ctx, d.Target, d.options)
	if err != nil {
		return err
	}
	return tx.Run(ctx, change)
}

// declare makes or opens the array.
func (d destination) declare(ctx context.Context, tx *object.Tx, draft format.Draft) (format.ArrayWriter, error) {
	if !d.ticket.Fresh {
		return tx.EditShared(ctx, d.Path, draft.Invitation)
	}
	draft.Kind = format.ArrayKind
	created, err := tx.Declare(ctx, d.Path, draft)
	return created.Array, err
}

// writeBox writes the cells of a box.
func (d destination) writeBox(ctx context.Context, to format.ArrayWriter, box nd.Box, cells nd.Array) error {
	j := d.options.Job(ctx, d.Place.Store)
	j.Expect(cells.Shape.Bytes(d.ticket.Type.Size))
	log := j.NewScratch(j.StageShare())
	defer log.Close()
	w := dense.NewWriter(to, log, false)
	if err := w.Write(ctx, j, box.Selection(), cells); err != nil {
		return err
	}
	return w.Flush(ctx, j)
}

// with runs work on the destination, and names that in its error.
func (p *Parts) with(ctx context.Context, work func(destination) error) error {
	t, err := locate.Destination(ctx, p.location, p.options)
	if err != nil {
		return err
	}
	return object.Guard(t.File, t.Path, func() (err error) {
		if p.ticket.Format != "" && p.ticket.Format != t.Format.Name() {
			return fmt.Errorf("the ticket is for %s, and this is %s", p.ticket.Format, t.Format.Name())
		}
		s := destination{Target: t, Parts: p}
		if s.opts, err = p.options.For(t, true); err != nil {
			return err
		}
		if t.Format.Capabilities().Sharing == format.Detached {
			s.method = guests{s}
		} else {
			s.method = splicer{s}
		}
		return work(s)
	})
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
