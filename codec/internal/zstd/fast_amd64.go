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

func (t *codeTable) rounds(dst, src []byte, stride, rounds int, positions *[4]int) {
	if !kernel.Vector {
		t.roundsPortable(dst, src, stride, rounds, positions)
		return
	}
	roundsVector(t, &dst[0], &src[0], stride, rounds, positions)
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

func (e *sequenceEncoder) codeAll(sequences []lz.Sequence) {
	if !kernel.Vector {
		e.codePortable(sequences)
		return
	}
	codeVector(e, sequences, &literalSymbols, &matchSymbols)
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
func codeVector(e *sequenceEncoder, sequences []lz.Sequence, literals, matches *symbolTable)

//go:noescape
func stepsVector(e *sequenceEncoder, w *lz.BitWriter, dst *byte, states *[3]uint32)

//go:noescape
func sequencesVector(s *sequences, patterns *lz.PatternTable, count int) bool

//go:noescape
func roundsVector(t *codeTable, dst, src *byte, stride, rounds int, positions *[4]int)
