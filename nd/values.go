package nd

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/recast"
)

// Element is a Go type that an array's cells can be read as or made from.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		float32 | float64 | complex64 | complex128 | string
}

// TypeOf is the Type for T.
func TypeOf[T Element]() Type {
	var zero T
	t := Type{Size: int(unsafe.Sizeof(zero))}
	switch any(zero).(type) {
	case bool:
		t.Kind = Bool
	case int8, int16, int32, int64:
		t.Kind = Int
	case uint8, uint16, uint32, uint64:
		t.Kind = Uint
	case float32, float64:
		t.Kind = Float
	case complex64, complex128:
		t.Kind = Complex
	case string:
		return Text
	}
	return t
}

// From views values as a C-order array; strings are copied. With no shape it has one axis.
func From[T Element](values []T, shape ...int64) Array {
	if shape == nil {
		shape = Shape{int64(len(values))}
	}
	texts, ok := any(values).([]string)
	if !ok {
		return Wrap(TypeOf[T](), shape, recast.Slice[byte](values))
	}
	a := Wrap(Text, shape, make([]byte, len(texts)*SpanSize))
	for i, text := range texts {
		a.Heap.Put(a.Data[i*SpanSize:], []byte(text))
	}
	return a
}

// Scalar is an array of one value and no axes.
func Scalar[T Element](value T) Array { return From([]T{value}, Shape{}...) }

// Values is a's cells in C order, converted to T. It shares a's memory where it can.
func Values[T Element](a Array) ([]T, error) {
	data, ok := a.Bytes()
	if t := TypeOf[T](); !ok || !a.Type.Equal(t) {
		var err error
		if a, err = a.Convert(t); err != nil {
			return nil, err
		}
		data = a.Data
	}
	if a.Shape.Cells() == 0 {
		return []T{}, nil
	} else if a.Type.Kind != String {
		return recast.Slice[T](data), nil
	}
	texts := make([]string, 0, a.Shape.Cells())
	for cell := range a.Cells() {
		texts = append(texts, string(a.Heap.Get(cell)))
	}
	return any(texts).([]T), nil
}

// Value decodes one of a's cells, as [Array.Cells] yields them:
//
//	Bool                            bool
//	Int, Uint                       int64, uint64
//	Float, Complex                  float32 or float64, complex64 or complex128
//	Time, Duration                  Ticks
//	Bytes, Runes, String, JSON, Ref string
//	Opaque                          []byte
//	List, Vector                    Array
//	Record                          []any, in the order of its Fields
//	Nullable                        nil, or the value
//
// Extended floats are rounded to 64 bits.
func (a Array) Value(cell []byte) any {
	t := a.Type
	cell = cell[:t.Size]
	if t.swapped() && t.Kind != Runes {
		cell = slices.Clone(cell)
		swap(cell, cell, t.part().Size)
	}
	switch t.Kind {
	case Bool, Int, Uint, Float, Complex:
		return number(t, cell)
	case Time, Duration:
		return Ticks{Count: recast.Slice[int64](cell)[0], Type: t}
	case Opaque:
		return cell
	case List:
		items := a.Heap.Get(cell)
		return a.nested(items, Shape{int64(len(items) / max(t.Elem.Size, 1))})
	case Vector:
		return a.nested(cell, t.Dims)
	case Record:
		values := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			values[i] = a.Member(f).Value(cell[f.Offset:])
		}
		return values
	case Nullable:
		if cell[t.Size-1] == 0 {
			return nil
		}
		return a.Member(Field{Type: *t.Elem}).Value(cell)
	}
	text, _ := textOf(t, cell, a.Heap)
	return string(text)
}

func (a Array) nested(data []byte, shape Shape) Array {
	return Array{Type: *a.Type.Elem, Shape: shape, Data: data, Strides: shape.Strides(a.Type.Elem.Size), Heap: a.Heap}
}

func number(t Type, b []byte) any {
	switch t.Kind {
	case Bool:
		return b[0] != 0
	case Int, Uint:
		var wide [8]byte
		copy(wide[8-t.Size:], b)
		if t.Kind == Int {
			return *cell[int64](wide[:]) >> (64 - 8*t.Size)
		}
		return *cell[uint64](wide[:]) >> (64 - 8*t.Size)
	case Float:
		if t.Size <= 4 {
			return float32(real64(b[:t.Size]))
		}
		return real64(b[:t.Size])
	}
	half := t.part()
	v := complex(real64(b[:half.Size]), real64(b[half.Size:t.Size]))
	if half.Size <= 4 {
		return complex64(v)
	}
	return v
}

// real64 reads a float, of as many bytes as b has, in the machine's byte order.
func real64(b []byte) float64 {
	switch len(b) {
	case 2:
		return float64(cell[float16.Float16](b).Float32())
	case 4:
		return float64(*cell[float32](b))
	case 8:
		return *cell[float64](b)
	}
	return loadExtended(b)
}

// String describes the array, not its cells.
func (a Array) String() string { return fmt.Sprintf("%v %v", a.Type, a.Shape) }

// cell points at the T that b starts with. b must hold one.
func cell[T any](b []byte) *T { return (*T)(unsafe.Pointer(unsafe.SliceData(b))) }
