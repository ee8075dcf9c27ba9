//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// Vector says whether this machine runs the assembly, here and in the decoders.
var Vector = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2

// Wide says whether, with [Vector], it also runs the few forms for AVX-512. The processors
// that have these parts of it keep their speed while they use it, unlike the first ones.
var Wide = cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI && cpu.X86.HasAVX512VBMI2

// lanes is the cells, or bytes, that every vector form takes in one step.
const lanes = 32

// vectorCells is how many cells of n bytes the vector forms can take. Those for
// odd sizes move 8 bytes at a time, so they must stop 8 bytes before the end.
func vectorCells(n, size int) int {
	if !Vector {
		return 0
	}
	if size < 8 && size != 2 && size != 4 {
		n = max(n-8, 0)
	}
	return n / size &^ (lanes - 1)
}

// eachOctet covers cells of any size with calls for eight bytes of each. The last
// eight of a long cell overlap those before; a short cell repeats its last plane.
func eachOctet(cells, size, stride int, move func(cell, plane, last, n int)) {
	for first := 0; first < cells; first += tileCells {
		for b := 0; b < size; b += 8 {
			b := max(min(b, size-8), 0)
			move(first*size+b, b*stride+first, (min(size, 8)-1)*stride, min(tileCells, cells-first))
		}
	}
}

func shuffleVector(dst, src []byte, size, stride int) int {
	cells := vectorCells(len(src), size)
	switch {
	case cells == 0:
	case size == 2:
		shuffle2(&dst[0], &src[0], stride, cells)
	case size == 4:
		shuffle4(&dst[0], &src[0], stride, cells)
	case size == 8:
		shuffle8(&dst[0], &src[0], stride, cells, false)
	default:
		eachOctet(cells, size, stride, func(cell, plane, last, n int) {
			shuffleOctets(&dst[plane], &src[cell], stride, n, size, last)
		})
	}
	return cells
}

func unshuffleVector(dst, src []byte, size, stride int) int {
	cells := vectorCells(len(dst), size)
	switch {
	case cells == 0:
	case size == 2:
		unshuffle2(&dst[0], &src[0], stride, cells)
	case size == 4:
		unshuffle4(&dst[0], &src[0], stride, cells)
	case size == 8:
		unshuffle8(&dst[0], &src[0], stride, cells, false)
	case size < 8:
		// One pass in order, since each store spills into the next cell.
		unshuffleOctets(&dst[0], &src[0], stride, cells, size, (size-1)*stride)
	default:
		eachOctet(cells, size, stride, func(cell, plane, last, n int) {
			unshuffleOctets(&dst[cell], &src[plane], stride, n, size, last)
		})
	}
	return cells
}

func toBitRowsVector(rows, plane []byte) int {
	groups := vectorCells(len(plane), 8)
	if groups > 0 {
		shuffle8(&rows[0], &plane[0], len(plane)/8, groups, true)
	}
	return 8 * groups
}

func fromBitRowsVector(plane, rows []byte) int {
	groups := vectorCells(len(plane), 8)
	if groups > 0 {
		unshuffle8(&plane[0], &rows[0], len(plane)/8, groups, true)
	}
	return 8 * groups
}

// pairSums has the sums of the first and of the second bytes of some words.
type pairSums struct {
	sum      [2]uint32
	weighted [2]uint32 // by each word's distance from the end of its block
	before   [2]uint32 // what sum was before each block
}

// sumPairsVector returns the bytes done. Its weights are each word's distance from the end of those.
func sumPairsVector(b []byte) (done int, sum, weighted [2]uint64) {
	const blockWords = 256
	if done = len(b) &^ (lanes - 1); done == 0 || !Vector {
		return 0, sum, weighted
	}
	var s pairSums
	sumPairs(&b[0], done, &s)
	for i := range sum {
		sum[i], weighted[i] = uint64(s.sum[i]), uint64(s.weighted[i])+blockWords*uint64(s.before[i])
	}
	return done, sum, weighted
}

func sumBytesVector(b []byte) (done int, sum, weighted uint64) {
	done, s, w := sumPairsVector(b)
	return done, s[0] + s[1], 2*(w[0]+w[1]) - s[1]
}

func sumWordsVector(b []byte) (done int, sum, weighted uint64) {
	done, s, w := sumPairsVector(b)
	return done, s[0]<<8 + s[1], w[0]<<8 + w[1]
}

//go:noescape
func shuffle2(dst, src *byte, stride, cells int)

//go:noescape
func shuffle4(dst, src *byte, stride, cells int)

//go:noescape
func shuffle8(dst, src *byte, stride, cells int, bits bool)

//go:noescape
func shuffleOctets(dst, src *byte, stride, cells, size, last int)

//go:noescape
func unshuffle2(dst, src *byte, stride, cells int)

//go:noescape
func unshuffle4(dst, src *byte, stride, cells int)

//go:noescape
func unshuffle8(dst, src *byte, stride, cells int, bits bool)

//go:noescape
func unshuffleOctets(dst, src *byte, stride, cells, size, last int)

//go:noescape
func sumPairs(b *byte, n int, sums *pairSums)
