package parts

import (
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

// splicer is the method wherever guests cannot serve, as when they need a live host. Each attempt
// is a small container of its own, in a temporary folder, whose array is stored as the
// whole will be. The commit copies them in, so their chunks move undecoded.
type splicer struct{ destination }

type spliceTicket struct {
	Path, Folder string // of the array in each attempt, and of the attempts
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

func (s splicer) invite(ctx context.Context, _ *object.Tx, w format.ArrayWriter, spec *format.Spec) (_ []byte, err error) {
	k, chosen := spliceTicket{Path: s.path()}, w.Info()
	if s.Format.Capabilities().Folders { // an array can be a whole container, which is less to write
		k.Path = "/"
	}
	k.Info = format.Info{Type: chosen.Type, Shape: chosen.Shape, Fill: chosen.Fill}
	if spec != nil {
		k.Info, s.ticket.Type = spec.Info, spec.Type
	}
	k.Info.Chunks, k.Info.Codec, k.Codec = chosen.Chunks, nil, chosen.Codec.String()
	if k.Folder, err = tempBeside(ctx, s.Place); err != nil {
		return nil, err
	}
	return pack(k)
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

func (s splicer) adopt(ctx context.Context, tx *object.Tx, receipts [][]byte) error {
	k, err := readSpliceTicket(s.ticket.Own)
	if err != nil {
		return err
	}
	w, err := s.declare(ctx, tx, format.Draft{Spec: format.Spec{Info: k.Info}})
	if err != nil {
		return err
	} else if !slices.Equal(w.Info().Shape, k.Info.Shape) {
		return format.Changedf("the array was replaced or resized while its parts were written")
	}
	m, err := newMosaic(s.destination, k, w, receipts)
	if err != nil {
		return err
	}
	defer m.close()
	return tx.Job(ctx).CopyBox(ctx, w, dense.Source{Dataset: m}, s.ticket.touched(w.Layout()))
}

func (s splicer) tidy(ctx context.Context) { _ = s.discard(ctx) }

func (s splicer) discard(ctx context.Context) error {
	k, err := readSpliceTicket(s.ticket.Own)
	if err != nil {
		return err
	}
	return s.Place.Store.Remove(ctx, k.Folder)
}
