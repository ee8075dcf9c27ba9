package parts

import (
	"cmp"
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// guests is the method for formats whose guests are format.Detached.
type guests struct{ destination }

func (g guests) prepare(ctx context.Context, spec *format.Spec) (invitation []byte, _ *format.Info, err error) {
	tx, err := object.BeginAt(ctx, g.Target, g.options)
	if err != nil {
		return nil, nil, err
	}
	defer tx.Abort()
	w, err := g.declare(ctx, tx, format.Draft{Spec: *cmp.Or(spec, new(format.Spec)), Shared: true})
	if err == nil {
		err = tx.SetAttrs(ctx, g.Path, g.ticket.Attrs)
	}
	if err != nil {
		return nil, nil, err
	}
	err = tx.Fill(ctx, g.Path, func(host format.Tx, n format.Node) (err error) {
		invitation, err = host.Invite(ctx, n)
		return err
	})
	return invitation, w.Info(), err
}

func (g guests) write(ctx context.Context, box nd.Box, cells nd.Array) ([]byte, error) {
	guest, err := g.Format.Join(ctx, g.Place, g.opts, g.ticket.Own)
	if err != nil {
		return nil, err
	}
	defer guest.Close()
	if err := g.writeBox(ctx, guest, box, cells); err != nil {
		return nil, err
	}
	return guest.Receipt(ctx)
}

func (g guests) publish(ctx context.Context, receipts [][]byte) error {
	return g.transact(ctx, func(tx *object.Tx) error {
		if _, err := g.declare(ctx, tx, format.Draft{Invitation: g.ticket.Own}); err != nil {
			return err
		}
		if err := tx.SetAttrs(ctx, g.Path, g.ticket.Attrs); err != nil {
			return err
		}
		return tx.Fill(ctx, g.Path, func(host format.Tx, n format.Node) error {
			return g.opts.Each(ctx, len(receipts), func(ctx context.Context, i int) error { return host.Adopt(ctx, n, receipts[i]) })
		})
	})
}

func (g guests) discard(ctx context.Context) error {
	return g.Format.Dismiss(ctx, g.Place, g.opts, g.ticket.Own)
}
