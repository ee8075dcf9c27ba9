package render

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/ndslab/ndslab/nd"
)

// JSON adds one cell of a to b. JSON has no NaN or infinity, so those are the
// strings "NaN", "Infinity" and "-Infinity". A complex number is [real, imaginary].
func JSON(b []byte, a nd.Array, cell []byte) []byte {
	switch t := a.Type; t.Kind {
	case nd.Record:
		b = append(b, '{')
		for i, f := range t.Fields {
			if i > 0 {
				b = append(b, ',')
			}
			b = JSON(append(Quote(b, f.Name), ':'), a.Member(f), cell[f.Offset:])
		}
		return append(b, '}')
	case nd.Nullable:
		if cell[t.Size-1] != 0 {
			return JSON(b, a.Member(nd.Field{Type: *t.Elem}), cell)
		}
	case nd.JSON:
		if text, err := json.Marshal(json.RawMessage(a.Heap.Get(cell))); err == nil {
			return append(b, SafeJSON(text)...)
		}
	}
	return Value(b, exactValue(a, cell))
}

// Value adds what nd.Array.Value gives, but for a record, as JSON.
func Value(b []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return Quote(b, v)
	case nd.Array:
		return Nested(b, v, ",", JSON)
	case nd.Ticks:
		return Quote(b, v.String())
	case []byte:
		return Quote(b, hex.EncodeToString(v))
	case float32:
		return jsonFloat(b, float64(v), 32)
	case float64:
		return jsonFloat(b, v, 64)
	case pair:
		return jsonPair(b, v[0], v[1])
	case complex64:
		return jsonPair(b, real(v), imag(v))
	case complex128:
		return jsonPair(b, real(v), imag(v))
	}
	return appendPlain(b, value)
}

func jsonPair(b []byte, re, im any) []byte {
	return append(Value(append(Value(append(b, '['), re), ','), im), ']')
}

func jsonFloat(b []byte, v float64, bits int) []byte {
	switch {
	case math.IsNaN(v):
		return append(b, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(b, `"-Infinity"`...)
	}
	return Float(b, v, bits)
}

// SafeJSON escapes the characters that encoding/json leaves in strings, but that a terminal obeys.
func SafeJSON(text []byte) []byte {
	var safe []byte
	for {
		i := bytes.IndexFunc(text, func(r rune) bool { return r >= ' ' && steers(r) }) // lower ones are its layout
		if i < 0 {
			return append(safe, text...)
		}
		r, n := utf8.DecodeRune(text[i:])
		safe, text = fmt.Appendf(append(safe, text[:i]...), `\u%04x`, r), text[i+n:]
	}
}

// Quote adds a JSON string. Where encoding/json would replace a byte that is not
// UTF-8, this keeps it, as the lone surrogate of Python's surrogateescape.
func Quote(b []byte, text string) []byte {
	b = append(b, '"')
	for len(text) > 0 {
		if c := text[0]; c >= ' ' && c < unicode.MaxASCII && c != '"' && c != '\\' {
			b, text = append(b, c), text[1:]
			continue
		}
		r, n := utf8.DecodeRuneInString(text)
		switch {
		case r == utf8.RuneError && n == 1:
			b = fmt.Appendf(b, `\udc%02x`, text[0])
		case steers(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		case r == '"' || r == '\\':
			b = append(b, '\\', text[0])
		default:
			b = append(b, text[:n]...)
		}
		text = text[n:]
	}
	return append(b, '"')
}
