package parts

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// splicer is the method for formats whose guests would need a live host. Each attempt
// is a small container of its own, in a temporary folder, whose array is stored as the
// whole will be. The commit copies them in, so their chunks move undecoded.
type splicer struct{ destination }

type spliceTicket struct {
	Path, Folder string
	Info         format.Info
	Codec        string // in the place of the Info's: gob cannot tell no codec from the default one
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

func (s splicer) prepare(ctx context.Context, spec *format.Spec) (_ []byte, _ *format.Info, err error) {
	k := spliceTicket{Path: s.Path}
	if k.Info, err = s.rehearse(ctx, spec); err != nil {
		return nil, nil, err
	}
	if k.Folder, err = tempBeside(ctx, s.Place); err != nil {
		return nil, nil, err
	}
	info := k.Info
	k.Codec, k.Info.Codec = info.Codec.String(), nil
	text, err := pack(k)
	return text, &info, err
}

// rehearse declares the array and gives up, to learn what the format chooses or refuses.
func (s splicer) rehearse(ctx context.Context, spec *format.Spec) (info format.Info, err error) {
	tx, err := object.BeginAt(ctx, s.Target, s.options)
	if err != nil {
		return info, err
	}
	defer tx.Abort()
	w, err := s.declare(ctx, tx, format.Draft{Spec: *cmp.Or(spec, new(format.Spec))})
	if err != nil {
		return info, err
	}
	if info = *w.Info(); spec == nil {
		return format.Info{Type: info.Type, Shape: info.Shape, Chunks: info.Chunks, Codec: info.Codec, Fill: info.Fill}, nil
	}
	chosen := spec.Info
	chosen.Chunks, chosen.Codec = info.Chunks, info.Codec
	return chosen, tx.SetAttrs(ctx, s.Path, s.ticket.Attrs)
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

func (s splicer) write(ctx context.Context, box nd.Box, cells nd.Array) ([]byte, error) {
	k, err := readSpliceTicket(s.ticket.Own)
	if err != nil {
		return nil, err
	}
	r, own := spliceReceipt{Name: rand.Text(), Box: box}, s.destination
	own.Place.Name, own.Exists = k.Folder+"/"+r.Name, false
	info := format.Info{Type: k.Info.Type, Shape: box.Shape(), Chunks: k.Info.Chunks, Codec: k.Info.Codec, Fill: k.Info.Fill, Settings: k.Info.Settings}
	err = own.transact(ctx, func(tx *object.Tx) error {
		created, err := tx.Declare(ctx, k.Path, format.Draft{Kind: format.ArrayKind, Spec: format.Spec{Info: info}})
		if err != nil {
			return err
		}
		return s.writeBox(ctx, created.Array, info.Shape.Box(), cells)
	})
	if err != nil {
		return nil, err
	}
	return pack(r)
}

func (s splicer) publish(ctx context.Context, receipts [][]byte) error {
	k, err := readSpliceTicket(s.ticket.Own)
	if err != nil {
		return err
	}
	m, err := newMosaic(s.Format, s.Place.Store, s.opts, k, receipts)
	if err != nil {
		return err
	}
	err = s.transact(ctx, func(tx *object.Tx) error {
		w, err := s.declare(ctx, tx, format.Draft{Spec: format.Spec{Info: k.Info}})
		if err != nil {
			return err
		} else if !slices.Equal(w.Info().Shape, k.Info.Shape) {
			return format.Changedf("the array was replaced or resized while its parts were written")
		}
		if err := tx.SetAttrs(ctx, k.Path, s.ticket.Attrs); err != nil {
			return err
		}
		return tx.Job(ctx).Copy(ctx, w, dense.Source{Dataset: m})
	})
	m.close()
	if err == nil {
		_ = s.Place.Store.Remove(ctx, k.Folder) // at worst a leftover for Vacuum
	}
	return err
}

func (s splicer) discard(ctx context.Context) error {
	k, err := readSpliceTicket(s.ticket.Own)
	if err != nil {
		return err
	}
	return s.Place.Store.Remove(ctx, k.Folder)
}
