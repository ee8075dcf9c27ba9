package zstd

import (
	"github.com/ndslab/ndslab/codec/internal/fault"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// sequences makes a block's bytes. Each sequence copies some literals, then a match.
type sequences struct {
	dst      []byte // the frame's
	out      int
	literals []byte
	used     int // of literals
	spillTo  int // a copy of literals that ends by here may read lz.Spill more
	stream   []byte
	position int // in stream
	left     int // sequences still to decode
	states   [3]int
	recent   [3]int // offsets

	// The sequence that is decoded but not yet copied. Its offset is recent[0].
	literalLen, matchLen int

	hasTable [3]bool
	quick    [3]bool // nearly all its lengths are short, or its offsets far
	logs     [3]int
	tables   [3]stateTable
}

var errSequences = corrupt("invalid sequences")

// run decodes a block's second section. Of the memory at literals, readable bytes can be read.
func (s *sequences) run(src, literals []byte, readable int) error {
	s.literals, s.used, s.spillTo = literals, 0, min(len(literals), readable-lz.Spill)
	if !s.readHeader(src) {
		return errSequences
	}
	for s.left > 0 {
		if !s.fast() {
			s.next()
		}
		if err := s.copy(); err != nil {
			return err
		}
	}
	if s.position != 0 {
		return errSequences
	}
	if len(literals)-s.used > len(s.dst)-s.out {
		return fault.ErrTooLarge
	}
	s.out += copy(s.dst[s.out:], literals[s.used:])
	return nil
}

// readHeader reads the count (1 to 3 bytes), the modes, the tables and the first states.
func (s *sequences) readHeader(src []byte) bool {
	word, n := littleEndian(src), 1
	switch s.left = low(word, 8); {
	case s.left == 255:
		s.left, n = low(word>>8, 16)+0x7f00, 3
	case s.left >= 128:
		s.left, n = (s.left-128)<<8+low(word>>8, 8), 2
	}
	if s.position = 0; s.left == 0 || len(src) <= n {
		return s.left == 0 && len(src) == n
	}
	modes := src[n]
	src = src[n+1:]
	for field := range s.tables {
		var ok bool
		if src, ok = s.readTable(field, modes>>(6-2*field)&3, src); !ok {
			return false
		}
	}
	s.stream, s.position = src, streamEnd(src)
	for field, log := range s.logs {
		s.position -= log
		s.states[field] = low(bitsAt(src, s.position), uint8(log))
	}
	return modes&3 == 0 && s.position >= 0
}

func (s *sequences) readTable(field int, mode byte, src []byte) (rest []byte, ok bool) {
	a, table, n := alphabets[field], &s.tables[field], 0
	switch mode {
	case modePredefined:
		s.logs[field], s.quick[field] = a.predefined.log, false
		copy(table[:1<<a.predefined.log], predefinedStates()[field][:])
	case modeRun:
		if len(src) == 0 || int(src[0]) >= len(a.extra) {
			return nil, false
		}
		s.logs[field], table[0], n = 0, fieldValues[field][src[0]], 1
		s.quick[field] = table[0].gate == 0
	case modeCompressed:
		var d distribution
		if d, n = readDistribution(a, src, new([maxSymbols]int16)); n == 0 {
			return nil, false
		}
		s.logs[field], s.quick[field] = d.log, table.build(fieldValues[field], d)
	case modeRepeat:
		return src, s.hasTable[field]
	}
	s.hasTable[field] = true
	return src[n:], true
}

// next decodes a sequence. Read backwards, the stream has the extra bits of the
// offset, match and literals, and then, unless the sequence is the last, the
// bits for the next states of the literals, match and offset.
func (s *sequences) next() {
	const mask = 1<<maxTableLog - 1
	lit := &s.tables[literalsField][s.states[literalsField]&mask]
	off := &s.tables[offsetField][s.states[offsetField]&mask]
	match := &s.tables[matchField][s.states[matchField]&mask]

	position := s.position - int(off.extra+match.extra)
	word := bitsAt(s.stream, position)
	s.matchLen = match.length(word)
	offset := off.offset(word >> (match.extra & 63))

	position -= int(lit.extra)
	if s.left--; s.left == 0 {
		word = bitsAt(s.stream, position)
	} else {
		position -= int(off.bits + match.bits + lit.bits)
		word = bitsAt(s.stream, position)
		s.states[offsetField] = int(off.next) + low(word, off.bits)
		word >>= off.bits & 63
		s.states[matchField] = int(match.next) + low(word, match.bits)
		word >>= match.bits & 63
		s.states[literalsField] = int(lit.next) + low(word, lit.bits)
		word >>= lit.bits & 63
	}
	s.position, s.literalLen = position, lit.length(word)

	if r := &s.recent; offset > 3 {
		r[0], r[1], r[2] = offset-3, r[0], r[1]
	} else {
		r[0] = s.repeat(r[0], offset, s.literalLen)
	}
}

// repeat returns the recent offset that a value up to 3 chooses, and moves the others after it. After no
// literals it chooses the next one, since the latest would have made the last match longer.
func (s *sequences) repeat(latest, value, literalLen int) int {
	if value += 1 - min(literalLen, 1); value == 1 {
		return latest
	}
	chosen := latest - 1
	if value < 4 {
		chosen = s.recent[value-1]
	}
	if value > 2 {
		s.recent[2] = s.recent[1]
	}
	s.recent[1] = latest
	return chosen
}

// copy carries out the decoded sequence.
func (s *sequences) copy() error {
	at, used, offset := s.out+s.literalLen, s.used+s.literalLen, s.recent[0]
	switch end := at + s.matchLen; {
	case s.position < 0 || used > len(s.literals) || offset <= 0 || offset > at:
		return errSequences
	case end > len(s.dst):
		return fault.ErrTooLarge
	case end+lz.Spill <= len(s.dst) && s.literalLen <= 16 && s.used+16 <= len(s.literals):
		*(*[16]byte)(s.dst[s.out:]) = [16]byte(s.literals[s.used:])
		lz.SpillMatch(s.dst, at, offset, s.matchLen)
	default:
		copy(s.dst[s.out:at], s.literals[s.used:])
		lz.CopyMatch(s.dst, at, offset, s.matchLen)
	}
	s.out, s.used = at+s.matchLen, used
	return nil
}
