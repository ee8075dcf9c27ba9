//go:build !purego

package nd

import (
	"github.com/x448/float16"
	"golang.org/x/sys/cpu"
)

// whole is how many of n values the vector kernels take, at lanes a step.
func whole(n, lanes int) int {
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return n - n%lanes
}

func narrow(dst []float32, src []float64) bool {
	n := whole(len(src), 8)
	infinite := n > 0 && narrowAVX2(dst[:n], src[:n])
	return narrowGo(dst[n:], src[n:]) || infinite
}

func widen(dst []float64, src []float32) {
	n := whole(len(src), 8)
	if n > 0 {
		widenAVX2(dst[:n], src[:n])
	}
	widenGo(dst[n:], src[n:])
}

// Every processor with AVX2 has the F16C instructions too.
func narrowToHalves(dst []float16.Float16, src []float32) bool {
	n := whole(len(src), 8)
	infinite := n > 0 && narrowToHalvesAVX2(dst[:n], src[:n])
	return narrowToHalvesGo(dst[n:], src[n:]) || infinite
}

func widenHalves(dst []float32, src []float16.Float16) {
	n := whole(len(src), 8)
	if n > 0 {
		widenHalvesAVX2(dst[:n], src[:n])
	}
	widenHalvesGo(dst[n:], src[n:])
}

func floatCounts(dst []float32, src []uint16) {
	n := whole(len(src), 8)
	if n > 0 {
		floatCountsAVX2(dst[:n], src[:n])
	}
	floatCountsGo(dst[n:], src[n:])
}

// moveRows asks for later rows while it copies, because processors foresee only those as long as a page.
func moveRows(dst, src run, rows axis, n int64) {
	const page, ahead = 4096, 2048
	if !cpu.X86.HasAVX2 || n < 32 || n > page {
		moveRowsGo(dst, src, rows, n)
		return
	}
	_, _ = dst.shift(int((rows.n-1)*rows.dst)).bytes(n), src.shift(int((rows.n-1)*rows.src)).bytes(n)
	moveRowsAVX2(&dst.bytes(n)[0], &src.bytes(n)[0], rows, n, ahead/n+1)
}

func swap(dst, src []byte, size int) {
	n := whole(len(src), 32)
	if n > 0 {
		var order [16]byte
		for i := range order {
			order[i] = byte(i ^ (size - 1))
		}
		permuteAVX2(dst[:n], src[:n], &order)
	}
	swapGo(dst[n:], src[n:], size)
}

//go:noescape
func narrowAVX2(dst []float32, src []float64) bool

//go:noescape
func widenAVX2(dst []float64, src []float32)

//go:noescape
func narrowToHalvesAVX2(dst []float16.Float16, src []float32) bool

//go:noescape
func widenHalvesAVX2(dst []float32, src []float16.Float16)

//go:noescape
func floatCountsAVX2(dst []float32, src []uint16)

//go:noescape
func moveRowsAVX2(dst, src *byte, rows axis, n, ahead int64)

//go:noescape
func permuteAVX2(dst, src []byte, order *[16]byte)
