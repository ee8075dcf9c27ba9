package lz

import (
	"math/bits"
	"slices"
	"unsafe"
)

// absorption is whether to [absorb]. That spoils very regular sequences, so it is judged by its result.
type absorption struct {
	pays bool
	wait int // the segments until it is judged again
}

// judgeAbsorption tries it on p.segment now and then, and keeps the smaller result.
func (p *Parser) judgeAbsorption(m method, data []byte, start, end int) {
	const judgedEvery = 16
	a, found := &p.absorption, p.segment.Sequences
	if a.wait--; a.wait > 0 {
		a.pays = a.pays && a.wait > 1 // the segment that is judged must be found without it
		return
	}
	if !p.Repeats || !m.absorbable() {
		return
	}
	*a = absorption{wait: judgedEvery}
	p.sample.Sequences = absorb(append(slices.Grow(p.sample.Sequences[:0], mostSequences), found...), data, start)
	if 64*(len(found)-len(p.sample.Sequences)) <= len(found) {
		return
	}
	p.sample.gather(data[start:end], &p.Options)
	if a.pays = 128*p.sample.bits < 127*p.segment.bits; a.pays {
		p.segment.become(&p.sample)
	}
}

// absorbable says that a method's matches can be long, and can end where a better one has already begun.
func (m method) absorbable() bool {
	return m.runs.distance == 0 && m.cells.size == 0 && !m.turns.skims()
}

// absorb lets each match of data[start:] take the place of those before it, if it reaches back over
// them. In records with much fixed text, the match that is found by the next field often does.
func absorb(sequences []Sequence, data []byte, start int) []Sequence {
	src, kept, at := unsafe.Pointer(unsafe.SliceData(data)), sequences[:0], start
	for _, s := range sequences {
		from, distance := at, int(s.Distance)
		at += s.size()
		for len(kept) > 0 && s.Literals == 0 && from >= distance+2 && load16(src, from-2) == load16(src, from-2-distance) {
			last := kept[len(kept)-1]
			reach := uint32(from - matchStart(data, from, distance, from-last.size()))
			if reach+literalsWorth(kept) < last.Length {
				break
			}
			s.Literals, s.Length = uint32(last.size())-reach, s.Length+reach
			kept, from = kept[:len(kept)-1], from-last.size()
		}
		kept = append(kept, s)
	}
	return kept
}

// These are about the bits of a literal, and of the length of a match.
const literalBits, lengthBits = 6, 3

// literalsWorth is how many literals cost no more than the last of some matches.
func literalsWorth(sequences []Sequence) uint32 {
	const near = 64
	n := len(sequences)
	distance := sequences[n-1].Distance
	if distance < near || distance == sequences[max(n-2, 0)].Distance || distance == sequences[max(n-3, 0)].Distance {
		return 0
	}
	return uint32(bits.Len32(distance)+lengthBits) / literalBits
}
