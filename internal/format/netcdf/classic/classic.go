// Package classic reads the netCDF formats that are not HDF5: classic, 64-bit offset and CDF-5.
package classic

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Detect reports whether a file has one of the formats.
func Detect(ctx context.Context, at format.Place) (bool, error) {
	r, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return false, err
	}
	defer r.Close()
	lead := make([]byte, min(4, r.Size()))
	err = r.ReadAt(ctx, lead, 0)
	return isMagic(lead), err
}

// Open reads a file's header.
func Open(ctx context.Context, at format.Place) (format.Container, error) {
	r, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return nil, err
	}
	f := &file{reader: r, name: at.Name, watch: storage.NewWatch(r), byName: map[string]*variable{}}
	if f.header, err = readHeader(ctx, r, r.Size()); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	for _, v := range f.variables {
		v.file, v.info.Codec, f.byName[v.name] = f, codec.Spec{}, v
		if v.info.Type.Size > 1 { // bytes have too few values to spare one unasked
			v.info.Fill, _ = view.DefaultFill(v.info.Type)
		}
		for _, a := range v.attrs {
			if a.Name == "_FillValue" && len(a.Value.Shape) == 0 && a.Value.Type.Equal(v.info.Type) {
				v.info.Fill = a.Value
			}
		}
	}
	return f, nil
}

// file is both the container and its one group.
type file struct {
	format.Bare
	*header
	reader storage.Reader
	name   string
	watch  *storage.Watch
	byName map[string]*variable
}

func (f *file) Lookup(_ context.Context, at string) (format.Object, error) {
	name := path.Clean("/" + at)[1:]
	if name == "" {
		return f, nil
	} else if v := f.byName[name]; v != nil {
		return v, nil
	}
	return nil, fmt.Errorf("%w: %q", format.ErrNoObject, name)
}

func (*file) Sources(context.Context, string) ([]format.Source, error)         { return nil, nil }
func (*file) Attachments(context.Context, string) ([]format.Attachment, error) { return nil, nil }
func (*file) Audit(context.Context, string) ([]error, error)                   { return nil, nil }
func (f *file) Close() error                                                   { return f.reader.Close() }

func (*file) ID() string                                     { return "/" }
func (f *file) Attrs(context.Context) ([]format.Attr, error) { return slices.Clone(f.attrs), nil }
func (f *file) Version(context.Context) (string, error)      { return f.reader.Version(), nil }

func (f *file) Details(context.Context) ([]format.Detail, error) {
	names := map[byte]string{versionClassic: "classic", versionOffset: "64-bit offset", versionData: "CDF-5"}
	return []format.Detail{{Name: "netCDF version", Value: names[f.version]}}, nil
}

func (f *file) Links(context.Context) ([]format.Link, error) {
	links := make([]format.Link, len(f.variables))
	for i, v := range f.variables {
		links[i].Name = v.name
	}
	return links, nil
}

func (f *file) Open(ctx context.Context, link format.Link) (format.Object, error) {
	return f.Lookup(ctx, link.Name)
}

// variable is a format.Dataset.
type variable struct {
	format.Bare
	file   *file
	name   string
	info   format.Info
	attrs  []format.Attr
	record bool  // its rows lie one in each record
	begin  int64 // of its first cell
	size   int64 // of its cells, or of those in one record
}

func (v *variable) ID() string                                   { return "/" + v.name }
func (v *variable) Info() *format.Info                           { return &v.info }
func (v *variable) Attrs(context.Context) ([]format.Attr, error) { return slices.Clone(v.attrs), nil }
func (v *variable) Version(ctx context.Context) (string, error)  { return v.file.Version(ctx) }

func (v *variable) Details(ctx context.Context) ([]format.Detail, error) { return v.file.Details(ctx) }

func (v *variable) StoredSize(context.Context) (int64, error) {
	return v.info.Shape.Bytes(v.info.Type.Size), nil
}

func (v *variable) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	f, shape := v.file, v.info.Shape
	defer p.Confirm(f.watch, func(ctx context.Context) error { return f.watch.Unchanged(ctx, f.name) })
	strides := shape.Strides(v.info.Type.Size)
	if v.record {
		strides[0] = f.recordSize
	}
	end := v.begin + int64(v.info.Type.Size)
	for i, r := range sel {
		end += r.Last() * strides[i]
	}
	if end > f.reader.Size() {
		return format.Corruptf("the file is cut short: it has %d bytes, and the cells reach to %d", f.reader.Size(), end)
	}
	at := sel.Shape().All()
	if !v.record {
		return p.Chunk(at, sel, v.run(v.begin, shape))
	}
	if len(shape) == 1 {
		shape, strides, sel = nd.Shape{shape[0], 1}, append(strides, v.size), nd.Selection{sel[0], nd.Between(0, 1)}
	}
	// If the other variables pass for more cells along the second axis, one piece does for all records.
	if wide := slices.Clone(shape); f.recordSize%strides[1] == 0 {
		wide[1] = f.recordSize / strides[1]
		return p.Chunk(at, sel, v.run(v.begin, wide))
	}
	for i := range sel[0].Count {
		at := slices.Clone(at)
		at[0] = nd.Between(i, i+1)
		if err := p.Chunk(at, sel[1:], v.run(v.begin+(sel[0].Start+i*sel[0].Step)*f.recordSize, shape[1:])); err != nil {
			return err
		}
	}
	return nil
}

// run is cells that lie end to end at an offset.
func (v *variable) run(offset int64, shape nd.Shape) *format.Chunk {
	size := shape.Bytes(v.info.Type.Size)
	return &format.Chunk{Shape: shape, Type: v.info.Type, Parts: []format.Blob{{File: v.file.reader, Offset: offset, Length: size, Size: size}}}
}
