package lz

import (
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/internal/recast"
)

// A group is the bytes that are judged together to be in a long run, or live.
const (
	group         = 16
	sampledGroups = 64
)

// liveMap says which groups of a segment are live: those that differ from the bytes 8 before them.
type liveMap struct {
	words        [segmentSize / group / 64]uint64 // a bit for each group
	groups, live int
}

// fill makes the map of data[start:end], but for what follows its last whole 64 bytes. m must be empty.
func (m *liveMap) fill(data []byte, start, end int) {
	m.groups = (end - start) / 64 * 4
	src := unsafe.Pointer(unsafe.SliceData(data[:end]))
	mark := func(from, to int) {
		for i := from; i < to; i++ {
			if at := start + group*i; at == 0 || differs(src, at, 8)|differs(src, at+8, 8) != 0 {
				m.words[i/64] |= 1 << (i % 64)
			}
		}
	}
	first := min(8, m.groups) // the first has no bytes before it, and vectors take eight at a time
	mark(0, first)
	if first < m.groups {
		mark(first+8*liveVector(recast.Slice[byte](m.words[:])[1:m.groups/8], data[start+group*first-8:end]), m.groups)
	}
	for _, word := range m.words {
		m.live += bits.OnesCount64(word)
	}
}

// four has the bits of the groups in the ith 64 bytes.
func (m *liveMap) four(i int) uint64 { return m.words[i/16] >> (i % 16 * 4) & 15 }

// sample appends where some live groups start, but never the first group. They are spread evenly
// over the live ones, at uneven steps, since even ones would meet the same column of each row.
func (m *liveMap) sample(places []uint16) []uint16 {
	const golden = 158 // in 256ths
	seen := 0
	for i, word := range m.words {
		if i == 0 {
			word &^= 1
		}
		seen += bits.OnesCount64(word)
		n := seen*min(sampledGroups, m.live)/m.live - len(places)
		if n <= 0 {
			continue
		}
		first := bits.TrailingZeros64(word)
		step := (bits.Len64(word) - first) << 8 / n
		for k := range n {
			if word &= ^uint64(0) << (first + (k*step+len(places)*golden%256*step>>8)>>8); word != 0 {
				places = append(places, uint16(group*(64*i+bits.TrailingZeros64(word))))
				word &= word - 1
			}
		}
	}
	return places
}

// period is the longest at which enough of a segment's long runs repeat to matter beside its live groups.
func (m *liveMap) period(segment []byte) (longest int) {
	step := 4
	if m.live == 0 { // it is all one run
		step = m.groups
	}
	src := unsafe.Pointer(unsafe.SliceData(segment))
	var sampled [9]int
	for i := 0; i < m.groups/4; i += step {
		if dead := m.four(i) ^ 15; dead != 0 {
			at, period := 64*i+group*bits.TrailingZeros64(dead)+8, 1
			for differs(src, at, period) != 0 {
				period *= 2
			}
			sampled[period]++
		}
	}
	for period, n := range sampled {
		if 64*step*n > group*m.live/8 {
			longest = period
		}
	}
	return max(longest, 1)
}
