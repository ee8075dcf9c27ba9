package hdf5

import (
	"context"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// TrackOrder makes a new object keep the order in which it gets its members and attributes.
func (Format) TrackOrder(created format.Node) {
	n := created.(*node)
	n.links.info.TracksOrder, n.links.info.IndexesOrder = true, true
	n.attrs.info.TracksOrder, n.attrs.info.IndexesOrder = true, true
	for i, a := range n.attrs.list {
		a.order = int64(i)
	}
	n.attrs.info.NextOrder = int64(len(n.attrs.list))
}

// StoredAttrs reads those of the named attributes that a stored object has, and spends no time on its others.
func (Format) StoredAttrs(ctx context.Context, stored format.Node, names ...string) (attrs []format.Attr, err error) {
	o := stored.(*node).base
	if o == nil {
		return nil, nil
	}
	for _, name := range names {
		a, err := o.attribute(ctx, name)
		if err != nil {
			return nil, err
		} else if a != nil {
			a.cells = o.file.cellReader(ctx)
			attrs = append(attrs, a.read(ctx))
		}
	}
	return attrs, nil
}

// CString is an attribute of text that ends in a NUL, and says so, as libhdf5 needs of a dimension scale's.
func (Format) CString(name, text string) format.Attr {
	const paddingAt = 1 // in a datatype message, where 0 is ASCII that ends in a NUL
	sizes := wire.Sizes{Offset: 8, Length: 8}
	t := nd.Type{Kind: nd.Bytes, Size: len(text) + 1, ASCII: true}
	padded, _ := datatype.For(sizes, t, datatype.Object) // HDF5 has such a type
	raw := slices.Clone(padded.Stored.Raw)
	raw[paddingAt] = 0
	ended, _ := datatype.Parse(sizes, raw)
	stored := storedType{datatype.Map(ended), wire.Undefined}
	return format.Attr{Name: name, Value: nd.Wrap(stored.Type, nil, []byte(text+"\x00")), Tag: &attribute{stored: stored}}
}

// Entangle makes a change that is cut short count as not made at all, and not object by object.
func (Format) Entangle(change format.Tx) { change.(*tx).entangled = true }
