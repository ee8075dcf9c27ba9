package bzip2

import (
	"encoding/binary"
	"slices"
)

// A key is what a rotation is sorted by, above its start.
const (
	startBits = 20 // enough for the largest block
	startMask = 1<<startBits - 1
	keyBytes  = 5
)

// tie is the places in order of rotations that are equal so far.
type tie struct{ from, to int32 }

type sorter struct {
	keys, spare []uint64
	rank        []int32 // of each start: the first place in order of the rotations equal to it so far
	ties, next  []tie
}

// sortRotations orders the rotations of b, and returns their keys. After a sort by their first bytes,
// each pass doubles the length that ties are sorted by, as in Larsson and Sadakane's method.
func (s *sorter) sortRotations(b []byte) []uint64 {
	n := len(b)
	s.keys, s.spare, s.rank = slices.Grow(s.keys[:0], n)[:n], slices.Grow(s.spare[:0], n)[:n], slices.Grow(s.rank[:0], n)[:n]
	s.next = s.next[:0]
	for start := range b {
		s.keys[start] = firstBytes(b, start)<<startBits | uint64(start)
	}
	s.split(tie{0, int32(n)}, 8*keyBytes)
	for length := keyBytes; len(s.next) > 0 && length < n; length *= 2 {
		s.ties, s.next = s.next, s.ties[:0]
		for _, t := range s.ties {
			keys := s.keys[t.from:t.to]
			for i, key := range keys {
				later := int(key&startMask) + length
				if later >= n {
					later -= n
				}
				keys[i] = uint64(s.rank[later])<<startBits | key&startMask
			}
			s.split(t, startBits)
		}
	}
	return s.keys
}

// firstBytes is the first keyBytes of a rotation.
func firstBytes(b []byte, start int) (v uint64) {
	if start+8 <= len(b) {
		return binary.BigEndian.Uint64(b[start:]) >> (64 - 8*keyBytes)
	}
	for i := range keyBytes {
		v = v<<8 | uint64(b[(start+i)%len(b)])
	}
	return v
}

// split sorts a tie by keys of so many bits, and notes the ties that remain.
func (s *sorter) split(t tie, bits int) {
	keys := s.keys[t.from:t.to]
	if len(keys) < 256 {
		slices.Sort(keys)
	} else if !slices.IsSorted(keys) {
		radixSort(keys, s.spare[:len(keys)], bits)
	}
	for from := t.from; from < t.to; {
		to, value := from, s.keys[from]>>startBits
		for ; to < t.to && s.keys[to]>>startBits == value; to++ {
			s.rank[s.keys[to]&startMask] = from
		}
		if to-from > 1 {
			s.next = append(s.next, tie{from, to})
		}
		from = to
	}
}

// radixSort takes an even number of digits, so the result is back in keys.
func radixSort(keys, spare []uint64, bits int) {
	const digitBits = 10
	const digitMask = 1<<digitBits - 1
	for shift := startBits; shift < startBits+bits; shift += digitBits {
		var free [1 << digitBits]int32
		for _, key := range keys {
			free[key>>shift&digitMask]++
		}
		var place int32
		for digit, count := range &free {
			free[digit], place = place, place+count
		}
		for _, key := range keys {
			at := &free[key>>shift&digitMask]
			spare[*at] = key
			*at++
		}
		keys, spare = spare, keys
	}
}
