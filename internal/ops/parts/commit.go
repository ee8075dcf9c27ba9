package parts

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// batch is the writes of one commit, and the receipts of each.
type batch struct {
	writes   []*Parts
	receipts [][]receipt
	attrs    []format.Attr // of their group, if that is new
}

// Commit makes the arrays of some writes durable and visible together, and removes all other
// attempts. Several must be members of one group, and attrs are that one's if it is new. It
// takes one receipt for each part, in any order. The parts must be the blocks that come of cutting
// each axis right through a region. If it fails they are kept, for another try or for Abort.
func Commit(ctx context.Context, writes []*Parts, attrs []object.Attr, receipts [][]byte) error {
	b, err := newBatch(writes, attrs, receipts)
	if err != nil {
		return err
	}
	// Writes of neighbouring arrays race to make the file or groups above them.
	const tries = 4
	for try := 1; ; try++ {
		err := b.publish(ctx)
		if !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, storage.ErrChanged) {
			return err
		}
		if try == 1 && b.stored(ctx) {
			for _, p := range writes {
				_ = p.Abort(ctx) // at worst the attempts are leftovers
			}
			return nil
		}
		if try == tries {
			return err
		}
	}
}

func newBatch(writes []*Parts, attrs []object.Attr, receipts [][]byte) (_ *batch, err error) {
	if len(writes) == 0 || len(attrs) > 0 && !writes[0].ticket.makesGroup() {
		return nil, format.Markf(fs.ErrInvalid, "a commit needs an array, and takes attributes only for a new group")
	}
	b := &batch{writes: writes, receipts: make([][]receipt, len(writes))}
	first, places, names := writes[0], map[string]int{}, map[string]bool{}
	for i, p := range writes {
		k := &p.ticket
		if len(writes) > 1 && (k.Member == "" || names[k.Member] || p.location != first.location || k.Fresh != first.ticket.Fresh) {
			return nil, format.Markf(fs.ErrInvalid, "the arrays of one commit must be different members of one group, and all new or all there")
		}
		places[k.ID], names[k.Member] = i, true
	}
	for _, text := range receipts {
		var r receipt
		if err := unpack(text, &r); err != nil {
			return nil, err
		}
		i, ok := places[r.Ticket]
		if !ok {
			return nil, errors.New("a receipt is for another write")
		}
		b.receipts[i] = append(b.receipts[i], r)
	}
	b.attrs, err = object.CopyAttrs(attrs)
	return b, err
}

// publish makes one try at the commit.
func (b *batch) publish(ctx context.Context) error {
	first := b.writes[0]
	target, err := locate.Destination(ctx, first.location, first.options)
	if err != nil {
		return err
	}
	change := func(tx *object.Tx) error {
		err := first.at(target, func(d destination) error { return d.declareGroup(ctx, tx, b.attrs) })
		for i := 0; i < len(b.writes) && err == nil; i++ {
			err = b.writes[i].at(target, func(d destination) error { return d.adopt(ctx, tx, b.receipts[i]) })
		}
		return err
	}
	err = object.Patiently(ctx, target.Place, func() error { return destination{Target: target, Parts: first}.transact(ctx, change) })
	for i := 0; i < len(b.writes) && err == nil; i++ {
		err = b.writes[i].at(target, func(d destination) error {
			d.method().tidy(ctx)
			return nil
		})
	}
	return err
}

func (d destination) adopt(ctx context.Context, tx *object.Tx, parts []receipt) error {
	own, boxes := make([][]byte, len(parts)), make([]nd.Box, len(parts))
	for i, part := range parts {
		own[i], boxes[i] = part.Own, part.Box
	}
	if _, err := newTiling(d.ticket.Region, boxes); err != nil {
		return err
	}
	return d.method().adopt(ctx, tx, own)
}
