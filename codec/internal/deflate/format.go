// Package deflate encodes and decodes RFC 1951 between whole buffers. With all
// the data at hand there is no window to keep and no state to suspend, which is
// where streaming libraries spend their time.
package deflate

import "math/bits"

const (
	storedBlock = iota
	fixedBlock
	dynamicBlock
)

const (
	endOfBlock   = 256
	litlenCodes  = 286
	distCodes    = 30
	lengthCodes  = 19 // those that describe the other codes
	maxCodeBits  = 15
	minMatch     = 3
	maxMatch     = 258
	windowSize   = 32 << 10
	maxStoredLen = 1<<16 - 1
)

// lengthOrder is the order in which a header lists the codes that describe the others.
var lengthOrder = [lengthCodes]uint8{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

// repeats gives the least count and the extra bits of the describing codes 16 to 18.
var repeats = [3]struct{ least, extra int }{{3, 2}, {3, 3}, {11, 7}}

// lengthRange gives the least length of symbol endOfBlock+1+i, and its extra bits.
func lengthRange(i int) (base, extra int) {
	switch {
	case i < 4:
		return minMatch + i, 0
	case i == litlenCodes-endOfBlock-2:
		return maxMatch, 0
	}
	extra = i/4 - 1
	return minMatch + (4+i%4)<<extra, extra
}

// distRange gives the least distance of a symbol, and its extra bits.
func distRange(symbol int) (base, extra int) {
	if symbol < 2 {
		return 1 + symbol, 0
	}
	extra = symbol/2 - 1
	return 1 + (2+symbol%2)<<extra, extra
}

// fixedLengths gives the code lengths of a fixed block. Each code has two symbols that are never valid.
func fixedLengths() (litlen [litlenCodes + 2]uint8, dist [distCodes + 2]uint8) {
	for i := range litlen {
		litlen[i] = 8
		if i >= 144 && i < 256 {
			litlen[i] = 9
		} else if i >= 256 && i < 280 {
			litlen[i] = 7
		}
	}
	for i := range dist {
		dist[i] = 5
	}
	return litlen, dist
}

// reversed gives an n-bit code as the stream has it, with its first bit lowest.
func reversed(code, n int) uint16 { return bits.Reverse16(uint16(code)) >> ((16 - n) & 15) }
