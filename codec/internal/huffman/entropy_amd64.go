//go:build !purego

package huffman

import "github.com/ndslab/ndslab/codec/internal/kernel"

// addVector starts s with whole groups of counts, and returns the others.
func (s *sums) addVector(counts []uint32) []uint32 {
	const lanes = 8
	n := len(counts) &^ (lanes - 1)
	if !kernel.Vector || n == 0 {
		return counts
	}
	sumCounts(s, counts[:n])
	s.terms -= s.total * exponentBias
	return counts[n:]
}

//go:noescape
func sumCounts(s *sums, counts []uint32)
