package zstd

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// stateEncoder runs a [stateTable] backwards. Its states are the decoder's plus 1<<log.
type stateEncoder struct {
	distribution
	symbols [64]struct {
		bits  int32 // added to a state, gives the bits to write above 16 others
		first int32 // added to what is left of the state, gives an index into states
	}
	states [1 << maxTableLog]uint16 // in order of symbol
	space  [maxSymbols]int16
}

// fit chooses a distribution for counts, of which at least two are not 0.
func (e *stateEncoder) fit(counts []uint32, total, maxLog int) {
	for counts[len(counts)-1] == 0 {
		counts = counts[:len(counts)-1]
	}
	log := min(max(bits.Len(uint(total))-3, bits.Len(uint(len(counts)))+1, 5), maxLog)
	shares, left := e.space[:len(counts)], 1<<log
	scale := 1 << (log + 32) / uint64(total)
	for symbol, count := range counts {
		shares[symbol] = int16(max((uint64(count)*scale+1<<31)>>32, uint64(min(count, 1))))
		left -= int(shares[symbol])
	}
	// The largest shares feel the rounding least.
	for left != 0 {
		largest := &shares[slices.Index(shares, slices.Max(shares))]
		change := max(left, -int(*largest+7)/8)
		*largest += int16(change)
		left -= change
	}
	e.distribution = distribution{log, shares}
}

// cost estimates the bits that symbols take, which is huge if one has no state.
func (d distribution) cost(counts []uint32) int {
	total := 0
	for symbol, count := range counts {
		if count == 0 {
			continue
		} else if symbol >= len(d.shares) {
			return 1 << 30
		}
		total += int(count) * (d.log<<huffman.LogShift - huffman.Log2(uint32(max(d.shares[symbol], 1))))
	}
	return total >> huffman.LogShift
}

// write describes the distribution as [stateTable.read] expects, and returns the length.
func (d distribution) write(dst []byte) int {
	w := lz.BitWriter{}.Add(uint64(d.log-5), 4)
	for symbol, left := 0, 1<<d.log; left > 0; {
		share := int(d.shares[symbol])
		v, n := share+1, uint(bits.Len(uint(left+1)))
		if short := 1<<n - 1 - (left + 1); v < short {
			n--
		} else if v >= 1<<(n-1) {
			v += short
		}
		w = w.Add(uint64(v), n).Flush(dst)
		left -= share
		symbol++
		for more := share == 0; more; {
			zeros := 0
			for zeros < 3 && d.shares[symbol] == 0 {
				zeros, symbol = zeros+1, symbol+1
			}
			w, more = w.Add(uint64(zeros), 2).Flush(dst), zeros == 3
		}
	}
	return w.Close(dst)
}

// prepare builds the tables for the distribution.
func (e *stateEncoder) prepare() {
	var next [64]int32
	total := int32(0)
	for symbol, share := range e.shares {
		if share == 0 {
			continue
		}
		n := int32(max(share, 1))
		most := int32(e.log - max(bits.Len32(uint32(n-1))-1, 0))
		e.symbols[symbol].bits, e.symbols[symbol].first = most<<16-n<<most, total-n
		next[symbol], total = total, total+n
	}
	var symbols [1 << maxTableLog]uint8
	e.spread(&symbols)
	for i, symbol := range symbols[:total] {
		e.states[next[symbol&63]&(1<<maxTableLog-1)] = uint16(int(total) + i)
		next[symbol&63]++
	}
}

// prepareRun builds the tables for one symbol, which takes no bits.
func (e *stateEncoder) prepareRun(symbol int) {
	e.log, e.symbols[symbol].bits, e.symbols[symbol].first, e.states[0] = 0, 0, -1, 1
}

// start returns the state of the last symbol: of its states, the one that reads most bits.
func (e *stateEncoder) start(symbol uint8) uint32 {
	s := e.symbols[symbol&63]
	n := (s.bits + 1<<15) >> 16
	return uint32(e.states[max((n<<16-s.bits)>>n, 1)+s.first])
}

// step returns the state for symbol, and the n bits that lead from there to state.
func (e *stateEncoder) step(state uint32, symbol uint8) (before uint32, v uint64, n uint) {
	s := &e.symbols[symbol&63]
	n = uint(state+uint32(s.bits)) >> 16 & 31
	return uint32(e.states[(state>>n+uint32(s.first))%(1<<maxTableLog)]), uint64(state & (1<<n - 1)), n
}

// finish writes the state that the decoder starts in.
func (e *stateEncoder) finish(w lz.BitWriter, state uint32) lz.BitWriter {
	return w.Add(uint64(state-1<<e.log), uint(e.log))
}
