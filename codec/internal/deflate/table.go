package deflate

import "bytes"

// A table maps the stream's next bits to an entry:
//
//	bits 0-5    how many bits to consume, extra bits included
//	bit 6       special: a link to a subtable, the end of the block, or no code
//	bit 7       literals
//	bits 8-15   the number of literals (1 or 2), a link's index bits, or else the code's own bits; see also [entryFused]
//	bits 16-31  the literals, a subtable's offset, or the least length or distance
//
// Subtables follow the main table, and are all as wide as the longest code needs.
type table [tableSize]uint32

const (
	litlenBits = 11
	distBits   = 8
	lengthBits = 7
	// tableSize holds a main table and a subtable for every two symbols.
	tableSize = 1<<litlenBits + (litlenCodes+2)/2<<(maxCodeBits-litlenBits)

	entrySpecial = 1 << 6
	entryLiteral = 1 << 7
	entryEnd     = entrySpecial
	entryInvalid = entrySpecial | 1<<16
)

// The entries of each symbol, but for its code's length.
var litlenEntries, distEntries, lengthEntries = func() (litlen [litlenCodes + 2]uint32, dist [distCodes + 2]uint32, length [lengthCodes]uint32) {
	for i := range litlen {
		switch base, extra := lengthRange(max(i-endOfBlock-1, 0)); {
		case i < endOfBlock:
			litlen[i] = uint32(i)<<16 | 1<<8 | entryLiteral
		case i == endOfBlock:
			litlen[i] = entryEnd
		case i < litlenCodes:
			litlen[i] = uint32(base<<16 | extra)
		default:
			litlen[i] = entryInvalid
		}
	}
	for i := range dist {
		base, extra := distRange(i)
		if dist[i] = uint32(base<<16 | extra); i >= distCodes {
			dist[i] = entryInvalid
		}
	}
	for i := range length {
		length[i] = uint32(i) << 16
	}
	return litlen, dist, length
}()

// withLength completes an entry for a code of n bits.
func withLength(entry uint32, n int) uint32 {
	if entry&(entrySpecial|entryLiteral) == 0 {
		entry += uint32(n) << 8
	}
	return entry + uint32(n)
}

// builder makes tables.
type builder struct {
	// The codes of n bits are those from start[n] to start[n+1], literals first.
	start   [maxCodeBits + 2]int
	entries [litlenCodes + 2]uint32
	codes   [litlenCodes + 2]uint16
}

// build fills t with a main table of mainBits. With pairs, an entry holds two
// literals where both codes fit. It reports whether lengths describe a code.
func (b *builder) build(t *table, mainBits int, lengths []uint8, entries []uint32, pairs bool) bool {
	var count, literals [maxCodeBits + 1]int
	others := lengths
	if len(lengths) > endOfBlock { // to count one by one, each would wait for the last of its length
		for n := range literals {
			literals[n] = bytes.Count(lengths[:endOfBlock], []byte{byte(n)})
		}
		count, others = literals, lengths[endOfBlock:]
	}
	for _, n := range others {
		count[n&15]++
	}
	free, longest := 1, 0
	for n := 1; n <= maxCodeBits; n++ {
		b.start[n+1] = b.start[n] + count[n]
		if free = 2*free - count[n]; count[n] > 0 {
			longest = n
		}
	}
	// zlib allows no gap in a code, unless it has one bit or no symbols.
	if free < 0 || free > 0 && longest > 1 {
		return false
	}
	b.sort(lengths, entries)

	// The table doubles for each length, which repeats the shorter codes.
	t[0] = entryInvalid
	code := 0
	for n := 1; n <= mainBits; n++ {
		copy(t[1<<(n-1):1<<n], t[:])
		code <<= 1
		for i := b.start[n]; i < b.start[n+1]; i++ {
			b.codes[i] = reversed(code, n)
			t[b.codes[i]] = b.entries[i]
			code++
		}
		for first := 1; pairs && first < n; first++ {
			b.addPairs(t, first, literals[first], n-first, literals[n-first])
		}
	}
	if longest > mainBits {
		b.addSubtables(t, mainBits, longest, code)
	}
	return true
}

// sort fills b.entries in the order of their codes. Symbols with none follow.
// It goes from both ends at once, so that those of a common length wait less for each other.
func (b *builder) sort(lengths []uint8, entries []uint32) {
	first, end := [maxCodeBits + 1]int(b.start[:]), [maxCodeBits + 1]int(b.start[1:])
	first[0], end[0] = b.start[maxCodeBits+1], len(lengths)
	for i, k := 0, len(lengths)-1; i <= k; i, k = i+1, k-1 {
		n, m := lengths[i]&15, lengths[k]&15
		low, high := first[n], end[m]-1
		first[n], end[m] = low+1, high
		b.entries[low], b.entries[high] = withLength(entries[i], int(n)), withLength(entries[k], int(m))
	}
}

// addPairs enters each of the n1 literals of bits1 followed by each of the n2 of bits2.
func (b *builder) addPairs(t *table, bits1, n1, bits2, n2 int) {
	if n1 == 0 {
		return
	}
	codes, entries := b.codes[b.start[bits1]:][:n1], b.entries[b.start[bits1]:][:n1]
	for j := b.start[bits2]; j < b.start[bits2]+n2; j++ {
		high, second := b.codes[j]<<bits1, b.entries[j]>>16<<24+1<<8+uint32(bits2)
		for i, low := range codes {
			t[(high|low)&(1<<litlenBits-1)] = entries[i] + second
		}
	}
}

// addSubtables enters the codes that are longer than mainBits. The first follows code.
func (b *builder) addSubtables(t *table, mainBits, longest, code int) {
	width, end, prefix := longest-mainBits, 1<<mainBits, -1
	for n := mainBits + 1; n <= longest; n++ {
		code <<= 1
		for i := b.start[n]; i < b.start[n+1]; i++ {
			entry, bits := b.entries[i], int(reversed(code, n))
			b.codes[i] = uint16(bits)
			if p := bits & (1<<mainBits - 1); p != prefix {
				t[p] = uint32(end<<16 | width<<8 | entrySpecial)
				prefix, end = p, end+1<<width
			}
			for at := end - 1<<width + bits>>mainBits; at < end; at += 1 << (n - mainBits) {
				t[at] = entry
			}
			code++
		}
	}
}

// lookup finds the entry for the next bits, following a link.
func (t *table) lookup(bits uint64, mainBits uint) uint32 {
	entry := t[bits&(1<<mainBits-1)]
	if entry&entrySpecial != 0 && entry&0xff00 != 0 {
		return t[entry>>16+uint32(bits>>mainBits)&(1<<(entry>>8&15)-1)]
	}
	return entry
}

// value is the length or distance that an entry and its extra bits stand for.
func value(entry uint32, bits uint64) int {
	return int(entry>>16) + int(bits&(1<<(entry&63)-1)>>(entry>>8&31))
}
