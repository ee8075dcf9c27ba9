package zstd

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// sequenceEncoder writes the second section of a block.
type sequenceEncoder struct {
	recent [3]int
	coded  []codedSequence
	counts [3][64]uint32
	fields [3]stateEncoder
}

// sequenceBytes is the most that one takes.
const sequenceBytes = 12

type codedSequence struct {
	extra     uint64 // all three fields' extra bits, in the order of writing
	extraBits uint8
	symbols   [3]uint8
}

// symbolTable gives the symbols of small values. From its end on, each symbol spans a power of two.
type symbolTable struct {
	small  [128]uint8
	offset uint8
	extra  [64]uint8
}

func newSymbolTable(a *alphabet) (t symbolTable) {
	for symbol, base := range a.base {
		for v := base - a.base[0]; v < uint32(len(t.small)); v++ {
			t.small[v] = uint8(symbol)
		}
	}
	t.offset = t.small[len(t.small)-1] - 7
	copy(t.extra[:], a.extra)
	return t
}

// split gives the symbol of a value that counts from 0, and its n extra bits.
// Every symbol starts at a multiple of its span.
func (t *symbolTable) split(v uint32) (symbol uint8, extra uint64, n uint8) {
	if v < uint32(len(t.small)) {
		symbol = t.small[v]
	} else {
		symbol = uint8(bits.Len32(v)) + t.offset
	}
	n = t.extra[symbol&63]
	return symbol & 63, uint64(v & (1<<(n&31) - 1)), n
}

var literalSymbols, matchSymbols = newSymbolTable(alphabets[literalsField]), newSymbolTable(alphabets[matchField])

// code turns sequences into symbols, and counts them. As the window is 22 bits and
// a block 17, the extra bits of a sequence fit one write.
func (e *sequenceEncoder) code(sequences []lz.Sequence) {
	e.counts = [3][64]uint32{}
	e.coded = slices.Grow(e.coded[:0], len(sequences))[:len(sequences)]
	e.codeAll(sequences)
}

func (e *sequenceEncoder) codePortable(sequences []lz.Sequence) {
	coded := e.coded[:len(sequences)]
	r0, r1, r2 := uint32(e.recent[0]), uint32(e.recent[1]), uint32(e.recent[2])
	for i, s := range sequences {
		// The inverse of the choice in sequences.next, in a form that needs no branches.
		offset, first := s.Distance+3, min(s.Literals, 1)
		if s.Distance == r2 {
			offset = 2 + first
		}
		if s.Distance == r1 {
			offset = 1 + first
		}
		if (s.Distance^r0)|(first^1) == 0 {
			offset = 1
		}
		choice := offset + 1 - first
		if choice > 2 {
			r2 = r1
		}
		if choice > 1 {
			r1 = r0
		}
		r0 = s.Distance
		lit, litExtra, litBits := literalSymbols.split(s.Literals)
		match, matchExtra, matchBits := matchSymbols.split(s.Length - minMatch)
		off := uint8(bits.Len32(offset|1)-1) & 31
		c := &coded[i]
		c.extra = (uint64(offset&^(1<<off))<<(matchBits&63)|matchExtra)<<(litBits&63) | litExtra
		c.extraBits = litBits + matchBits + off
		c.symbols[literalsField], c.symbols[offsetField], c.symbols[matchField] = lit, off, match
		e.counts[literalsField][lit]++
		e.counts[offsetField][off]++
		e.counts[matchField][match]++
	}
	e.recent = [3]int{int(r0), int(r1), int(r2)}
}

func (e *sequenceEncoder) writeSequences(dst []byte, sequences []lz.Sequence) int {
	out := dst[:0]
	switch n := len(sequences); {
	case n == 0:
		return len(append(out, 0))
	case n < 128:
		out = append(out, byte(n))
	case n < 0x7f00:
		out = append(out, byte(n>>8+128), byte(n))
	default:
		out = appendNumber(append(out, 255), uint64(n-0x7f00), 2)
	}
	e.code(sequences)
	var modes byte
	at := len(out) + 1
	for field := range e.fields {
		mode, n := e.writeTable(dst[at:], field)
		modes, at = modes|mode<<(6-2*field), at+n
	}
	dst[len(out)] = modes
	return at + e.writeStream(dst[at:])
}

// writeTable chooses and prepares a field's table.
func (e *sequenceEncoder) writeTable(dst []byte, field int) (mode byte, length int) {
	a, f := alphabets[field], &e.fields[field]
	counts := e.counts[field][:len(a.extra)]
	if symbol := slices.Index(counts, uint32(len(e.coded))); symbol >= 0 {
		f.prepareRun(symbol)
		dst[0] = byte(symbol)
		return modeRun, 1
	}
	f.fit(counts, len(e.coded), a.maxLog)
	mode, length = modeCompressed, f.write(dst)
	if a.predefined.cost(counts) <= f.cost(counts)+8*length {
		mode, length, f.distribution = modePredefined, 0, a.predefined
	}
	f.prepare()
	return mode, length
}

// writeStream writes the sequences last first, since they are read backwards.
func (e *sequenceEncoder) writeStream(dst []byte) int {
	last := &e.coded[len(e.coded)-1]
	var states [3]uint32
	for field := range states {
		states[field] = e.fields[field].start(last.symbols[field])
	}
	w := e.steps(lz.BitWriter{}.Add(last.extra, uint(last.extraBits)).Flush(dst), dst, &states)
	for _, field := range [...]int{matchField, offsetField, literalsField} {
		w = e.fields[field].finish(w, states[field])
	}
	return w.Add(1, 1).Close(dst)
}

// stepsPortable writes all sequences but the last, and takes states back to those of the first.
func (e *sequenceEncoder) stepsPortable(w lz.BitWriter, dst []byte, states *[3]uint32) lz.BitWriter {
	lit, off, match := &e.fields[literalsField], &e.fields[offsetField], &e.fields[matchField]
	litState, offState, matchState := states[literalsField], states[offsetField], states[matchField]
	coded := e.coded
	for i := len(coded) - 2; i >= 0; i-- {
		c := &coded[i]
		var v uint64
		var n uint
		offState, v, n = off.step(offState, c.symbols[offsetField])
		w = w.Add(v, n)
		matchState, v, n = match.step(matchState, c.symbols[matchField])
		w = w.Add(v, n)
		litState, v, n = lit.step(litState, c.symbols[literalsField])
		if w = w.Add(v, n); c.extraBits > 56-3*maxTableLog {
			w = w.Flush(dst)
		}
		w = w.Add(c.extra, uint(c.extraBits)).Flush(dst)
	}
	states[literalsField], states[offsetField], states[matchField] = litState, offState, matchState
	return w
}
