package collective

import (
	"bytes"
	"context"
	"encoding/gob"
	"fmt"
	"io/fs"
	"slices"
	"sort"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Write makes an array of all ranks' rows, joined along the first axis in rank
// order. A rank may have none; it may then pass the zero Array. The ranks must agree
// on the name, the other axes, and the stored type, chunks and codec. Attrs
// are those of the lowest rank that has any, and the rest of the spec is that of the
// lowest that has cells.
func (c *Collective) Write(ctx context.Context, name string, rows nd.Array, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, rows: rows, spec: spec}
	return w.run(ctx, fmt.Sprintf("write %q", cleanName(name)))
}

// WriteFrom makes an array, which may be a scalar, of one rank's cells. Those of
// the other ranks are not looked at.
func (c *Collective) WriteFrom(ctx context.Context, root int, name string, cells nd.Array, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, spec: spec, whole: true}
	if root == c.comm.Rank() {
		w.rows = cells
	}
	return w.run(ctx, fmt.Sprintf("write %q from rank %d", cleanName(name), root))
}

// sharedWrite is one rank's side of writing one array.
type sharedWrite struct {
	*Collective
	name  string
	rows  nd.Array
	spec  object.Spec
	whole bool // one rank has all the cells

	out   format.Guest
	first bool // out is the Collective's guest, and is closed with that
	share share
	parts []placed // the rows that this rank writes
	boxes []nd.Box // the batches of them that are yet to be encoded
}

// offer is what a rank with cells tells rank 0.
type offer struct {
	Shape  nd.Shape
	Type   nd.Type
	Chunks nd.Shape
	Codec  string

	Fill     nd.Array
	Origin   []int64
	Dims     []string
	Settings map[string]string
}

// vague reports a part that says nothing of the array: an empty list, or none at all.
func (o offer) vague() bool { return slices.Equal(o.Shape, nd.Shape{0}) }

// share is what rank 0 tells each rank. A chunk is written by the rank that has its first row.
type share struct {
	Invitation []byte
	First      int64 // the place of this rank's first row
	Head       int64 // how many of its rows lie in a chunk that an earlier rank writes
	Owner      int   // that rank
}

func encode(value any) ([]byte, error) {
	var b bytes.Buffer
	err := gob.NewEncoder(&b).Encode(value)
	return b.Bytes(), err
}

func decode(data []byte, into any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(into) }

func (w *sharedWrite) run(ctx context.Context, what string) error {
	offers, err := w.step(ctx, func(send [][]byte) (err error) {
		send[0], err = w.offer(what)
		return err
	})
	if err != nil {
		return err
	}
	// A rank that is making another call is in this step too, and must learn so first.
	if _, err := w.host(ctx, func([][]byte) error { return sameCall(offers) }); err != nil {
		return err
	}
	if w.spec.Attrs, err = w.lowestAttrs(ctx, w.spec.Attrs); err != nil {
		return err
	}
	mine, err := w.host(ctx, func(send [][]byte) error { return w.create(ctx, offers, send) })
	if err != nil {
		return err
	}
	defer w.leave()
	tails, err := w.step(ctx, func(send [][]byte) error { return w.join(ctx, mine, send) })
	if err != nil {
		return err
	}
	pending := func() error { return w.divide(tails) }
	for pending != nil && err == nil {
		pending, err = w.round(ctx, pending)
	}
	return err
}

func (w *sharedWrite) offer(what string) ([]byte, error) {
	if w.rows.Type.Kind == nd.Invalid && (w.whole || w.spec.Type.Kind == nd.Invalid) {
		return []byte(what), nil
	} else if w.rows.Type.Kind == nd.Invalid {
		w.rows = nd.New(w.spec.Type, nd.Shape{0})
	}
	if err := w.rows.Check(); err != nil {
		return nil, err
	}
	if len(w.rows.Shape) == 0 && !w.whole {
		return nil, format.Markf(fs.ErrInvalid, "%s: a scalar has no rows to join; name the rank that it comes from", w.name)
	}
	o := offer{Shape: w.rows.Shape, Type: w.spec.Type, Chunks: w.spec.Chunks, Codec: w.spec.Codec,
		Fill: w.spec.Fill, Origin: w.spec.Origin, Dims: w.spec.Dims, Settings: w.spec.Settings}
	if o.Type.Kind == nd.Invalid {
		o.Type = w.rows.Type
	}
	if o.Type.Kind == nd.Runes { // stored as text of any length, whatever length each rank's longest has
		o.Type = nd.Text
	}
	data, err := encode(o)
	return slices.Concat([]byte(what), []byte{0}, data), err
}

// joinOffers is the whole array, and where each rank's rows start, and the last one's end.
func joinOffers(messages [][]byte) (whole offer, starts []int64, err error) {
	starts = make([]int64, len(messages)+1)
	first := -1
	for rank, message := range messages {
		starts[rank+1] = starts[rank]
		_, data, ok := bytes.Cut(message, []byte{0})
		if !ok {
			continue
		}
		var o offer
		if err := decode(data, &o); err != nil {
			return whole, nil, err
		}
		if first < 0 || whole.vague() && !o.vague() {
			whole, first = o, rank
		} else if o.vague() {
			continue
		} else if !slices.Equal(o.Shape[1:], whole.Shape[1:]) || !o.Type.Native().Equal(whole.Type.Native()) {
			return whole, nil, fmt.Errorf("ranks disagree: %d has %v of shape %v, and %d has %v of shape %v", first, whole.Type, whole.Shape, rank, o.Type, o.Shape)
		} else if !slices.Equal(o.Chunks, whole.Chunks) || o.Codec != whole.Codec {
			return whole, nil, fmt.Errorf("ranks disagree: %d and %d ask for different chunks or codecs", first, rank)
		}
		if len(o.Shape) > 0 {
			starts[rank+1] += o.Shape[0]
		}
	}
	if first < 0 {
		return whole, nil, fmt.Errorf("none of the %d ranks has given it cells, so it has no type", len(messages))
	}
	if len(whole.Shape) > 0 {
		whole.Shape[0] = starts[len(messages)]
	}
	return whole, starts, nil
}

// create makes the array on rank 0, and tells each rank its share.
func (w *sharedWrite) create(ctx context.Context, offers, send [][]byte) error {
	whole, starts, err := joinOffers(offers)
	if err != nil {
		return format.Markf(fs.ErrInvalid, "%s: %w", w.name, err)
	}
	spec := object.Spec{
		Type: whole.Type, Chunks: whole.Chunks, Codec: whole.Codec, Fill: whole.Fill, Origin: whole.Origin,
		Dims: whole.Dims, Settings: whole.Settings, Attrs: w.spec.Attrs, ByRow: len(whole.Shape) > 1,
	}
	where := w.tx.Path(w.name)
	if _, err := w.tx.Create(ctx, where, whole.Shape, spec); err != nil {
		return err
	}
	cells, err := w.tx.EditShared(ctx, where, nil)
	if err != nil {
		return err
	}
	return w.tx.Fill(ctx, where, func(host format.Tx, n format.Node) (err error) {
		var s share
		if s.Invitation, err = host.Invite(ctx, n); err != nil {
			return err
		}
		for rank := range send {
			if s.First = starts[rank]; len(whole.Shape) > 0 {
				n := cells.Layout().Grid[0]
				s.Head = min((n-s.First%n)%n, starts[rank+1]-s.First)
				s.Owner = sort.Search(rank, func(r int) bool { return starts[r+1] > s.First/n*n })
			}
			if send[rank], err = encode(s); err != nil {
				return err
			}
		}
		return nil
	})
}
