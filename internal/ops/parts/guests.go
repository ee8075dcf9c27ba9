package parts

import (
	"context"
	"errors"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// guests is the method for formats whose guests are format.Detached.
type guests struct{ destination }

// errCutsChunks says that guests cannot write a region, since they would have to complete chunks with old cells.
var errCutsChunks = errors.New("the region is not made of whole chunks")

func (g guests) invite(ctx context.Context, tx *object.Tx, w format.ArrayWriter, _ *format.Spec) (invitation []byte, err error) {
	if !g.ticket.Region.Empty() && !g.ticket.Region.Covers(g.ticket.touched(w.Layout())) {
		return nil, errCutsChunks
	}
	err = tx.Fill(ctx, g.path(), func(host format.Tx, n format.Node) (err error) {
		invitation, err = host.Invite(ctx, n)
		return err
	})
	return invitation, err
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

func (g guests) adopt(ctx context.Context, tx *object.Tx, receipts [][]byte) error {
	if _, err := g.declare(ctx, tx, format.Draft{Invitation: g.ticket.Own}); err != nil {
		return err
	}
	return tx.Fill(ctx, g.path(), func(host format.Tx, n format.Node) error {
		return g.opts.Each(ctx, len(receipts), func(ctx context.Context, i int) error { return host.Adopt(ctx, n, receipts[i]) })
	})
}

// tidy has nothing to do, since the format's commit does it.
func (guests) tidy(context.Context) {}

func (g guests) discard(ctx context.Context) error {
	return g.Format.Dismiss(ctx, g.Place, g.opts, g.ticket.Own)
}
