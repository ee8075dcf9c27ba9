package meta

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/filter"
	"github.com/ndslab/ndslab/nd"
)

// parseScalar reads a fill_value, or another value in that form. Zarr 2 allows null, which
// leaves missing chunks undefined: they read as zarr-python reads them.
func parseScalar(what string, text json.RawMessage, t nd.Type, narrow *filter.Narrow) (nd.Array, error) {
	fill := nd.New(t, nil)
	var v any
	if isNull(text) {
		if t.Kind == nd.Time || t.Kind == nd.Duration {
			decodeInteger(fill, "NaT")
		}
		return fill, nil
	}
	ok := unmarshal(text, &v) == nil
	if ok && narrow != nil {
		v, ok = widen(v, narrow)
	}
	if !ok || !decodeFill(fill, v) {
		return fill, format.Corruptf("%s %.60s is not a value of %v", what, marshal(text), t)
	}
	return fill, nil
}

// widen rounds a value to a narrow type, or looks up the bits that it gives.
func widen(v any, narrow *filter.Narrow) (_ any, ok bool) {
	if parts, isList := v.([]any); isList {
		for i := range parts {
			if parts[i], ok = widen(parts[i], narrow); !ok {
				break
			}
		}
		return parts, ok
	}
	text, _ := v.(string)
	if digits, isBits := strings.CutPrefix(text, "0x"); isBits {
		code, err := strconv.ParseUint(digits, 16, 8*narrow.Code.Size)
		return encodeFloat(narrow.Value(code)), err == nil
	}
	f, ok := floatOf(unquote(v))
	if ok {
		f, ok = narrow.Nearest(f)
	}
	return encodeFloat(f), ok
}

// unquote takes a number out of the quotes in which some writers put it, and spells NaN and infinities as Zarr does.
func unquote(v any) any {
	text, _ := v.(string)
	switch f, err := strconv.ParseFloat(text, 64); {
	case err != nil || strings.Contains(text, "x"):
		return v
	case math.IsNaN(f) || math.IsInf(f, 0):
		return encodeFloat(f)
	}
	return json.Number(text)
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
		if isReal(t) {
			return c.decode(fill, unquote(v))
		}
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

// encodeMembers is encodeFill for Zarr 3, but that it writes a record as an object.
func encodeMembers(fill nd.Array) (any, error) {
	if fill.Type.Kind != nd.Record {
		return encodeFill(fill, 3)
	}
	var members Object
	for _, f := range fill.Type.Fields {
		v, err := encodeMembers(fill.Member(f))
		if err != nil {
			return nil, err
		}
		members.Set(f.Name, v)
	}
	return members, nil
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
