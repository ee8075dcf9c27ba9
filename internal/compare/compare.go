// Package compare finds where the values of two arrays differ, whatever types they have.
package compare

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/cmplx"
	"reflect"
	"slices"

	"github.com/ndslab/ndslab/nd"
)

// Tolerance lets numbers a and b count as equal if |a-b| <= Absolute + Relative*|b|.
type Tolerance struct{ Relative, Absolute float64 }

// Result is how many cells differ, and the first that does in C order.
type Result struct {
	Count  int64
	First  []int64
	Values [2]string
}

// Add takes in the result for other cells of the same arrays.
func (r *Result) Add(other Result) {
	count := r.Count + other.Count
	if r.Count == 0 || other.Count > 0 && slices.Compare(other.First, r.First) < 0 {
		*r = other
	}
	r.Count = count
}

// Describe words the result for arrays of a shape. It is empty if they are the same.
func (r Result) Describe(shape nd.Shape) string {
	switch {
	case r.Count == 0:
		return ""
	case len(shape) == 0:
		return fmt.Sprintf("%s against %s", r.Values[0], r.Values[1])
	}
	return fmt.Sprintf("%d of %d cells differ, the first at %v: %s against %s", r.Count, shape.Cells(), nd.Shape(r.First), r.Values[0], r.Values[1])
}

// Comparable reports whether values of the two types can be equal.
func Comparable(a, b nd.Type) bool {
	_, forth := nd.NewCopier(a, b)
	_, back := nd.NewCopier(b, a)
	times := func(t nd.Type) bool {
		return t.Contains(func(t nd.Type) bool { return t.Kind == nd.Time || t.Kind == nd.Duration })
	}
	return (forth == nil || back == nil) && times(a) == times(b)
}

// Cells compares adjacent cells of one shape and of comparable types.
func Cells(a, b nd.Array, tol Tolerance) (r Result) {
	x, _ := a.Bytes()
	y, _ := b.Bytes()
	alike := a.Type.Equal(b.Type) && !a.Type.HasSpans()
	if alike && bytes.Equal(x, y) {
		return r
	}
	differ := func(i int) bool {
		p, q := x[i*a.Type.Size:][:a.Type.Size], y[i*b.Type.Size:][:b.Type.Size]
		return (!alike || !bytes.Equal(p, q)) && !tol.cells(a, b, p, q)
	}
	if quick := tol.numbers(a, b); quick != nil {
		differ = quick
	} else if a.Type.Kind == nd.String && b.Type.Kind == nd.String {
		differ = func(i int) bool { return !bytes.Equal(a.Heap.Get(x[i*nd.SpanSize:]), b.Heap.Get(y[i*nd.SpanSize:])) }
	}
	for i := range int(a.Shape.Cells()) {
		if !differ(i) {
			continue
		}
		if r.Count++; r.Count == 1 {
			r.First = make([]int64, len(a.Shape))
			for axis, stride := range a.Shape.Strides(1) {
				r.First[axis] = int64(i) / stride % a.Shape[axis]
			}
			r.Values = [2]string{show(a, x[i*a.Type.Size:], b.Type), show(b, y[i*b.Type.Size:], a.Type)}
		}
	}
	return r
}

// show words a cell. Beside another type a float32 needs all its digits, or the two may look alike.
func show(a nd.Array, cell []byte, other nd.Type) string {
	value := a.Value(cell)
	switch v := value.(type) {
	case string:
		return fmt.Sprintf("%.80q", v)
	case float32:
		if !a.Type.Equal(other) {
			value = float64(v)
		}
	case complex64:
		if !a.Type.Equal(other) {
			value = complex128(v)
		}
	}
	return fmt.Sprint(value)
}

// numbers compares real numbers that a float64 holds exactly, a batch at a time.
// It is nil for other types. Cells must be asked about in order.
func (tol Tolerance) numbers(a, b nd.Array) func(i int) bool {
	if !nd.Lossless(a.Type, nd.Float64) || !nd.Lossless(b.Type, nd.Float64) {
		return nil
	}
	const batch = 1024
	var wide [2][batch]float64
	widen := func(dst []float64, cells *nd.Array, first int) {
		data, _ := cells.Bytes()
		n := min(batch, cells.Shape.Cells()-int64(first))
		_ = nd.Copy(nd.From(dst[:n]), nd.Wrap(cells.Type, nd.Shape{n}, data[first*cells.Type.Size:])) // all values fit
	}
	return func(i int) bool {
		if i%batch == 0 {
			widen(wide[0][:], &a, i)
			widen(wide[1][:], &b, i)
		}
		x, y := wide[0][i%batch], wide[1][i%batch]
		return !sameFloat(x, y) && !tol.near(math.Abs(x-y), math.Abs(y))
	}
}

func sameFloat(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

func (tol Tolerance) near(distance, size float64) bool {
	return !math.IsInf(distance, 0) && distance > 0 && distance <= tol.Absolute+tol.Relative*size
}

// cells compares one cell of a, p, with one of b, q.
func (tol Tolerance) cells(a, b nd.Array, p, q []byte) bool {
	s, t := a.Type, b.Type
	switch {
	case s.Kind == nd.Nullable || t.Kind == nd.Nullable:
		if nullA, nullB := a.Value(p) == nil, b.Value(q) == nil; nullA || nullB {
			return nullA == nullB
		}
		return tol.cells(present(a), present(b), p, q)
	case s.Kind == nd.Record && t.Kind == nd.Record:
		return !slices.ContainsFunc(s.Fields, func(f nd.Field) bool {
			g, _ := t.Field(f.Name)
			return !tol.cells(a.Member(f), b.Member(g), p[f.Offset:], q[g.Offset:])
		})
	case s.Kind == nd.List || s.Kind == nd.Vector:
		x, y := a.Value(p).(nd.Array), b.Value(q).(nd.Array)
		return slices.Equal(x.Shape, y.Shape) && Cells(x, y, tol).Count == 0
	case s.IsNumber() && t.IsNumber():
		return tol.number(a, b, p, q)
	case s.Kind == nd.String && t.Kind == nd.String:
		return bytes.Equal(a.Heap.Get(p), b.Heap.Get(q))
	case s.Kind == nd.JSON && t.Kind == nd.JSON:
		return sameJSON(a.Heap.Get(p), b.Heap.Get(q))
	}
	// Text, times and raw bytes: one must become the other exactly.
	x, y := scalar(a, p), scalar(b, q)
	if same, err := y.Convert(s); err == nil {
		return reflect.DeepEqual(x.Value(p), same.Value(same.Data))
	}
	return false
}

func present(a nd.Array) nd.Array {
	if a.Type.Kind == nd.Nullable {
		a.Type = *a.Type.Elem
	}
	return a
}

func scalar(a nd.Array, cell []byte) nd.Array {
	return nd.Array{Type: a.Type, Data: cell, Heap: a.Heap}
}

// number compares exactly, which for 64-bit integers and extended floats a float64 cannot.
func (tol Tolerance) number(a, b nd.Array, p, q []byte) bool {
	x, y := a.Value(p), b.Value(q)
	u, v := asComplex(x), asComplex(y)
	if !sameFloat(real(u), real(v)) || !sameFloat(imag(u), imag(v)) {
		return tol.near(cmplx.Abs(u-v), cmplx.Abs(v))
	}
	if m, n := asInteger(x), asInteger(y); m != nil && n != nil {
		distance, _ := m.Sub(m, n).Float64()
		return distance == 0 || tol.near(math.Abs(distance), cmplx.Abs(v))
	}
	if tol != (Tolerance{}) || nd.Lossless(a.Type, nd.Complex128) && nd.Lossless(b.Type, nd.Complex128) {
		return true
	}
	widest := nd.Type{Kind: nd.Complex, Size: 2 * nd.Float128.Size}
	wideA, _ := scalar(a, p).Convert(widest) // it holds every number
	wideB, _ := scalar(b, q).Convert(widest)
	const used = 10 // of an extended float's 16 bytes
	for at, part := range map[int]float64{0: real(u), nd.Float128.Size: imag(u)} {
		if part != 0 && !math.IsNaN(part) && !bytes.Equal(wideA.Data[at:at+used], wideB.Data[at:at+used]) {
			return false
		}
	}
	return true
}

func asComplex(value any) complex128 {
	switch v := reflect.ValueOf(value); {
	case v.CanComplex():
		return v.Complex()
	case v.Kind() != reflect.Bool:
		return complex(v.Convert(reflect.TypeFor[float64]()).Float(), 0)
	case v.Bool():
		return 1
	}
	return 0
}

func asInteger(value any) *big.Int {
	switch v := value.(type) {
	case int64:
		return big.NewInt(v)
	case uint64:
		return new(big.Int).SetUint64(v)
	}
	return nil
}

// sameJSON ignores spacing and the order of members.
func sameJSON(a, b []byte) bool {
	var values [2]any
	for i, text := range [][]byte{a, b} {
		decoder := json.NewDecoder(bytes.NewReader(text))
		if decoder.UseNumber(); decoder.Decode(&values[i]) != nil {
			return bytes.Equal(a, b)
		}
	}
	return reflect.DeepEqual(values[0], values[1])
}
