package tiledb

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// ticket is a tx that has declared one array and written nothing, as JSON.
type ticket struct {
	Root        string
	Nodes       []*node // the array last, and each after its parent
	Share       folder.Share
	Description description
	Shape       nd.Shape
}

// home is where the array lies once it is published.
func (k *ticket) home() string {
	for _, n := range k.Nodes {
		if n.Site != nil {
			return n.Site.Home + k.Share.Dir[len(n.Dir):]
		}
	}
	return k.Share.Dir
}

// sweep removes the attempts that were not published. One that came late has made the draft's folder anew.
func (k *ticket) sweep(ctx context.Context, env *folder.Env) error {
	for _, n := range k.Nodes {
		if n.Site != nil && storage.IsTemp(path.Base(n.Dir)) {
			if err := env.Store.Remove(ctx, n.Dir); err != nil {
				return err
			}
		}
	}
	return k.Share.Sweep(ctx, env, k.home())
}

// Prepare implements format.Parter.
func (Format) Prepare(ctx context.Context, at format.Place, opts format.Options, where string, spec *format.Spec) (_ []byte, _ *format.Info, err error) {
	t, err := begin(at, opts)
	if err != nil {
		return nil, nil, err
	}
	defer t.Abort()
	var w *writer
	if spec != nil {
		w, err = t.createDense(ctx, where, *spec)
	} else if w, err = t.editDense(ctx, where); err == nil {
		err = w.chooseTime(w.bounds)
	}
	if err != nil {
		return nil, nil, err
	}
	k := ticket{Root: t.root, Nodes: t.nodes, Description: w.description, Shape: w.bounds.Shape()}
	if k.Share, err = w.change.Share(); err != nil {
		return nil, nil, err
	}
	text, err := json.Marshal(k)
	if _, _, same := resume(at, opts, text); err == nil && same != nil {
		err = format.Unsupportedf("an array whose path is not UTF-8 cannot be written in parts")
	}
	t.ended = err == nil
	return text, w.info, err
}

// resume makes the tx that a ticket stands for.
func resume(at format.Place, opts format.Options, text []byte) (*tx, *ticket, error) {
	t, err := begin(at, opts)
	if err != nil {
		return nil, nil, err
	}
	k := new(ticket)
	if err := json.Unmarshal(text, k); err != nil || len(k.Nodes) == 0 || k.Root != t.root {
		return nil, nil, errors.New("the ticket is not for this TileDB array")
	}
	var parent *node
	for _, n := range k.Nodes {
		n.parent = parent
		parent = t.add(n)
	}
	parent.change, err = k.Share.Join(t.env)
	return t, k, err
}

// last is the array of a tx that was resumed.
func (t *tx) last() *node { return t.nodes[len(t.nodes)-1] }

// part is one attempt at one part.
type part struct{ *writer }

// Join implements format.Parter.
func (Format) Join(ctx context.Context, at format.Place, opts format.Options, ticket []byte) (format.PartWriter, error) {
	t, k, err := resume(at, opts, ticket)
	if err != nil {
		return nil, err
	}
	change := t.last().change
	d, err := newDense(ctx, &array{change.Base, t.container}, k.Description)
	if err != nil {
		return nil, err
	}
	d.stretch(k.Shape)
	return part{&writer{dense: d, change: change}}, nil
}

func (part) Grow(context.Context, int64) error {
	return format.Unsupportedf("an array cannot grow while it is written in parts")
}

func (p part) Receipt(context.Context) ([]byte, error) {
	parts, err := p.change.Handover()
	if err != nil {
		return nil, err
	}
	_ = p.container.Close() // it was only read
	return json.Marshal(parts)
}

func (p part) Abort() {
	p.change.Abort()
	_ = p.container.Close()
}

// Publish implements format.Parter. If it fails it leaves the parts, for another try or for Discard.
func (Format) Publish(ctx context.Context, at format.Place, opts format.Options, ticket []byte, receipts [][]byte, attrs []format.Attr) error {
	t, k, err := resume(at, opts, ticket)
	if err != nil {
		return err
	}
	n := t.last()
	if n.attrs, err = attrEntries(attrs); err != nil {
		return err
	}
	if n.timeless, err = k.Description.entries(); err != nil {
		return err
	}
	for _, receipt := range receipts {
		var parts []folder.Part
		if err := json.Unmarshal(receipt, &parts); err != nil {
			return fmt.Errorf("a receipt is not TileDB's: %w", err)
		} else if err := n.change.Adopt(parts); err != nil {
			return err
		}
	}
	theseParts := true
	if published, err := k.Share.Published(ctx, t.env, k.home()); err != nil {
		return err
	} else if published { // an earlier try got this far; finish what follows
		if k.Share.Fresh {
			if theseParts, err = n.change.CommittedTo(ctx, k.home()); err != nil {
				return err
			}
		}
		n.change = nil
		t.nodes = slices.DeleteFunc(slices.Clone(t.nodes), func(n *node) bool { return n.Fresh })
	}
	if err := t.Commit(ctx); err != nil {
		return err
	}
	_ = k.sweep(ctx, t.env) // at worst they are leftovers
	if !theseParts {        // and they may have other cells
		return format.Markf(fs.ErrExist, "an earlier run of this write has made it")
	}
	return nil
}

// Discard implements format.Parter.
func (Format) Discard(ctx context.Context, at format.Place, opts format.Options, ticket []byte) error {
	t, k, err := resume(at, opts, ticket)
	if err != nil {
		return err
	}
	published, err := k.Share.Published(ctx, t.env, k.home())
	if err != nil {
		return err
	}
	if published || !k.Share.Fresh {
		return k.sweep(ctx, t.env)
	}
	t.Abort()
	return nil
}
