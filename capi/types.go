//go:build cgo

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/nd"
)

// wireType is a type in JSON: a name, or an object for what a name cannot say.
type wireType struct{ nd.Type }

// typeObject is the object form. Exactly one of its first five members is set.
type typeObject struct {
	Name     string       `json:"name,omitempty"`
	List     *wireType    `json:"list,omitempty"`
	Vector   *wireType    `json:"vector,omitempty"`
	Nullable *wireType    `json:"nullable,omitempty"`
	Fields   *[]wireField `json:"fields,omitempty"`

	BigEndian bool        `json:"big_endian,omitempty"` // with Name
	ASCII     bool        `json:"ascii,omitempty"`      // with Name
	Labels    []wireLabel `json:"labels,omitempty"`     // with Name
	Dims      nd.Shape    `json:"dims,omitempty"`       // with Vector
	Size      int         `json:"size,omitempty"`       // with Fields
}

type wireField struct {
	Name   text     `json:"name"`
	Offset int      `json:"offset"`
	Type   wireType `json:"type"`
}

type wireLabel struct {
	Name  text  `json:"name"`
	Value int64 `json:"value"`
}

// maxCellSize is HDF5's limit, and NumPy's.
const maxCellSize = math.MaxInt32

// parseType reads a caller's type: a bare name, or JSON.
func parseType(s string) (nd.Type, error) {
	var w wireType
	var err error
	if strings.HasPrefix(s, "{") {
		err = json.Unmarshal([]byte(s), &w)
	} else {
		w.Type, err = namedType(s)
	}
	if err != nil {
		return nd.Type{}, invalidf("bad type: %w", err)
	}
	return w.Type, nil
}

// namedType is nd.ParseType, with the types that only files and programs name.
func namedType(name string) (nd.Type, error) {
	for _, t := range []nd.Type{nd.JSONText, nd.Reference, {Kind: nd.Complex, Size: 4}, {Kind: nd.Complex, Size: 32}} {
		if name == t.String() {
			return t, nil
		}
	}
	if digits, ok := strings.CutPrefix(name, "V"); ok {
		if size, err := strconv.ParseInt(digits, 10, 32); err == nil && size > 0 {
			return nd.Type{Kind: nd.Opaque, Size: int(size)}, nil
		}
	}
	return nd.ParseType(name)
}

// formatType is the reverse of [parseType].
func formatType(t nd.Type) string {
	if name, ok := plainName(t); ok {
		return name
	}
	data, _ := json.Marshal(wireType{t}) // its members cannot fail
	return string(data)
}

// plainName is t's name; ok is false if that does not say all of t.
func plainName(t nd.Type) (name string, ok bool) {
	if t.Elem != nil || t.Kind == nd.Record {
		return "", false
	}
	return nd.Type{Kind: t.Kind, Size: t.Size, Unit: t.Unit}.String(), !t.BigEndian && !t.ASCII && t.Labels == nil
}

func (w wireType) MarshalJSON() ([]byte, error) {
	name, ok := plainName(w.Type)
	if ok {
		return json.Marshal(name)
	}
	var o typeObject
	switch w.Kind {
	case nd.List:
		o.List = &wireType{*w.Elem}
	case nd.Vector:
		o.Vector, o.Dims = &wireType{*w.Elem}, w.Dims
	case nd.Nullable:
		o.Nullable = &wireType{*w.Elem}
	case nd.Record:
		fields := make([]wireField, len(w.Fields))
		for i, f := range w.Fields {
			fields[i] = wireField{text(f.Name), f.Offset, wireType{f.Type}}
		}
		o.Fields, o.Size = &fields, w.Size
	default:
		o.Name, o.BigEndian, o.ASCII = name, w.BigEndian, w.ASCII
		for _, l := range w.Labels {
			o.Labels = append(o.Labels, wireLabel{text(l.Name), l.Value})
		}
	}
	return json.Marshal(o)
}

func (w *wireType) UnmarshalJSON(data []byte) (err error) {
	var o typeObject
	if data[0] == '"' {
		err = json.Unmarshal(data, &o.Name)
	} else {
		err = decodeJSON(data, &o)
	}
	if err == nil {
		w.Type, err = o.build()
	}
	if err == nil && w.Size > maxCellSize {
		return fmt.Errorf("a cell of %d bytes is beyond the limit of %d", w.Size, maxCellSize)
	}
	return err
}

func (o typeObject) build() (nd.Type, error) {
	switch {
	case o.List != nil:
		return nd.ListOf(o.List.Type), nil
	case o.Nullable != nil:
		return nd.NullableOf(o.Nullable.Type), nil
	case o.Vector != nil:
		if o.Dims.Check() != nil || len(o.Dims) == 0 || o.Dims.Cells() == 0 || o.Dims.Bytes(o.Vector.Size) > maxCellSize {
			return nd.Type{}, fmt.Errorf("a vector cannot have the dims %v", o.Dims)
		}
		return nd.VectorOf(o.Vector.Type, o.Dims...), nil
	case o.Fields != nil:
		return record(*o.Fields, o.Size)
	}
	t, err := namedType(o.Name)
	if err != nil {
		return t, err
	}
	t.BigEndian, t.ASCII = o.BigEndian, o.ASCII
	if len(o.Labels) > 0 && t.Kind != nd.Int && t.Kind != nd.Uint {
		return t, fmt.Errorf("only integers have labels, not %v", t)
	}
	for _, l := range o.Labels {
		t.Labels = append(t.Labels, nd.Label{Name: string(l.Name), Value: l.Value})
	}
	return t, nil
}

func record(fields []wireField, size int) (nd.Type, error) {
	t := nd.Type{Kind: nd.Record, Size: size}
	for _, f := range fields {
		t.Fields = append(t.Fields, nd.Field{Name: string(f.Name), Offset: f.Offset, Type: f.Type.Type})
	}
	slices.SortStableFunc(fields, func(f, g wireField) int { return cmp.Compare(f.Offset, g.Offset) })
	end := 0
	for _, f := range fields {
		if f.Type.Kind == nd.Invalid || f.Offset < end || f.Offset > size || f.Type.Size > size-f.Offset {
			return t, fmt.Errorf("field %q has no type, overlaps another, or leaves its record of %d bytes", f.Name, size)
		}
		end = f.Offset + f.Type.Size
	}
	if size <= 0 {
		return t, fmt.Errorf("a record cannot have %d bytes", size)
	}
	return t, nil
}
