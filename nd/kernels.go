package nd

import (
	"math"
	"math/bits"
	"slices"

	"github.com/x448/float16"

	"github.com/ndslab/ndslab/internal/recast"
)

// The portable kernels. Each has a twin in kernels_amd64.s for whole vectors.

// narrowGo rounds src into dst, and reports whether any result is infinite.
func narrowGo(dst []float32, src []float64) (infinite bool) {
	for i, v := range src {
		dst[i] = float32(v)
		infinite = infinite || math.Float32bits(dst[i])<<1 == 0xff<<24
	}
	return infinite
}

func widenGo(dst []float64, src []float32) {
	for i, v := range src {
		dst[i] = float64(v)
	}
}

// narrowToHalvesGo is narrowGo for float16.
func narrowToHalvesGo(dst []float16.Float16, src []float32) (infinite bool) {
	for i, v := range src {
		dst[i] = float16.Fromfloat32(v)
		infinite = infinite || dst[i].IsInf(0)
	}
	return infinite
}

func widenHalvesGo(dst []float32, src []float16.Float16) {
	for i, v := range src {
		dst[i] = v.Float32()
	}
}

// floatCountsGo converts detector counts, the commonest integers to be read as floats.
func floatCountsGo(dst []float32, src []uint16) {
	for i, v := range src {
		dst[i] = float32(v)
	}
}

// moveRowsGo copies rows of n bytes.
func moveRowsGo(dst, src run, rows axis, n int64) {
	for range rows.n {
		copy(dst.bytes(n), src.bytes(n))
		dst.at, src.at = dst.at+rows.dst, src.at+rows.src
	}
}

// swapGo copies words, and reverses the bytes of each. dst may be src.
func swapGo(dst, src []byte, size int) {
	switch size {
	case 2:
		reverseEach(recast.Slice[uint16](dst), recast.Slice[uint16](src), bits.ReverseBytes16)
	case 4:
		reverseEach(recast.Slice[uint32](dst), recast.Slice[uint32](src), bits.ReverseBytes32)
	case 8:
		reverseEach(recast.Slice[uint64](dst), recast.Slice[uint64](src), bits.ReverseBytes64)
	default:
		for word := range slices.Chunk(dst[:copy(dst, src)], size) {
			slices.Reverse(word)
		}
	}
}

func reverseEach[T any](dst, src []T, reverse func(T) T) {
	for i, w := range src {
		dst[i] = reverse(w)
	}
}
