package predicate

import "math/bits"

// sieve has a bit for each stretch of keys that a set touches. One lookup then rejects
// most keys of a long list, where a search would guess wrongly at every step.
type sieve struct {
	lowest uint64
	shift  uint
	words  []uint64
}

// newSieve takes 8 to 16 bytes for each span, which is no more than the set does.
func newSieve(set numberSet) sieve {
	lowest, highest := set[0].lo, set[len(set)-1].hi
	shift := uint(max(bits.Len64(highest-lowest)-bits.Len(uint(64*len(set))), 0))
	s := sieve{lowest, shift, make([]uint64, (highest-lowest)>>shift/64+1)}
	for _, span := range set {
		for at := (span.lo - lowest) >> shift; at <= (span.hi-lowest)>>shift; at++ {
			s.words[at/64] |= 1 << (at % 64)
		}
	}
	return s
}

// passes is false only for a key that is not in the set.
func (s *sieve) passes(key uint64) bool {
	at := (key - s.lowest) >> (s.shift & 63)
	return at/64 < uint64(len(s.words)) && s.words[at/64]>>(at%64)&1 != 0
}
