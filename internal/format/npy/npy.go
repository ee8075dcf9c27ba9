// Package npy reads and writes NumPy's .npy files. A file is a container whose
// root is its one array.
package npy

import (
	"context"
	"errors"
	"path"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Format is the .npy format.
type Format struct{}

// Name implements [format.Format].
func (Format) Name() string { return "npy" }

// Extensions implements [format.Format].
func (Format) Extensions() []string { return []string{".npy"} }

// Detect implements [format.Format].
func (Format) Detect(ctx context.Context, at format.Place, dir bool) (bool, error) {
	if dir {
		return false, nil
	}
	file, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	lead := make([]byte, min(int64(len(magic)), file.Size()))
	err = file.ReadAt(ctx, lead, 0)
	return string(lead) == magic, err
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, at format.Place, _ format.Options) (format.Container, error) {
	file, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return nil, err
	}
	watch := storage.NewWatch(file)
	h, err := readHeader(ctx, file)
	if need := h.shape.Bytes(h.typ.Size); err == nil && need > file.Size()-h.size {
		err = format.Corruptf("the file is cut short: shape %v of %v needs %d bytes, and %d are there",
			h.shape, h.typ, need, file.Size()-h.size)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &array{file: file, name: at.Name, watch: watch, header: h, info: format.Info{Type: h.typ, Shape: h.shape, MaxShape: h.shape, Codec: codec.Spec{}}}, nil
}

// array is both the container and its dataset.
type array struct {
	plain
	file   storage.Reader
	name   string
	watch  *storage.Watch
	header header
	info   format.Info
}

func (a *array) Lookup(_ context.Context, name string) (format.Object, error) {
	if !isRoot(name) {
		return nil, format.Markf(format.ErrNoObject, "an .npy file holds one array and no names")
	}
	return a, nil
}

func (a *array) Close() error { return a.file.Close() }

func (a *array) Info() *format.Info { return &a.info }

func (a *array) Details(context.Context) ([]format.Detail, error) {
	order := "C"
	if a.header.fortran {
		order = "F"
	}
	return []format.Detail{{Name: "npy version", Value: int(a.header.version)}, {Name: "order", Value: order}}, nil
}

func (a *array) StoredSize(context.Context) (int64, error) {
	return a.info.Shape.Bytes(a.info.Type.Size), nil
}

func (a *array) Version(context.Context) (string, error) { return a.file.Version(), nil }

func (a *array) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	defer p.Confirm(a.watch, func(ctx context.Context) error { return a.watch.Unchanged(ctx, a.name) })
	c := run(a.file, a.header.size, a.info.Type, a.info.Shape.Box())
	if a.header.fortran {
		for axis := len(sel) - 1; axis >= 0; axis-- {
			c.Order = append(c.Order, axis)
		}
	}
	return p.Chunk(sel.Shape().All(), sel, c)
}

// run is a box whose cells lie end to end at offset.
func run(file format.ReaderAt, offset int64, t nd.Type, box nd.Box) *format.Chunk {
	shape := box.Shape()
	size := shape.Bytes(t.Size)
	return &format.Chunk{
		Origin: box.Lo, Shape: shape, Type: t,
		Parts: []format.Blob{{File: file, Offset: offset, Length: size, Size: size}},
	}
}

// plain is an object with nothing to say about itself.
type plain struct{ format.Bare }

func (plain) ID() string { return "/" }

func isRoot(name string) bool { return path.Clean("/"+name) == "/" }

// Sources implements format.Container.
func (*array) Sources(context.Context, string) ([]format.Source, error) { return nil, nil }

// Attachments implements format.Container.
func (*array) Attachments(context.Context, string) ([]format.Attachment, error) {
	return nil, nil
}

// Audit implements format.Container.
func (*array) Audit(context.Context, string) ([]error, error) { return nil, nil }
