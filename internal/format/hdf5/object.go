package hdf5

import (
	"context"
	"errors"
	"strconv"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// object is what groups, datasets and named types share: a header in a file.
type object struct {
	file   *file
	header *header.Header
	path   string // the hard links that led to it in its file; empty if it was found by address
}

func (f *file) object(ctx context.Context, addr int64) (object, error) {
	h, err := f.header(ctx, addr)
	return object{file: f, header: h}, err
}

// objectID is the ID of the object at an address.
func (f *file) objectID(addr int64) string {
	id := strconv.FormatInt(addr, 10)
	if f != f.container.main {
		id += " in " + f.name
	}
	return id
}

// ID implements format.Object.
func (o object) ID() string { return o.file.objectID(o.header.Addr) }

// Version implements format.Object.
func (o object) Version(context.Context) (string, error) { return o.file.reader.Version(), nil }

// message is the first message of a type, wherever it is stored, or nil.
func (o object) message(ctx context.Context, t header.Type) ([]byte, error) {
	m := o.header.Find(t)
	if m == nil {
		return nil, nil
	}
	data, _, err := o.file.unshare(ctx, t, m.Data, m.Flags&header.Shared != 0)
	return data, err
}

func (o object) isGroup() bool {
	return o.header.Find(header.SymbolTable) != nil || o.header.Find(header.LinkInfo) != nil
}

// classify opens the object as what it is. via is the virtual dataset that needs it, or nil.
func (o object) classify(ctx context.Context, via *lineage) (format.Object, error) {
	if o.isGroup() {
		return &group{o}, nil
	}
	m := o.header.Find(header.Datatype)
	if m == nil {
		return nil, wire.At(o.header.Addr, format.Corruptf("an object is neither a group, a dataset nor a type"))
	}
	t, err := o.file.storedType(ctx, m.Data, m.Flags&header.Shared != 0)
	if err != nil {
		return nil, err
	}
	if o.header.Find(header.Dataspace) == nil && o.header.Find(header.Layout) == nil {
		return &namedType{o, t}, nil
	}
	d := &dataset{object: o, stored: t}
	if err := d.open(ctx, via); err != nil {
		return nil, err
	}
	return d, nil
}

// details are the lines that every object has.
func (o object) details() []format.Detail {
	details := []format.Detail{{Name: "address", Value: o.header.Addr}}
	if o.file != o.file.container.main {
		details = append(details, format.Detail{Name: "file", Value: o.file.name})
	}
	if m := o.header.Find(header.Comment); m != nil {
		details = append(details, format.Detail{Name: "comment", Value: string(wire.CutText(m.Data))})
	}
	return details
}

// storedType is the type of a dataset, an attribute or a named type, as a file has it.
type storedType struct {
	datatype.Mapping
	committed int64 // the address of the named type that it is, or wire.Undefined
}

func (f *file) storedType(ctx context.Context, data []byte, shared bool) (storedType, error) {
	data, owner, err := f.unshare(ctx, header.Datatype, data, shared)
	if err != nil {
		return storedType{}, err
	}
	t, err := datatype.Parse(f.source.Sizes, data)
	if err != nil {
		return storedType{}, err
	}
	return storedType{datatype.Map(t), owner}, nil
}

func (f *file) cellReader(ctx context.Context) *datatype.Reader {
	return &datatype.Reader{Context: ctx, Source: f.source, Reference: f.reference}
}

// decodeCells makes an array of its own from stored cells.
func decodeCells(r *datatype.Reader, t storedType, shape nd.Shape, stored []byte) (nd.Array, error) {
	if need := shape.Bytes(t.Stored.Size); need > int64(len(stored)) {
		return nd.Array{}, format.Corruptf("%d bytes do not hold %v cells of %d bytes", len(stored), shape, t.Stored.Size)
	}
	a := nd.New(t.Type, shape)
	if t.Plain() {
		copy(a.Data, stored)
		return a, nil
	}
	return a, t.Convert(r, a, shape.All(), stored)
}

// namedType is a committed datatype.
type namedType struct {
	object
	stored storedType
}

// Type implements format.NamedType.
func (t *namedType) Type() nd.Type { return t.stored.Type }

// Details implements format.Object.
func (t *namedType) Details(context.Context) ([]format.Detail, error) {
	return append(t.details(), format.Detail{Name: "stored type", Value: t.stored.Stored.String()}), nil
}

// StoredSize implements format.Object, for one that has no cells.
func (object) StoredSize(context.Context) (int64, error) { return 0, errors.ErrUnsupported }
