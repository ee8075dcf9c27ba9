package zarr

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// Each attempt at a part encodes its chunks into one file of its own, a pack, in a
// temporary folder. Publish is an ordinary Tx whose chunks come from the packs,
// undecoded. So parts may share shards, and an attempt that is lost, repeated or
// late touches nothing that readers see.

type ticket struct {
	Path         string
	Packs        string // the folder
	Fresh        bool
	Consolidated string
	File         string // these three are the array's documents
	Doc, Attrs   meta.Object
}

type receipt struct {
	Pack   string
	Chunks []packed
}

// packed is a chunk in a pack.
type packed struct {
	Corner         []int64 // its first cell
	Offset, Length int64
}

func (k *ticket) node() *meta.Node { return &meta.Node{File: k.File, Doc: k.Doc, Attrs: k.Attrs} }

func readTicket(text []byte) (k ticket, err error) {
	if json.Unmarshal(text, &k) != nil || !storage.IsTemp(path.Base(k.Packs)) {
		return k, errors.New("this is not the ticket of a write to Zarr")
	}
	return k, nil
}

// Prepare implements [format.Parter].
func (Format) Prepare(ctx context.Context, at format.Place, opts format.Options, name string, spec *format.Spec) (_ []byte, _ *format.Info, err error) {
	t, k := newTx(ctx, at, opts), ticket{Path: clean(name), Fresh: spec != nil}
	defer t.Abort()
	if k.Fresh {
		_, err = t.CreateArray(ctx, k.Path, *spec)
	} else {
		_, err = t.EditArray(ctx, k.Path)
	}
	if err != nil {
		return nil, nil, err
	}
	c := t.byPath[k.Path]
	k.Consolidated, k.File, k.Doc, k.Attrs = t.consolidated, c.array.File, c.array.Doc, c.attrs
	// The packs lie in the deepest folder that the commit keeps, or else beside the container.
	for _, above := range lineage(k.Path) {
		if kept := t.byPath[above]; kept != nil && kept.site.dir == "" && k.Packs == "" {
			k.Packs = storage.TempName(t.folder(above) + "/parts")
		}
	}
	if k.Packs == "" {
		if k.Packs, err = t.tempFor(ctx, t.root); err != nil {
			return nil, nil, err
		}
	}
	text, err := json.Marshal(k)
	return text, c.array.Info(), err
}

// Join implements [format.Parter].
func (Format) Join(ctx context.Context, at format.Place, opts format.Options, text []byte) (format.PartWriter, error) {
	k, err := readTicket(text)
	if err != nil {
		return nil, err
	}
	t := newTx(ctx, at, opts)
	a, err := newArray(object{container: t.container, node: node{Node: k.node()}, path: k.Path, id: k.Path})
	if err != nil {
		return nil, err
	}
	w := newWriter(t, a, true)
	w.pack = &output{store: t.store, name: k.Packs + "/" + rand.Text()}
	return part{w}, nil
}

type part struct{ *writer }

func (p part) Layout() format.Layout { return format.Layout{Grid: p.grid()} }

func (part) Grow(context.Context, int64) error {
	return format.Unsupportedf("an array cannot grow while it is written in parts")
}

func (p part) Abort() { p.pack.discard() }

func (p part) Receipt(ctx context.Context) ([]byte, error) {
	r := receipt{Pack: path.Base(p.pack.name)}
	for _, t := range p.targets {
		for chunk := range p.grid().Touched(t.box.Selection()) {
			if in, put := t.chunks[p.slot(chunk)]; put {
				r.Chunks = append(r.Chunks, packed{chunk.Lo, in.offset, in.length})
			}
		}
	}
	if len(r.Chunks) > 0 {
		if err := p.pack.file.Commit(ctx, storage.Condition{}); err != nil {
			return nil, err
		}
	}
	return json.Marshal(r)
}

// Publish implements [format.Parter].
func (Format) Publish(ctx context.Context, at format.Place, opts format.Options, text []byte, receipts [][]byte, attrs []format.Attr) error {
	k, err := readTicket(text)
	if err != nil {
		return err
	}
	t := newTx(ctx, at, opts)
	defer t.Abort()
	w, err := t.resume(ctx, k)
	if err != nil {
		return err
	}
	packs := make([]*storage.Lazy, len(receipts))
	defer func() {
		for _, pack := range packs {
			if pack != nil {
				_ = pack.Close() // it was only read
			}
		}
	}()
	err = opts.Each(ctx, len(receipts), func(ctx context.Context, i int) (err error) {
		packs[i], err = w.unpack(ctx, k, receipts[i])
		return err
	})
	if err == nil && len(attrs) > 0 {
		err = t.SetAttrs(ctx, k.Path, attrs)
	}
	if err == nil {
		err = t.Commit(ctx)
	}
	if err == nil {
		_ = t.store.Remove(ctx, k.Packs) // at worst a leftover for vacuum
	}
	return err
}

// resume declares the array that a ticket describes.
func (t *tx) resume(ctx context.Context, k ticket) (*writer, error) {
	n := k.node()
	if !k.Fresh {
		if _, err := t.EditArray(ctx, k.Path); err != nil {
			return nil, err
		}
		w := t.byPath[k.Path].writer
		if !w.SameLayout(n) || !w.Shape().Box().Equal(n.Shape().Box()) {
			return nil, conflict("the array was replaced or resized while its parts were written")
		}
		return w, nil
	}
	c, err := t.declare(ctx, k.Path, true)
	if err != nil {
		return nil, err
	} else if t.version != 0 && t.version != n.Version() {
		return nil, conflict(fmt.Sprintf("another writer has made the group above it, in Zarr %d", t.version))
	}
	t.version, t.consolidated = n.Version(), k.Consolidated
	err = t.startArray(c, n)
	return c.writer, err
}

// unpack puts the chunks of one receipt. The caller closes the pack, which may be nil.
func (w *writer) unpack(ctx context.Context, k ticket, text []byte) (*storage.Lazy, error) {
	var r receipt
	if err := json.Unmarshal(text, &r); err != nil || len(r.Chunks) == 0 {
		return nil, err
	}
	name := k.Packs + "/" + path.Base(r.Pack)
	pack, err := storage.OpenLazy(ctx, w.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errVanished
	} else if err != nil {
		return nil, err
	}
	for _, c := range r.Chunks {
		chunk := w.grid().Chunk(w.grid().Index(c.Corner))
		t, err := w.target(chunk.Lo)
		if err == nil {
			err = w.watchEdge(ctx, chunk)
		}
		if err != nil {
			return pack, err
		}
		t.put(w.slot(chunk), extent{fileKey: fileKey{name: name}, file: pack, offset: c.Offset, length: c.Length})
	}
	return pack, nil
}

// Discard implements [format.Parter].
func (Format) Discard(ctx context.Context, at format.Place, _ format.Options, text []byte) error {
	k, err := readTicket(text)
	if err != nil {
		return err
	}
	return at.Store.Remove(ctx, k.Packs)
}
