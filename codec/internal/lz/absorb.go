package lz

import (
	"math/bits"
	"slices"
	"unsafe"
)

// absorption is whether to [absorb]. That spoils very regular sequences, so it is judged by its result.
type absorption struct {
	pays bool
	left int // the segments until it is judged again
}

// judgeAbsorption tries it on p.segment now and then, and keeps the smaller result.
func (p *Parser) judgeAbsorption(m method, data []byte, start, end int) {
	const judgedEvery = 16
	a, found := &p.absorption, p.segment.Sequences
	if a.left--; a.left > 0 || !p.Repeats || !m.absorbable() || a.pays {
		a.pays = a.pays && a.left > 1
		return
	}
	*a = absorption{left: judgedEvery}
	p.sample.Sequences = absorb(append(slices.Grow(p.sample.Sequences[:0], mostSequences), found...), data, start)
	if 64*(len(found)-len(p.sample.Sequences)) <= len(found) {
		return
	}
	p.sample.gather(data[start:end], &p.Options)
	if a.pays = 128*p.sample.bits < 127*p.segment.bits; a.pays {
		p.segment.become(&p.sample)
	}
}

// absorbable says that a method takes each match with little thought for the next.
func (m method) absorbable() bool { return m.runs.distance == 0 && m.cells.size == 0 }

// absorb lets each match of data[start:] take the place of those before it, if it reaches back over
// them. In records with much fixed text, the match that is found by the next field often does.
func absorb(sequences []Sequence, data []byte, start int) []Sequence {
	src, kept, at := unsafe.Pointer(unsafe.SliceData(data)), sequences[:0], start
	for _, s := range sequences {
		from := at
		at += s.size()
		for n := len(kept); n > 0 && s.Literals == 0 && from >= int(s.Distance)+2 && load16(src, from-2) == load16(src, from-2-int(s.Distance)); n-- {
			last := kept[n-1]
			reach := uint32(from - matchStart(data, from, int(s.Distance), from-last.size()))
			if reach+spareLiterals(kept) < last.Length {
				break
			}
			s.Literals, s.Length = uint32(last.size())-reach, s.Length+reach
			kept, from = kept[:n-1], from-last.size()
		}
		kept = append(kept, s)
	}
	return kept
}

// spareLiterals is how many literals cost less than the last of some matches.
func spareLiterals(sequences []Sequence) uint32 {
	n := len(sequences)
	distance := sequences[n-1].Distance
	if distance < 64 || distance == sequences[max(n-2, 0)].Distance || distance == sequences[max(n-3, 0)].Distance {
		return 0
	}
	return uint32(bits.Len32(distance)+3) / 6
}
