package ndslab

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// splicer is the format.Parter of formats that have one writer at a time. Each
// attempt is a small container of its own, in a temporary folder, whose array is
// stored as the whole will be. Publish copies them in, so their chunks move undecoded.
type splicer struct {
	format  format.Format
	options locate.Options
	attrs   *[]format.Attr // those that Publish will be given, so that Prepare can refuse them
}

type spliceTicket struct {
	Path, Folder string
	Fresh        bool
	Info         format.Info
	Codec        string // in the place of the Info's: gob cannot tell no codec from the default one
	Settings     map[string]string
}

type spliceReceipt struct {
	Name string // in the folder
	Box  nd.Box
}

func readSpliceTicket(text []byte) (k spliceTicket, err error) {
	if err := unpack(text, &k); err != nil {
		return k, err
	} else if !storage.IsTemp(path.Base(k.Folder)) {
		return k, errors.New("this is not the ticket of a write in parts")
	}
	k.Info.Codec, err = codec.Parse(k.Codec)
	return k, err
}

// Prepare only reads the destination, which may be the source of the parts too.
func (s splicer) Prepare(ctx context.Context, at format.Place, opts format.Options, where string, spec *format.Spec) ([]byte, *format.Info, error) {
	k := spliceTicket{Path: where, Fresh: spec != nil}
	old, err := s.existing(ctx, at, opts, where)
	if err != nil {
		return nil, nil, err
	}
	switch d, isArray := old.(format.Dataset); {
	case k.Fresh && old != nil && !opts.Overwrite:
		err = format.Markf(fs.ErrExist, "it already exists")
	case k.Fresh:
		k.Settings = spec.Settings
		k.Info, err = s.rehearse(ctx, opts, where, *spec)
	case isArray:
		k.Info = *d.Info()
	default:
		err = format.Markf(ErrNoObject, "there is no such array")
	}
	if err != nil {
		return nil, nil, err
	}
	if k.Folder, err = tempBeside(ctx, at); err != nil {
		return nil, nil, err
	}
	info := k.Info
	k.Codec, k.Info.Codec = info.Codec.String(), nil
	text, err := pack(k)
	return text, &info, err
}

// existing is the object at a path, or nil. It refuses a file that could not be
// changed at the end, to spare the work.
func (s splicer) existing(ctx context.Context, at format.Place, opts format.Options, where string) (format.Object, error) {
	if found, err := at.Store.Stat(ctx, at.Name); errors.Is(err, fs.ErrNotExist) || err == nil && found.Size == 0 {
		return nil, nil
	}
	c, err := s.format.Open(ctx, at, opts)
	if err != nil && where == "/" && opts.Overwrite { // it is replaced, whatever it is
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer c.Close()
	if editor, ok := at.Store.(storage.Editor); ok && where != "/" {
		file, err := editor.Edit(ctx, at.Name)
		if err != nil {
			return nil, err
		}
		_ = file.Close() // nothing was written
	} else if where != "/" {
		return nil, format.Unsupportedf("a file in this store cannot be changed in place; write a new file")
	}
	found, err := c.Lookup(ctx, where)
	if errors.Is(err, ErrNoObject) {
		return nil, nil
	}
	return found, err
}

// rehearse declares the array in memory, to learn what the format chooses or refuses.
func (s splicer) rehearse(ctx context.Context, opts format.Options, where string, spec format.Spec) (format.Info, error) {
	tx, err := s.format.Begin(ctx, format.Place{Store: storage.NewMemory(), Name: "array"}, opts)
	if err != nil {
		return format.Info{}, err
	}
	defer tx.Abort()
	w, err := tx.CreateArray(ctx, where, spec)
	if err == nil && len(*s.attrs) > 0 {
		err = tx.SetAttrs(ctx, where, *s.attrs)
	}
	if err != nil {
		return format.Info{}, err
	}
	info := spec.Info
	info.Chunks, info.Codec = w.Info().Chunks, w.Info().Codec
	return info, nil
}

// tempBeside is a temporary name in the nearest folder that exists, where Vacuum looks.
func tempBeside(ctx context.Context, at format.Place) (name string, err error) {
	name = at.Name
	if r, ok := at.Store.(storage.Resolver); ok {
		if name, err = r.Resolve(ctx, name); err != nil {
			return "", err
		}
	}
	dir, base := path.Split(name)
	for _, folders := at.Store.(storage.Renamer); folders && strings.Trim(dir, "/") != ""; {
		if _, err := at.Store.Stat(ctx, dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		dir, _ = path.Split(strings.TrimRight(dir, "/"))
	}
	return storage.TempName(dir + base), nil
}

// splicePart becomes an ArrayWriter when create gives it a box.
type splicePart struct {
	format.ArrayWriter
	tx      format.Tx
	ticket  spliceTicket
	receipt spliceReceipt
}

func (s splicer) Join(ctx context.Context, at format.Place, opts format.Options, text []byte) (_ format.PartWriter, err error) {
	p := &splicePart{receipt: spliceReceipt{Name: rand.Text()}}
	if p.ticket, err = readSpliceTicket(text); err != nil {
		return nil, err
	}
	p.tx, err = s.format.Begin(ctx, format.Place{Store: at.Store, Name: p.ticket.Folder + "/" + p.receipt.Name}, opts)
	return p, err
}

func (p *splicePart) create(ctx context.Context, box nd.Box) (_ format.ArrayWriter, err error) {
	whole := p.ticket.Info
	info := format.Info{Type: whole.Type, Shape: box.Shape(), Chunks: whole.Chunks, Codec: whole.Codec, Fill: whole.Fill}
	p.receipt.Box = box
	p.ArrayWriter, err = p.tx.CreateArray(ctx, p.ticket.Path, format.Spec{Info: info, Settings: p.ticket.Settings})
	return p.ArrayWriter, err
}

func (p *splicePart) Receipt(ctx context.Context) ([]byte, error) {
	if err := p.tx.Commit(ctx); err != nil {
		return nil, err
	}
	return pack(p.receipt)
}

func (p *splicePart) Abort() { p.tx.Abort() }

func (s splicer) Publish(ctx context.Context, at format.Place, opts format.Options, text []byte, receipts [][]byte, attrs []format.Attr) error {
	k, err := readSpliceTicket(text)
	if err != nil {
		return err
	}
	m, err := newMosaic(s.format, at.Store, opts, k, receipts)
	if err != nil {
		return err
	}
	defer m.close()
	tx, err := s.format.Begin(ctx, at, opts)
	if err != nil {
		return err
	}
	defer tx.Abort()
	w, err := k.declare(ctx, tx)
	if err == nil && len(attrs) > 0 {
		err = tx.SetAttrs(ctx, k.Path, attrs)
	}
	if err == nil {
		err = s.options.Job(ctx, at.Store).Copy(ctx, w, engine.Source{Dataset: m})
	}
	if err == nil {
		err = tx.Commit(ctx)
	}
	if m.close(); err == nil {
		_ = at.Store.Remove(ctx, k.Folder) // at worst a leftover for Vacuum
	}
	return err
}

func (k *spliceTicket) declare(ctx context.Context, tx format.Tx) (format.ArrayWriter, error) {
	if k.Fresh {
		return tx.CreateArray(ctx, k.Path, format.Spec{Info: k.Info, Settings: k.Settings})
	}
	w, err := tx.EditArray(ctx, k.Path)
	if err == nil && !w.Info().Shape.Box().Equal(k.Info.Shape.Box()) {
		err = format.Markf(storage.ErrChanged, "the array was replaced or resized while its parts were written")
	}
	return w, err
}

func (splicer) Discard(ctx context.Context, at format.Place, _ format.Options, text []byte) error {
	k, err := readSpliceTicket(text)
	if err != nil {
		return err
	}
	return at.Store.Remove(ctx, k.Folder)
}
