//go:build !amd64 || purego

package zstd

import "github.com/ndslab/ndslab/codec/internal/lz"

func (s *sequences) fast() bool { return s.fastPortable() }

func (t *codeTable) rounds(dst, src []byte, stride, most int, positions *[4]int) int {
	return t.roundsPortable(dst, src, stride, most, positions)
}

func (p *pairTable) rounds(dst, src []byte, rounds int, at *places) {
	p.roundsPortable(dst, src, rounds, at)
}

func (h *hasher) stripes(dst, src []byte, n, step int) { h.stripesPortable(dst, src, n, step) }

func (*sequenceCoder) codeGroups([]lz.Sequence) int { return 0 }

func (e *sequenceEncoder) steps(w lz.BitWriter, dst []byte, states *[3]uint32) lz.BitWriter {
	return e.stepsPortable(w, dst, states)
}
