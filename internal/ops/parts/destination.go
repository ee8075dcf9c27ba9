package parts

import (
	"cmp"
	"context"
	"fmt"
	"path"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// method is a way to write in parts. Guests store their cells where they stay, or where the
// commit needs only to gather them; a splicer does without the format's help.
type method interface {
	// invite gives the method's ticket for an array that a transaction, which will not be committed,
	// has declared. spec is nil for an array that is there.
	invite(ctx context.Context, tx *object.Tx, w format.ArrayWriter, spec *format.Spec) ([]byte, error)
	// write makes one attempt at a part, which is unseen.
	write(ctx context.Context, box nd.Box, cells nd.Array) (receipt []byte, err error)
	// adopt adds the array to a transaction, with one attempt at each part.
	adopt(ctx context.Context, tx *object.Tx, receipts [][]byte) error
	// tidy removes the attempts once that transaction has committed. At worst they are leftovers for Vacuum.
	tidy(ctx context.Context)
	// discard removes every attempt, unless they have been published.
	discard(ctx context.Context) error
}

// destination is where the array goes, as that now is.
type destination struct {
	locate.Target
	*Parts
	opts format.Options
}

// with runs work on the destination, and names that in its error.
func (p *Parts) with(ctx context.Context, work func(destination) error) error {
	t, err := locate.Destination(ctx, p.location, p.options)
	if err != nil {
		return err
	}
	return p.at(t, work)
}

// at is with for a location that has been resolved.
func (p *Parts) at(t locate.Target, work func(destination) error) error {
	d := destination{Target: t, Parts: p}
	return object.Guard(t.File, d.path(), func() (err error) {
		if p.ticket.Format != "" && p.ticket.Format != t.Format.Name() {
			return fmt.Errorf("the ticket is for %s, and this is %s", p.ticket.Format, t.Format.Name())
		}
		if d.opts, err = p.options.For(t, true); err != nil {
			return err
		}
		return work(d)
	})
}

// path is the array's in the container.
func (d destination) path() string { return path.Join(d.Path, d.ticket.Member) }

func (d destination) method() method {
	if d.ticket.Spliced {
		return splicer{d}
	}
	return guests{d}
}

// prepare declares the array and gives up, to learn what the format chooses or refuses. It completes the ticket.
func (d destination) prepare(ctx context.Context, spec *format.Spec) error {
	tx, err := object.BeginAt(ctx, d.Target, d.options)
	if err != nil {
		return err
	}
	defer tx.Abort()
	if err := d.declareGroup(ctx, tx, nil); err != nil {
		return err
	}
	w, err := d.declare(ctx, tx, format.Draft{Spec: *cmp.Or(spec, new(format.Spec)), Shared: !d.ticket.Spliced})
	if err != nil {
		return err
	}
	if err := d.ticket.fit(w.Info()); err != nil {
		return err
	}
	d.ticket.Own, err = d.method().invite(ctx, tx, w, spec)
	return err
}

// transact runs one change to the destination's container.
func (d destination) transact(ctx context.Context, change func(*object.Tx) error) error {
	tx, err := object.BeginAt(ctx, d.Target, d.options)
	if err != nil {
		return err
	}
	return tx.Run(ctx, change)
}

// declareGroup makes the array's group, if that is to be new.
func (d destination) declareGroup(ctx context.Context, tx *object.Tx, attrs []format.Attr) error {
	if !d.ticket.makesGroup() {
		return nil
	}
	if _, err := tx.Declare(ctx, d.Path, format.Draft{Kind: format.GroupKind}); err != nil {
		return err
	}
	return tx.SetAttrs(ctx, d.Path, attrs)
}

// declare makes or opens the array.
func (d destination) declare(ctx context.Context, tx *object.Tx, draft format.Draft) (format.ArrayWriter, error) {
	if !d.ticket.Fresh {
		return tx.EditShared(ctx, d.path(), draft.Invitation)
	}
	draft.Kind = format.ArrayKind
	created, err := tx.Declare(ctx, d.path(), draft)
	if err != nil {
		return nil, err
	}
	return created.Array, tx.SetAttrs(ctx, d.path(), d.ticket.Attrs)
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
