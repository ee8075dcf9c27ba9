// Package matlab shows arrays, groups and the variables of v7.3 .mat files as MATLAB's
// values. A stored C-order array is seen column-major: its axes are reversed, and no cell moves.
package matlab

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Kind is the family of a Value.
type Kind int

// The kinds, in the order of ndslab_matlab_kind.
const (
	Numbers Kind = iota + 1 // or logicals
	Chars
	Cell
	Struct
	Sparse
)

// Value is one of MATLAB's values.
type Value struct {
	Kind Kind
	Size []int64 // two or more lengths, in MATLAB's order
	Type nd.Type // of Numbers and Chars
	// Read fills dst with the cells of Numbers or Chars. Its axes are those of Size, reversed.
	Read   func(ctx context.Context, dst nd.Array) error
	Fields []string
	// Items is a Cell's elements; the fields of each of a Struct's elements in turn; or
	// a Sparse matrix's values, their rows, and where each column starts, both from 0.
	Items []*Value

	beneath int64 // how many values it holds at any depth, each as often as it appears
}

// Shape is the C-order shape of the value's cells.
func (v *Value) Shape() nd.Shape { return reversed(v.Size) }

func reversed(lengths []int64) []int64 {
	lengths = slices.Clone(lengths)
	slices.Reverse(lengths)
	return lengths
}

// sizeOf is MATLAB's size for a stored shape. One axis gives a column.
func sizeOf(shape nd.Shape) []int64 {
	size := reversed(shape)
	for len(size) < 2 {
		size = append(size, 1)
	}
	return size
}

// add gives v one more item.
func (v *Value) add(item *Value) {
	v.Items = append(v.Items, item)
	v.beneath += 1 + item.beneath
}

// held is a value of C-order cells that are in memory.
func held(kind Kind, size []int64, cells nd.Array) *Value {
	flat := nd.Wrap(cells.Type, reversed(size), cells.Data)
	return &Value{Kind: kind, Size: size, Type: cells.Type, Read: func(_ context.Context, dst nd.Array) error { return nd.Copy(dst, flat) }}
}

// record is a struct of one element, to which [Value.set] adds fields.
func record() *Value { return &Value{Kind: Struct, Size: []int64{1, 1}} }

func (v *Value) set(field string, item *Value) *Value {
	v.Fields = append(v.Fields, field)
	v.add(item)
	return v
}

// nameFields turns stored names into distinct ones that MATLAB allows. Those that it allows already stay.
func (v *Value) nameFields() *Value {
	const longest = 63
	valid := func(name string) string {
		name = strings.Map(func(r rune) rune {
			if isLetter(r) || '0' <= r && r <= '9' {
				return r
			}
			return '_'
		}, name)
		if name == "" || !isLetter(rune(name[0])) {
			name = "x" + name
		}
		return name[:min(len(name), longest)]
	}
	first := map[string]int{}
	for i, name := range slices.Backward(v.Fields) {
		if name == valid(name) {
			first[name] = i
		}
	}
	for i, name := range v.Fields {
		stem := valid(name)
		name = stem
		for n := 1; ; n++ {
			if owner, taken := first[name]; !taken || owner == i {
				break
			}
			suffix := fmt.Sprint("_", n)
			name = stem[:min(len(stem), longest-len(suffix))] + suffix
		}
		v.Fields[i], first[name] = name, i
	}
	return v
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// Encoding is how a program holds its characters.
type Encoding int

// The encodings, each of which is the size of its unit.
const (
	UTF8  Encoding = 1 // Octave's
	UTF16 Encoding = 2 // MATLAB's
)

// text is a row of characters. MATLAB takes a byte that is not UTF-8 as Latin-1.
func (e Encoding) text(s string) *Value {
	cells := nd.From([]byte(s))
	if e == UTF16 {
		var units []uint16
		for len(s) > 0 {
			r, n := utf8.DecodeRuneInString(s)
			if n == 1 {
				r = rune(s[0])
			}
			units, s = utf16.AppendRune(units, r), s[n:]
		}
		cells = nd.From(units)
	}
	return held(Chars, []int64{min(cells.Shape[0], 1), cells.Shape[0]}, cells)
}

// chars is an array of characters that MATLAB saved. In UTF-8 its rows may come
// to differ in length, and are then padded with spaces, as Octave pads them.
func (e Encoding) chars(size []int64, units []uint16) (*Value, error) {
	if e == UTF16 {
		return held(Chars, size, nd.From(units)), nil
	} else if len(units) == 0 {
		return held(Chars, size, nd.From([]byte{})), nil
	}
	rows, cols := int(size[0]), int(size[1])
	lines, width := make([][]byte, len(units)/cols), 0
	for i := range lines {
		line := make([]uint16, cols)
		for col := range line {
			line[col] = units[(i/rows*cols+col)*rows+i%rows]
		}
		runes := utf16.Decode(line)
		if !slices.Equal(utf16.Encode(runes), line) {
			return nil, format.Unsupportedf("a row of its text holds half of a UTF-16 pair, which UTF-8 cannot")
		}
		lines[i] = []byte(string(runes))
		width = max(width, len(lines[i]))
	}
	out := bytes.Repeat([]byte{' '}, len(lines)*width)
	for i, line := range lines {
		for col, b := range line {
			out[(i/rows*width+col)*rows+i%rows] = b
		}
	}
	return held(Chars, slices.Concat([]int64{size[0], int64(width)}, size[2:]), nd.From(out)), nil
}

// numberType is the type in which MATLAB holds every value of t.
func numberType(t nd.Type) (_ nd.Type, ok bool) {
	switch t.Kind {
	case nd.Bool, nd.Int, nd.Uint:
		return nd.Type{Kind: t.Kind, Size: t.Size}, true
	case nd.Float:
		return nd.Type{Kind: t.Kind, Size: max(t.Size, 4)}, t.Size <= 8
	case nd.Complex:
		return nd.Type{Kind: t.Kind, Size: max(t.Size, 8)}, t.Size <= 16
	}
	return t, false
}

// of shows cells that are in memory. Records are a struct of columns, and text
// and lists are a cell array, or for a scalar the value itself.
func (e Encoding) of(cells nd.Array) (*Value, error) {
	t, size := cells.Type, sizeOf(cells.Shape)
	if number, ok := numberType(t); ok {
		cells, err := cells.Convert(number)
		return held(Numbers, size, cells), err
	}
	switch t.Kind {
	case nd.Vector:
		cells, err := cells.Convert(t)
		if err != nil {
			return nil, err
		}
		cells.Type, cells.Shape = t.Unfold(cells.Shape)
		cells.Strides = cells.Shape.Strides(cells.Type.Size)
		return e.of(cells)
	case nd.Record:
		v := record()
		for _, f := range t.Fields {
			column, err := e.of(cells.Member(f))
			if err != nil {
				return nil, fmt.Errorf("field %q: %w", f.Name, err)
			}
			v.set(f.Name, column)
		}
		return v.nameFields(), nil
	case nd.Bytes, nd.Runes, nd.String, nd.JSON, nd.Ref, nd.List, nd.Opaque:
		v := &Value{Kind: Cell, Size: size}
		for cell := range cells.Cells() {
			item, err := e.element(cells.Value(cell))
			if err != nil || len(cells.Shape) == 0 {
				return item, err
			}
			v.add(item)
		}
		return v, nil
	}
	return nil, format.Unsupportedf("MATLAB has no class for the type %v; copy it as another", t)
}

func (e Encoding) element(value any) (*Value, error) {
	switch value := value.(type) {
	case string:
		return e.text(value), nil
	case []byte:
		return e.of(nd.From(value))
	}
	return e.of(value.(nd.Array))
}
