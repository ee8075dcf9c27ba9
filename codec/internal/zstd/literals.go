package zstd

import (
	"encoding/binary"
	"math/bits"

	"github.com/ndslab/ndslab/codec/internal/lz"
)

// literalDecoder reads the first section of a block.
type literalDecoder struct {
	hasCode  bool
	code     codeTable
	hasPairs bool // pairs is for code
	pairs    pairTable
	weights  stateTable
	buffer   []byte
}

// codeTable maps a stream's next bits to a literal and its length. Some processors
// load sooner from a table of bytes. Each has room for a word to be written at its end.
type codeTable struct{ lengths, literals [1<<maxCodeBits + 8]uint8 }

var errLiterals = corrupt("invalid literals")

// readLiterals returns the literals, how many bytes can be read where they start,
// and the rest of the block. The header has 2 bits of type, 1 or 2 that give its
// own format, the decoded size and, for Huffman codes, the encoded size.
// If the literals are the whole block, they go straight to dst.
func (d *literalDecoder) readLiterals(src, dst []byte) (literals []byte, readable int, rest []byte, err error) {
	header := littleEndian(src)
	kind, format := header&3, header>>2&3
	var length, size, stored int
	switch {
	case kind >= typeCompressed:
		width := [4]uint8{10, 10, 14, 18}[format]
		length, size, stored = int(4+2*width)/8, low(header>>4, width), low(header>>(4+width), width)
	case format&1 == 0:
		length, size = 1, low(header>>3, 5)
	default:
		length = int(format+3) / 2
		size = low(header>>4, uint8(8*length-4))
	}
	switch kind {
	case typeRaw:
		stored = size
	case typeRun:
		stored = 1
	}
	if size > maxBlock || length+stored > len(src) {
		return nil, 0, nil, errLiterals
	}
	body, rest := src[length:length+stored], src[length+stored:]
	if kind == typeRaw {
		return body, len(src) - length, rest, nil
	}
	if len(rest) != 1 || size > len(dst) { // any sequence takes more than its count
		if len(d.buffer) < size+lz.Spill {
			d.buffer = make([]byte, min(2*size, maxBlock)+lz.Spill)
		}
		dst = d.buffer
	}
	literals = dst[:size]
	if kind == typeRun {
		fill(literals, body[0])
		return literals, len(dst), rest, nil
	}
	if kind == typeCompressed {
		body, d.hasCode = d.readCode(body)
		d.hasPairs = false
	}
	if !d.hasCode || !d.decode(literals, body, format != 0) {
		return nil, 0, nil, errLiterals
	}
	return literals, len(dst), rest, nil
}

// readCode reads the weights of all literals but the last. A first byte below 128
// is the length of their coded form; any other is 127 more than their number, and
// they take 4 bits each.
func (d *literalDecoder) readCode(src []byte) (rest []byte, ok bool) {
	if len(src) == 0 {
		return nil, false
	}
	var weights [256]uint8
	n, length := int(src[0])-127, int(src[0])
	if n > 0 {
		length = (n + 1) / 2
	}
	body, rest, err := cut(src[1:], length)
	if err != nil {
		return nil, false
	}
	for i := range n {
		weights[i] = body[i/2] >> (4 - i%2*4) & 15
	}
	if n <= 0 {
		n = d.readWeights(weights[:255], body)
	}
	clear(weights[n:])
	return rest, d.code.build(&weights, uint8(n))
}

var weightValues = valuesOf(weightAlphabet, 0, maxCodeBits)

// readWeights decodes with two states in turn until the stream runs out. It
// returns the number of weights, or 0.
func (d *literalDecoder) readWeights(weights, src []byte) int {
	weighted, length := readDistribution(weightAlphabet, src, new([maxSymbols]int16))
	log, stream := weighted.log, src[length:]
	position := streamEnd(stream) - 2*log
	if length == 0 || position < 0 {
		return 0
	}
	d.weights.build(weightValues, weighted)
	word := bitsAt(stream, position)
	this, other := &d.weights[low(word>>log, uint8(log))], &d.weights[low(word, uint8(log))]
	var padded [128 + 8]byte
	copy(padded[:], stream)
	for n := range len(weights) - 1 {
		weights[n] = uint8(this.base)
		if position -= int(this.bits); position < 0 {
			weights[n+1] = uint8(other.base)
			return n + 2
		}
		word := binary.LittleEndian.Uint16(padded[position>>3&127:]) >> (position & 7)
		this, other = other, &d.weights[(int(this.next)+low(uint64(word), this.bits))&(len(d.weights)-1)]
	}
	return 0
}

// build fills the table, after choosing the last weight so that the code is
// complete. A literal of weight w has 1<<w>>1 parts of the table, lightest first.
func (t *codeTable) build(weights *[256]uint8, last uint8) bool {
	// Each quarter of the literals has its own counts, so that equal weights do not wait for each other.
	const quarter = 64
	var counts [4][16]uint16
	for i := range quarter {
		counts[0][weights[i]&15]++
		counts[1][weights[i+quarter]&15]++
		counts[2][weights[i+2*quarter]&15]++
		counts[3][weights[i+3*quarter]&15]++
	}
	count := func(w int) int { return int(counts[0][w] + counts[1][w] + counts[2][w] + counts[3][w]) }
	total := 0
	for w := 1; w < 16; w++ {
		total += count(w) << (w - 1)
	}
	log := bits.Len(uint(total))
	missing := uint(1<<log - total)
	if total == 0 || log > maxCodeBits || missing&(missing-1) != 0 {
		return false
	}
	weights[last] = uint8(bits.Len(missing))
	counts[last/quarter][0]--
	counts[last/quarter][weights[last]&15]++

	var next [4][16]uint16
	for w, at := 0, uint16(0); w <= log; w++ {
		for q := range next {
			next[q][w], at = at, at+counts[q][w]
		}
	}
	var sorted [256]uint8
	for i := range quarter {
		put := func(q int) {
			place := &next[q][weights[i+q*quarter]&15]
			sorted[uint8(*place)] = uint8(i + q*quarter)
			*place++
		}
		put(0)
		put(1)
		put(2)
		put(3)
	}
	for w, at := 1, 0; w <= log; w++ {
		at = t.fill(at, sorted[next[3][w-1]:next[3][w]], log+1-w)
	}
	return count(1) >= 2
}

// fill enters literals whose codes have one length, and returns the place after them.
func (t *codeTable) fill(at int, literals []uint8, length int) int {
	run := 1 << maxCodeBits >> length
	const bytes = 0x0101010101010101
	for i := at; i < at+run*len(literals); i += 8 {
		putWord(t.lengths[i&(1<<maxCodeBits-1):], uint64(length)*bytes)
	}
	for _, literal := range literals {
		for i := at; i < at+run; i += 8 {
			putWord(t.literals[i&(1<<maxCodeBits-1):], uint64(literal)*bytes)
		}
		at += run
	}
	return at
}

// perRound is the literals that a stream gives for one load of its bits.
const perRound = 56 / maxCodeBits

// A round may load so many bits beyond its own, and store so many bytes.
const readAhead, writeAhead = 64, 4

// decode fills dst from one stream, or from four that follow the lengths of the
// first three (u16 each) and make a quarter of dst each, rounded up.
func (d *literalDecoder) decode(dst, src []byte, four bool) bool {
	t := &d.code
	if !four {
		return streamEnd(src) >= 0 && t.finish(dst, src, streamEnd(src)) == 0
	}
	quarter := (len(dst) + 3) / 4
	if len(src) < 6 || 3*quarter > len(dst) {
		return false
	}
	var starts, positions [4]int
	for i, start := 0, 6; i < 4; i++ {
		end := len(src)
		if i < 3 {
			end = start + int(binary.LittleEndian.Uint16(src[2*i:]))
		}
		if end > len(src) || streamEnd(src[start:end]) < 0 {
			return false
		}
		starts[i], positions[i], start = 8*start, streamEnd(src[:end]), end
	}
	// A damaged stream may run into the one before, which the last check finds.
	var streams [4]stream
	for i := range streams {
		streams[i] = stream{positions[i], starts[i], i * quarter, min((i+1)*quarter, len(dst))}
	}
	if !d.hasPairs && pairsPay(len(dst), len(src)) {
		d.pairs.build(t)
		d.hasPairs = true
	}
	if d.hasPairs {
		return d.decodePairs(dst, src, streams[:])
	}
	done := 0
	for {
		nearest := min(positions[0], positions[1], positions[2], positions[3])
		most := min(len(dst)-3*quarter-done-writeAhead, (nearest-readAhead)/maxCodeBits)
		if most < perRound {
			break
		}
		done += t.rounds(dst[done:], src, quarter, most, &positions)
	}
	for i, s := range streams {
		if t.finish(dst[s.out+done:s.end], src, positions[i]) != s.start {
			return false
		}
	}
	return true
}

// finish fills dst from one stream, and returns its position.
func (t *codeTable) finish(dst, src []byte, position int) int {
	for i := range dst {
		code := bitsAt(src, position-maxCodeBits) & (1<<maxCodeBits - 1)
		dst[i] = t.literals[code]
		position -= int(t.lengths[code])
	}
	return position
}

// roundsPortable decodes at most so many literals from each of four streams, into places that are
// stride apart, and returns how many. Each stream has bits of src before it for the longest codes.
func (t *codeTable) roundsPortable(dst, src []byte, stride, most int, positions *[4]int) (at int) {
	for p := positions; at+perRound <= most; at += perRound {
		a, b, c, d := topBits(src, p[0]), topBits(src, p[1]), topBits(src, p[2]), topBits(src, p[3])
		out := func(i int) *[perRound]byte { return (*[perRound]byte)(dst[at+i*stride:]) }
		w, x, y, z := out(0), out(1), out(2), out(3)
		// The streams take turns, so that the processor has work while each waits for its lookup.
		for i := range perRound {
			a, b, c, d = t.take(a, &w[i]), t.take(b, &x[i]), t.take(c, &y[i]), t.take(d, &z[i])
		}
		p[0], p[1] = p[0]-bits.TrailingZeros64(a), p[1]-bits.TrailingZeros64(b)
		p[2], p[3] = p[2]-bits.TrailingZeros64(c), p[3]-bits.TrailingZeros64(d)
	}
	return at
}

// topBits returns the 56 bits before a position at the top of a word. The 1 at its bottom marks how far it has moved.
func topBits(src []byte, position int) uint64 {
	return binary.LittleEndian.Uint64(src[position>>3-7:position>>3+1])<<((8-position&7)&63) | 1
}

func (t *codeTable) take(word uint64, literal *byte) uint64 {
	code := word >> (64 - maxCodeBits)
	*literal = t.literals[code]
	return word << (t.lengths[code] & 63)
}
