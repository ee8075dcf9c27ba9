package nd

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomView is a view of some shape into a larger array of noise, with its axes in any order and direction.
func randomView(r *rand.Rand, t Type, shape Shape) Array {
	order, whole, sel := r.Perm(len(shape)), make(Shape, len(shape)), make(Selection, len(shape))
	for i, axis := range order {
		step, start := []int64{1, 1, 2, 3}[r.IntN(4)], r.Int64N(2)
		sel[axis] = Range{start, shape[i], step}
		whole[axis] = sel[axis].Last() + 1 + r.Int64N(2)
		if axis == len(shape)-1 && shape.Cells() < 500 && r.IntN(4) == 0 {
			whole[axis] = (whole[axis]/1024 + 1) * 1024 // crowded
		}
		if r.IntN(5) == 0 {
			sel[axis].Start, sel[axis].Step = sel[axis].Last(), -step
		}
	}
	a := New(t, whole)
	_, _ = rand.NewChaCha8([32]byte{byte(r.Uint32())}).Read(a.Data)
	return a.Slice(sel).Transpose(order)
}

func randomShape(r *rand.Rand) Shape {
	shape := Shape{1 + r.Int64N(150), 1 + r.Int64N([]int64{5, 80}[r.IntN(2)]), 1 + r.Int64N(3)}[:1+r.IntN(3)]
	r.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return shape
}

func TestCopyMovesItemsOfAnySizeAndNothingElse(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for round := range 1200 {
		cell, shape := Type{Kind: Bytes, Size: 1 + round%40}, randomShape(r)
		dst, src := randomView(r, cell, shape), randomView(r, cell, shape)
		if r.IntN(5) == 0 {
			src.Strides[r.IntN(len(shape))] = 0
		}
		want := dst
		want.Data = slices.Clone(dst.Data)
		values := slices.Collect(src.Cells())
		for to := range want.Cells() {
			copy(to, values[0])
			values = values[1:]
		}
		if err := Copy(dst, src); err != nil || !bytes.Equal(dst.Data, want.Data) {
			t.Fatalf("%v of %v, from strides %v to %v: %v", shape, cell, src.Strides, dst.Strides, err)
		}
	}
}

func TestCopyConvertsShortRowsAndNothingElse(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		shape := randomShape(r)
		dst, src := randomView(r, Int64, shape), randomView(r, Int16, shape)
		want := dst
		want.Data = slices.Clone(dst.Data)
		values := slices.Collect(src.Cells())
		for to := range want.Cells() {
			*cell[int64](to) = int64(*cell[int16](values[0]))
			values = values[1:]
		}
		if err := Copy(dst, src); err != nil || !bytes.Equal(dst.Data, want.Data) {
			t.Fatalf("%v, from strides %v to %v: %v", shape, src.Strides, dst.Strides, err)
		}
	}
}

func TestCopyPanicsRatherThanLeaveItsData(t *testing.T) {
	whole := New(Int32, Shape{40, 40})
	for name, view := range map[string]Array{
		"past the end":     {Data: whole.Data[:len(whole.Data)-1], Offset: 4, Strides: []int64{160, 8}},
		"before the start": {Data: whole.Data, Offset: 39 * 160, Strides: []int64{-164, 8}},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if recover() == nil {
					t.Error("no panic")
				}
			}()
			view.Type, view.Shape = Int32, Shape{40, 20}
			_ = Copy(view, New(Int32, view.Shape))
		})
	}
}

func BenchmarkCopy(b *testing.B) {
	for _, c := range []struct {
		from, to Type
		shape    Shape
		step     int64
		order    []int
	}{
		{Uint8, Uint8, Shape{2000, 48}, 4, []int{0, 1}},
		{Int16, Float32, Shape{20000, 5}, 2, []int{0, 1}},
		{Uint8, Uint8, Shape{3, 100000}, 1, []int{1, 0}},
		{Float32, Float32, Shape{1024, 1024}, 1, []int{1, 0}},
	} {
		sel := c.shape.All()
		sel[1].Count, sel[1].Step = (c.shape[1]-1)/c.step+1, c.step
		src := New(c.from, c.shape).Slice(sel).Transpose(c.order)
		dst := New(c.to, src.Shape)
		b.Run(fmt.Sprint(c), func(b *testing.B) {
			b.SetBytes(int64(len(dst.Data)))
			for b.Loop() {
				if err := Copy(dst, src); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
