package deflate

import (
	"encoding/binary"
	"math/bits"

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
	litlen  [litlenCodes + 2]lz.Code
	dist    [distCodes + 2]lz.Code
	lengths [maxMatch + 1]lz.Code // with their extra bits
}

// maxLiteralBits lets four literals be written at once.
const maxLiteralBits = 14

// depths is how hard each level searches.
var depths = [10]int{7: 16, 8: 64, 9: 256}

// Encode writes src to dst at a level from 0 to 9, and returns the length used.
// Beyond the length of src, dst needs a byte for each KiB, and 16 more.
func (e *Encoder) Encode(dst, src []byte, level int) int {
	var w lz.BitWriter
	if level == 0 {
		return writeStored(w, dst, src, true).At
	}
	o := lz.Options{Window: windowSize, MaxBlock: 4 << 20, MinMatch: 5, Depth: depths[level]}
	if o.Depth > 0 {
		o.MinMatch = 4
	}
	e.parser.Parse(src, o, func(b *lz.Block) { w = e.block(w, dst, b) })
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
	e.huffman.Lengths(e.litlenSizes[:], e.litlenCounts[:], maxLiteralBits)
	e.huffman.Lengths(e.distSizes[:], e.distCounts[:], maxCodeBits)
	cost := func(litlen, dist []uint8) int {
		return extra + huffman.Cost(e.litlenCounts[:], litlen) + huffman.Cost(e.distCounts[:], dist)
	}
	dynamic := e.header.plan(&e.huffman, e.litlenSizes[:], e.distSizes[:]) + cost(e.litlenSizes[:], e.distSizes[:])
	switch fixed := cost(fixedLitlen[:], fixedDist[:]); {
	case min(fixed, dynamic) >= stored:
		return writeStored(w, dst, b.Data, b.Last)
	case fixed <= dynamic:
		w = startBlock(w, fixedBlock, b.Last).Flush(dst)
		e.litlenSizes, e.distSizes = fixedLitlen, fixedDist
	default:
		w = e.header.write(startBlock(w, dynamicBlock, b.Last), dst)
	}
	assignCodes(e.litlen[:], e.litlenSizes[:])
	assignCodes(e.dist[:], e.distSizes[:])
	for n := minMatch; n <= maxMatch; n++ {
		code, extra := e.litlen[lengthSymbols[n].symbol], lengthSymbols[n].extra
		e.lengths[n] = code + extra&^0xff<<uint8(code) + extra&0xff
	}
	return e.symbols(w, dst, b).Put(e.litlen[endOfBlock]).Flush(dst)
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

// distSymbol gives a distance's symbol, and the number of its extra bits.
func distSymbol(distance uint32) (symbol, extra uint) {
	extra = uint(bits.Len32((distance-1)|2)) - 2
	return (2*extra + uint(distance-1)>>(extra&31)) & 31, extra
}

// nextPiece is how much of a match one symbol takes, leaving enough for another.
func nextPiece(length uint32) uint32 {
	if length <= maxMatch {
		return length
	}
	return min(maxMatch, length-minMatch)
}

// count counts the symbols of b, and returns the number of their extra bits.
func (e *Encoder) count(b *lz.Block) int {
	clear(e.litlenCounts[copy(e.litlenCounts[:], b.Counts()):])
	clear(e.distCounts[:])
	e.litlenCounts[endOfBlock] = 1
	total := uint(0)
	for _, s := range b.Sequences {
		symbol, extra := distSymbol(s.Distance)
		for left := s.Length; left > 0; {
			piece := nextPiece(left)
			length := &lengthSymbols[piece]
			e.litlenCounts[length.symbol]++
			e.distCounts[symbol]++
			total += extra + uint(uint8(length.extra))
			left -= piece
		}
	}
	return int(total)
}

func (c *codes) symbolsPortable(w lz.BitWriter, dst []byte, b *lz.Block) lz.BitWriter {
	literals := b.Literals
	for _, s := range b.Sequences {
		w, literals = c.literals(w, dst, literals[:s.Literals]), literals[s.Literals:]
		symbol, extra := distSymbol(s.Distance)
		for left := s.Length; left > 0; {
			piece := nextPiece(left)
			w = w.Put(c.lengths[piece]).Put(c.dist[symbol]).Add(uint64(s.Distance-1)&(1<<(extra&63)-1), extra).Flush(dst)
			left -= piece
		}
	}
	return c.literals(w, dst, literals)
}

func (c *codes) literals(w lz.BitWriter, dst, b []byte) lz.BitWriter {
	for ; len(b) >= 4; b = b[4:] {
		w = w.Put(c.litlen[b[0]]).Put(c.litlen[b[1]]).Put(c.litlen[b[2]]).Put(c.litlen[b[3]]).Flush(dst)
	}
	for _, v := range b {
		w = w.Put(c.litlen[v])
	}
	return w.Flush(dst)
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
