package lz

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// Sequence is some literals, and then a match of at least 3 bytes.
type Sequence struct{ Literals, Length, Distance uint32 }

// Block is a stretch of data that is alike enough to share its entropy codes.
type Block struct {
	Data      []byte
	Sequences []Sequence
	Binned    []Bins // for each sequence
	Literals  []byte // those of the sequences, and then those that end the block
	Tail      int    // how many end the block
	Last      bool
	// Noise says that coding would save too little to pay for its time, since stored
	// bytes are many times faster both ways. Such a block has only its Data.
	Noise bool

	counts  counts
	entropy int // of counts
	bits    int // about what a segment takes if it is coded
}

// Bins is those of a sequence. In a format without Repeats, the first two are its symbols, counted from 0.
type Bins struct{ Length, Distance, Literals, _ uint8 }

// counts has a bin for each literal, and then the bins of sequences.
type counts [256 + sequenceBins]uint32

// Lengths and distances are binned as deflate's symbols, which is near enough to zstd's.
const (
	lengthsAt    = 0
	distancesAt  = 32
	repeatsAt    = distancesAt + 46 // the last distance, and the one before
	runsAt       = repeatsAt + 2    // the number of literals
	sequenceBins = runsAt + 32

	// LongBin is the bin of all lengths from 258 on.
	LongBin = 28
)

// lengthBins is indexed by a length less the least, up to 255.
var lengthBins = func() (t [256]uint8) {
	for n := range t {
		extra := bits.Len(uint(n|4)) - 3
		t[n] = uint8(4*extra + n>>extra)
	}
	t[255] = LongBin
	return t
}()

func lengthBin(length uint32) int { return int(lengthBins[min(length-shortestMatch, 255)]) }

// DistanceBin gives a distance's bin, and the bits that tell it from the others there.
func DistanceBin(distance uint32) (bin, extra uint) {
	extra = uint(bits.Len32((distance-1)|2)) - 2
	return 2*extra + uint(distance-1)>>(extra&31), extra
}

// Counts is how often each literal occurs, or with Estimates about how often.
func (b *Block) Counts() []uint32 { return b.counts[:256] }

// BinCounts is how often each bin of lengths and distances occurs, in a format without Repeats.
func (b *Block) BinCounts() (lengths, distances []uint32) {
	return b.counts[256+lengthsAt:][:LongBin+1], b.counts[256+distancesAt : 256+repeatsAt]
}

// repeats is how many matches are at a recent distance.
func (b *Block) repeats() int { return int(b.counts[256+repeatsAt] + b.counts[256+repeatsAt+1]) }

func (b *Block) reset() {
	*b = Block{Sequences: b.Sequences[:0], Binned: b.Binned[:0], Literals: b.Literals[:0]}
}

// mostSequences is those of a segment, and what assembly may write after them.
const mostSequences = segmentSize/shortestMatch + 1 + lanes

// room is an empty list, in b's memory, for a search to append to.
func (b *Block) room() []Sequence { return slices.Grow(b.Sequences[:0], mostSequences) }

// startAfter makes b empty, in the room after another block. To merge the two then copies nothing.
func (b *Block) startAfter(last *Block) {
	*b = Block{
		Sequences: roomAfter(&last.Sequences, mostSequences),
		Binned:    roomAfter(&last.Binned, mostSequences),
		Literals:  roomAfter(&last.Literals, segmentSize+Spill),
	}
}

func roomAfter[T any](s *[]T, n int) []T {
	*s = slices.Grow(*s, n)
	return (*s)[len(*s):]
}

// become copies another block into b's own room.
func (b *Block) become(other *Block) {
	sequences, binned, literals := b.Sequences[:0], b.Binned[:0], b.Literals[:0]
	*b = *other
	b.Sequences = append(sequences, other.Sequences...)
	b.Binned = append(binned, other.Binned...)
	b.Literals = append(literals, other.Literals...)
}

// gathering is the place reached in collecting a block's literals and counting its sequences.
type gathering struct {
	data, literals []byte
	sequences      []Sequence // those left
	binned         []Bins
	at, gathered   int
	repeats        bool
	bins           [2][sequenceBins]uint32 // two sets, so that equal sequences do not wait for each other
}

func (b *Block) binPortable(repeats bool) {
	var recent [2]uint32
	for i, s := range b.Sequences {
		bin, _ := DistanceBin(s.Distance)
		bins := Bins{Length: uint8(lengthBin(s.Length))}
		if repeats {
			if s.Distance == recent[1] {
				bin = repeatsAt - distancesAt + 1
			}
			if s.Distance == recent[0] {
				bin = repeatsAt - distancesAt
			}
			recent, bins.Literals = [2]uint32{s.Distance, recent[0]}, lengthBins[min(s.Literals, 255)]
		}
		bins.Distance = uint8(bin)
		b.Binned[i] = bins
	}
}

func (g *gathering) portable() {
	counts := &g.bins[0]
	for i, s := range g.sequences {
		if s.Literals <= 16 && g.at+16 <= len(g.data) {
			*(*[16]byte)(g.literals[g.gathered:]) = [16]byte(g.data[g.at:])
		} else {
			copy(g.literals[g.gathered:], g.data[g.at:g.at+int(s.Literals)])
		}
		g.at, g.gathered = g.at+int(s.Literals+s.Length), g.gathered+int(s.Literals)
		bins := g.binned[i]
		counts[lengthsAt+bins.Length]++
		counts[distancesAt+bins.Distance]++
		if g.repeats {
			counts[runsAt+bins.Literals]++
		}
	}
}

// gather collects the literals of data, whose sequences are in place, and counts and prices it.
func (b *Block) gather(data []byte, o *Options) {
	var sample byteSample
	if b.Data = data; len(b.Sequences) == 0 && len(data) == segmentSize {
		if b.bits = sample.takeUnlessNoise(data, o); o.isNoise(b.bits, len(data)) {
			b.Noise, b.Tail = true, len(data)
			return
		}
	}
	b.Binned = slices.Grow(b.Binned[:0], len(b.Sequences)+lanes)[:len(b.Sequences)]
	b.bin(o.Repeats)
	g := gathering{data: data, sequences: b.Sequences, binned: b.Binned, repeats: o.Repeats}
	g.literals = slices.Grow(b.Literals[:0], len(data)+Spill)[:len(data)+Spill]
	g.vector()
	g.portable()
	b.Tail = copy(g.literals[g.gathered:], data[g.at:])
	b.Literals = g.literals[:g.gathered+b.Tail]
	if o.Estimates && sample.n == 0 && len(b.Literals) > segmentSize*3/4 {
		sample.take(b.Literals)
	}
	if counts := (*[256]uint32)(b.Counts()); !o.Estimates || sample.n == 0 || !sample.estimate(counts, len(b.Literals)) {
		countBytes(counts, b.Literals)
	}
	extra := 0
	for i := range sequenceBins {
		b.counts[256+i] = g.bins[0][i] + g.bins[1][i]
		extra += int(extraBits[i]) * int(b.counts[256+i])
	}
	b.entropy = b.counts.entropy(o.Repeats)
	if b.bits = b.entropy + extra; !o.Repeats && b.counts[256+lengthsAt+LongBin] > 0 {
		b.bits += pieceBits(b.Sequences)
	}
	b.Noise = o.isNoise(b.bits, len(data))
}

// pieceBits is what deflate takes for long matches, beyond their first pieces.
func pieceBits(sequences []Sequence) (n int) {
	const oddPieceBits = 9 // for the length of the last
	for _, s := range sequences {
		if s.Length > enoughMatch {
			_, extra := DistanceBin(s.Distance)
			n += int((s.Length-1)/enoughMatch)*int(2+extra) + oddPieceBits*min(int(s.Length%enoughMatch), 1)
		}
	}
	return n
}

// entropy estimates the bits that the symbols take, each in the code that its format has.
func (c *counts) entropy(repeats bool) int {
	bins := c[256:]
	if !repeats {
		return huffman.PrefixBits(c[:256+distancesAt]) + huffman.PrefixBits(bins[distancesAt:repeatsAt])
	}
	return huffman.PrefixBits(c[:256]) +
		huffman.Entropy(bins[:distancesAt]) + huffman.Entropy(bins[distancesAt:runsAt]) + huffman.Entropy(bins[runsAt:])
}

// extraBits is those that follow the symbol of each bin of sequences.
var extraBits = func() (t [sequenceBins]uint8) {
	for bin := range t {
		switch {
		case bin < distancesAt:
			t[bin] = uint8(max((bin-lengthsAt)/4-1, 0))
		case bin < repeatsAt:
			t[bin] = uint8(max((bin-distancesAt)/2-1, 0))
		default:
			t[bin] = uint8(max((bin-runsAt)/4-1, 0))
		}
	}
	return t
}()

// isNoise says whether n bytes that take these bits would shrink by less than a 32nd, or than the tolerance.
func (o *Options) isNoise(bits, n int) bool {
	return bits > 8*(n-n*min(max(o.Tolerance, 1), whole/32)/whole)
}

// merge adds a segment to b, unless they are better apart.
func (b *Block) merge(s *Block, o Options) bool {
	n := len(b.Data) + len(s.Data)
	if n > o.MaxBlock || b.Noise != s.Noise {
		return false
	} else if b.Noise {
		b.Data = b.Data[:n]
		return true
	} else if len(b.Literals)+len(s.Literals)+4*(len(b.Sequences)+len(s.Sequences)) > maxSymbols {
		return false
	}
	var merged counts
	for i := range merged {
		merged[i] = b.counts[i] + s.counts[i]
	}
	entropy := merged.entropy(o.Repeats)
	if entropy > b.entropy+s.entropy+splitBits {
		return false
	}
	added := s.Sequences
	if len(added) > 0 {
		first := &added[0]
		first.Literals += uint32(b.Tail)
		if i := len(b.Sequences) - 1; i >= 0 && first.Literals == 0 && first.Distance == b.Sequences[i].Distance {
			merged.join(&b.Sequences[i], *first)
			b.Binned[i].Length = uint8(lengthBin(b.Sequences[i].Length))
			added = added[1:]
		}
		b.Tail = 0
	}
	b.Data, b.Tail = b.Data[:n], b.Tail+s.Tail
	b.Sequences, b.Literals = append(b.Sequences, added...), append(b.Literals, s.Literals...)
	b.Binned = append(b.Binned, s.Binned[len(s.Sequences)-len(added):]...)
	b.counts, b.entropy = merged, entropy
	return true
}

// join makes one match of two, the second of which starts a segment.
func (c *counts) join(first *Sequence, second Sequence) {
	bins := c[256:]
	bin, _ := DistanceBin(second.Distance)
	bins[distancesAt+bin]--
	bins[lengthsAt+lengthBin(second.Length)]--
	bins[lengthsAt+lengthBin(first.Length)]--
	first.Length += second.Length
	bins[lengthsAt+lengthBin(first.Length)]++
}
