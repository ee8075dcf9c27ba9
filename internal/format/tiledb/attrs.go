package tiledb

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/datatype"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/recast"
	"github.com/ndslab/ndslab/nd"
)

// Metadata keys that stand for other names.
const (
	flatPrefix    = "__np_flat_"  // TileDB-Py: the cells of a NumPy array
	shapePrefix   = "__np_shape_" // and its shape, unless it has one axis
	escapedPrefix = "__ndslab_"   // a name that would read as one of these
)

// keyFor is the metadata key of an attribute.
func keyFor(name string) string {
	if strings.HasPrefix(name, flatPrefix) || strings.HasPrefix(name, shapePrefix) || strings.HasPrefix(name, descriptionKey) {
		return escapedPrefix + name
	}
	return name
}

// storedAttr is an attribute's Tag: the entries that it was read from.
type storedAttr struct {
	name    string
	entries []directory.Entry
}

func readAttrs(ctx context.Context, metadata *directory.Log) ([]format.Attr, error) {
	entries, err := metadata.Entries(ctx)
	if err != nil {
		return nil, err
	}
	byKey := make(map[string]directory.Entry, len(entries))
	for _, e := range entries {
		byKey[e.Key] = e
	}
	var attrs []format.Attr
	for _, e := range entries {
		key, flat := strings.CutPrefix(e.Key, flatPrefix)
		if _, hidden := byKey[key]; flat && hidden || e.Key == descriptionKey || strings.HasPrefix(e.Key, shapePrefix) {
			continue
		}
		a, stored := format.Attr{Name: strings.TrimPrefix(key, escapedPrefix), Value: entryValue(e, flat)}, []directory.Entry{e}
		if shape, ok := byKey[shapePrefix+key]; ok && flat {
			a.Value, a.Err = reshape(a.Value, shape)
			stored = append(stored, shape)
		} else if isEnvelope(e) {
			a.Value, a.Null, a.Err = openEnvelope(e.Value)
		}
		a.Tag = storedAttr{a.Name, stored}
		attrs = append(attrs, a)
	}
	slices.SortFunc(attrs, func(a, b format.Attr) int { return strings.Compare(a.Name, b.Name) })
	return attrs, nil
}

// entryValue is an entry as a scalar or, if flat or not of one number, along one axis.
func entryValue(e directory.Entry, flat bool) nd.Array {
	value, n := slices.Clone(e.Value), len(e.Value)
	switch {
	case e.Type == datatype.Char && flat:
		return nd.Wrap(nd.Type{Kind: nd.Bytes, Size: 1, ASCII: true}, nd.Shape{int64(n)}, value)
	case e.Type == datatype.Char: // empty text is one NUL, as in NumPy
		return nd.Wrap(nd.Type{Kind: nd.Bytes, Size: max(n, 1), ASCII: true}, nil, append(value, 0)[:max(n, 1)])
	case e.Type.IsText():
		text := nd.New(nd.Type{Kind: nd.String, Size: nd.SpanSize, ASCII: e.Type == datatype.ASCII}, nil)
		text.Heap.Put(text.Data, value)
		return text
	case e.Type.IsBytes() && n > 0:
		return nd.Wrap(nd.Type{Kind: nd.Opaque, Size: n}, nil, value)
	case n == e.Type.Size() && !flat:
		return nd.Wrap(e.Type.Element(), nil, value)
	}
	return nd.Wrap(e.Type.Element(), nd.Shape{int64(n / e.Type.Size())}, value)
}

func reshape(flat nd.Array, stored directory.Entry) (nd.Array, error) {
	var shape nd.Shape
	for length := range slices.Chunk(stored.Value, stored.Type.Size()) {
		shape = append(shape, stored.Type.Int(length))
	}
	if !stored.Type.IsInteger() || shape.Check() != nil || shape.Cells() != flat.Shape.Cells() {
		return nd.Array{}, format.Corruptf("its %d cells do not have its shape, %v", flat.Shape.Cells(), shape)
	}
	flat.Shape, flat.Strides = shape, shape.Strides(flat.Type.Size)
	return flat, nil
}

// attrEntries is the metadata that sets attributes. Like TileDB-Py it deletes
// every key that an earlier value of the same name may have had.
func attrEntries(attrs []format.Attr) (entries []directory.Entry, err error) {
	for _, a := range attrs {
		key := keyFor(a.Name)
		if strings.Contains(key, "\x00") {
			return nil, format.Unsupportedf("attribute %q: TileDB cannot hold a name with a NUL in it", a.Name)
		}
		entries = append(entries, attrDeletions(a)...)
		stored, ok := a.Tag.(storedAttr)
		if !ok || stored.name != a.Name || a.Value.Type.Contains(func(t nd.Type) bool { return t.Kind == nd.Ref }) {
			if stored.entries, err = encodeAttr(key, a); err != nil {
				return nil, fmt.Errorf("attribute %q: %w", a.Name, err)
			}
		}
		entries = append(entries, stored.entries...)
	}
	return entries, nil
}

// encodeAttr stores a value as TileDB-Py would, if it could, and else in an envelope.
func encodeAttr(key string, a format.Attr) ([]directory.Entry, error) {
	value, err := a.Value.Convert(normal(a.Value.Type))
	if err != nil {
		return nil, err
	}
	t, scalar := value.Type, len(value.Shape) == 0
	e := directory.Entry{Key: key}
	e.Value, _ = value.Bytes()
	var plain bool
	switch {
	case a.Null:
	case scalar && t.Kind == nd.String:
		e.Type, e.Value = datatype.UTF8, value.Heap.Get(e.Value)
		plain = utf8.Valid(e.Value) && !isEnvelope(e)
	case scalar && t.Kind == nd.Bytes:
		e.Type, e.Value, plain = datatype.Char, bytes.TrimRight(e.Value, "\x00"), true
	case scalar && t.Kind == nd.Opaque:
		e.Type, plain = datatype.Blob, true
	case t.Labels == nil:
		// TileDB-Py fails on metadata that is a time, or a bool that is not a NumPy array.
		e.Type, plain = datatype.Of(t)
		plain, scalar = plain && !e.Type.IsTime(), scalar && e.Type != datatype.Bool
	}
	if !plain {
		e.Type = datatype.UTF8
		e.Value, err = sealEnvelope(value, a.Null)
	}
	if !plain || scalar {
		return []directory.Entry{e}, err
	}
	if e.Key = flatPrefix + key; len(value.Shape) == 1 {
		return []directory.Entry{e}, nil
	}
	return []directory.Entry{e, {Key: shapePrefix + key, Type: datatype.Int64, Value: recast.Slice[byte]([]int64(value.Shape))}}, nil
}

// attrDeletions deletes every key that attributes of some names may have.
func attrDeletions(attrs ...format.Attr) (entries []directory.Entry) {
	for _, a := range attrs {
		for _, prefix := range []string{"", flatPrefix, shapePrefix} {
			entries = append(entries, directory.Entry{Key: prefix + keyFor(a.Name), Deleted: true})
		}
	}
	return entries
}
