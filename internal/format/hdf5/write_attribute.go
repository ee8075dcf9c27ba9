package hdf5

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/datatype"
	"github.com/ndslab/ndslab/internal/format/hdf5/header"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/internal/format/hdf5/ref"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
)

// newAttr is an attribute that lacks only its type, which may be a named one with no address yet.
type newAttr struct {
	message.Attribute
	typ   newType
	order int64
	// asked says that it stands for a part of a format.Spec, which a copied attribute does not override.
	asked  bool
	copied bool
	gone   bool // the change removes the attribute of this name
}

func (t *tx) encodeAttrs(ctx context.Context, attrs []format.Attr) (encoded []*newAttr, err error) {
	for _, a := range attrs {
		added, err := t.encodeAttr(ctx, a)
		if err != nil {
			return nil, fmt.Errorf("attribute %.200q: %w", a.Name, err)
		}
		added.copied = a.Tag != nil
		encoded = append(encoded, added)
	}
	return encoded, t.sink.Err()
}

func (t *tx) setAttrs(ctx context.Context, n *node, attrs []*newAttr) error {
	for _, a := range attrs {
		if old, ok := n.attrs.get(a.Name); ok && old.asked && a.copied {
			continue
		}
		if err := t.addAttr(ctx, n, a); err != nil {
			return fmt.Errorf("attribute %.200q: %w", a.Name, err)
		}
	}
	return nil
}

// dropAttr counts off, and frees, what a stored attribute points to.
func (t *tx) dropAttr(ctx context.Context, a *attribute) error {
	err := a.err
	if err == nil {
		err = a.parse(ctx)
	}
	if format.UnlessDamage(err) != nil {
		return err
	}
	if err == nil && a.stored.Stored != nil {
		// What follows the cells is padding, which may hold anything.
		if size := shapeOf(a.space).Bytes(a.stored.Stored.Size); size >= 0 && size <= int64(len(a.Data)) {
			t.values.add(t.sink.Sizes, a.stored.Stored, a.Data[:size])
		}
	}
	if !a.SharedType {
		return nil
	}
	return t.releaseType(ctx, a.Type)
}

func (t *tx) setAttr(ctx context.Context, n *node, a format.Attr) (*newAttr, error) {
	added, err := t.encodeAttr(ctx, a)
	if err == nil {
		err = t.addAttr(ctx, n, added)
	}
	if err != nil {
		return nil, fmt.Errorf("attribute %.200q: %w", a.Name, err)
	}
	return added, nil
}

func (t *tx) encodeAttr(ctx context.Context, a format.Attr) (*newAttr, error) {
	if a.Name == "" || len(a.Name) >= math.MaxUint16 || strings.Contains(a.Name, "\x00") {
		return nil, format.Unsupportedf("in HDF5 its name must have from 1 to %d bytes, and no NUL", math.MaxUint16-1)
	}
	var model *typeModel
	if like, ok := a.Tag.(*attribute); ok {
		model = &typeModel{like.file, like.stored}
	}
	typ, err := t.typeFor(a.Value.Type, model, refsOf(a.Value))
	if err != nil {
		return nil, err
	}
	space, err := t.spaceFor(a.Value.Shape, a.Null)
	if err != nil {
		return nil, err
	}
	added := &newAttr{typ: typ, Attribute: message.Attribute{Name: a.Name, UTF8: message.NeedsUTF8(a.Name), Space: space.Encode(t.sink.Sizes)}}
	if size, most := a.Value.Shape.Bytes(typ.Stored.Size), int64(wire.MaxMetadata-1<<20); size > most {
		return nil, format.Markf(format.ErrLimit, "it has %d bytes, and the limit is %d; store it as an array", size, most)
	}
	if !a.Null {
		added.Data, err = t.cellWriter(typ).encodeAny(ctx, a.Value)
	}
	return added, err
}

// refsOf is the kind of reference that the cells need.
func refsOf(a nd.Array) datatype.RefKind {
	kinds := map[datatype.RefKind]bool{}
	noteRefs(a, kinds)
	switch {
	case kinds[datatype.Attribute2], len(kinds) > 1: // only the newest kind holds any
		return datatype.Attribute2
	case kinds[datatype.Region]:
		return datatype.Region
	}
	return datatype.Object
}

func noteRefs(a nd.Array, kinds map[datatype.RefKind]bool) {
	if !hasReferences(a.Type) {
		return
	}
	for _, f := range a.Type.Fields {
		noteRefs(a.Member(f), kinds)
	}
	if a.Type.Fields != nil {
		return
	}
	for cell := range a.Cells() {
		switch v := a.Value(cell).(type) {
		case nd.Array:
			noteRefs(v, kinds)
		case string:
			switch r, _ := ref.Parse(v); { // storing it reports bad text
			case r.Attr != "":
				kinds[datatype.Attribute2] = true
			case r.Region != nil:
				kinds[datatype.Region] = true
			case r.Path != "":
				kinds[datatype.Object] = true
			}
		}
	}
}

// addAttr gives an attribute the place in order of the one that it replaces, or the next.
func (t *tx) addAttr(ctx context.Context, n *node, a *newAttr) (err error) {
	var stored *attribute
	earlier, again := n.attrs.get(a.Name)
	if !again && n.base != nil {
		if stored, err = n.base.attribute(ctx, a.Name); err != nil {
			return err
		}
	}
	switch info := &n.attrs.info; {
	case again:
		a.order = earlier.order
	case stored != nil:
		a.order = int64(stored.order)
		err = t.dropAttr(ctx, stored)
	case info.TracksOrder && info.NextOrder >= math.MaxUint16:
		return errTooManyAttrs
	case info.TracksOrder:
		a.order, info.NextOrder = info.NextOrder, info.NextOrder+1
	}
	n.attrs.set(a.Name, a)
	n.changed = true
	return err
}

var errTooManyAttrs = format.Markf(format.ErrLimit, "an object that tracks the order of its attributes can have had at most %d", math.MaxUint16)

// describeAttrs replaces the messages that give an object's attributes.
func (t *tx) describeAttrs(ctx context.Context, n *node, messages []header.Message, changes *phases) (_ []header.Message, err error) {
	entries := make([]entry, len(n.attrs.list))
	for i, a := range n.attrs.list {
		if a.gone {
			entries[i] = entry{name: a.Name}
			continue
		}
		if a.Type, a.SharedType, err = t.typeMessage(ctx, a.typ, changes); err != nil {
			return nil, err
		}
		entries[i], a.Data = entry{name: a.Name, order: a.order, data: a.Encode()}, nil
	}
	w := memberWriter{&attrKind, t.sink, n.base, n.attrs.info, changes}
	return w.describe(ctx, messages, entries)
}
