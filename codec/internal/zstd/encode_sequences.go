package zstd

import (
	"slices"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// sequenceEncoder writes the second section of a block.
type sequenceEncoder struct {
	sequenceCoder
	fields [3]stateEncoder
}

// sequenceBytes is the most that one takes.
const sequenceBytes = 12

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
	counts := e.counts[0][field][:len(a.extra)]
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
	w := e.steps(lz.BitWriter{}.Add(e.extras[len(e.coded)-1], uint(last.extraBits)).Flush(dst), dst, &states)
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
		w = w.Add(e.extras[i], uint(c.extraBits)).Flush(dst)
	}
	states[literalsField], states[offsetField], states[matchField] = litState, offState, matchState
	return w
}
