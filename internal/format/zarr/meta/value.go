package meta

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/ndslab/ndslab/nd"
)

// valueCoder turns cells into JSON and back, in the forms that Zarr gives fill
// values: "NaN", "Infinity", [real, imaginary], and base64 for raw bytes.
type valueCoder struct {
	latin1 bool // write each byte of text as a character
	// What encoding has met.
	notUTF8, notJSON bool
}

// isRaw reports whether t is written as its bytes. A JSON number would round an extended float.
func isRaw(t nd.Type) bool {
	return t.Kind == nd.Opaque || t.Kind == nd.Float && t.Size > 8 || t.Kind == nd.Complex && t.Size > 16
}

// encode gives an array as nested lists.
func (c *valueCoder) encode(a nd.Array) any {
	if len(a.Shape) == 0 {
		return c.encodeCell(a)
	}
	rows := make([]any, a.Shape[0])
	for i := range rows {
		rows[i] = c.encode(row(a, i))
	}
	return rows
}

func row(a nd.Array, i int) nd.Array {
	a.Offset += int64(i) * a.Strides[0]
	a.Shape, a.Strides = a.Shape[1:], a.Strides[1:]
	return a
}

// cellOf is the bytes of a scalar.
func cellOf(a nd.Array) []byte { return a.Data[a.Offset:][:a.Type.Size] }

func (c *valueCoder) encodeCell(a nd.Array) any {
	t, cell := a.Type, cellOf(a)
	switch {
	case isRaw(t):
		return base64.StdEncoding.EncodeToString(cell)
	case t.Kind == nd.Nullable && cell[t.Size-1] == 0:
		return nil
	case t.Kind == nd.Nullable:
		return c.encodeCell(a.Member(nd.Field{Type: *t.Elem}))
	case t.Kind == nd.Record:
		var members Object
		for _, f := range t.Fields {
			members.Set(f.Name, c.encodeCell(a.Member(f)))
		}
		return members
	case t.Kind == nd.JSON:
		if text := fromPython(a.Heap.Get(cell)); json.Valid(text) && utf8.Valid(text) {
			return json.RawMessage(text)
		}
		c.notJSON = true
		return nil
	}
	return c.encodeValue(a.Value(cell))
}

func (c *valueCoder) encodeValue(value any) any {
	switch v := value.(type) {
	case float32:
		return encodeFloat(float64(v))
	case float64:
		return encodeFloat(v)
	case complex64:
		return c.encodeValue(complex128(v))
	case complex128:
		return []any{encodeFloat(real(v)), encodeFloat(imag(v))}
	case nd.Ticks:
		return v.Count
	case nd.Array:
		return c.encode(v)
	case string:
		c.notUTF8 = c.notUTF8 || !utf8.ValidString(v)
		if c.latin1 {
			v, _ = charmap.ISO8859_1.NewDecoder().String(v) // every byte is a character
		}
		return v
	}
	return value
}

// encodeFloat keeps a float from looking like an integer.
func encodeFloat(v float64) any {
	switch {
	case math.IsNaN(v):
		return "NaN"
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	}
	text := string(marshal(v))
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return json.Number(text)
}

// decode fills a with nested lists, and reports whether they fit it.
func (c *valueCoder) decode(a nd.Array, v any) bool {
	if len(a.Shape) == 0 {
		return c.decodeCell(a, v)
	}
	rows, ok := v.([]any)
	ok = ok && int64(len(rows)) == a.Shape[0]
	for i := 0; ok && i < len(rows); i++ {
		ok = c.decode(row(a, i), rows[i])
	}
	return ok
}

func (c *valueCoder) decodeCell(a nd.Array, v any) bool {
	t, cell := a.Type, cellOf(a)
	text, isText := v.(string)
	list, isList := v.([]any)
	switch {
	case isRaw(t) && isText && (t.Kind == nd.Opaque || len(text) == base64.StdEncoding.EncodedLen(t.Size)):
		data, err := base64.StdEncoding.DecodeString(text)
		return err == nil && copy(cell, data) == len(data)
	case t.Kind == nd.Complex:
		half := nd.Type{Kind: nd.Float, Size: t.Size / 2, BigEndian: t.BigEndian}
		return c.decode(nd.Wrap(half, nd.Shape{2}, cell), v)
	case t.Kind == nd.Float:
		return decodeFloat(a, v)
	case t.IsNumber() || t.Kind == nd.Time || t.Kind == nd.Duration:
		return decodeInteger(a, v)
	case t.Kind == nd.Nullable:
		if v != nil {
			cell[t.Size-1] = 1
		}
		return v == nil || c.decodeCell(a.Member(nd.Field{Type: *t.Elem}), v)
	case t.Kind == nd.Record:
		members, _ := v.(map[string]any)
		return len(members) == len(t.Fields) &&
			!slices.ContainsFunc(t.Fields, func(f nd.Field) bool { return !c.decodeCell(a.Member(f), members[f.Name]) })
	case t.Kind == nd.Vector:
		return c.decode(a.Value(cell).(nd.Array), v)
	case t.Kind == nd.List:
		shape := nd.Shape{int64(len(list))}
		if !isList || shape.Bytes(t.Elem.Size) > maxCell {
			return false
		}
		items := nd.New(*t.Elem, shape)
		items.Heap = a.Heap
		ok := c.decode(items, v)
		a.Heap.Put(cell, items.Data)
		return ok
	case t.Kind == nd.JSON:
		a.Heap.Put(cell, toPython(marshal(v)))
		return true
	case c.latin1:
		var err error
		text, err = charmap.ISO8859_1.NewEncoder().String(text)
		isText = isText && err == nil
	}
	return isText && nd.Copy(a, nd.Scalar(text)) == nil
}

// quietNaN is the NaN that Zarr means by the word, which is not Go's.
var quietNaN = math.Float64frombits(0x7ff8 << 48)

func floatOf(v any) (f float64, ok bool) {
	switch v {
	case "NaN", json.Number(bareNaN):
		return quietNaN, true
	case "Infinity", json.Number(bareInfinity):
		return math.Inf(1), true
	case "-Infinity", json.Number("-" + bareInfinity):
		return math.Inf(-1), true
	}
	number, _ := v.(json.Number)
	f, err := number.Float64()
	return f, err == nil
}

func decodeFloat(a nd.Array, v any) bool {
	text, _ := v.(string)
	if digits, ok := strings.CutPrefix(text, "0x"); ok && a.Type.Size <= 8 {
		bits, err := strconv.ParseUint(digits, 16, 8*a.Type.Size)
		return err == nil && nd.Copy(a, nd.Wrap(a.Type.Native(), nil, binary.LittleEndian.AppendUint64(nil, bits))) == nil
	}
	f, ok := floatOf(v)
	return ok && nd.Copy(a, nd.Scalar(f)) == nil
}

func decodeInteger(a nd.Array, v any) bool {
	if v == "NaT" && !a.Type.IsNumber() {
		return nd.Copy(a, nd.Scalar[int64](nd.NaT)) == nil
	}
	if truth, ok := v.(bool); ok {
		return nd.Copy(a, nd.Scalar(truth)) == nil
	}
	number, _ := v.(json.Number)
	if n, err := number.Int64(); err == nil {
		return nd.Copy(a, nd.Scalar(n)) == nil
	}
	if n, err := strconv.ParseUint(string(number), 10, 64); err == nil {
		return nd.Copy(a, nd.Scalar(n)) == nil
	}
	f, err := number.Float64()
	return err == nil && f == math.Trunc(f) && math.Abs(f) <= 1<<53 && nd.Copy(a, nd.Scalar(int64(f))) == nil
}
