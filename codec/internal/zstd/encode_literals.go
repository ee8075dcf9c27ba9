package zstd

import (
	"encoding/binary"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// literalEncoder writes the first section of a block.
type literalEncoder struct {
	huffman huffman.Builder
	lengths [256]uint8
	codes   lz.LiteralCodes
	weights stateEncoder
}

// tableGuess is about the least that the description of a useful code takes.
const tableGuess = 24

func (e *literalEncoder) writeLiterals(dst, literals []byte, counts []uint32) int {
	n := len(literals)
	if isRun(literals) {
		return len(append(appendPlainHeader(dst[:0], typeRun, n), literals[0]))
	}
	if n > tableGuess && worthCoding(huffman.Entropy(counts)/8+tableGuess, n) {
		if length := e.writeCoded(dst, literals, counts); length > 0 {
			return length
		}
	}
	return len(append(appendPlainHeader(dst[:0], typeRaw, n), literals...))
}

func appendPlainHeader(out []byte, kind, size int) []byte {
	switch {
	case size < 1<<5:
		return append(out, byte(size<<3|kind))
	case size < 1<<12:
		return appendNumber(out, uint64(size<<4|1<<2|kind), 2)
	}
	return appendNumber(out, uint64(size<<4|3<<2|kind), 3)
}

// writeCoded writes literals in a Huffman code. It returns 0 if that is not worth it.
func (e *literalEncoder) writeCoded(dst, literals []byte, counts []uint32) int {
	n := len(literals)
	format, width := 3, 18
	switch {
	case n < 1<<8:
		format, width = 0, 10
	case n < 1<<10:
		format, width = 1, 10
	case n < 1<<14:
		format, width = 2, 14
	}
	header := (4 + 2*width) / 8
	body := dst[header:]
	e.huffman.Lengths(e.lengths[:], counts, maxCodeBits)
	at := e.writeWeights(body, e.assignCodes())
	if at == 0 || !worthCoding(at+huffman.Cost(counts, e.lengths[:])/8+10, n) {
		return 0
	}
	if format == 0 {
		at += e.writeCodes(body[at:], literals)
	} else {
		lengths, quarter := body[at:], (n+3)/4
		at += 6
		for i := range 4 {
			length := e.writeCodes(body[at:], literals[i*quarter:min((i+1)*quarter, n)])
			if at += length; i < 3 {
				binary.LittleEndian.PutUint16(lengths[2*i:], uint16(length))
			}
		}
	}
	if !worthCoding(at, n) { // the counts were only estimates
		return 0
	}
	appendNumber(dst[:0], uint64(at)<<(4+width)|uint64(n<<4|format<<2|typeCompressed), header)
	return header + at
}

// assignCodes numbers the literals as [codeTable.build] does, and turns their
// lengths into the weights to write.
func (e *literalEncoder) assignCodes() (weights [256]uint8) {
	var next [16]int
	for _, n := range e.lengths {
		next[n&15]++
	}
	longest := slices.Max(e.lengths[:])
	for n, code := longest, 0; n > 0; n-- {
		next[n], code = code, (code+next[n])>>1
	}
	for literal, n := range e.lengths {
		if n > 0 {
			e.codes.Set(literal, lz.NewCode(next[n&15], int(n)))
			weights[literal] = longest + 1 - n
			next[n&15]++
		}
	}
	return weights
}

// writeWeights writes what [literalDecoder.readCode] reads. It returns 0 if neither form can hold them.
func (e *literalEncoder) writeWeights(dst []byte, all [256]uint8) int {
	n := len(all) - 1
	for all[n] == 0 {
		n--
	}
	all[n] = 0 // the last is implied
	if length := e.codeWeights(dst[1:], all[:n]); length > 0 && length < 128 && (n > 128 || length < n/2) {
		dst[0] = byte(length)
		return 1 + length
	} else if n > 128 {
		return 0
	}
	out := append(dst[:0], byte(127+n))
	for i := 0; i < n; i += 2 {
		out = append(out, all[i]<<4|all[i+1])
	}
	return len(out)
}

// codeWeights codes weights with two states in turn, or returns 0 if all are equal.
func (e *literalEncoder) codeWeights(dst, weights []byte) int {
	var counts [maxCodeBits + 1]uint32
	for _, w := range weights {
		counts[w]++
	}
	n, f := len(weights), &e.weights
	if int(counts[weights[0]]) == n {
		return 0
	}
	f.fit(counts[:], n, weightAlphabet.maxLog)
	f.prepare()
	w := lz.BitWriter{At: f.write(dst)}
	later, sooner := f.start(weights[n-1]), f.start(weights[n-2])
	for i := n - 3; i >= 0; i-- {
		before, v, count := f.step(later, weights[i])
		w, later, sooner = w.Add(v, count).Flush(dst), sooner, before
	}
	return f.finish(f.finish(w, later), sooner).Add(1, 1).Close(dst)
}

// writeCodes writes one stream, last literal first.
func (e *literalEncoder) writeCodes(dst, literals []byte) int {
	return e.codes.Backward(lz.BitWriter{}, dst, literals).Add(1, 1).Close(dst)
}
