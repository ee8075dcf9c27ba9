package nd

import (
	"fmt"
	"iter"
	"slices"
)

// Array is a strided view of cells in memory. Its methods make other views of
// the same memory; only [Copy] and [Array.Convert] move cells.
type Array struct {
	Type    Type
	Shape   Shape
	Data    []byte
	Offset  int64   // where in Data the first cell lies
	Strides []int64 // the bytes from a cell to the next along each axis
	Heap    *Heap   // set if Type has spans
}

// New makes a C-order array of zeros. The caller vouches for its size.
func New(t Type, shape Shape) Array { return Wrap(t, shape, make([]byte, shape.Bytes(t.Size))) }

// Wrap views data as a C-order array, with a new heap if the type needs one.
func Wrap(t Type, shape Shape, data []byte) Array {
	a := Array{Type: t, Shape: shape, Data: data, Strides: shape.Strides(t.Size)}
	if t.HasSpans() {
		a.Heap = new(Heap)
	}
	return a
}

// Check reports an array whose cells do not all lie within Data.
func (a Array) Check() error {
	if err := a.Shape.Check(); err != nil {
		return err
	}
	switch {
	case a.Type.Kind == Invalid:
		return fmt.Errorf("an array of shape %v has no type", a.Shape)
	case len(a.Strides) != len(a.Shape):
		return fmt.Errorf("an array of shape %v has %d strides", a.Shape, len(a.Strides))
	case a.Heap == nil && a.Type.HasSpans():
		return fmt.Errorf("an array of %v has no heap", a.Type)
	case a.Shape.Cells() == 0:
		return nil
	}
	size := int64(len(a.Data))
	lo, hi := a.Offset, a.Offset+int64(a.Type.Size)
	for i, stride := range a.Strides {
		reach := min(Shape{a.Shape[i] - 1, max(stride, -stride)}.Cells(), size+1)
		if stride < 0 {
			lo -= reach
		} else {
			hi += reach
		}
	}
	if lo < 0 || hi > size {
		return fmt.Errorf("%d bytes do not hold an array of %v with shape %v", size, a.Type, a.Shape)
	}
	return nil
}

// Bytes is the array's memory; ok is false unless its cells are adjacent and in C order.
func (a Array) Bytes() (data []byte, ok bool) {
	if a.Shape.Cells() == 0 {
		return nil, true
	}
	n := int64(a.Type.Size)
	for i := len(a.Shape) - 1; i >= 0; i-- {
		if a.Shape[i] != 1 && a.Strides[i] != n {
			return nil, false
		}
		n *= a.Shape[i]
	}
	return a.Data[a.Offset : a.Offset+n], true
}

// Slice views the selected cells. The selection must pass [Selection.Check].
func (a Array) Slice(sel Selection) Array {
	n := len(sel)
	both := make([]int64, 2*n)
	for i, r := range sel {
		a.Offset += r.Start * a.Strides[i]
		both[i], both[n+i] = r.Count, r.Step*a.Strides[i]
	}
	a.Shape, a.Strides = both[:n:n], both[n:]
	return a
}

// Transpose reorders the axes: the result's axis i is a's axis order[i].
func (a Array) Transpose(order []int) Array {
	shape, strides := make(Shape, len(order)), make([]int64, len(order))
	for i, axis := range order {
		shape[i], strides[i] = a.Shape[axis], a.Strides[axis]
	}
	a.Shape, a.Strides = shape, strides
	return a
}

// Member views one member of a record, or the value of a Nullable.
func (a Array) Member(f Field) Array {
	a.Type = f.Type
	a.Offset += int64(f.Offset)
	return a
}

// Refit adds and drops axes of length 1 to give a the shape; ok is false if
// that is not enough.
func (a Array) Refit(shape Shape) (_ Array, ok bool) {
	if slices.Equal(a.Shape, shape) {
		return a, true
	}
	strides := make([]int64, len(shape))
	j := 0
	for i, d := range shape {
		if d == 1 {
			continue
		}
		for j < len(a.Shape) && a.Shape[j] == 1 {
			j++
		}
		if j == len(a.Shape) || a.Shape[j] != d {
			return a, false
		}
		strides[i] = a.Strides[j]
		j++
	}
	ok = a.Shape[j:].Cells() == 1
	a.Shape, a.Strides = shape, strides
	return a, ok
}

// Broadcast repeats a to fill the shape, by NumPy's rules for assignment.
func (a Array) Broadcast(shape Shape) (Array, error) {
	strides := make([]int64, len(shape))
	for j, d := range a.Shape {
		i := j + len(shape) - len(a.Shape)
		if i >= 0 && d == shape[i] {
			strides[i] = a.Strides[j]
		} else if d != 1 {
			return a, fmt.Errorf("data of shape %v does not fit shape %v", a.Shape, shape)
		}
	}
	a.Shape, a.Strides = shape, strides
	return a, nil
}

// Cells yields the bytes of each cell in C order. They share the array's memory.
func (a Array) Cells() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		size := int64(a.Type.Size)
		index := make([]int64, len(a.Shape))
		for left, at := a.Shape.Cells(), a.Offset; left > 0 && yield(a.Data[at:at+size]); left-- {
			for i := len(index) - 1; i >= 0; i-- {
				at += a.Strides[i]
				if index[i]++; index[i] < a.Shape[i] {
					break
				}
				at -= index[i] * a.Strides[i]
				index[i] = 0
			}
		}
	}
}
