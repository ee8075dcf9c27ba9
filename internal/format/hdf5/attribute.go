package hdf5

import (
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

// attributes lists the attribute messages. Their types and spaces are parsed by [attribute.read].
func (o object) attributes(ctx context.Context) ([]*attribute, error) {
	var list []*attribute
	var allowance wire.Allowance
	cells := o.file.cellReader(ctx)
	add := func(data []byte, order uint32, err error) error {
		a := &attribute{file: o.file, raw: data, cells: cells, err: err}
		if err == nil {
			a.Attribute, a.err = message.ParseAttribute(data)
		}
		if a.err != nil && a.Name == "" {
			a.Name = fmt.Sprintf("(attribute %d)", len(list))
		}
		if o.header.Flags&header.TracksOrder != 0 {
			a.order = order
		}
		list = append(list, a)
		return allowance.Take(o.file.source, "the attributes", len(data))
	}
	for _, m := range o.header.Messages {
		if m.Type == header.Attribute {
			data, _, err := o.file.unshare(ctx, m.Type, m.Data, m.Flags&header.Shared != 0)
			if err := add(data, uint32(m.Order), err); err != nil {
				return nil, err
			}
		}
	}
	err := o.denseAttributes(ctx, add)
	slices.SortFunc(list, func(a, b *attribute) int {
		return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.Name, b.Name))
	})
	return list, err
}

func (o object) denseAttributes(ctx context.Context, add func(data []byte, order uint32, err error) error) error {
	m := o.header.Find(header.AttributeInfo)
	if m == nil {
		return nil
	}
	info, err := message.ParseAttributeInfo(o.file.source.Sizes, m.Data)
	if err != nil || info.Heap == wire.Undefined {
		return err
	}
	const idSize, recordSize = 8, 17
	d, err := o.file.openDense(ctx, info, btree.AttrsByName, recordSize)
	if err != nil {
		return err
	}
	return d.tree.Walk(ctx, func(record []byte) error {
		var data []byte
		var err error
		if record[idSize]&header.Shared != 0 {
			data, err = o.file.sharedMessage(ctx, header.Attribute, record[:idSize])
		} else {
			data, err = d.heap.Get(ctx, record[:idSize])
		}
		return add(data, binary.LittleEndian.Uint32(record[idSize+1:]), err)
	})
}

func (a *attribute) read(ctx context.Context) format.Attr {
	attr := format.Attr{Name: a.Name, Tag: a, Err: a.err}
	if attr.Err == nil {
		attr.Value, attr.Err = a.value(ctx)
		attr.Null = a.space.Null
	}
	return attr
}

func (a *attribute) value(ctx context.Context) (_ nd.Array, err error) {
	f := a.file
	if a.stored, err = f.storedType(ctx, a.Type, a.SharedType); err != nil {
		return nd.Array{}, err
	}
	space, _, err := f.unshare(ctx, header.Dataspace, a.Space, a.SharedSpace)
	if err != nil {
		return nd.Array{}, err
	}
	if a.space, err = message.ParseDataspace(f.source.Sizes, space); err != nil {
		return nd.Array{}, err
	}
	return decodeCells(a.cells, a.stored, shapeOf(a.space), a.Data)
}

// shapeOf gives a null space the shape (0,).
func shapeOf(space message.Dataspace) nd.Shape {
	if space.Null {
		return nd.Shape{0}
	}
	return space.Shape
}
