package tiledb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
)

// Each guest writes fragments of its own into the array's folder, and one file commits them.

// invitation is a change that has written nothing, as JSON.
type invitation struct {
	Lease       folder.Lease // of a new array
	Home        string       // where that is to lie
	Share       directory.Share
	Description description
	Shape       nd.Shape
	Region      []schema.Range // the coordinates of its cells, if it has any
}

func readInvitation(text []byte) (*invitation, error) {
	k := new(invitation)
	if err := json.Unmarshal(text, k); err != nil || k.Share.Tag == "" {
		return nil, errors.New("this is not the ticket of a write to TileDB")
	}
	return k, nil
}

// Invite implements format.Tx.
func (t *tx) Invite(_ context.Context, node format.Node) (_ []byte, err error) {
	n := node.(*txNode)
	k := invitation{Description: n.writer.description, Shape: n.writer.bounds.Shape()}
	if !n.writer.bounds.Empty() {
		k.Region = n.writer.domain(n.writer.bounds)
	}
	if err := n.writer.chooseTime(n.writer.bounds); err != nil {
		return nil, err
	}
	if k.Share, err = n.change.Share(); err != nil {
		return nil, err
	}
	if !utf8.ValidString(k.Share.Dir) {
		return nil, format.Unsupportedf("an array whose path is not UTF-8 cannot be written in parts")
	}
	if k.Home = k.Share.Dir; n.folder.Fresh() {
		k.Lease, k.Home = t.stage.Keep(n), n.folder.Home()
	}
	return json.Marshal(k)
}

// accept makes n's change the one that an invitation shares.
func (n *txNode) accept(ctx context.Context, text []byte) (_ *invitation, err error) {
	if n.shared, err = readInvitation(text); err != nil {
		return nil, err
	}
	if n.change, err = n.shared.Share.Join(n.tx.env); err != nil {
		return nil, err
	}
	if n.shared.Description.region = n.shared.Region; n.shared.Region != nil && len(n.shared.Region) != len(n.change.Schema.Dims) {
		return nil, errors.New("the ticket is for another array")
	}
	n.writer, err = n.tx.startWriter(ctx, n.change, n.shared.Description, n.shared.Shape)
	return n.shared, err
}

// resume takes up the new array of an invitation.
func (t *tx) resume(ctx context.Context, d format.Draft, name string) (created format.Created, err error) {
	n := t.newNode(directory.IsArray)
	k, err := n.accept(ctx, d.Invitation)
	if err == nil {
		n.timeless, err = k.Description.entries()
	}
	if err != nil {
		return created, err
	}
	lease := k.Lease
	if _, err := t.env.Store.Stat(ctx, k.Home+"/"+lease.Marker); err == nil { // an earlier try may have got it this far
		lease.Dir, lease.InPlace = k.Home, true
	}
	t.stage.Resume(n, d, name, lease)
	return format.Created{Node: n, Array: n.writer}, nil
}

// Reserve implements format.Tx. Guests need no room.
func (*tx) Reserve(int64) (int64, error) { return 0, errors.ErrUnsupported }

// Adopt implements format.Tx.
func (t *tx) Adopt(_ context.Context, node format.Node, receipt []byte) error {
	var parts []directory.Part
	if err := json.Unmarshal(receipt, &parts); err != nil {
		return fmt.Errorf("a receipt is not TileDB's: %w", err)
	}
	t.adopt.Lock()
	defer t.adopt.Unlock()
	return node.(*txNode).change.Adopt(parts)
}

// sweep removes the attempts that were not committed to the array in dir. One that came late has made the draft's folder anew.
func (k *invitation) sweep(ctx context.Context, t *tx, dir string) error {
	if err := t.stage.Release(ctx, k.Lease); err != nil {
		return err
	}
	return k.Share.Sweep(ctx, t.env, dir)
}

// Dismiss implements format.Format.
func (Format) Dismiss(ctx context.Context, at format.Place, opts format.Options, text []byte) error {
	t, err := begin(at, opts)
	if err != nil {
		return err
	}
	k, err := readInvitation(text)
	if err != nil {
		return err
	}
	return k.sweep(ctx, t, k.Home)
}

// Join implements format.Format.
func (Format) Join(ctx context.Context, at format.Place, opts format.Options, text []byte) (format.Guest, error) {
	t, err := begin(at, opts)
	if err != nil {
		return nil, err
	}
	n := t.newNode(directory.IsArray)
	if _, err := n.accept(ctx, text); err != nil {
		return nil, err
	}
	return guest{writer: n.writer}, nil
}

type guest struct {
	format.OwnFiles
	*writer
}

func (guest) Resize(context.Context, nd.Shape, bool) error { return format.ErrShared }

func (g guest) Receipt(context.Context) ([]byte, error) {
	parts, err := g.change.Handover()
	if err != nil {
		return nil, err
	}
	return json.Marshal(parts)
}

func (g guest) Close() error {
	g.change.Abort()
	return g.container.Close()
}
