package kernel

import (
	"bytes"
	"hash/adler32"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func noise(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// checkBothWays compares a kernel and its inverse with the plain result, beside guard pages.
func checkBothWays(t *testing.T, counts []int, plain func(src []byte, size int) []byte, forward, back func(dst, src []byte, size int)) {
	in, out := guard.New(t, 1<<17), guard.New(t, 1<<17)
	for _, size := range []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 12, 16, 23, 40} {
		for _, cells := range counts {
			data := noise(size * cells)
			want := plain(data, size)
			for _, side := range guard.Sides {
				got := out.Take(side, len(data))
				if forward(got, in.Hold(side, data), size); !bytes.Equal(got, want) {
					t.Fatalf("%d cells of %d bytes: wrong result", cells, size)
				}
				if back(got, in.Hold(side, want), size); !bytes.Equal(got, data) {
					t.Fatalf("%d cells of %d bytes: wrong inverse", cells, size)
				}
			}
		}
	}
}

func TestShuffle(t *testing.T) {
	plain := func(src []byte, size int) []byte {
		dst := make([]byte, len(src))
		for i, v := range src {
			dst[i%size*(len(src)/size)+i/size] = v
		}
		return dst
	}
	checkBothWays(t, []int{0, 1, 15, 16, 17, 31, 32, 33, 34, 35, 64, 255, 256, 257, 1000, 2048}, plain,
		func(dst, src []byte, size int) { Shuffle(dst, src, size, len(src)/size) },
		func(dst, src []byte, size int) { Unshuffle(dst, src, size, len(src)/size) })
}

func TestBitShuffle(t *testing.T) {
	plain := func(src []byte, size int) []byte {
		dst := make([]byte, len(src))
		for from := range 8 * len(src) {
			to := from%(8*size)*(len(src)/size) + from/(8*size)
			dst[to/8] |= src[from/8] >> (from % 8) & 1 << (to % 8)
		}
		return dst
	}
	checkBothWays(t, []int{0, 8, 120, 128, 248, 256, 264, 1000, 2048}, plain,
		func(dst, src []byte, size int) { BitShuffle(dst, src, make([]byte, len(src)), size) },
		func(dst, src []byte, size int) { BitUnshuffle(dst, src, make([]byte, len(src)), size) })
}

func plainFletcher32(b []byte) uint32 {
	var s1, s2 uint32
	for i := 0; i < len(b); i += 2 {
		s1 += uint32(b[i]) << 8
		if i+1 < len(b) {
			s1 += uint32(b[i+1])
		}
		s1 = s1&0xffff + s1>>16
		s2 += s1
		s2 = s2&0xffff + s2>>16
	}
	return s2<<16 | s1
}

func TestChecksums(t *testing.T) {
	const most = 200_001
	region := guard.New(t, most)
	for _, data := range [][]byte{noise(most), make([]byte, most), bytes.Repeat([]byte{0xff}, most)} {
		for _, n := range []int{0, 1, 2, 31, 32, 33, 511, 512, 544, 1056, 4095, 4096, 4097, 65536, 131070, most} {
			for _, side := range guard.Sides {
				b := region.Hold(side, data[:n])
				if got, want := Adler32(b), adler32.Checksum(b); got != want {
					t.Errorf("Adler32 of %d bytes = %#x, want %#x", n, got, want)
				}
				if got, want := Fletcher32(b), plainFletcher32(b); got != want {
					t.Errorf("Fletcher32 of %d bytes = %#x, want %#x", n, got, want)
				}
			}
		}
	}
}
