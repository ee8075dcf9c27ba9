package lz

import (
	"bytes"
	"unsafe"
)

// stitcher makes one match of many. Where rows of short runs repeat, as in a grid's
// coordinates, the quick search finds only the runs. They end alike in each row,
// which tells the distance between rows.
type stitcher struct {
	ends    [1 << stitchLog]uint32 // of matches, by the hash of the bytes around them
	rhythms [1 << stitchLog]uint32 // where some runs start
	last    int                    // the distance of the last stitch
	missed  int                    // the sequences since then
	made    int
}

const (
	stitchLog = 11
	// leastStitched is the sequences that a match must replace.
	leastStitched = 6
	// After eager sequences with no stitch, only a few of many are tried.
	eager = 16
	// patience is the sequences in which a stitch must be found, for the search to go on.
	patience = 512
)

// stitch changes the sequences of data[start:] in place.
func (s *stitcher) stitch(sequences []Sequence, data []byte, start, window int) []Sequence {
	src, kept, at := unsafe.Pointer(unsafe.SliceData(data)), sequences[:0], start
	for rest := sequences; len(rest) > 0; {
		if s.missed++; s.missed > patience {
			return append(kept, rest...)
		}
		at += rest[0].size()
		if kept, rest = append(kept, rest[0]), rest[1:]; len(rest) < leastStitched {
			continue
		}
		place := &s.ends[load64(src, at-4)*hashPrime>>(64-stitchLog)]
		candidates := [...]int{s.last, at - int(*place)}
		if *place = uint32(at); s.missed > eager && len(rest) > 8*eager && s.missed%leastStitched != 0 {
			continue
		}
		// One run is much like another, so it is where they end that tells.
		second := at + rest[0].size() + rest[1].size()
		fourth := second + rest[2].size() + rest[3].size()
		for _, distance := range candidates {
			if distance <= 0 || distance > min(at, window) || differs(src, second-4, distance)|differs(src, fourth-4, distance) != 0 {
				continue
			}
			n, covered := uint32(matchEnd(src, at, distance, len(data))-at), 0
			left := n
			for ; covered < len(rest) && rest[covered].Literals+rest[covered].Length <= left; covered++ {
				left -= rest[covered].Literals + rest[covered].Length
			}
			if covered < leastStitched {
				continue
			}
			if rest = rest[covered:]; len(rest) > 0 {
				n -= left - rest[0].shorten(left)
			}
			kept, at, s.last = append(kept, Sequence{0, n, uint32(distance)}), at+int(n), distance
			s.missed, s.made = 0, s.made+1
			break
		}
	}
	return kept
}

// recognizes says that some runs in the middle of a segment have come before, and readies stitch for their distance.
// Like the scout, it enters one of each stint, so looking up all of one stint finds any long repeat there.
func (s *stitcher) recognizes(runs []Sequence, data []byte, start, window int) (known bool) {
	const stint = 7
	middle := len(runs) / 2 / stint * stint
	for i, at := 0, start; i+2*stint <= len(runs); i += stint {
		entry, first := s.rhythmOf(runs[i:], data[at]), at
		for k := i; k < i+stint; k++ {
			known = known || i == middle && s.recall(runs[k:], data, at, window)
			at += runs[k].size()
		}
		*entry = uint32(first)
	}
	return known
}

// rhythmOf is the slot of the runs that follow a byte. Their lengths tell them apart where their few values cannot.
func (s *stitcher) rhythmOf(runs []Sequence, first byte) *uint32 {
	key := uint64(runs[0].Length) ^ uint64(runs[1].Length)<<14 ^ uint64(runs[2].Length)<<28 ^ uint64(first)<<42
	return &s.rhythms[key*hashPrime>>(64-stitchLog)]
}

// recall looks for an earlier copy of enough of the runs at a position, and keeps its distance.
func (s *stitcher) recall(runs []Sequence, data []byte, at, window int) bool {
	end := at
	for _, r := range runs[:leastStitched] {
		end += r.size()
	}
	for _, distance := range [...]int{s.last, at - int(*s.rhythmOf(runs, data[at]))} {
		if distance > 0 && distance <= min(at, window) && bytes.Equal(data[at:end], data[at-distance:end-distance]) {
			s.last, s.missed = distance, 0
			return true
		}
	}
	return false
}

func differs(src unsafe.Pointer, at, distance int) uint64 {
	return load64(src, at) ^ load64(src, at-distance)
}

func (s *Sequence) size() int { return int(s.Literals + s.Length) }

// shorten takes up to n bytes from the start of a sequence, and returns how many it could.
func (s *Sequence) shorten(n uint32) uint32 {
	literals := min(n, s.Literals)
	matched := min(n-literals, s.Length-shortestMatch)
	s.Literals, s.Length = s.Literals-literals, s.Length-matched
	return literals + matched
}
