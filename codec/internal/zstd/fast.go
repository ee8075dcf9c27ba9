package zstd

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// mostBits is what one load of the stream is sure to hold.
const mostBits = 57

// fastPortable decodes and copies sequences for as long as they are valid and far from
// the ends of the buffers, but never the last. It reports whether it stopped
// between decoding one and copying it.
func (s *sequences) fastPortable() (decoded bool) {
	const mask = 1<<maxTableLog - 1
	litState, offState, matchState := s.states[literalsField], s.states[offsetField], s.states[matchField]
	position, offset, out, used := s.position, s.recent[0], s.out, s.used
	for s.left > 1 && position >= 64 {
		lit, off, match := &s.tables[literalsField][litState&mask], &s.tables[offsetField][offState&mask], &s.tables[matchField][matchState&mask]
		n := int(lit.total + off.total + match.total)
		if n > mostBits {
			break
		}
		from := (position - mostBits) >> 3
		position -= n
		word := binary.LittleEndian.Uint64(s.stream[from:from+8]) >> ((position - 8*from) & 63)
		offState, word = int(off.next)+low(word, off.bits), word>>(off.bits&63)
		matchState, word = int(match.next)+low(word, match.bits), word>>(match.bits&63)
		litState, word = int(lit.next)+low(word, lit.bits), word>>(lit.bits&63)
		literalLen, word := lit.length(word), word>>(lit.extra&63)
		matchLen, word := match.length(word), word>>(match.extra&63)
		s.left--
		if value := off.offset(word); value > 3 {
			offset, s.recent[1], s.recent[2] = value-3, offset, s.recent[1]
		} else {
			offset = s.repeat(offset, value, literalLen)
		}
		at := out + literalLen
		if decoded = used+literalLen > s.spillTo || at+matchLen+lz.Spill > len(s.dst) || uint(offset-1) >= uint(at); decoded {
			s.literalLen, s.matchLen = literalLen, matchLen
			break
		}
		if literalLen <= 16 && used+16 <= len(s.literals) {
			*(*[16]byte)(s.dst[out : out+16]) = [16]byte(s.literals[used : used+16])
		} else {
			copy(s.dst[out:at], s.literals[used:])
		}
		if offset >= matchLen && matchLen <= 16 {
			*(*[16]byte)(s.dst[at : at+16]) = [16]byte(s.dst[at-offset : at-offset+16])
		} else {
			lz.SpillMatch(s.dst, at, offset, matchLen)
		}
		out, used = at+matchLen, used+literalLen
	}
	s.states[literalsField], s.states[offsetField], s.states[matchField] = litState, offState, matchState
	s.position, s.recent[0], s.out, s.used = position, offset, out, used
	return decoded
}
