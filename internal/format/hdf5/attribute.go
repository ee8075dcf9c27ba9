package hdf5

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/btree"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// attribute is one attribute as it is stored. A pointer to it is the Tag of its format.Attr.
type attribute struct {
	message.Attribute
	file   *file
	raw    []byte // the whole message
	order  uint32 // of creation, if the object tracks that
	stored storedType
	space  message.Dataspace
	cells  *datatype.Reader // shared by an object's attributes, which have one allowance
	err    error
}

// Attrs implements format.Object. As in h5py, they come in order of creation if
// the object tracks that, and otherwise of name.
func (o object) Attrs(ctx context.Context) ([]format.Attr, error) {
	attrs, err := o.readAttrs(ctx)
	if err = o.confirmAttrs(ctx, attrs, err); err != nil {
		return nil, err
	}
	return attrs, nil
}

func (o object) readAttrs(ctx context.Context) ([]format.Attr, error) {
	stored, err := o.attributes(ctx)
	if err != nil {
		return nil, err
	}
	attrs := make([]format.Attr, len(stored))
	for i, a := range stored {
		attrs[i] = a.read(ctx)
	}
	return attrs, ctx.Err()
}

// attributes lists the attribute messages. Their types and spaces are parsed by [attribute.parse].
func (o object) attributes(ctx context.Context) ([]*attribute, error) {
	var list []*attribute
	var allowance wire.Allowance
	cells := o.file.cellReader(ctx)
	add := func(a *attribute) error {
		if a.cells = cells; a.err != nil && a.Name == "" {
			a.Name = fmt.Sprintf("(attribute %d)", len(list))
		}
		if o.header.Flags&header.TracksOrder == 0 {
			a.order = 0
		}
		list = append(list, a)
		return allowance.Take(o.file.source, "the attributes", len(a.raw))
	}
	for _, m := range o.header.Messages {
		if m.Type != header.Attribute {
			continue
		}
		if err := add(o.file.compactAttribute(ctx, m)); err != nil {
			return nil, err
		}
	}
	d, err := o.denseAttributes(ctx)
	if d.tree != nil && err == nil {
		err = d.tree.Walk(ctx, func(record []byte) error { return add(o.file.denseAttribute(ctx, d, record)) })
	}
	slices.SortStableFunc(list, func(a, b *attribute) int {
		if o.header.Flags&header.TracksOrder != 0 { // some writers give all of them 0
			return cmp.Compare(a.order, b.order)
		}
		return strings.Compare(a.Name, b.Name)
	})
	return list, err
}

// attribute finds the attribute message of a name, or gives nil. It reads few of the others.
func (o object) attribute(ctx context.Context, name string) (*attribute, error) {
	const maxNameAt = 9
	for _, m := range o.header.Messages {
		if m.Type != header.Attribute || m.Flags&header.Shared == 0 && !bytes.Contains(m.Data[:min(len(m.Data), maxNameAt+len(name))], []byte(name)) {
			continue
		}
		if a := o.file.compactAttribute(ctx, m); a.Name == name || a.err != nil && !format.IsDamage(a.err) {
			return a, a.err
		}
	}
	d, err := o.denseAttributes(ctx)
	if d.tree == nil || err != nil {
		return nil, err
	}
	hash, a := wire.Checksum([]byte(name)), new(attribute)
	record, err := d.tree.Finder().Find(ctx, func(record []byte) int {
		if other := binary.LittleEndian.Uint32(record[attrHashAt:]); other != hash {
			return cmp.Compare(other, hash)
		}
		if a = o.file.denseAttribute(ctx, d, record); a.err != nil {
			return 0
		}
		return strings.Compare(a.Name, name)
	})
	if record == nil {
		return nil, err
	}
	return a, a.err
}

func (f *file) newAttribute(data []byte, order uint32, err error) *attribute {
	a := &attribute{file: f, raw: data, order: order, err: err}
	if err == nil {
		a.Attribute, a.err = message.ParseAttribute(data)
	}
	return a
}

func (f *file) compactAttribute(ctx context.Context, m header.Message) *attribute {
	data, _, err := f.unshare(ctx, m.Type, m.Data, m.Flags&header.Shared != 0)
	return f.newAttribute(data, uint32(m.Order), err)
}

// The layout of a record of btree.AttrsByName.
const attrIDSize, attrOrderAt, attrHashAt, attrRecordSize = 8, 9, 13, 17

// denseAttributes has no tree if the attributes lie in the header.
func (o object) denseAttributes(ctx context.Context) (dense, error) {
	m := o.header.Find(header.AttributeInfo)
	if m == nil {
		return dense{}, nil
	}
	info, err := message.ParseAttributeInfo(o.file.source.Sizes, m.Data)
	if err != nil || info.Heap == wire.Undefined {
		return dense{}, err
	}
	return o.file.openDense(ctx, info, btree.AttrsByName, attrRecordSize)
}

func (f *file) denseAttribute(ctx context.Context, d dense, record []byte) *attribute {
	var data []byte
	var err error
	if record[attrIDSize]&header.Shared != 0 {
		data, err = f.sharedMessage(ctx, header.Attribute, record[:attrIDSize])
	} else {
		data, err = d.heap.Get(ctx, record[:attrIDSize])
	}
	return f.newAttribute(data, binary.LittleEndian.Uint32(record[attrOrderAt:]), err)
}

func (a *attribute) read(ctx context.Context) format.Attr {
	attr := format.Attr{Name: a.Name, Tag: a, Err: a.err}
	if attr.Err == nil {
		attr.Value, attr.Err = a.value(ctx)
		attr.Null = a.space.Null
	}
	return attr
}

func (a *attribute) value(ctx context.Context) (nd.Array, error) {
	if err := a.parse(ctx); err != nil {
		return nd.Array{}, err
	}
	return decodeCells(a.cells, a.stored, shapeOf(a.space), a.Data)
}

// parse sets the attribute's type and space.
func (a *attribute) parse(ctx context.Context) (err error) {
	f := a.file
	if a.stored, err = f.storedType(ctx, a.Type, a.SharedType); err != nil {
		return err
	}
	space, _, err := f.unshare(ctx, header.Dataspace, a.Space, a.SharedSpace)
	if err == nil {
		a.space, err = message.ParseDataspace(f.source.Sizes, space)
	}
	return err
}

// shapeOf gives a null space the shape (0,).
func shapeOf(space message.Dataspace) nd.Shape {
	if space.Null {
		return nd.Shape{0}
	}
	return space.Shape
}
