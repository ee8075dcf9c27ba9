package bzip2

import "slices"

type sorter struct{ space []int32 }

// sortRotations orders the rotations of b, each given by its start. Every pass
// doubles the length that they are sorted by, so no data takes more than n log n.
func (s *sorter) sortRotations(b []byte) []int32 {
	n := len(b)
	s.space = slices.Grow(s.space[:0], 4*n)[:4*n]
	// A rotation's rank is the first place in order of those equal to it so far.
	order, rank, spare, next := s.space[:n], s.space[n:2*n], s.space[2*n:3*n], s.space[3*n:]
	var first [257]int32
	for _, v := range b {
		first[int(v)+1]++
	}
	for v := range 256 {
		first[v+1] += first[v]
	}
	free := first
	for i, v := range b {
		rank[i], order[free[v]] = first[v], int32(i)
		free[v]++
	}
	wrap := func(i int32) int32 {
		if i >= int32(n) {
			return i - int32(n)
		}
		return i
	}
	for length, tied := int32(1), true; tied && length < int32(n); length *= 2 {
		// Stepping back by length, order is by second halves. Sort that by first halves.
		for i := range next {
			next[i] = int32(i)
		}
		for _, second := range order {
			start := wrap(second + int32(n) - length)
			spare[next[rank[start]]] = start
			next[rank[start]]++
		}
		order, spare, tied = spare, order, false
		var last [2]int32
		var place int32
		for i, start := range order {
			if key := [2]int32{rank[start], rank[wrap(start+length)]}; i == 0 || key != last {
				last, place = key, int32(i)
			} else {
				tied = true
			}
			spare[start] = place
		}
		rank, spare = spare, rank
	}
	return order
}
