package meta

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// parseFill reads a fill_value. Zarr 2 allows null, which leaves missing chunks
// undefined: they read as zarr-python reads them.
func parseFill(text json.RawMessage, t nd.Type) (nd.Array, error) {
	fill := nd.New(t, nil)
	var v any
	if isNull(text) {
		if t.Kind == nd.Time || t.Kind == nd.Duration {
			decodeInteger(fill, "NaT")
		}
		return fill, nil
	}
	if unmarshal(text, &v) != nil || !decodeFill(fill, v) {
		return fill, format.Corruptf("fill_value %.60s is not a value of %v", marshal(text), t)
	}
	return fill, nil
}

func decodeFill(fill nd.Array, v any) bool {
	var c valueCoder
	t := fill.Type
	binary := t.Kind == nd.Bytes || t.Kind == nd.Record || t.Kind == nd.Opaque || t.Kind == nd.List
	switch v := v.(type) {
	case json.Number: // zarr-python 2 writes its default of 0 for any type
		if t.Kind == nd.String || t.Kind == nd.Runes {
			return c.decode(fill, string(v))
		} else if (binary || t.Kind == nd.Complex) && v == "0" {
			return true
		}
	case string:
		if binary {
			data, err := base64.StdEncoding.DecodeString(v)
			if t.Kind == nd.List {
				fill.Heap.Put(cellOf(fill), data)
				return err == nil && len(data)%t.Elem.Size == 0
			}
			return err == nil && copy(cellOf(fill), data) == len(data)
		}
	case []any:
		if t.Kind == nd.Opaque {
			return c.decode(nd.Wrap(nd.Uint8, nd.Shape{int64(t.Size)}, cellOf(fill)), v)
		}
	case map[string]any:
		return t.Kind == nd.Record &&
			!slices.ContainsFunc(t.Fields, func(f nd.Field) bool { return !decodeFill(fill.Member(f), v[f.Name]) })
	}
	if binary && t.Kind != nd.List {
		return false
	}
	return c.decode(fill, v)
}

// encodeFill writes a scalar of a type that [plainType] gave.
func encodeFill(fill nd.Array, version int) (any, error) {
	switch cell := cellOf(fill); fill.Type.Kind {
	case nd.Bytes, nd.Record:
		return base64.StdEncoding.EncodeToString(cell), nil
	case nd.List:
		return base64.StdEncoding.EncodeToString(fill.Heap.Get(cell)), nil
	}
	var c valueCoder
	v := c.encode(fill)
	if c.notUTF8 {
		return nil, format.Unsupportedf("Zarr cannot hold a fill value that is not UTF-8")
	}
	if v == "NaN" && version == 3 { // any but the usual NaN is given by its bits
		usual, bits := nd.New(fill.Type, nil), slices.Clone(cellOf(fill))
		if decodeFloat(usual, v); !slices.Equal(usual.Data, bits) {
			if !fill.Type.BigEndian {
				slices.Reverse(bits)
			}
			return "0x" + hex.EncodeToString(bits), nil
		}
	}
	return v, nil
}
