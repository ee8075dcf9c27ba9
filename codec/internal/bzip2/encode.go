package bzip2

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

const maxCodeBits = 17 // as libbz2 writes them

// Encoder holds the working space of a block. Its zero value is ready for use.
type Encoder struct {
	writer
	sorter
	huffman huffman.Builder
	block   []byte
	symbols []uint16
	choices []uint8
	lengths [maxCodes][maxSymbols]uint8
	work    [4096]byte
}

// Append appends the stream for src, at a level from 1 to 9.
func (e *Encoder) Append(dst, src []byte, level int) []byte {
	e.writer = writer{out: append(append(dst, streamMagic...), byte('0'+level))}
	var all uint32
	for len(src) > 0 {
		n := e.shortenRuns(src, level*blockPerLevel-19)
		crc := checksum(src[:n], &e.work)
		e.put(blockMagic, 48)
		e.put(uint64(crc), 32)
		e.writeBlock()
		all, src = bits.RotateLeft32(all, 1)^crc, src[n:]
	}
	e.put(endMagic, 48)
	e.put(uint64(all), 32)
	e.put(0, -e.count&7)
	dst, e.out = e.out, nil
	return dst
}

// shortenRuns fills the block, and returns how much of src it took.
func (e *Encoder) shortenRuns(src []byte, limit int) int {
	e.block = e.block[:0]
	at := 0
	for at < len(src) && len(e.block) < limit {
		run := 1
		for run < 255 && at+run < len(src) && src[at+run] == src[at] {
			run++
		}
		if e.block = append(e.block, src[at:at+min(run, longRun)]...); run >= longRun {
			e.block = append(e.block, byte(run-longRun))
		}
		at += run
	}
	return at
}

func (e *Encoder) writeBlock() {
	order := e.sortRotations(e.block)
	origin := slices.IndexFunc(order, func(key uint64) bool { return key&startMask == 0 })
	e.put(uint64(origin), 1+24) // after a bit that is always 0
	used := e.writeUsedBytes()
	alphabet := len(used) + 2
	e.rank(order, used)
	codes := min(2+len(e.symbols)/600, maxCodes)
	e.chooseCodes(codes, alphabet)

	e.put(uint64(codes), 3)
	e.put(uint64(len(e.choices)), 15)
	recent := [8]byte{0, 1, 2, 3, 4, 5}
	for _, choice := range e.choices {
		rank := bytes.IndexByte(recent[:], choice)
		moveToFront(recent[:], rank)
		e.put(1<<(rank+1)-2, rank+1)
	}
	var values [maxCodes][maxSymbols]uint32
	for i := range codes {
		e.writeCode(values[i][:], e.lengths[i][:alphabet])
	}
	for i, symbol := range e.symbols {
		choice := e.choices[i/groupSize]
		e.put(uint64(values[choice][symbol]), int(e.lengths[choice][symbol]))
	}
}

// writeUsedBytes writes a bit for each row of 16 byte values, and then the rows that have any.
func (e *Encoder) writeUsedBytes() []byte {
	var rows [16]uint16
	for _, v := range e.block {
		rows[v/16] |= 0x8000 >> (v % 16)
	}
	for _, row := range rows {
		e.put(uint64(min(row, 1)), 1)
	}
	for _, row := range rows {
		e.put(uint64(row), 16*int(min(row, 1)))
	}
	used := make([]byte, 0, 256)
	for v := range 256 {
		if rows[v/16]<<(v%16) >= 0x8000 {
			used = append(used, byte(v))
		}
	}
	return used
}

// rank makes the symbols: 0 and 1 count a run of rank 0 with the digits 1 and 2,
// lowest first; other ranks are one higher; and the highest symbol ends the block.
func (e *Encoder) rank(order []uint64, recent []byte) {
	e.symbols = e.symbols[:0]
	run := 0
	add := func(symbol int) {
		for ; run > 0; run = (run - 1) / 2 {
			e.symbols = append(e.symbols, uint16(run-1)&1)
		}
		e.symbols = append(e.symbols, uint16(symbol))
	}
	for _, key := range order {
		start := int(key & startMask)
		if start == 0 {
			start = len(e.block)
		}
		if v := e.block[start-1]; v == recent[0] {
			run++
		} else {
			rank := bytes.IndexByte(recent, v)
			moveToFront(recent, rank)
			add(rank + 1)
		}
	}
	add(len(recent) + 1)
}

// chooseCodes starts with a code for each stretch of the block, and then in turn
// gives each group its best code and fits the codes to their groups.
func (e *Encoder) chooseCodes(codes, alphabet int) {
	groups := (len(e.symbols) + groupSize - 1) / groupSize
	e.choices = e.choices[:0]
	for group := range groups {
		e.choices = append(e.choices, uint8(group*codes/groups))
	}
	for pass := range 4 {
		var counts [maxCodes][maxSymbols]uint32
		costs := e.costs(codes)
		for group := range groups {
			symbols := e.symbols[group*groupSize : min((group+1)*groupSize, len(e.symbols))]
			if pass > 0 {
				e.choices[group] = bestCode(symbols, &costs, codes)
			}
			for _, symbol := range symbols {
				counts[e.choices[group]][symbol]++
			}
		}
		for i := range codes {
			for symbol := range alphabet {
				counts[i][symbol] = max(counts[i][symbol], 1) // every symbol needs a code
			}
			e.huffman.Lengths(e.lengths[i][:], counts[i][:alphabet], maxCodeBits)
		}
	}
}

// costBits holds the length of a group in one code, so one word adds them up for all codes.
const costBits = 10

// costs is each symbol's length in every code.
func (e *Encoder) costs(codes int) (costs [maxSymbols]uint64) {
	for i := range codes {
		for symbol, length := range &e.lengths[i] {
			costs[symbol] |= uint64(length) << (i * costBits)
		}
	}
	return costs
}

func bestCode(symbols []uint16, costs *[maxSymbols]uint64, codes int) uint8 {
	var sums uint64
	for _, symbol := range symbols {
		sums += costs[symbol]
	}
	var each [maxCodes]uint64
	for i := range each {
		each[i] = sums >> (i * costBits) & (1<<costBits - 1)
	}
	return uint8(slices.Index(each[:], slices.Min(each[:codes])))
}

// writeCode writes each length as steps up (10) or down (11) from the last, and numbers the symbols.
func (e *Encoder) writeCode(values []uint32, lengths []uint8) {
	current := lengths[0]
	e.put(uint64(current), 5)
	for _, length := range lengths {
		for ; current < length; current++ {
			e.put(0b10, 2)
		}
		for ; current > length; current-- {
			e.put(0b11, 2)
		}
		e.put(0, 1)
	}
	var next uint32
	for n := range uint8(maxCodeBits) {
		for symbol, length := range lengths {
			if length == n+1 {
				values[symbol] = next
				next++
			}
		}
		next <<= 1
	}
}

type writer struct {
	out   []byte
	bits  uint64
	count int
}

func (w *writer) put(v uint64, n int) {
	w.bits = w.bits<<n | v
	for w.count += n; w.count >= 8; w.count -= 8 {
		w.out = append(w.out, byte(w.bits>>(w.count-8)))
	}
}
