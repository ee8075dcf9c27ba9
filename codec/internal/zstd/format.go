// Package zstd encodes and decodes Zstandard frames (RFC 8878) between whole
// buffers, without dictionaries.
//
// Shuffled arrays are full of long matches at short distances, which Go's zstd
// library copies a byte at a time. That, and the cost of starting each small
// frame, is why this package exists.
package zstd

import (
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/fault"
)

const (
	frameMagic     = 0xFD2FB528
	skippableMagic = 0x184D2A50 // and the 15 after it
	maxBlock       = 128 << 10

	flagSingleSegment = 1 << 5
	flagReserved      = 1 << 3
	flagChecksum      = 1 << 2
)

// The types of a block, and of its literals.
const (
	typeRaw = iota
	typeRun
	typeCompressed
	typeTreeless // literals only: compressed with the last Huffman code
)

// How a block gives the table for one field of its sequences.
const (
	modePredefined = iota
	modeRun
	modeCompressed
	modeRepeat
)

// The fields of a sequence, in the order of their tables.
const (
	literalsField = iota
	offsetField
	matchField
)

const (
	minMatch    = 3
	maxCodeBits = 11 // of a literal
	maxTableLog = 9
	maxSymbols  = 53
)

// initialOffsets are the recent offsets at the start of a frame.
var initialOffsets = [3]int{1, 4, 8}

// distribution is how many of a table's 1<<log states each symbol has. A share
// of -1 is one state, for a symbol that is rarer still.
type distribution struct {
	log    int
	shares []int16
}

// alphabet describes the symbols of one table. Each stands for a value of at
// least its base, and has extra bits to add to that.
type alphabet struct {
	maxLog     int
	extra      []uint8
	base       []uint32
	predefined distribution
}

func newAlphabet(maxLog int, first uint32, plain int, extra []uint8, predefined distribution) *alphabet {
	a := &alphabet{maxLog: maxLog, extra: append(make([]uint8, plain), extra...), predefined: predefined}
	for _, n := range a.extra {
		a.base = append(a.base, first)
		first += 1 << n
	}
	return a
}

var alphabets = [3]*alphabet{
	literalsField: newAlphabet(9, 0, 16,
		[]uint8{1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		distribution{6, []int16{
			4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1, 1, 1, -1, -1, -1, -1,
		}}),
	offsetField: newAlphabet(8, 1, 1,
		[]uint8{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
		distribution{5, []int16{
			1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
		}}),
	matchField: newAlphabet(9, minMatch, 32,
		[]uint8{1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
		distribution{6, []int16{
			1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
			1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
		}}),
}

// weightAlphabet is that of the weights which describe a Huffman code.
var weightAlphabet = newAlphabet(6, 0, maxCodeBits+1, nil, distribution{})

// spread gives each state its symbol. The format deals the symbols out in order, a fixed step apart, and
// passes over the last states, which the rarest have. To look each state's turn up is much quicker than to deal.
func (d distribution) spread(symbols *[1 << maxTableLog]uint8) {
	size := 1 << d.log
	step, mask := size/2+size/8+3, (size-1)&(1<<maxTableLog-1)
	inverse := step * (2 - step*step) // Newton's method, modulo size
	inverse *= 2 - step*inverse

	var inOrder [1<<maxTableLog + 32]uint8
	var passed [1 << maxTableLog / 64]uint64 // a bit for each turn
	n, common := 0, size
	for symbol, share := range d.shares {
		if share < 0 {
			common--
			symbols[common] = uint8(symbol)
			turn := common * inverse & mask
			passed[turn/64] |= 1 << (turn % 64)
			continue
		}
		// Few shares take more than one store, which is made even for none.
		for i, word := 0, uint64(symbol)*0x0101010101010101; i == 0 || i < int(share); i += 32 {
			*(*[4]uint64)(unsafe.Pointer(&inOrder[n+i])) = [4]uint64{word, word, word, word}
		}
		n += int(share)
	}
	for i, turns := range passed {
		for ; turns != 0; turns &= turns - 1 {
			turn := 64*i + bits.TrailingZeros64(turns)
			copy(inOrder[turn+1:size], inOrder[turn:])
		}
	}
	turn := 0
	for state := range symbols[:common] {
		symbols[state], turn = inOrder[turn&mask], turn+inverse
	}
}

func corrupt(what string) error { return fault.Corruptf("zstd: %s", what) }
