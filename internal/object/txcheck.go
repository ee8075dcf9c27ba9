package object

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// What a transaction writes may follow from what it has read. So it notes that, and its
// commit looks again under the container's lock. A format of one file keeps other writers out anyway.

// aspect is a part of a stored object that can be read.
type aspect uint8

const (
	itsAbsence aspect = iota
	itsShape
	itsCells
	itsAttrs
	itsMembers
)

// read is an aspect of what is stored at a path.
type read struct {
	path string
	what aspect
}

// of gives a value that differs whenever the aspect does. That of a missing object is nil.
func (what aspect) of(ctx context.Context, o format.Object) (any, error) {
	cells, _ := o.(format.Dataset)
	group, _ := o.(format.Group)
	switch {
	case what == itsShape && cells != nil:
		return cells.Info().Shape, nil
	case what == itsCells:
		return o.Version(ctx)
	case what == itsAttrs:
		attrs, err := o.Attrs(ctx)
		values := map[string]nd.Array{}
		for _, a := range attrs {
			values[a.Name] = a.Value
		}
		return values, err
	case what == itsMembers && group != nil:
		links, err := group.Links(ctx)
		names := map[string]bool{}
		for _, l := range links {
			names[l.Name] = true
		}
		return names, err
	}
	return true, nil
}

// noteRead must come before the read itself, so that a change between the two is seen.
func (tx *Tx) noteRead(ctx context.Context, n *node, what aspect) error {
	r := read{n.origin, what}
	if _, noted := tx.reads[r]; noted || n.origin == "" || !tx.tree.caps.Folders {
		return nil
	}
	stored, err := n.stored()
	if err != nil {
		return err
	}
	seen, err := what.of(ctx, stored)
	if err == nil {
		tx.reads[r] = seen
	}
	return err
}

// noteAbsence notes what a step has failed to find.
func (tx *Tx) noteAbsence(err error) {
	if a, ok := errors.AsType[absent](err); ok && tx.tree.caps.Folders && a.group.origin != "" && tx.tree.known(a.slot) == nil {
		tx.reads[read{MemberPath(a.group.origin, a.name), itsAbsence}] = nil
	}
}

// validateReads fails if another writer has changed what the transaction has read.
func (tx *Tx) validateReads(ctx context.Context) error {
	if len(tx.reads) == 0 {
		return nil
	}
	o := tx.Options
	o.At = time.Time{}
	opts, err := o.For(tx.Target, false)
	if err != nil {
		return err
	}
	c, err := tx.Target.Format.Open(ctx, tx.Target.Place, opts)
	if err != nil {
		return err
	}
	defer c.Close()
	for r, seen := range tx.reads {
		var now any
		found, err := c.Lookup(ctx, r.path)
		if err == nil {
			now, err = r.what.of(ctx, found)
		}
		if format.UnlessDamage(err) != nil {
			return err
		} else if !reflect.DeepEqual(now, seen) {
			return format.Changedf("another writer has changed %s, which this transaction has read; nothing was written, so try again", r.path)
		}
	}
	return nil
}
