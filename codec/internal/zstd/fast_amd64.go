//go:build !purego

package zstd

import (
	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

func (s *sequences) fast() bool {
	if !kernel.Vector {
		return s.fastPortable()
	}
	for s.used <= s.spillTo && s.out+lz.Spill <= len(s.dst) {
		// The assembly takes so many that it cannot reach the stream's start, and adds those left back.
		count := min(s.left-1, s.position/64)
		if count <= 0 {
			break
		}
		left := s.left - count
		s.left = left
		if decoded := sequencesVector(s, &lz.Patterns, count); decoded || s.left > left {
			return decoded
		}
	}
	return false
}

const perVectorRound = 12

func (t *codeTable) rounds(dst, src []byte, stride, most int, positions *[4]int) int {
	rounds := most / perVectorRound
	if !kernel.Vector || rounds == 0 {
		return t.roundsPortable(dst, src, stride, most, positions)
	} else if positions[3] >= 8*len(src)-8 { // the assembly loads a byte beyond a stream's position
		return t.roundsPortable(dst, src, stride, perRound, positions)
	}
	roundsVector(t, &dst[0], &src[0], stride, rounds, positions)
	return rounds * perVectorRound
}

func (p *pairTable) rounds(dst, src []byte, rounds int, at *places) {
	if !kernel.Vector {
		p.roundsPortable(dst, src, rounds, at)
		return
	}
	pairRoundsVector(p, &dst[0], &src[0], rounds, at)
}

func (h *hasher) stripes(dst, src []byte, n, step int) {
	var nowhere [stripe]byte
	switch {
	case !kernel.Vector || n == 0:
		h.stripesPortable(dst, src, n, step)
	case dst == nil:
		stripesVector(&h.lanes, &nowhere[0], &src[0], n, 0, step)
	default:
		stripesVector(&h.lanes, &dst[0], &src[0], n, stripe, step)
	}
}

// lanes is how many sequences the assembly codes at a time.
const lanes = 8

// holders says, for each set of lanes that keep a recent offset, from which lane each has it:
// the last before it that is not in the set. The last lane stands for those of the group before.
var holders = func() (t [1 << (lanes - 1)][lanes]uint8) {
	for set := range t {
		holder := uint8(lanes - 1)
		for lane := range uint8(lanes) {
			if t[set][lane] = holder; set>>lane&1 == 0 {
				holder = lane
			}
		}
	}
	return t
}()

// codeGroups codes whole groups of sequences, and returns how many sequences those are.
func (c *sequenceCoder) codeGroups(sequences []lz.Sequence) int {
	n := len(sequences) &^ (lanes - 1)
	if !kernel.Vector || n == 0 {
		return 0
	}
	codeVector(c, sequences[:n], &literalSymbols, &matchSymbols, &holders[0])
	for field := range c.counts[1] {
		for symbol, count := range &c.counts[1][field] {
			c.counts[0][field][symbol] += count
		}
	}
	return n
}

func (e *sequenceEncoder) steps(w lz.BitWriter, dst []byte, states *[3]uint32) lz.BitWriter {
	// The vector form trusts dst to be long enough.
	if !kernel.Vector || len(e.coded) < 2 || len(dst)-w.At < sequenceBytes*len(e.coded)+8 {
		return e.stepsPortable(w, dst, states)
	}
	stepsVector(e, &w, &dst[0], states)
	return w
}

//go:noescape
func pairRoundsVector(p *pairTable, dst, src *byte, rounds int, at *places)

//go:noescape
func stripesVector(lanes *[4]uint64, dst, src *byte, n, dstStep, srcStep int)

//go:noescape
func codeVector(c *sequenceCoder, sequences []lz.Sequence, literals, matches *symbolTable, holders *[lanes]uint8)

//go:noescape
func stepsVector(e *sequenceEncoder, w *lz.BitWriter, dst *byte, states *[3]uint32)

//go:noescape
func sequencesVector(s *sequences, patterns *lz.PatternTable, count int) bool

//go:noescape
func roundsVector(t *codeTable, dst, src *byte, stride, rounds int, positions *[4]int)
