package lz

import (
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/internal/recast"
)

// runs finds matches at one distance: that of a cell, or of a byte. In many arrays
// no others pay, and these need no table.
type runs struct {
	equal [segmentSize/64 + 4]uint64 // a bit for each byte that repeats, and room for a vector
	edges [segmentSize/2 + 64]uint16
}

// runSearch says which runs to take.
type runSearch struct{ distance, least int }

// runLengths are the shortest runs to try, fastest first.
var runLengths = [...]int{32, 8, shortestMatch}

// compare fills r.equal for data[start:end], and returns the words used. A word of zeros follows them.
func (r *runs) compare(data []byte, start, end, distance int) []uint64 {
	words := r.equal[:(end-start+63)/64+1]
	clear(words)
	mark := func(from, to int) {
		for at := max(from, distance); at < to; at++ {
			if data[at] == data[at-distance] {
				words[(at-start)/64] |= 1 << ((at - start) % 64)
			}
		}
	}
	first, last := (max(distance-start, 0)+63)/64, (end-start)/64
	if first < last {
		equalBits(words[first:last], data[start+64*first-distance:end], distance)
	}
	mark(start, min(start+64*first, end))
	mark(start+64*last, end)
	return words[:len(words)-1]
}

// equalBitsPortable sets bit i of words if data[i] is data[i+distance].
func equalBitsPortable(words []uint64, data []byte, distance int) {
	const low = 0x7f7f7f7f7f7f7f7f
	src := unsafe.Pointer(unsafe.SliceData(data[:64*len(words)+distance]))
	for i := range words {
		var word uint64
		for at := 64 * i; at < 64*i+64; at += 8 {
			x := load64(src, at) ^ load64(src, at+distance)
			word = word>>8 | ^(x&low+low|x|low)*0x0002040810204081&(0xff<<56)
		}
		words[i] = word
	}
}

// erodePortable keeps the bits of r.equal that start at least n ones, for an n up to 32.
func (r *runs) erodePortable(words, n int) {
	for i, word := range r.equal[:words] {
		if word&(word>>1|1<<63) == 0 { // as in most noise
			r.equal[i] = 0
			continue
		}
		// Each half is judged in a word with the 32 bits that follow it.
		low, high := word, word>>32|r.equal[i+1]<<32
		for have := 1; have < n; have *= 2 {
			shift := uint(min(have, n-have)) & 63
			low, high = low&(low>>shift), high&(high>>shift)
		}
		r.equal[i] = uint64(uint32(low)) | high<<32
	}
}

// distance chooses the one at which most of data[start:end] repeats, and counts the matches that can start there.
func (r *runs) distance(data []byte, start, end int) (best, most int) {
	best = 1
	for _, distance := range [...]int{1, 2, 4, 8} {
		words, n := r.compare(data, start, end, distance), 0
		r.erode(len(words), shortestMatch)
		for _, word := range words {
			n += bits.OnesCount64(word)
		}
		if n > most+most/16 {
			best, most = distance, n
		}
	}
	return best, most
}

// find appends the runs of data[start:end], which is at most a segment.
func (r *runs) find(found []Sequence, data []byte, start, end int, k runSearch) []Sequence {
	distance, least := k.distance, k.least
	words := len(r.compare(data, start, end, distance))
	r.erode(words, least)
	n := r.findEdges(words) / 2
	between(found[len(found):len(found)+n], recast.Slice[uint32](r.edges[:]), uint32(least-1), uint32(distance))
	return found[:len(found)+n]
}

// findEdgesPortable lists where the bits of r.equal change, and returns how often they do.
func (r *runs) findEdgesPortable(words int) (n int) {
	carry := uint64(0)
	for i, word := range r.equal[:words] {
		for edges := word ^ (word<<1 | carry); edges != 0; edges &= edges - 1 {
			r.edges[n] = uint16(64*i + bits.TrailingZeros64(edges))
			n++
		}
		carry = word >> 63
	}
	return n
}

// between makes a sequence of each pair of edges, with a match that reaches some bytes beyond the second.
//
//go:noinline
func between(sequences []Sequence, pairs []uint32, beyond, distance uint32) {
	done := uint32(0)
	for i, pair := range pairs[:len(sequences)] {
		from, to := pair&0xffff, pair>>16+beyond
		sequences[i], done = Sequence{from - done, to - from, distance}, to
	}
}
