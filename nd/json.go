package nd

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/jsonname"
)

// typeObject is the JSON of a type that a name cannot say. Exactly one of its first five members is set.
type typeObject struct {
	Name     string         `json:"name,omitempty"`
	List     *Type          `json:"list,omitempty"`
	Vector   *Type          `json:"vector,omitempty"`
	Nullable *Type          `json:"nullable,omitempty"`
	Fields   *[]fieldObject `json:"fields,omitempty"`

	BigEndian bool          `json:"big_endian,omitempty"` // with Name
	ASCII     bool          `json:"ascii,omitempty"`      // with Name
	Labels    []labelObject `json:"labels,omitempty"`     // with Name
	Dims      Shape         `json:"dims,omitempty"`       // with Vector
	Size      int           `json:"size,omitempty"`       // with Fields
}

type fieldObject struct {
	Name   jsonname.Text `json:"name"`
	Offset int           `json:"offset"`
	Type   Type          `json:"type"`
}

type labelObject struct {
	Name  jsonname.Text `json:"name"`
	Value int64         `json:"value"`
}

// maxCellSize is HDF5's limit, and NumPy's.
const maxCellSize = math.MaxInt32

// typeNamed is ParseType, with the types that only files and programs name.
func typeNamed(name string) (Type, error) {
	for _, t := range []Type{JSONText, Reference, {Kind: Complex, Size: 4}, {Kind: Complex, Size: 32}} {
		if name == t.String() {
			return t, nil
		}
	}
	if digits, ok := strings.CutPrefix(name, "V"); ok {
		if size, err := strconv.ParseInt(digits, 10, 32); err == nil && size > 0 {
			return Type{Kind: Opaque, Size: int(size)}, nil
		}
	}
	return ParseType(name)
}

// plainName is t's name; ok is false if that does not say all of t.
func plainName(t Type) (name string, ok bool) {
	if t.Elem != nil || t.Kind == Record {
		return "", false
	}
	return Type{Kind: t.Kind, Size: t.Size, Unit: t.Unit}.String(), !t.BigEndian && !t.ASCII && t.Labels == nil
}

// MarshalJSON gives the type's name or, for what a name cannot say, an object. The zero Type is null.
func (t Type) MarshalJSON() ([]byte, error) {
	if t.Kind == Invalid {
		return []byte("null"), nil
	}
	name, ok := plainName(t)
	if ok {
		return strconv.AppendQuote(nil, name), nil // as JSON has it, since names are printable ASCII
	}
	var o typeObject
	switch t.Kind {
	case List:
		o.List = t.Elem
	case Vector:
		o.Vector, o.Dims = t.Elem, t.Dims
	case Nullable:
		o.Nullable = t.Elem
	case Record:
		fields := make([]fieldObject, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = fieldObject{jsonname.Text(f.Name), f.Offset, f.Type}
		}
		o.Fields, o.Size = &fields, t.Size
	default:
		o.Name, o.BigEndian, o.ASCII = name, t.BigEndian, t.ASCII
		for _, l := range t.Labels {
			o.Labels = append(o.Labels, labelObject{jsonname.Text(l.Name), l.Value})
		}
	}
	return json.Marshal(o)
}

// UnmarshalJSON reads what [Type.MarshalJSON] gives.
func (t *Type) UnmarshalJSON(data []byte) (err error) {
	var o typeObject
	switch data[0] {
	case 'n':
		return nil
	case '"':
		err = json.Unmarshal(data, &o.Name)
	default:
		strict := json.NewDecoder(bytes.NewReader(data))
		strict.DisallowUnknownFields()
		err = strict.Decode(&o)
	}
	if err == nil {
		*t, err = o.build()
	}
	if err == nil && t.Size > maxCellSize {
		return fmt.Errorf("a cell of %d bytes is beyond the limit of %d", t.Size, maxCellSize)
	}
	return err
}

func (o typeObject) build() (Type, error) {
	switch {
	case o.List != nil:
		return ListOf(*o.List), nil
	case o.Nullable != nil:
		return NullableOf(*o.Nullable), nil
	case o.Vector != nil:
		if o.Dims.Check() != nil || len(o.Dims) == 0 || o.Dims.Cells() == 0 || o.Dims.Bytes(o.Vector.Size) > maxCellSize {
			return Type{}, fmt.Errorf("a vector cannot have the dims %v", o.Dims)
		}
		return VectorOf(*o.Vector, o.Dims...), nil
	case o.Fields != nil:
		return recordFrom(*o.Fields, o.Size)
	}
	t, err := typeNamed(o.Name)
	if err != nil {
		return t, err
	}
	t.BigEndian, t.ASCII = o.BigEndian, o.ASCII
	if len(o.Labels) > 0 && t.Kind != Int && t.Kind != Uint {
		return t, fmt.Errorf("only integers have labels, not %v", t)
	}
	for _, l := range o.Labels {
		t.Labels = append(t.Labels, Label{Name: string(l.Name), Value: l.Value})
	}
	return t, nil
}

func recordFrom(fields []fieldObject, size int) (Type, error) {
	t := Type{Kind: Record, Size: size}
	for _, f := range fields {
		t.Fields = append(t.Fields, Field{Name: string(f.Name), Offset: f.Offset, Type: f.Type})
	}
	slices.SortStableFunc(fields, func(f, g fieldObject) int { return cmp.Compare(f.Offset, g.Offset) })
	end := 0
	for _, f := range fields {
		if f.Type.Kind == Invalid || f.Offset < end || f.Offset > size || f.Type.Size > size-f.Offset {
			return t, fmt.Errorf("field %q has no type, overlaps another, or leaves its record of %d bytes", f.Name, size)
		}
		end = f.Offset + f.Type.Size
	}
	if size <= 0 {
		return t, fmt.Errorf("a record cannot have %d bytes", size)
	}
	return t, nil
}
