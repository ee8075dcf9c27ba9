package zarr

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strconv"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Each guest encodes its chunks into one file of its own, a pack, in a temporary
// folder. The commit takes them from the packs, undecoded. So parts may share shards,
// and an attempt that is lost, repeated or late touches nothing that readers see.
//
// Where each chunk of a new array is a file, and the store takes deposits, a guest leaves
// each chunk loose in that folder, and the commit has only to give it its name.

type invitation struct {
	Packs        string // the folder
	Loose        bool
	Consolidated string
	File         string // these three are the array's documents
	Doc, Attrs   meta.Object
}

type receipt struct {
	Pack   string
	Chunks []packed
	Loose  []*loose
}

// loose is a chunk in a file of its own, which has the pack's name and a number.
type loose struct {
	storage.Deposit
	Corner []int64
	Number int64
}

func (l loose) name(pack string) string { return pack + "." + strconv.FormatInt(l.Number, 10) }

// packed is a chunk in a pack.
type packed struct {
	Corner         []int64 // its first cell
	Offset, Length int64
}

func (k *invitation) node() *meta.Node { return &meta.Node{File: k.File, Doc: k.Doc, Attrs: k.Attrs} }

func readInvitation(text []byte) (k invitation, err error) {
	if json.Unmarshal(text, &k) != nil || !storage.IsTemp(path.Base(k.Packs)) {
		return k, errors.New("this is not the ticket of a write to Zarr")
	}
	return k, nil
}

// Invite implements [format.Tx].
func (t *tx) Invite(ctx context.Context, node format.Node) (_ []byte, err error) {
	n := node.(*txNode)
	k := invitation{Consolidated: t.consolidated, File: n.array.File, Doc: n.array.Doc, Attrs: n.array.Node.Attrs}
	_, deposits := t.store.(storage.Depositor)
	k.Loose = deposits && n.folder.Fresh() && len(n.array.meta.Shards) == 0
	if !n.folder.Fresh() {
		k.Packs = storage.TempName(n.folder.Dir() + "/parts")
	} else if k.Packs, err = t.stage.TempNear(ctx, &n.folder); err != nil {
		return nil, err
	}
	return json.Marshal(k)
}

// invited gives the documents of the new array that an invitation describes.
func (t *tx) invited(text []byte) (*meta.Node, error) {
	k, err := readInvitation(text)
	if err != nil {
		return nil, err
	}
	n := k.node()
	if t.version != 0 && t.version != n.Version() {
		return nil, format.Changedf("another writer has made the group above it, in Zarr %d", t.version)
	}
	t.version, t.consolidated = n.Version(), k.Consolidated
	return n, nil
}

// expect readies the writer for the receipts of an invitation, which may be nil.
func (w *writer) expect(text []byte) error {
	if text == nil {
		return nil
	}
	k, err := readInvitation(text)
	if err != nil {
		return err
	}
	if n := k.node(); !w.SameLayout(n) || !slices.Equal(w.Shape(), n.Shape()) {
		return format.Changedf("the array was replaced or resized while its parts were written")
	}
	w.packs = k.Packs
	return nil
}

// Reserve implements [format.Tx]. Guests need no room.
func (*tx) Reserve(int64) (int64, error) { return 0, errors.ErrUnsupported }

// Adopt implements [format.Tx].
func (t *tx) Adopt(ctx context.Context, node format.Node, text []byte) error {
	w := node.(*txNode).writer
	var r receipt
	if err := json.Unmarshal(text, &r); err != nil {
		return err
	}
	name := w.packs + "/" + path.Base(r.Pack)
	w.mu.Lock()
	for _, l := range r.Loose {
		w.claims = append(w.claims, storage.Claim{Deposit: l.Deposit, From: l.name(name), To: w.dir + "/" + w.meta.Key(l.Corner)})
	}
	w.mu.Unlock()
	if len(r.Chunks) == 0 {
		return nil
	}
	pack, err := storage.OpenLazy(ctx, w.store, name)
	if errors.Is(err, fs.ErrNotExist) {
		return folder.ErrVanished
	} else if err != nil {
		return err
	}
	w.mu.Lock()
	w.adopted = append(w.adopted, pack)
	w.mu.Unlock()
	for _, c := range r.Chunks {
		chunk := w.grid().Chunk(w.grid().Index(c.Corner))
		file, err := w.target(chunk.Lo)
		if err != nil {
			return err
		}
		file.put(w.slot(chunk), extent{fileKey: fileKey{name: name}, file: pack, offset: c.Offset, length: c.Length})
	}
	return nil
}

var errNoDeposits = errors.New("the write was started on another kind of store")

// claimLoose puts the adopted chunks that are files in their places.
func (w *writer) claimLoose(ctx context.Context) error {
	if len(w.claims) == 0 {
		return nil
	}
	store, ok := w.store.(storage.Depositor)
	if !ok {
		return errNoDeposits
	}
	return store.Claim(ctx, w.claims)
}

// Join implements [format.Format].
func (Format) Join(ctx context.Context, at format.Place, opts format.Options, text []byte) (format.Guest, error) {
	k, err := readInvitation(text)
	if err != nil {
		return nil, err
	}
	t := newTx(ctx, at, opts)
	a, err := newArray(object{container: t.container, node: node{Node: k.node()}, id: k.Packs})
	if err != nil {
		return nil, err
	}
	w := newWriter(t, a, true)
	w.pack = &output{store: t.store, name: k.Packs + "/" + rand.Text()}
	g := &guest{writer: w}
	if k.Loose {
		g.deposits, _ = t.store.(storage.Depositor) // a pack serves as well
	}
	return g, nil
}

// Dismiss implements [format.Format].
func (Format) Dismiss(ctx context.Context, at format.Place, _ format.Options, text []byte) error {
	k, err := readInvitation(text)
	if err != nil {
		return err
	}
	return at.Store.Remove(ctx, k.Packs)
}

type guest struct {
	format.OwnFiles
	*writer
	deposits storage.Depositor // set if its chunks go loose
	loose    []*loose
}

func (g *guest) Layout() format.Layout { return format.Layout{Grid: g.grid()} }

func (*guest) Resize(context.Context, nd.Shape, bool) error { return format.ErrShared }

func (g *guest) Begin(ctx context.Context, box nd.Box) (format.Batch, error) {
	b, err := g.writer.Begin(ctx, box)
	if g.deposits != nil {
		b = looseBatch{b, g}
	}
	return b, err
}

type looseBatch struct {
	format.Batch
	guest *guest
}

func (b looseBatch) Put(chunk nd.Box, p *format.Payload) (func(context.Context) error, error) {
	g := b.guest
	l := &loose{Corner: slices.Clone(chunk.Lo), Number: int64(len(g.loose))}
	g.loose = append(g.loose, l)
	return func(ctx context.Context) (err error) {
		l.Deposit, err = g.deposits.Deposit(ctx, l.name(g.pack.name), p.Parts[0].Data)
		return err
	}, nil
}

// Close leaves the loose chunks of an attempt that failed to go with their folder.
func (g *guest) Close() error {
	g.pack.discard()
	return nil
}

func (g *guest) Receipt(ctx context.Context) ([]byte, error) {
	r := receipt{Pack: path.Base(g.pack.name), Loose: g.loose}
	for _, t := range g.targets {
		for chunk := range g.grid().Touched(t.box.Selection()) {
			if in, put := t.chunks[g.slot(chunk)]; put {
				r.Chunks = append(r.Chunks, packed{chunk.Lo, in.offset, in.length})
			}
		}
	}
	if len(r.Chunks) > 0 {
		if err := g.pack.file.Commit(ctx, storage.Condition{}); err != nil {
			return nil, err
		}
	}
	return json.Marshal(r)
}
