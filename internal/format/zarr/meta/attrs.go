package meta

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// verbatim is the Tag of an attribute with no hint: the text that it was read from.
type verbatim json.RawMessage

// ReadAttrs decodes the attributes. a is the node's array, or nil.
func (n *Node) ReadAttrs(a *Array) []format.Attr {
	h := hintsOf(n.Attrs)
	var attrs []format.Attr
	add := func(name string, text json.RawMessage) {
		text = a.unmask(name, text)
		hint, ok := h.Attrs[name]
		var attr format.Attr
		if ok {
			attr, ok = hint.restore(text)
			attr.Tag = hint
		}
		if !ok {
			attr = format.Attr{Value: plainValue(text), Tag: verbatim(text)}
		}
		attr.Name = name
		attrs = append(attrs, attr)
	}
	for name, text := range n.Attrs.All() {
		if name != hintsAttr && (name != DimsAttr || n.File != ArrayFile || a == nil || a.Info.Dims == nil) {
			add(name, text)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.Attrs)) {
		if text := h.Attrs[name].Value; text != nil && n.Attrs.values[name] == nil {
			add(name, text)
		}
	}
	return attrs
}

// plainValue reads a number, a string, a bool, or lists of one of them that make
// an array. Anything else is one cell of nd.JSON.
func plainValue(text json.RawMessage) nd.Array {
	var v any
	_ = unmarshal(text, &v) // part of a valid document
	var shape nd.Shape
	leaves := []any{v}
	for len(leaves) > 0 && len(shape) < nd.MaxRank {
		first, _ := leaves[0].([]any)
		var next []any
		for _, leaf := range leaves {
			list, _ := leaf.([]any)
			next = append(next, list...)
		}
		if len(first) == 0 || len(next) != len(first)*len(leaves) {
			break
		}
		shape, leaves = append(shape, int64(len(first))), next
	}
	for _, t := range []nd.Type{nd.Text, nd.Boolean, nd.Int64, nd.Uint64, nd.Float64} {
		if slices.ContainsFunc(leaves, func(leaf any) bool { return !isPlain(leaf, t, text) }) {
			continue
		}
		if a := nd.New(t, shape); new(valueCoder).decode(a, v) {
			return a
		}
	}
	a := nd.New(nd.JSONText, nil)
	a.Heap.Put(a.Data, toPython(marshal(text)))
	return a
}

// isPlain reports whether t holds a leaf of the document text with no loss.
func isPlain(leaf any, t nd.Type, text []byte) bool {
	switch v := leaf.(type) {
	case string: // Go decodes half a surrogate pair as the replacement character
		return t.Kind == nd.String && (!strings.ContainsRune(v, utf8.RuneError) || !bytes.Contains(bytes.ToLower(text), []byte(`\ud`)))
	case bool:
		return t.Kind == nd.Bool
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return t.Kind == nd.Float
		}
		f, _ := strconv.ParseFloat(string(v), 64)
		return t.Kind == nd.Int || t.Kind == nd.Uint || t.Kind == nd.Float && math.Abs(f) < 1<<53
	}
	return false
}

// restore decodes an attribute as its hint says, if that changes no value.
func (h attrHint) restore(text json.RawMessage) (attr format.Attr, ok bool) {
	// Fixed-length text can be far longer than its JSON, but a hint only claims so.
	room := int64(64<<10 + 1024*len(text))
	t, ok := readType(h.Type)
	var v any
	if !ok || h.Shape.Check() != nil || h.Shape.Bytes(t.Size) > room || unmarshal(text, &v) != nil {
		return attr, false
	}
	if h.Null {
		return format.Attr{Value: nd.New(t, nd.Shape{0}), Null: true}, bytes.Equal(marshal(v), nullValue(t))
	}
	c := valueCoder{latin1: h.Latin1}
	attr.Value = nd.New(t, h.Shape)
	if !c.decode(attr.Value, v) {
		return attr, false
	}
	var again any
	_ = unmarshal(marshal(c.encode(attr.Value)), &again)
	return attr, sameJSON(v, again)
}

// sameJSON compares values, in which programs may spell one float differently.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, sameJSON)
	}
	x, isFloat := floatOf(a)
	y, alsoFloat := floatOf(b)
	return a == b || isFloat && alsoFloat && math.Float64bits(x) == math.Float64bits(y)
}

func isText(t nd.Type) bool { return t.Kind == nd.String || t.Kind == nd.Bytes || t.Kind == nd.Runes }

// nullValue stands for an attribute with no cells, as netCDF shows one.
func nullValue(t nd.Type) json.RawMessage {
	if isText(t) {
		return json.RawMessage(`""`)
	}
	return json.RawMessage(`[]`)
}

// WithAttrs is old with attributes added or replaced. a is their array, or nil.
func WithAttrs(old Object, attrs []format.Attr, a *Array) (Object, error) {
	all, h := old.Without(), hintsOf(old)
	if h.Attrs == nil {
		h.Attrs = map[string]attrHint{}
	}
	for _, attr := range attrs {
		text, hint, needed, err := encodeAttr(attr)
		if err != nil {
			return old, fmt.Errorf("attribute %q: %w", attr.Name, err)
		}
		if masked, ok := a.mask(attr, text); ok {
			all.setRaw(attr.Name, masked)
			if a.encodesMask(attr.Name) && attr.Value.Type.Equal(nd.Float64) { // xarray's encoding tells NaN from text
				needed = !plainValue(a.unmask(attr.Name, masked)).Type.Equal(nd.Float64)
			}
		} else {
			all, hint.Value, needed = all.Without(attr.Name), text, true
		}
		if delete(h.Attrs, attr.Name); needed {
			h.Attrs[attr.Name] = hint
		}
	}
	return h.addTo(all), nil
}

// encodeAttr gives an attribute's JSON and its hint, and says whether reading needs the hint.
func encodeAttr(attr format.Attr) (text json.RawMessage, hint attrHint, needed bool, err error) {
	a := attr.Value
	switch {
	case attr.Err != nil:
		return nil, hint, false, attr.Err
	case attr.Name == hintsAttr || !utf8.ValidString(attr.Name):
		return nil, hint, false, format.Unsupportedf("in Zarr a name must be UTF-8, and %s is reserved", hintsAttr)
	}
	if hint.Type, err = writeType(a.Type); err != nil {
		return nil, hint, false, err
	}
	if attr.Null {
		hint.Null = true
		return nullValue(a.Type), hint, true, nil
	}
	var c valueCoder
	if text = marshal(c.encode(a)); c.notUTF8 {
		c.latin1 = true
		text = marshal(c.encode(a))
	}
	if c.notJSON {
		return nil, hint, false, format.Unsupportedf("its value is not valid JSON")
	}
	hint.Shape, hint.Latin1 = a.Shape, c.latin1
	source := text
	if tag, ok := attr.Tag.(verbatim); ok && bytes.Equal(marshal(c.encode(plainValue(json.RawMessage(tag)))), text) {
		source = json.RawMessage(tag)
	}
	plain := plainValue(source)
	_, restores := hint.restore(text)
	// Programs such as MATLAB and PyTables need the fixed length of their text back.
	exact := attr.Tag != nil && a.Type.Kind == nd.Bytes && restores
	sameType := plain.Type.Equal(a.Type) || isText(a.Type) && isText(plain.Type) && !exact
	if sameType && slices.Equal(plain.Shape, a.Shape) && !c.latin1 {
		return source, hint, false, nil
	}
	if !restores {
		return nil, hint, false, format.Unsupportedf("Zarr cannot hold this value of %v", a.Type)
	}
	return text, hint, true, nil
}

// WithoutAttrs is old less the attributes that have the names of some.
func WithoutAttrs(old Object, attrs []format.Attr) Object {
	h := hintsOf(old)
	for _, attr := range attrs {
		old = old.Without(attr.Name)
		delete(h.Attrs, attr.Name)
	}
	return h.addTo(old)
}
