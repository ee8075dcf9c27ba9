package meta

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// xarray's conventions. In Zarr 2 the names of the axes are an attribute, and
// the array's fill_value marks missing data. In Zarr 3 an attribute marks it,
// and gives a float as the base64 of a little-endian float64.
const (
	DimsAttr = "_ARRAY_DIMENSIONS"
	MaskAttr = "_FillValue"
)

func (a *Array) encodesMask(name string) bool { return a != nil && a.Version == 3 && name == MaskAttr }

// mask is an attribute's text as xarray expects it. ok is false if xarray would
// refuse to open an array that has the attribute.
func (a *Array) mask(attr format.Attr, text json.RawMessage) (_ json.RawMessage, ok bool) {
	if !a.encodesMask(attr.Name) {
		return text, true
	}
	v, t := attr.Value, a.Info.Type
	if !t.IsNumber() || !v.Type.IsNumber() || attr.Null || v.Shape.Cells() != 1 {
		return nil, false
	}
	values, err := nd.Values[complex128](v)
	if err != nil {
		return nil, false
	}
	pack := func(f float64) []byte { return binary.LittleEndian.AppendUint64(nil, math.Float64bits(f)) }
	switch re, im := real(values[0]), imag(values[0]); {
	case len(v.Shape) > 0 || (t.Kind == nd.Complex) != (v.Type.Kind == nd.Complex):
		return nil, false
	case t.Kind == nd.Complex:
		return marshal([][]byte{pack(re), pack(im)}), true
	case t.Kind == nd.Float:
		return marshal(pack(re)), true
	default:
		return text, text[0] != '"'
	}
}

// unmask undoes mask.
func (a *Array) unmask(name string, text json.RawMessage) json.RawMessage {
	if !a.encodesMask(name) {
		return text
	}
	unpack := func(word string) json.RawMessage {
		data, err := base64.StdEncoding.DecodeString(word)
		if err != nil || len(data) != 8 {
			return marshal(word)
		}
		v := encodeFloat(math.Float64frombits(binary.LittleEndian.Uint64(data)))
		if word, ok := v.(string); ok {
			return fromPython([]byte(word))
		}
		return marshal(v)
	}
	var word string
	var pair []string
	switch kind := a.Info.Type.Kind; {
	case kind == nd.Float && text[0] == '"' && unmarshal(text, &word) == nil:
		return unpack(word)
	case kind == nd.Complex && unmarshal(text, &pair) == nil && len(pair) == 2:
		return marshal([]json.RawMessage{unpack(pair[0]), unpack(pair[1])})
	}
	return text
}
