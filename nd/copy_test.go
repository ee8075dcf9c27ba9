package nd

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func randomSelection(r *rand.Rand, shape Shape) Selection {
	sel := make(Selection, len(shape))
	for i, d := range shape {
		step, start := 1+r.Int64N(3), r.Int64N(d)
		sel[i] = Range{start, 1 + r.Int64N((d-1-start)/step+1), step}
		if r.IntN(4) == 0 {
			sel[i].Start, sel[i].Step = sel[i].Last(), -step
		}
	}
	return sel
}

func TestCopyFollowsAnyStrides(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	types := []Type{Int32, Int64, Float64, Complex128, {Kind: Int, Size: 4, BigEndian: true}, NullableOf(Int32)}
	for range 500 {
		shape := make(Shape, r.IntN(4))
		for i := range shape {
			shape[i] = 1 + r.Int64N([]int64{4, 150}[min(1, 2/len(shape)*r.IntN(2))])
		}
		values := make([]int32, shape.Cells())
		for i := range values {
			values[i] = int32(i)
		}
		whole, err := From(values, shape...).Convert(types[r.IntN(len(types))])
		if err != nil {
			t.Fatal(err)
		}
		sel, order := randomSelection(r, shape), r.Perm(len(shape))
		var want []int32
		for c := range From(values, shape...).Slice(sel).Transpose(order).Cells() {
			want = append(want, *cell[int32](c))
		}
		moved, err := whole.Slice(sel).Transpose(order).Convert(types[r.IntN(len(types))])
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Values[int32](moved); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v%v in order %v as %v: got %v, %v; want %v", whole, sel, order, moved.Type, got, err, want)
		}
	}
}

func TestIntegersFitOrFail(t *testing.T) {
	integers := []Type{Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64}
	holds := func(t Type, v *big.Int) bool {
		if v.Sign() < 0 {
			return t.Kind == Int && new(big.Int).Not(v).BitLen() <= t.digits()
		}
		return v.BitLen() <= t.digits()
	}
	for _, power := range []uint{0, 7, 8, 15, 16, 31, 32, 63, 64} {
		for _, d := range [][2]int64{{1, -1}, {1, 0}, {-1, 0}, {-1, -1}} {
			v := new(big.Int).Lsh(big.NewInt(d[0]), power)
			v.Add(v, big.NewInt(d[1]))
			start := Scalar(v.Int64())
			if v.IsUint64() {
				start = Scalar(v.Uint64())
			} else if !v.IsInt64() {
				continue
			}
			for _, from := range append(integers, Float128) {
				src, err := start.Convert(from)
				if (err == nil) != (from.Kind == Float || holds(from, v)) {
					t.Fatalf("%v as %v: %v", v, from, err)
				}
				for _, to := range integers {
					if err != nil {
						break
					}
					got, err := src.Convert(to)
					if err == nil {
						got, _ = got.Convert(start.Type)
					}
					if errors.Is(err, ErrConvert) == holds(to, v) || err == nil && !slices.Equal(got.Data, start.Data) {
						t.Errorf("%v from %v to %v: %v, %v", v, from, to, got.Data, err)
					}
				}
			}
		}
	}
}

func TestConvert(t *testing.T) {
	as := func(a Array, t Type) Array { a.Type = t; return a }
	seconds, millis := Type{Kind: Time, Size: 8, Unit: "s"}, Type{Kind: Time, Size: 8, Unit: "ms"}
	enum := func(name string) Type { return Type{Kind: Int, Size: 1, Labels: []Label{{name, 1}}} }
	const fails = "fails"
	for _, c := range []struct {
		from Array
		to   Type
		want any
	}{
		{Scalar(1e300), Float32, fails},
		{Scalar(math.Inf(-1)), Float32, float32(math.Inf(-1))},
		{Scalar(complex(1, 1e300)), Complex64, fails},
		{Scalar(complex(1.5, -2)), Complex64, complex64(complex(1.5, -2))},
		{Scalar(complex(1, 2)), Float64, fails},
		{Scalar(complex(3, 0)), Int8, int64(3)},
		{Scalar(int16(-3)), Complex64, complex64(-3)},
		{Scalar(math.NaN()), Int32, fails},
		{Scalar(-0.9), Uint8, uint64(0)},
		{Scalar(256.0), Uint8, fails},
		{Scalar(math.Ldexp(1, 63)), Int64, fails},
		{Scalar(65520.0), Float16, fails},
		{Scalar(1 + 1.0/2048 + 1e-12), Float16, float32(1 + 1.0/1024)}, // rounding twice would give 1
		{Scalar(-0.1), Float128, -0.1},
		{Scalar(int8(2)), Boolean, fails},
		{Scalar(true), Float64, 1.0},
		{Scalar("héllo"), Type{Kind: Bytes, Size: 5}, fails},
		{Scalar("héllo"), Type{Kind: Runes, Size: 24, BigEndian: true}, "héllo"},
		{Scalar("1"), Int8, fails},
		{Wrap(RecordOf(Field{Name: "Re", Type: Float32}, Field{Name: "Im", Type: Float32}), nil, Scalar(complex64(1+2i)).Data), Complex128, 1 + 2i},
		{as(Scalar(int64(2)), seconds), millis, Ticks{2000, millis}},
		{as(Scalar(int64(2001)), millis), seconds, fails},
		{as(Scalar(int64(NaT)), millis), seconds, Ticks{NaT, seconds}},
		{as(Scalar(int8(1)), enum("on")), enum("off"), fails},
		{New(NullableOf(Int8), nil), Int8, fails},
		{New(NullableOf(Int8), nil), NullableOf(Float32), nil},
	} {
		got, err := c.from.Convert(c.to)
		if c.want == fails {
			if !errors.Is(err, ErrConvert) {
				t.Errorf("%v to %v: got %v, want ErrConvert", c.from.Type, c.to, err)
			}
		} else if err != nil || !reflect.DeepEqual(got.Value(got.Data), c.want) {
			t.Errorf("%v to %v: got %v, %v; want %v", c.from.Type, c.to, got.Value(got.Data), err, c.want)
		}
	}
}

func TestRecordsMatchByNameAndKeepNestedSpans(t *testing.T) {
	from := RecordOf(Field{Name: "n", Type: Int16}, Field{Name: "tags", Type: ListOf(Text)})
	src := New(from, Shape{1})
	src.Data[0] = 7
	tags := make([]byte, 2*SpanSize)
	src.Heap.Put(tags, []byte("a"))
	src.Heap.Put(tags[SpanSize:], []byte("bc"))
	src.Heap.Put(src.Data[2:], tags)

	dst, err := src.Convert(RecordOf(Field{Name: "tags", Type: ListOf(Text)}, Field{Name: "n", Type: Float64}))
	if err != nil {
		t.Fatal(err)
	}
	values := dst.Value(dst.Data).([]any)
	got, _ := Values[string](values[0].(Array))
	if !cmp.Equal(got, []string{"a", "bc"}) || values[1] != 7.0 {
		t.Errorf("got %q and %v", got, values[1])
	}
	if _, err := src.Convert(RecordOf(Field{Name: "n", Type: Int16})); !errors.Is(err, ErrConvert) {
		t.Errorf("dropping a member: %v", err)
	}
}

func TestLossless(t *testing.T) {
	for _, c := range []struct {
		from, to Type
		want     bool
	}{
		{Complex64, Complex128, true}, {Complex128, Complex64, false}, {Float32, Complex64, true},
		{Int32, Float32, false}, {Uint16, Float32, true}, {Int8, Uint64, false}, {Uint8, Int8, false},
		{Uint8, Int16, true}, {Float16, Int64, false}, {Int64, Float64, false}, {Boolean, Int8, true},
	} {
		if got := Lossless(c.from, c.to); got != c.want {
			t.Errorf("Lossless(%v, %v) = %v", c.from, c.to, got)
		}
	}
}

func TestGoroutinesCopyTextIntoOneHeap(t *testing.T) {
	const rows, cols = 40, 50
	dst, want := New(Text, Shape{rows, cols}), make([]string, rows*cols)
	for i := range want {
		want[i] = strings.Repeat(string(rune('a'+i%26)), i%9)
	}
	var copies sync.WaitGroup
	for row := range int64(rows) {
		src := From(want[row*cols:][:cols], 1, cols)
		if row%3 == 0 { // these add to the heap value by value
			src, _ = src.Convert(Type{Kind: Bytes, Size: 8})
		}
		copies.Go(func() {
			if err := Copy(dst.Slice(Selection{Between(row, row+1), Between(0, cols)}), src); err != nil {
				t.Error(err)
			}
		})
	}
	copies.Wait()
	if got, err := Values[string](dst); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}
