package zstd

import (
	"math"
	"math/bits"
	"sync"
	"unsafe"
)

// state is one of a finite-state entropy decoder. It stands for a value with
// extra bits from the stream, and leads to state next plus more bits.
type state struct {
	_     [0]uint64 // aligns it for word
	total uint8     // of both kinds of bits, for which the next state waits
	bits  uint8
	next  uint16
	extra uint8  // bits
	gate  uint8  // a length's total, or else too many bits if the quick loops do not take the value
	base  uint16 // of a length, but for bit 16, which only those with 16 extra bits have
}

const (
	// shortLength is the most that a quick loop copies, in one store.
	shortLength = 16
	// tooManyBits is more than a word holds.
	tooManyBits = 64
)

// fieldValues has, for each symbol of each field, a state with only that symbol's value.
var fieldValues = [3][]state{
	literalsField: valuesOf(alphabets[literalsField], 0, shortLength-1),
	offsetField:   valuesOf(alphabets[offsetField], shortLength, math.MaxUint32),
	matchField:    valuesOf(alphabets[matchField], 0, shortLength),
}

// valuesOf opens the gates of the symbols whose bases lie in a range.
func valuesOf(a *alphabet, least, most uint32) []state {
	values := make([]state, len(a.base))
	for symbol, base := range a.base {
		values[symbol] = state{total: a.extra[symbol], extra: a.extra[symbol], base: uint16(base)}
		if base < least || base > most {
			values[symbol].gate = tooManyBits
		}
	}
	values[len(values)-1].total = tooManyBits // the fast paths leave it, since its base does not fit
	return values
}

// length is the value of a length or a weight, whose extra bits start a word.
func (s *state) length(word uint64) int {
	return int(s.base) + int(s.extra&16)<<12 + low(word, s.extra)
}

// offset is the same for an offset, whose base may not fit.
func (s *state) offset(word uint64) int { return 1<<(s.extra&63) + low(word, s.extra) }

type stateTable [1 << maxTableLog]state

var predefinedStates = sync.OnceValue(func() *[3]stateTable {
	tables := new([3]stateTable)
	for field, a := range alphabets {
		tables[field].build(fieldValues[field], a.predefined)
	}
	return tables
})

// transitions has the bits and next of a state by its rank, which counts from its symbol's
// share to twice that. Those for a table of n states start at 2n.
var transitions = sync.OnceValue(func() *[4 << maxTableLog]state {
	all := new([4 << maxTableLog]state)
	for log := range maxTableLog + 1 {
		for rank := 1; rank < 2<<log; rank++ {
			n := log + 1 - bits.Len(uint(rank))
			all[2<<log+rank] = state{total: uint8(n), gate: uint8(n), bits: uint8(n), next: uint16(rank<<n - 1<<log)}
		}
	}
	return all
})

// word lets two halves of a state be joined in one step.
func (s *state) word() *uint64 { return (*uint64)(unsafe.Pointer(s)) }

// build fills the table, and reports whether so few states have a shut gate that the quick loops pay.
func (t *stateTable) build(symbolValues []state, d distribution) (quick bool) {
	var symbols [1 << maxTableLog]uint8
	d.spread(&symbols)
	var values [64]state
	var lowest, highest [64]uint32
	shut := 0
	for symbol, share := range d.shares {
		values[symbol] = symbolValues[symbol]
		shut += int(max(share, -share)) * int(values[symbol].gate/tooManyBits)
		lowest[symbol] = 2<<d.log + uint32(max(share, 1))
		highest[symbol] = lowest[symbol] + uint32(max(share, 1)) - 1
	}
	steps := transitions()
	// It goes from both ends at once, so that the states of a common symbol wait less for each other.
	const mask = 1<<maxTableLog - 1
	for i, k := 0, 1<<d.log-1; i < k; i, k = i+1, k-1 {
		first, last := symbols[i&mask]&63, symbols[k&mask]&63
		low, high := lowest[first], highest[last]
		lowest[first], highest[last] = low+1, high-1
		*t[i&mask].word() = *values[first].word() + *steps[low%uint32(len(steps))].word()
		*t[k&mask].word() = *values[last].word() + *steps[high%uint32(len(steps))].word()
	}
	return 6*shut <= 1<<d.log
}

// readDistribution returns the one that src describes, in the memory of shares, and
// the description's length, which is 0 if that is invalid.
//
// The description is 4 bits of log-5, then each symbol's share plus one, in as few
// bits as the remaining states allow. A share of 0 is followed by counts of 2
// bits for more such symbols, until one is below 3.
func readDistribution(a *alphabet, src []byte, shares *[maxSymbols]int16) (d distribution, length int) {
	log := 5 + low(bitsAt(src, 0), 4)
	if log > a.maxLog {
		return d, 0
	}
	at, symbol := 4, 0
	for left := 1 << log; left > 0; {
		if symbol >= len(a.extra) {
			return d, 0
		}
		n := uint8(bits.Len(uint(left + 1)))
		short, word := 1<<n-1-(left+1), bitsAt(src, at) // values below short take a bit less
		v := low(word, n)
		if low(word, n-1) < short {
			n--
			v = low(word, n)
		} else if v >= 1<<(n-1) {
			v -= short
		}
		at += int(n)
		shares[symbol] = int16(v - 1)
		left -= max(v-1, 1-v)
		symbol++
		for more := v == 1; more && symbol < maxSymbols; at += 2 {
			zeros := low(bitsAt(src, at), 2)
			symbol, more = symbol+zeros, zeros == 3
		}
	}
	if length = (at + 7) / 8; length > len(src) {
		return d, 0
	}
	return distribution{log, shares[:symbol]}, length
}
