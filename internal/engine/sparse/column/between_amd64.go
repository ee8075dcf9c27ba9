//go:build !purego

package column

import "golang.org/x/sys/cpu"

// betweenVector does the leading whole words of [Coding.Between], and counts them.
func betweenVector(dst Bitmap, data []byte, c Coding, lo, width uint64) int {
	words := min(len(data)/(64*c.Size), len(dst))
	if !cpu.X86.HasAVX2 || c.Size < 4 || words == 0 {
		return 0
	}
	// AVX2 compares signed numbers only, so both sides get their top bit flipped.
	top := c.Max()/2 + 1
	if c.Size == 4 {
		between32(&dst[0], &data[0], words, c.flip, c.negate, lo^top, width^top)
	} else {
		between64(&dst[0], &data[0], words, c.flip, c.negate, lo^top, width^top)
	}
	return words
}

//go:noescape
func between32(dst *uint64, src *byte, words int, flip, negate, lo, width uint64)

//go:noescape
func between64(dst *uint64, src *byte, words int, flip, negate, lo, width uint64)
