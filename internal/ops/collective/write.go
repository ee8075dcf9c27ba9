package collective

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
)

// Write makes an array of all ranks' rows, joined along the first axis in rank order.
func (c *Collective) Write(ctx context.Context, name string, rows nd.Array, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, cells: rows, spec: spec}
	return w.run(ctx, fmt.Sprintf("write %q", cleanName(name)))
}

// WriteFrom makes an array, which may be a scalar, of one rank's cells.
func (c *Collective) WriteFrom(ctx context.Context, root int, name string, cells nd.Array, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, spec: spec, mode: fromOne}
	if root == c.comm.Rank() {
		w.cells = cells
	}
	return w.run(ctx, fmt.Sprintf("write %q from rank %d", cleanName(name), root))
}

// WriteBlock makes an array of a shape, of which each rank gives the block at its start.
func (c *Collective) WriteBlock(ctx context.Context, name string, block nd.Array, shape nd.Shape, start []int64, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, cells: block, spec: spec, mode: inBlocks, shape: shape, start: start}
	return w.run(ctx, fmt.Sprintf("write blocks of %q, of shape %v", cleanName(name), shape))
}

// Append adds all ranks' rows to an array, in rank order. It makes the array if need be.
func (c *Collective) Append(ctx context.Context, name string, rows nd.Array, spec object.Spec) error {
	w := &sharedWrite{Collective: c, name: name, cells: rows, spec: spec, mode: appending}
	return w.run(ctx, fmt.Sprintf("append to %q", cleanName(name)))
}

// mode is how the ranks' cells make up an array.
type mode uint8

const (
	inRows mode = iota
	fromOne
	inBlocks
	appending
)

// sharedWrite is one rank's side of writing one array.
type sharedWrite struct {
	*Collective
	name  string
	cells nd.Array
	spec  object.Spec
	mode  mode
	shape nd.Shape // of the array, for inBlocks
	start []int64  // likewise, of the cells

	stored format.ArrayWriter // on rank 0
	old    nd.Box             // on rank 0: the rows that an array had before an append

	out    format.Guest
	first  bool // out is the Collective's guest, and is closed with that
	share  share
	pieces map[string][]piece // what the others have sent in this wave, by chunk
	chunks []nd.Box           // those of this wave that are yet to be encoded
}

// offer is what a rank with cells tells rank 0.
type offer struct {
	Shape nd.Shape
	Start []int64
	Spec  object.Spec
}

// vague reports a part that says nothing of the array: an empty list, or none at all.
func (o offer) vague() bool { return slices.Equal(o.Shape, nd.Shape{0}) }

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
	reread, err := w.host(ctx, func(send [][]byte) error {
		if err := sameCall(offers); err != nil || w.mode != appending {
			return err
		}
		return w.find(ctx, send)
	})
	if err == nil && len(reread) > 0 {
		_, err = w.step(ctx, func([][]byte) error { return w.sync(ctx) })
	}
	if err != nil {
		return err
	}
	if w.spec.Attrs, err = w.lowestAttrs(ctx, w.spec.Attrs); err != nil {
		return err
	}
	mine, err := w.host(ctx, func(send [][]byte) error { return w.invite(ctx, offers, send) })
	if err != nil || len(mine) == 0 {
		return err
	}
	defer w.leave()
	return w.place(ctx, mine)
}

func (w *sharedWrite) offer(what string) ([]byte, error) {
	if w.cells.Type.Kind == nd.Invalid && (w.mode == fromOne || w.spec.Type.Kind == nd.Invalid) {
		return []byte(what), nil
	} else if w.cells.Type.Kind == nd.Invalid {
		w.cells = nd.New(w.spec.Type, nd.Shape{0})
	}
	if err := w.check(); err != nil {
		return nil, format.Markf(fs.ErrInvalid, "%s: %w", w.name, err)
	}
	o := offer{Shape: w.cells.Shape, Start: w.start, Spec: w.spec}
	o.Spec.Attrs = nil
	if o.Spec.Type.Kind == nd.Invalid {
		o.Spec.Type = w.cells.Type
	}
	if o.Spec.Type.Kind == nd.Runes { // stored as text of any length, whatever length each rank's longest has
		o.Spec.Type = nd.Text
	}
	data, err := encode(o)
	return slices.Concat([]byte(what), []byte{0}, data), err
}

// check finds what is wrong with this rank's cells by themselves.
func (w *sharedWrite) check() error {
	size := w.cells.Shape
	switch err := errors.Join(w.cells.Check(), w.shape.Check()); {
	case err != nil:
		return err
	case len(size) == 0 && w.mode != fromOne:
		return errors.New("a scalar has no rows to join; name the rank that it comes from")
	case w.mode != inBlocks || size.Cells() == 0:
		return nil
	case len(size) != len(w.shape) || len(w.start) != len(w.shape):
		return fmt.Errorf("a block of shape %v at %v has not the %d axes of shape %v", size, nd.Shape(w.start), len(w.shape), w.shape)
	}
	for i, first := range w.start {
		if first < 0 || first > w.shape[i]-size[i] {
			return fmt.Errorf("a block of shape %v at %v does not lie within shape %v", size, nd.Shape(w.start), w.shape)
		}
	}
	return nil
}

// find opens the array to append to, if it is there. If ranks have written it since
// the last flush it asks them all to sync, since rank 0 is to read its last rows.
func (w *sharedWrite) find(ctx context.Context, send [][]byte) (err error) {
	w.stored, err = w.tx.EditShared(ctx, w.tx.Path(w.name), nil)
	if errors.Is(err, object.ErrNoObject) {
		return nil
	}
	if err == nil && w.written[w.stored] {
		for rank := range send {
			send[rank] = []byte{1}
		}
	}
	return err
}

// agree reads the ranks' offers, of which a rank that has no cells has the zero value.
// whole is that of the lowest rank that says anything of the array.
func (w *sharedWrite) agree(messages [][]byte) (whole offer, offers []offer, err error) {
	offers = make([]offer, len(messages))
	first := -1
	for rank, message := range messages {
		_, data, ok := bytes.Cut(message, []byte{0})
		if !ok {
			continue
		}
		if err := decode(data, &offers[rank]); err != nil {
			return whole, nil, err
		}
		switch o := offers[rank]; {
		case first < 0 || whole.vague() && !o.vague():
			whole, first = o, rank
		case o.vague():
		case w.mode != inBlocks && !slices.Equal(o.Shape[1:], whole.Shape[1:]) || !o.Spec.Type.Native().Equal(whole.Spec.Type.Native()):
			return whole, nil, fmt.Errorf("ranks disagree: %d has %v of shape %v, and %d has %v of shape %v", first, whole.Spec.Type, whole.Shape, rank, o.Spec.Type, o.Shape)
		case !slices.Equal(o.Spec.Chunks, whole.Spec.Chunks) || o.Spec.Codec != whole.Spec.Codec:
			return whole, nil, fmt.Errorf("ranks disagree: %d and %d ask for different chunks or codecs", first, rank)
		}
	}
	if first < 0 && w.stored == nil {
		return whole, nil, fmt.Errorf("none of the %d ranks has given it cells, so it has no type", len(messages))
	}
	return whole, offers, nil
}

// arrange finds the array's shape, and the blocks of the ranks that have cells.
func (w *sharedWrite) arrange(whole offer, offers []offer) (shape nd.Shape, blocks []block, err error) {
	var rows int64
	shape = slices.Clone(whole.Shape)
	if w.stored != nil {
		info := w.stored.Info()
		fits := whole.vague() || len(whole.Shape) == 0 || len(whole.Shape) == len(info.Shape) && slices.Equal(whole.Shape[1:], info.Shape[1:])
		if len(info.Shape) == 0 || !fits {
			return nil, nil, fmt.Errorf("cannot add rows of shape %v to an array of shape %v", whole.Shape, info.Shape)
		}
		if asked := w.spec.Type; asked.Kind != nd.Invalid && asked.Kind != nd.Runes && asked.String() != info.Type.String() {
			return nil, nil, fmt.Errorf("it is stored as %v, and not as the %v that was asked for", info.Type, asked)
		}
		shape, rows = slices.Clone(info.Shape), info.Shape[0]
	}
	for rank, o := range offers {
		if o.Spec.Type.Kind == nd.Invalid {
			continue
		}
		if w.mode != inBlocks && len(o.Shape) > 0 {
			o.Start = make([]int64, len(o.Shape))
			o.Start[0] = rows
			rows += o.Shape[0]
		}
		if o.Shape.Cells() > 0 {
			blocks = append(blocks, block{boxAt(o.Start, o.Shape), rank})
		}
	}
	if w.mode == inBlocks {
		return w.shape, blocks, checkApart(blocks)
	}
	if len(shape) > 0 {
		shape[0] = rows
	}
	return shape, blocks, nil
}

// invite makes or grows the array on rank 0, and tells each rank its share. It
// sends nothing if there are no cells to write.
func (w *sharedWrite) invite(ctx context.Context, messages, send [][]byte) error {
	whole, offers, err := w.agree(messages)
	var shape nd.Shape
	var blocks []block
	if err == nil {
		shape, blocks, err = w.arrange(whole, offers)
	}
	if err != nil {
		return format.Markf(fs.ErrInvalid, "%s: %w", w.name, err)
	}
	grows := w.stored != nil
	if grows {
		err = w.grow(ctx, shape)
	} else {
		err = w.create(ctx, shape, whole.Spec)
	}
	if err != nil || len(blocks) == 0 {
		return err
	}
	w.written[w.stored] = true
	return w.tx.Fill(ctx, w.tx.Path(w.name), func(host format.Tx, n format.Node) error {
		invitation, err := host.Invite(ctx, n)
		if err != nil {
			return err
		}
		for rank, s := range deal(w.stored, blocks, w.old, len(send), w.room()) {
			s.Invitation, s.Grows = invitation, grows
			if send[rank], err = encode(s); err != nil {
				return err
			}
		}
		return nil
	})
}

func (w *sharedWrite) create(ctx context.Context, shape nd.Shape, spec object.Spec) (err error) {
	where := w.tx.Path(w.name)
	spec.Attrs, spec.ByRow = w.spec.Attrs, len(shape) > 1 && w.mode != inBlocks
	if _, err = w.tx.Create(ctx, where, shape, spec); errors.Is(err, fs.ErrExist) && w.mode == inRows {
		return format.Markf(fs.ErrExist, "%s: %s already exists; append adds rows to an array, and overwrite replaces it", w.target.File, where)
	} else if err != nil {
		return err
	}
	w.stored, err = w.tx.EditShared(ctx, where, nil)
	return err
}

func (w *sharedWrite) grow(ctx context.Context, shape nd.Shape) error {
	where, info := w.tx.Path(w.name), w.stored.Info()
	w.old = info.Shape.Box().Clone()
	if err := w.tx.CopyAttrs(ctx, where, w.spec.Attrs); err != nil || shape[0] == info.Shape[0] {
		return err
	}
	return w.tx.Fill(ctx, where, func(format.Tx, format.Node) error {
		if most := info.MaxShape; most != nil && most[0] != nd.Unlimited && shape[0] > most[0] {
			return format.Unsupportedf("it was made to have at most %d rows, and would have %d; save it anew with a larger maximum shape", most[0], shape[0])
		}
		return w.stored.Resize(ctx, shape, true)
	})
}
