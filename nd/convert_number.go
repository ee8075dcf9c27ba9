package nd

import (
	"math"
	"math/bits"
	"sync"

	"github.com/ndslab/ndslab/internal/recast"
)

// dense converts adjacent numbers in the machine's byte order. It returns the
// index of one that does not fit, or -1.
type dense func(dst, src []byte) int

// batchBytes is the size of the buffers that strided and swapped numbers pass
// through; two of them stay in the first-level cache.
const batchBytes = 8 << 10

var batches = sync.Pool{New: func() any { return new([2][batchBytes]byte) }}

// part is the type of each half of a complex number, and any other type itself.
func (t Type) part() Type {
	if t.Kind == Complex {
		t.Kind, t.Size = Float, t.Size/2
	}
	return t
}

func compileNumber(to, from Type) kernel {
	general := throughBatches(to, from, denseNumber(to, from))
	if to.Kind != from.Kind || to.Size != from.Size || to.swapped() == from.swapped() {
		return general
	}
	size, word := int64(to.Size), to.part().Size
	return func(dst, src run, n int64, h heaps) error {
		if dst.step != size || src.step != size {
			return general(dst, src, n, h)
		}
		swap(dst.bytes(n*size), src.bytes(n*size), word)
		return nil
	}
}

// convertNumbers is eachRun for a kernel of numbers. It lays short rows end to end, since a run is slow to start.
func convertNumbers(dst, src Array, k kernel) error {
	const longRow = 64
	var room [8]axis
	toSize, fromSize := int64(dst.Type.Size), int64(src.Type.Size)
	return eachPlane(dst.start(), src.start(), appendLoops(room[:0], &dst, &src), 0, func(dst, src run, rows axis, n int64) error {
		if n > longRow || rows.n == 1 {
			return k.eachRow(dst, src, rows, n, heaps{})
		}
		room := batches.Get().(*[2][batchBytes]byte)
		defer batches.Put(room)
		in, out := runOf(room[0][:], fromSize), runOf(room[1][:], toSize)
		for left := rows.n; left > 0; {
			m := min(left, batchBytes/(n*max(toSize, fromSize)))
			movePlane(in, src, axis{m, n * fromSize, rows.src}, n, fromSize)
			if err := k(out, in, m*n, heaps{}); err != nil {
				return err
			}
			movePlane(dst, out, axis{m, rows.dst, n * toSize}, n, toSize)
			dst.at, src.at, left = dst.at+m*rows.dst, src.at+m*rows.src, left-m
		}
		return nil
	})
}

// throughBatches makes a kernel for any strides and byte orders out of convert.
func throughBatches(to, from Type, convert dense) kernel {
	toSize, fromSize := int64(to.Size), int64(from.Size)
	checked := func(out, in []byte) error {
		if bad := convert(out, in); bad >= 0 {
			return unfit(Array{Type: from.Native()}.Value(in[bad*from.Size:]), to)
		}
		return nil
	}
	native := !from.swapped() && !to.swapped()
	return func(dst, src run, n int64, _ heaps) error {
		gather, scatter := src.step != fromSize, dst.step != toSize
		if native && (n == 1 || !gather && !scatter) {
			return checked(dst.bytes(n*toSize), src.bytes(n*fromSize))
		}
		room := batches.Get().(*[2][batchBytes]byte)
		defer batches.Put(room)
		for n > 0 {
			m := min(n, batchBytes/max(toSize, fromSize))
			in, out := room[0][:m*fromSize], room[1][:m*toSize]
			if gather {
				move(runOf(in, fromSize), src, m, fromSize)
			} else {
				in = src.bytes(m * fromSize)
			}
			if from.swapped() {
				swap(room[0][:], in, from.part().Size)
				in = room[0][:len(in)]
			}
			if !scatter {
				out = dst.bytes(m * toSize)
			}
			if err := checked(out, in); err != nil {
				return err
			}
			if to.swapped() {
				swap(out, out, to.part().Size)
			}
			if scatter {
				move(dst, runOf(out, toSize), m, toSize)
			}
			dst, src, n = dst.skip(m), src.skip(m), n-m
		}
		return nil
	}
}

func denseNumber(to, from Type) dense {
	switch {
	case to.Kind == from.Kind && to.Size == from.Size:
		return func(dst, src []byte) int { copy(dst, src); return -1 }
	case to.Kind == Complex && from.Kind == Complex:
		halves := denseNumber(to.part(), from.part())
		return func(dst, src []byte) int { return halves(dst, src) >> 1 }
	case to.Kind == Complex || from.Kind == Complex:
		return realPart(to, from)
	case isExtended(to) || isExtended(from):
		return denseExtended(to, from)
	case to.Kind == Bool || from.Kind == Bool:
		return denseBool(to, from)
	case isHalf(to) || isHalf(from):
		return denseHalf(to, from)
	case to.Kind == Float && from.Kind == Float && to.Size == 4:
		return narrowFloats
	case to.Kind == Float && from.Kind == Float:
		return func(dst, src []byte) int { widen(recast.Slice[float64](dst), recast.Slice[float32](src)); return -1 }
	case to.Kind == Float && to.Size == 4 && from.Kind == Uint && from.Size == 2:
		return func(dst, src []byte) int {
			floatCounts(recast.Slice[float32](dst), recast.Slice[uint16](src))
			return -1
		}
	}
	return [...]func(to, from Type) dense{
		fromNumber[int8], fromNumber[int16], fromNumber[int32], fromNumber[int64],
		fromNumber[uint8], fromNumber[uint16], fromNumber[uint32], fromNumber[uint64],
		fromNumber[float32], fromNumber[float64],
	}[machineIndex(from)](to, from)
}

// through converts by way of a third type.
func through(middle, to, from Type) dense {
	return chain(denseNumber(middle, from), middle, to, from)
}

// chain is through with its first step given.
func chain(first dense, middle, to, from Type) dense {
	second := denseNumber(to, middle)
	toSize, middleSize, fromSize := to.Size, middle.Size, from.Size
	return func(dst, src []byte) int {
		room := batches.Get().(*[2][batchBytes]byte)
		defer batches.Put(room)
		for done, n := 0, len(src)/fromSize; done < n; {
			m := min(n-done, batchBytes/middleSize)
			between := room[0][:m*middleSize]
			bad := first(between, src[done*fromSize:][:m*fromSize])
			if bad < 0 {
				bad = second(dst[done*toSize:][:m*toSize], between)
			}
			if bad >= 0 {
				return done + bad
			}
			done += m
		}
		return -1
	}
}

// denseBool converts to or from bools. Only 0 and 1 fit in one.
func denseBool(to, from Type) dense {
	switch {
	case from.Kind == Bool && to.Kind == Uint && to.Size == 1:
		return func(dst, src []byte) int {
			for i, v := range src {
				dst[i] = min(v, 1)
			}
			return -1
		}
	case from.Kind == Bool:
		return through(Uint8, to, from)
	case from.Kind != Float || from.Size != 8:
		return through(Float64, to, from)
	}
	return func(dst, src []byte) int {
		for i, v := range recast.Slice[float64](src) {
			b := byte(math.Float64bits(v) >> 52 & 1) // as the exponent of 1 is odd
			if float64(b) != v {
				return i
			}
			dst[i] = b
		}
		return -1
	}
}

type machineNumber interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// machineIndex is t's place in the list of machineNumber.
func machineIndex(t Type) int {
	return [...]int{Int: 0, Uint: 4, Float: 6}[t.Kind] + bits.TrailingZeros(uint(t.Size))
}

func fromNumber[S machineNumber](to, from Type) dense {
	return [...]func(to, from Type) dense{
		between[int8, S], between[int16, S], between[int32, S], between[int64, S],
		between[uint8, S], between[uint16, S], between[uint32, S], between[uint64, S],
		between[float32, S], between[float64, S],
	}[machineIndex(to)](to, from)
}

func between[D, S machineNumber](to, from Type) dense {
	if to.Kind == Float || Lossless(from, to) {
		return func(dst, src []byte) int {
			in := recast.Slice[S](src)
			out := recast.Slice[D](dst)[:len(in)]
			for i, v := range in {
				out[i] = D(v)
			}
			return -1
		}
	}
	lo, hi := 0.0, math.Ldexp(1, to.digits())
	if to.Kind == Int {
		lo = -hi
	}
	floats := from.Kind == Float
	return func(dst, src []byte) int {
		in := recast.Slice[S](src)
		out := recast.Slice[D](dst)[:len(in)]
		for i, v := range in {
			d := D(v)
			if floats {
				if whole := math.Trunc(float64(v)); !(whole >= lo && whole < hi) {
					return i
				}
			} else if S(d) != v || (d < 0) != (v < 0) {
				return i
			}
			out[i] = d
		}
		return -1
	}
}

func narrowFloats(dst, src []byte) int {
	out, in := recast.Slice[float32](dst), recast.Slice[float64](src)
	if !narrow(out, in) {
		return -1
	}
	for i, v := range in {
		if math.IsInf(float64(out[i]), 0) && !math.IsInf(v, 0) {
			return i
		}
	}
	return -1
}

// realPart converts between real and complex numbers. An imaginary part other
// than zero does not fit in a real number.
func realPart(to, from Type) dense {
	part := to.part()
	if from.Kind == Complex {
		part = from.part()
	}
	size := int64(part.Size)
	switch {
	case to.Kind == Complex && from.Kind == Float && from.Size == part.Size:
		return func(dst, src []byte) int {
			clear(dst)
			move(runOf(dst, 2*size), runOf(src, size), int64(len(src))/size, size)
			return -1
		}
	case from.Kind == Complex && to.Kind == Float && to.Size == part.Size:
		return func(dst, src []byte) int {
			n := int64(len(src)) / (2 * size)
			for i := range n {
				if real64(src[(2*i+1)*size:][:size]) != 0 {
					return int(i)
				}
			}
			move(runOf(dst, size), runOf(src, 2*size), n, size)
			return -1
		}
	}
	return through(part, to, from)
}
