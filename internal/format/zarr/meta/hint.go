package meta

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// hintsAttr holds what Zarr has no words for. Its value is JSON within a string,
// because xarray cannot write an attribute that is an object to netCDF.
//
// Other programs change arrays and attributes without knowing of it, so a hint
// that no longer fits what it describes is ignored.
const hintsAttr = "_ndslab"

type hints struct {
	Type   json.RawMessage     `json:"type,omitempty"` // of an array's cells; on a group, it makes a named type
	Null   bool                `json:"null,omitempty"`
	Origin []int64             `json:"origin,omitempty"`
	Attrs  map[string]attrHint `json:"attrs,omitempty"`
}

type attrHint struct {
	Type   json.RawMessage `json:"type"`
	Shape  nd.Shape        `json:"shape,omitempty"`
	Null   bool            `json:"null,omitempty"`
	Latin1 bool            `json:"latin1,omitempty"` // each character of its text stands for one byte
	Value  json.RawMessage `json:"value,omitempty"`  // set if other readers are better off without the attribute
}

func hintsOf(attrs Object) (h hints) {
	var text string
	if !attrs.Get(hintsAttr, &text) || unmarshal([]byte(text), &h) != nil {
		return hints{}
	}
	return h
}

func (h hints) addTo(attrs Object) Object {
	attrs = attrs.Without(hintsAttr)
	if text := string(marshal(h)); text != "{}" {
		attrs.Set(hintsAttr, text)
	}
	return attrs
}

// notation is how version 1 of the hints wrote a type.
type notation struct {
	Name   string     `json:"name,omitempty"` // of a record's member
	Is     string     `json:"is"`             // a NumPy type, or a word for another kind
	ASCII  bool       `json:"ascii,omitempty"`
	Labels []nd.Label `json:"labels,omitempty"`
	Dims   nd.Shape   `json:"dims,omitempty"`
	Of     []notation `json:"of,omitempty"` // the members, or the one element
}

// writeType gives a type's JSON, without its padding.
func writeType(t nd.Type) (json.RawMessage, error) {
	text, err := json.Marshal(t.Packed())
	if err != nil || !utf8.Valid(text) {
		return nil, format.Unsupportedf("Zarr cannot hold type %q, in which a name is not UTF-8", t)
	}
	return text, nil
}

// readType reads a type in either version of the hints; ok is false if it is malformed or too large.
func readType(text json.RawMessage) (t nd.Type, ok bool) {
	if old := new(notation); json.Unmarshal(text, old) == nil && old.Is != "" {
		return old.parse(0)
	}
	err := json.Unmarshal(text, &t)
	return t, err == nil && t.Size > 0 && t.Size <= maxCell
}

// parse gives the type; ok is false if the notation is malformed or too large.
func (n notation) parse(depth int) (t nd.Type, ok bool) {
	members := make([]nd.Field, len(n.Of))
	for i, m := range n.Of {
		members[i].Name = m.Name
		if members[i].Type, ok = m.parse(depth + 1); !ok {
			return t, false
		}
	}
	var err error
	switch one := len(members) == 1; {
	case n.Is == "str":
		t = nd.Text
	case n.Is == "json":
		t = nd.JSONText
	case n.Is == "ref":
		t = nd.Reference
	case n.Is == "record":
		t, err = recordOf(members)
	case n.Is == "list" && one:
		t = nd.ListOf(members[0].Type)
	case n.Is == "nullable" && one:
		t = nd.NullableOf(members[0].Type)
	case n.Is == "vector" && one && len(n.Dims) > 0 && n.Dims.Check() == nil && n.Dims.Cells() <= maxCell:
		t = nd.VectorOf(members[0].Type, n.Dims...)
	default:
		t, err = nd.ParseDescr(n.Is)
	}
	t.ASCII = n.ASCII && (t.Kind == nd.String || t.Kind == nd.Bytes)
	if t.Kind == nd.Int || t.Kind == nd.Uint {
		t.Labels = n.Labels
	}
	return t, err == nil && depth <= maxNesting && t.Size > 0 && t.Size <= maxCell
}

// KeepASCII notes that a new array's text is marked as ASCII, which readers of a copy back may go by.
func (n *Node) KeepASCII(t nd.Type) {
	if written, err := writeType(t); err == nil && isText(t) && t.ASCII {
		h := hintsOf(n.Attrs)
		h.Type = written
		n.Attrs = h.addTo(n.Attrs)
	}
}

// NamedTypeAttrs are the attributes that make an empty group stand for a named type.
func NamedTypeAttrs(t nd.Type) (Object, error) {
	n, err := writeType(t)
	return hints{Type: n}.addTo(Object{}), err
}

// NamedType is the type that a group stands for, if it does.
func (n *Node) NamedType() (t nd.Type, ok bool) {
	if h := hintsOf(n.Attrs); h.Type != nil {
		return readType(h.Type)
	}
	return t, false
}
