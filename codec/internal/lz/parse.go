package lz

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// Sequence is some literals, and then a match of at least 4 bytes.
type Sequence struct{ Literals, Length, Distance uint32 }

// Block is a stretch of data that is alike enough to share its entropy codes.
type Block struct {
	Data      []byte
	Sequences []Sequence
	Literals  []byte // those of the sequences, and then those that end the block
	Tail      int    // how many end the block
	Last      bool
	// Noise says that coding would save too little to pay for its time, since stored
	// bytes are many times faster both ways. Such a block has only its Data.
	Noise bool

	// counts has a bin for each literal, and then for the log of each length and distance.
	counts  [256 + 2*32]uint32
	entropy int // of counts
}

// Counts is how often each literal occurs.
func (b *Block) Counts() []uint32 { return b.counts[:256] }

// Options says how to parse.
type Options struct {
	Window   int  // the greatest distance, a power of two
	MaxBlock int  // the most data in a block, at least 16 KiB
	MinMatch int  // the shortest match to look up, from 4 to 7
	Repeats  bool // the format has short codes for recent distances
	Depth    int  // the candidates to try for each match; 0 tries two, without chains
}

const (
	// segmentSize is the grain at which blocks can end. A shuffled chunk changes
	// its nature from one byte of its cells to the next, and may be only 64 KiB.
	segmentSize = 16 << 10
	// maxSymbols bounds a block's literals and sequences, and so the parser's memory.
	maxSymbols = 128 << 10
	// splitBits is what a new block must save: the cost of its header, and of
	// the time that decoders take to build its tables.
	splitBits = 1200
	// maxSlab is the most data parsed as one, so that positions fit 32 bits.
	maxSlab = 1 << 30
)

// Parser turns data into blocks of sequences, for deflate and zstd to code. Its
// zero value is ready for use, and its results depend only on its arguments.
type Parser struct {
	matcher
	block, segment Block
	merged         [len(Block{}.counts)]uint32
}

// Parse calls emit for each block of src, in order. Empty data makes one empty block.
func (p *Parser) Parse(src []byte, o Options, emit func(*Block)) {
	p.block.reset()
	for slab := range slices.Chunk(src, maxSlab) {
		p.reset(len(slab), o)
		for start := 0; start < len(slab); start += segmentSize {
			end := min(start+segmentSize, len(slab))
			p.segment.Sequences = p.find(p.segment.Sequences[:0], slab, start, end)
			p.segment.gather(slab[start:end])
			if start == 0 || !p.merge(o.MaxBlock) {
				if len(p.block.Data) > 0 {
					emit(&p.block)
				}
				p.block, p.segment = p.segment, p.block
			}
		}
	}
	p.block.Last = true
	emit(&p.block)
	p.block.reset()
	p.segment.reset()
}

func (b *Block) reset() { *b = Block{Sequences: b.Sequences[:0], Literals: b.Literals[:0]} }

// gather collects and counts the literals of data, whose sequences are in place.
func (b *Block) gather(data []byte) {
	if b.Data, b.Noise = data, len(b.Sequences) == 0 && looksLikeNoise(data); b.Noise {
		return
	}
	literals := slices.Grow(b.Literals[:0], len(data)+16)[:len(data)+16]
	clear(b.counts[:])
	at, n := 0, 0
	for _, s := range b.Sequences {
		if s.Literals <= 16 && at+16 <= len(data) {
			*(*[16]byte)(literals[n:]) = [16]byte(data[at:])
		} else {
			copy(literals[n:], data[at:at+int(s.Literals)])
		}
		at, n = at+int(s.Literals+s.Length), n+int(s.Literals)
		b.counts[256+bits.Len32(s.Length|1)&31]++
		b.counts[256+32+bits.Len32(s.Distance|1)&31]++
	}
	b.Tail = copy(literals[n:], data[at:])
	b.Literals = literals[:n+b.Tail]
	countBytes((*[256]uint32)(b.Counts()), b.Literals)
	b.entropy = huffman.Entropy(b.counts[:])
	b.Noise = isNoise(b.entropy, len(data))
}

// isNoise says whether n bytes that take these bits would shrink by less than a 32nd.
func isNoise(bits, n int) bool { return bits > 8*(n-n/32) }

// looksLikeNoise judges a whole segment by a quarter of its bytes. A sample has
// less entropy than the whole, so it errs towards counting everything.
func looksLikeNoise(data []byte) bool {
	if len(data) < segmentSize {
		return false
	}
	const run, step = 64, 4*64 + 16 // not a power of two, as the lengths of rows are
	var counts [256]uint32
	n := 0
	for ; len(data) >= step; data, n = data[step:], n+run {
		for b := data[:run]; len(b) >= 4; b = b[4:] {
			counts[b[0]]++
			counts[b[1]]++
			counts[b[2]]++
			counts[b[3]]++
		}
	}
	return isNoise(huffman.Entropy(counts[:]), n)
}

// countBytes keeps four sets of counts, so that equal bytes do not wait for each other.
func countBytes(counts *[256]uint32, b []byte) {
	if len(b) >= 1024 {
		var more [3][256]uint32
		for ; len(b) >= 8; b = b[8:] {
			counts[b[0]]++
			more[0][b[1]]++
			more[1][b[2]]++
			more[2][b[3]]++
			counts[b[4]]++
			more[0][b[5]]++
			more[1][b[6]]++
			more[2][b[7]]++
		}
		for i := range counts {
			counts[i] += more[0][i] + more[1][i] + more[2][i]
		}
	}
	for _, v := range b {
		counts[v]++
	}
}

// merge adds the segment to the block, unless they are better apart.
func (p *Parser) merge(maxBlock int) bool {
	b, s := &p.block, &p.segment
	n := len(b.Data) + len(s.Data)
	if n > maxBlock || b.Noise != s.Noise {
		return false
	} else if b.Noise {
		b.Data = b.Data[:n]
		return true
	} else if len(b.Literals)+len(s.Literals)+4*(len(b.Sequences)+len(s.Sequences)) > maxSymbols {
		return false
	}
	for i := range p.merged {
		p.merged[i] = b.counts[i] + s.counts[i]
	}
	entropy := huffman.Entropy(p.merged[:])
	if entropy > b.entropy+s.entropy+splitBits {
		return false
	}
	added := s.Sequences
	if len(added) > 0 {
		first := &added[0]
		first.Literals += uint32(b.Tail)
		if i := len(b.Sequences) - 1; i >= 0 && first.Literals == 0 && first.Distance == b.Sequences[i].Distance {
			b.Sequences[i].Length += first.Length
			added = added[1:]
		}
		b.Tail = 0
	}
	b.Data, b.Tail = b.Data[:n], b.Tail+s.Tail
	b.Sequences, b.Literals = append(b.Sequences, added...), append(b.Literals, s.Literals...)
	b.counts, b.entropy = p.merged, entropy
	return true
}
