package deflate

// Where matches are short and alike, as between the cells of an array, the codes of a
// length and a distance fit one index. Fusing them spares the second lookup, for which
// the next symbol would wait. Such an entry is the distance's, with the bits of both
// codes, and with the length in bits 13-15.
const (
	fusedShift   = 13
	entryFused   = 7 << fusedShift
	fusedBase    = minMatch - 1
	longestFused = fusedBase + 7
)

// fusedLength is the length in an entry that is no literal, or 0 if that is not fused.
func fusedLength(entry uint32) int {
	if entry&entryFused == 0 {
		return 0
	}
	return fusedBase + int(entry&entryFused>>fusedShift)
}

// worthFusing judges by the code lengths whether so many matches can be fused that the processor will expect it.
func worthFusing(litlen, dist []uint8) bool {
	var within [maxCodeBits + 1]int // the chance that a distance's code has at most so many bits
	for _, n := range dist {
		within[n&15] += 1 << maxCodeBits >> n
	}
	within[0] = 0
	for n := range maxCodeBits {
		within[n+1] += within[n]
	}
	all, fused := 0, 0
	for i, n := range litlen[endOfBlock+1:] {
		if n == 0 {
			continue
		}
		if all += 1 << maxCodeBits >> n; minMatch+i <= longestFused && n < litlenBits {
			fused += within[litlenBits-n] >> n
		}
	}
	return 8*all > 1<<maxCodeBits && 8*fused > 7*all
}

// fuse changes the main table's entries for short lengths.
func (t *tables) fuse() {
	for i, entry := range t.litlen[:1<<litlenBits] {
		if entry&(entryLiteral|entrySpecial) != 0 || entry>>16 > longestFused {
			continue
		}
		n := entry & 63
		if far := t.dist[i>>n&(1<<distBits-1)]; far&entrySpecial == 0 && n+far>>8&15 <= litlenBits {
			t.litlen[i] = far + n<<8 + n + (entry>>16-fusedBase)<<fusedShift
		}
	}
}

// match reads the one that an entry starts, and tells how many bits it takes. Its length is 0 if it is wrong.
func (t *tables) match(entry uint32, bits uint64) (length, distance int, taken uint) {
	if length = fusedLength(entry); length > 0 {
		return length, value(entry, bits), uint(entry & 63)
	}
	rest := bits >> (entry & 63)
	far := t.dist.lookup(rest, distBits)
	if taken = uint(entry&63 + far&63); (entry|far)&entrySpecial != 0 {
		return 0, 0, taken
	}
	return value(entry, bits), value(far, rest), taken
}
