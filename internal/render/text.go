// Package render turns cells into text, JSON and CSV. Text from a file stays text
// in each: it cannot drive a terminal, or run as a formula.
package render

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ndslab/ndslab/nd"
)

// Safe escapes what a terminal would act on, and bytes that are not UTF-8.
func Safe(text string) string {
	acts := func(r rune) bool {
		return r == utf8.RuneError || steers(r)
	}
	if !strings.ContainsFunc(text, acts) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, n := utf8.DecodeRuneInString(text)
		if char := text[:n]; acts(r) {
			safe.WriteString(strings.Trim(strconv.Quote(char), `"`))
		} else {
			safe.WriteString(char)
		}
		text = text[n:]
	}
	return safe.String()
}

// Text adds one cell of a to b, for people: enums by their labels, and text in quotes.
func Text(b []byte, a nd.Array, cell []byte) []byte {
	switch t := a.Type; t.Kind {
	case nd.Record:
		b = append(b, '{')
		for i, f := range t.Fields {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = Text(append(append(b, Safe(f.Name)...), ": "...), a.Member(f), cell[f.Offset:])
		}
		return append(b, '}')
	case nd.Nullable:
		if cell[t.Size-1] != 0 {
			return Text(b, a.Member(nd.Field{Type: *t.Elem}), cell)
		}
	}
	switch v := exactValue(a, cell).(type) {
	case string:
		if a.Type.Kind == nd.JSON {
			return append(b, Safe(v)...)
		}
		return strconv.AppendQuote(b, v)
	case nd.Array:
		return Nested(b, v, ", ", Text)
	case int64:
		return appendLabel(b, a.Type, v, v)
	case uint64:
		return appendLabel(b, a.Type, int64(v), v)
	default:
		return appendPlain(b, v)
	}
}

func appendLabel(b []byte, t nd.Type, bits int64, value any) []byte {
	for _, l := range t.Labels {
		if l.Value == bits {
			return append(b, Safe(l.Name)...)
		}
	}
	return appendPlain(b, value)
}

// appendPlain adds a value that has no parts, with the fewest digits that read back the same.
func appendPlain(b []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(b, "null"...)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case uint64:
		return strconv.AppendUint(b, v, 10)
	case float32:
		return Float(b, float64(v), 32)
	case float64:
		return Float(b, v, 64)
	case complex64:
		return appendComplex(b, complex128(v), 32)
	case complex128:
		return appendComplex(b, v, 64)
	case *big.Float:
		return appendExtended(b, v)
	case pair:
		return appendImaginary(appendPlain(b, v[0]), appendPlain(nil, v[1]))
	case []byte:
		return hex.AppendEncode(append(b, "0x"...), v)
	}
	return fmt.Append(b, value)
}

// Float adds the fewest digits that read back as a float of 32 or 64 bits.
func Float(b []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(b, "nan"...)
	case math.IsInf(v, 1):
		return append(b, "inf"...)
	case math.IsInf(v, -1):
		return append(b, "-inf"...)
	case size != 0 && (size < 1e-4 || size >= 1e16):
		return strconv.AppendFloat(b, v, 'e', -1, bits)
	}
	return strconv.AppendFloat(b, v, 'f', -1, bits)
}

func appendComplex(b []byte, v complex128, bits int) []byte {
	return appendImaginary(Float(b, real(v), bits), Float(make([]byte, 0, 32), imag(v), bits))
}

func appendImaginary(b, number []byte) []byte {
	if number[0] != '-' {
		b = append(b, '+')
	}
	return append(append(b, number...), 'j')
}

// Cell adds one cell of an array to a buffer.
type Cell func(b []byte, a nd.Array, cell []byte) []byte

// Nested adds all of a, as lists within lists.
func Nested(b []byte, a nd.Array, separator string, one Cell) []byte {
	n := NewNest(a.Shape, separator)
	for cell := range a.Cells() {
		b = one(n.Next(b), a, cell)
	}
	return n.End(b)
}

// steers reports a character that a terminal obeys.
func steers(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
