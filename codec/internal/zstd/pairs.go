package zstd

import (
	"encoding/binary"
	"math/bits"
)

// pairTable is a [codeTable] that gives two literals where both codes fit. Each
// lookup waits for the one before, so that nearly halves the time for short codes.
// An entry's bytes are the bits to consume, the number of literals, and the literals.
type pairTable [1 << pairBits]uint32

const (
	pairBits = maxCodeBits + 1
	// pairsPerRound is the lookups for one load of a stream's bits.
	pairsPerRound = 56 / pairBits
	// pairsFrom is the least literals that repay making the table.
	pairsFrom = 24 << 10
)

// pairsPay says whether n literals in so many bytes have codes that often fit in pairs.
func pairsPay(n, stored int) bool { return n >= pairsFrom && 8*stored < n*(pairBits-2)/2 }

func (p *pairTable) build(t *codeTable) {
	var row []uint32 // of the last literal, whose second literals suit any other of its length
	for at := 0; at < len(p); at += len(row) {
		first, n := t.at(at)
		last := row
		if row = p[at:][:len(p)>>n]; len(row) == len(last) {
			change := first<<16 - last[0]&0xff0000
			for i, entry := range last {
				row[i] = entry + change
			}
			continue
		}
		for i := range row {
			entry := first<<16 | 1<<8 | n
			if second, more := t.at(i << n); n+more <= pairBits {
				entry += second<<24 + 1<<8 + more
			}
			row[i] = entry
		}
	}
}

// at is the literal that starts an index of a pairTable, and its length.
func (t *codeTable) at(index int) (literal, length uint32) {
	code := index >> (pairBits - maxCodeBits)
	return uint32(t.literals[code]), uint32(t.lengths[code])
}

// stream is what is left of one: its bits from position back to start, and its literals from out to end.
type stream struct{ position, start, out, end int }

func (s stream) safeRounds() int { return min((s.end-s.out)/(2*pairsPerRound), s.position/56) }

// decodePairs decodes streams, which move at their own speeds. When one is done, another is decoded twice over.
func (d *literalDecoder) decodePairs(dst, src []byte, streams []stream) bool {
	for len(streams) > 0 {
		var at places
		rounds := len(dst)
		for i := range at.outs {
			s := streams[i%len(streams)]
			at.positions[i], at.outs[i], rounds = s.position, s.out, min(rounds, s.safeRounds())
		}
		if rounds > 0 {
			d.pairs.rounds(dst, src, rounds, &at)
		}
		left := streams[:0]
		for i, s := range streams {
			if s.position, s.out = at.positions[i], at.outs[i]; s.safeRounds() > 0 {
				left = append(left, s)
			} else if d.code.finish(dst[s.out:s.end], src, s.position) != s.start {
				return false
			}
		}
		streams = left
	}
	return true
}

// places is how far each of four streams has come.
type places struct{ positions, outs [4]int }

// roundsPortable decodes from four streams. For each round, each has 56 bits of src
// before it, and room for two literals from each lookup.
func (p *pairTable) roundsPortable(dst, src []byte, rounds int, at *places) {
	for range rounds {
		for i, position := range at.positions {
			word, out := topBits(src, position), at.outs[i]
			for range pairsPerRound {
				entry := p[word>>(64-pairBits)]
				binary.LittleEndian.PutUint16(dst[out:], uint16(entry>>16))
				out += int(uint8(entry >> 8))
				word <<= entry & 63
			}
			at.positions[i], at.outs[i] = position-bits.TrailingZeros64(word), out
		}
	}
}
