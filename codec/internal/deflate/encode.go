package deflate

import (
	"encoding/binary"

	"github.com/ndslab/ndslab/codec/internal/huffman"
	"github.com/ndslab/ndslab/codec/internal/lz"
)

// Encoder holds the codes of a block. Its zero value is ready for use.
type Encoder struct {
	parser  lz.Parser
	huffman huffman.Builder

	litlenCounts [litlenCodes]uint32
	distCounts   [distCodes]uint32
	litlenSizes  [litlenCodes + 2]uint8
	distSizes    [distCodes + 2]uint8
	header       header
	codes
}

type codes struct {
	literals lz.LiteralCodes
	lengths  lengthCodeTable
	dist     distCodeTable
	end      lz.Code
}

// lengthCodeTable has each length's code, with its extra bits.
type lengthCodeTable struct {
	bits [maxMatch + 1]uint64
	size [maxMatch + 1]uint8
}

// distCodeTable makes a symbol's code and extra bits from distance<<shift + add.
type distCodeTable struct {
	add         [distCodes + 2]uint64
	shift, size [distCodes + 2]uint8
}

// These limits let four literals be written at once, or one and a match.
const (
	maxLiteralBits = 14
	maxDistBits    = 10
)

// efforts is the search that does as well as each of zlib's levels.
var efforts = [10]lz.Effort{1: 1, 2: 2, 3: 2, 4: 3, 5: 3, 6: 5, 7: 5, 8: 6, 9: 7}

// tolerances leave room within 5% for what trials misjudge. The highest levels are asked for size alone.
var tolerances = [10]int{1: 9, 9, 9, 9, 7, 6, 5, 3, 0}

// Encode writes src to dst at a level from 0 to 9, and returns the length used.
// Beyond the length of src, dst needs a byte for each KiB, and 16 more.
func (e *Encoder) Encode(dst, src []byte, level int, hint *lz.Hint) int {
	var w lz.BitWriter
	if level == 0 {
		return writeStored(w, dst, src, true).At
	}
	o := lz.Options{Window: windowSize, MaxBlock: 4 << 20, MinMatch: 4, Effort: efforts[level], Zlib: level, Tolerance: tolerances[level]}
	e.parser.Parse(src, o, hint, func(b *lz.Block) { w = e.block(w, dst, b) })
	return w.Close(dst)
}

func startBlock(w lz.BitWriter, kind uint64, last bool) lz.BitWriter {
	if last {
		return w.Add(kind<<1|1, 3)
	}
	return w.Add(kind<<1, 3)
}

func writeStored(w lz.BitWriter, dst, data []byte, last bool) lz.BitWriter {
	for {
		n := min(len(data), maxStoredLen)
		at := startBlock(w, storedBlock, last && n == len(data)).Close(dst)
		binary.LittleEndian.PutUint32(dst[at:], uint32(^n<<16|n))
		w = lz.BitWriter{At: at + 4 + copy(dst[at+4:], data[:n])}
		if data = data[n:]; len(data) == 0 {
			return w
		}
	}
}

var fixedLitlen, fixedDist = fixedLengths()

// block writes b in the shortest of the three ways.
func (e *Encoder) block(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	if b.Noise {
		return writeStored(w, dst, b.Data, b.Last)
	}
	extra, stored := e.count(b), 8*len(b.Data)+32
	_ = dst[w.At+len(b.Data)+12] // no form is longer, and assembly trusts that it fits
	e.huffman.Lengths(e.litlenSizes[:], e.litlenCounts[:], maxLiteralBits)
	e.huffman.Lengths(e.distSizes[:], e.distCounts[:], maxDistBits)
	cost := func(litlen, dist []uint8) int {
		return extra + huffman.Cost(e.litlenCounts[:], litlen) + huffman.Cost(e.distCounts[:], dist)
	}
	dynamic := e.header.plan(&e.huffman, e.litlenSizes[:], e.distSizes[:]) + cost(e.litlenSizes[:], e.distSizes[:])
	fixed := cost(fixedLitlen[:], fixedDist[:])
	switch {
	case min(fixed, dynamic) >= stored:
		return writeStored(w, dst, b.Data, b.Last)
	case fixed <= dynamic:
		w = startBlock(w, fixedBlock, b.Last).Flush(dst)
		e.litlenSizes, e.distSizes = fixedLitlen, fixedDist
	default:
		w = e.header.write(startBlock(w, dynamicBlock, b.Last), dst)
	}
	e.assign(e.litlenSizes[:], e.distSizes[:])
	return e.symbols(w, dst, b).Put(e.end).Flush(dst)
}

func (c *codes) assign(litlenSizes, distSizes []uint8) {
	var litlen [litlenCodes + 2]lz.Code
	var dist [distCodes + 2]lz.Code
	assignCodes(litlen[:], litlenSizes)
	assignCodes(dist[:], distSizes)
	for literal, code := range litlen[:endOfBlock] {
		c.literals.Set(literal, code)
	}
	c.end = litlen[endOfBlock]
	for n := minMatch; n <= maxMatch; n++ {
		code, extra := litlen[lengthSymbols[n].symbol], lengthSymbols[n].extra
		c.lengths.bits[n], c.lengths.size[n] = uint64(code>>8|extra>>8<<uint8(code)), uint8(code+extra)
	}
	for symbol, code := range dist[:distCodes] {
		base, extra := distRange(symbol)
		shift := uint8(code)
		c.dist.add[symbol] = uint64(code>>8) - uint64(base)<<shift
		c.dist.shift[symbol], c.dist.size[symbol] = shift, shift+uint8(extra)
	}
}

// lengthSymbols gives each length's symbol, and its extra bits as a code.
var lengthSymbols = func() (t [maxMatch + 1]struct {
	symbol uint16
	extra  lz.Code
}) {
	for symbol := endOfBlock + 1; symbol < litlenCodes; symbol++ {
		base, extra := lengthRange(symbol - endOfBlock - 1)
		for i := range 1 << extra {
			t[base+i].symbol, t[base+i].extra = uint16(symbol), lz.NewCode(i, extra)
		}
	}
	return t
}()

// nextPiece is how much of a match one symbol takes, leaving enough for another.
func nextPiece(length uint32) uint32 {
	if length <= maxMatch {
		return length
	}
	return min(maxMatch, length-minMatch)
}

// count counts the symbols of b, and returns the number of their extra bits.
func (e *Encoder) count(b *lz.Block) int {
	lengths, distances := b.BinCounts()
	copy(e.litlenCounts[:], b.Counts())
	copy(e.litlenCounts[endOfBlock+1:], lengths)
	copy(e.distCounts[:], distances)
	e.litlenCounts[endOfBlock] = 1
	if lengths[lz.LongBin] > 0 {
		e.countPieces(b.Sequences)
	}
	total := 0
	for i, count := range e.litlenCounts[endOfBlock+1:] {
		_, extra := lengthRange(i)
		total += extra * int(count)
	}
	for symbol, count := range e.distCounts {
		_, extra := distRange(symbol)
		total += extra * int(count)
	}
	return total
}

// countPieces corrects the counts for matches that take several symbols. Each is counted as one of the longest.
func (e *Encoder) countPieces(sequences []lz.Sequence) {
	for _, s := range sequences {
		if s.Length <= maxMatch {
			continue
		}
		symbol, _ := lz.DistanceBin(s.Distance)
		e.litlenCounts[litlenCodes-1]--
		e.distCounts[symbol]--
		for left := s.Length; left > 0; left -= nextPiece(left) {
			e.litlenCounts[lengthSymbols[nextPiece(left)].symbol]++
			e.distCounts[symbol]++
		}
	}
}

func (c *codes) symbolsPortable(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	literals := b.Literals
	for i, s := range b.Sequences {
		if s.Literals > 0 {
			w, literals = c.literals.ForwardPortable(w, dst, literals[:s.Literals]), literals[s.Literals:]
		}
		symbol := b.Binned[i].Distance & 31
		dist := uint64(s.Distance)<<(c.dist.shift[symbol]&63) + c.dist.add[symbol]
		for left := s.Length; left > 0; {
			piece := nextPiece(left)
			w = w.Add(c.lengths.bits[piece], uint(c.lengths.size[piece])).Add(dist, uint(c.dist.size[symbol])).Flush(dst)
			left -= piece
		}
	}
	return c.literals.Forward(w, dst, literals)
}

// assignCodes numbers the symbols of each length in order, shortest first.
func assignCodes(codes []lz.Code, lengths []uint8) {
	var next [maxCodeBits + 1]int
	for _, n := range lengths {
		next[n&15]++
	}
	for n, code := 1, 0; n <= maxCodeBits; n++ {
		next[n], code = code, (code+next[n])<<1
	}
	for symbol, n := range lengths {
		if n > 0 {
			codes[symbol] = lz.NewCode(int(reversed(next[n&15], int(n))), int(n))
			next[n&15]++
		}
	}
}
