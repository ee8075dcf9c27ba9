package lz

import (
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// Options says how to parse.
type Options struct {
	Window    int    // the greatest distance, a power of two
	MaxBlock  int    // the most data in a block, at least 16 KiB
	MinMatch  int    // the shortest match that the quick search looks up, from 4 to 7
	Repeats   bool   // the format has short codes for recent distances
	Estimates bool   // the writer has room for a block whose literals were counted only by a sample
	Roomy     int    // how often the quick search's memory of large data is doubled, which slows it a little
	Tolerance int    // the 256ths by which the result may be larger than that of Effort
	Zlib      int    // if not 0, the level of zlib whose result is to be matched instead
	Enough    int    // the length, up to 256, from which the optimal search takes a match without weighing what it covers
	Effort    Effort // the search whose result is to be matched, by a faster one if it can
}

// shortest is the shortest match that the chains are to find.
func (o *Options) shortest() int {
	if o.Repeats {
		return shortestMatch + 1
	}
	return shortestMatch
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
	runs      runs
	stitcher  stitcher
	scout     scout
	cells     cells
	turns     turns
	chains    chains
	tree      tree
	optimizer optimizer
	imitator  *imitator // nil until it is needed

	plan           plan
	habit          habit
	absorption     absorption
	recent         [2]int // as in a walk
	block, segment Block

	// Room for a trial.
	sample  Block
	huffman huffman.Builder
	methods [maxRungs]method
	results [maxRungs + 2]result
}

// Hint is what trials have shown of some data, for the next that is like it. Its zero value has nothing.
type Hint struct {
	// Spare, if set, is the bits that the streams of one chunk may still grow by, all together.
	Spare *int

	options Options
	classes []class
	busy    bool // the quick search has had much to do in data that was not planned
	habit   habit
}

// Parse calls emit for each block of src, in order. Empty data makes one empty block.
// It follows the hint, unless that is nil, and leaves its own findings there.
func (p *Parser) Parse(src []byte, o Options, hint *Hint, emit func(*Block)) {
	planned := o.worthPlanning(src, hint)
	p.plan.classes, p.plan.spare = p.plan.classes[:0], 0
	if planned && hint != nil {
		hint.give(&p.plan, o)
		defer hint.take(&p.plan, o)
	}
	if p.habit = (habit{}); !planned && hint != nil && len(src) >= leastPlanned {
		p.habit = hint.habit.next()
		defer func() { hint.habit = p.habit }()
	}
	p.block.reset()
	matches := 0
	for slab := range slices.Chunk(src, maxSlab) {
		p.start(len(slab), o)
		for start := 0; start < len(slab); start += segmentSize {
			p.search(slab, start, min(start+segmentSize, len(slab)), planned)
			matches += len(p.segment.Sequences)
			if start == 0 || !p.block.merge(&p.segment, o) {
				if len(p.block.Data) > 0 {
					emit(&p.block)
				}
				p.block.become(&p.segment)
			}
		}
	}
	if hint != nil && !planned && busyBytes*matches > len(src) {
		hint.busy = true
	}
	p.block.Last = true
	emit(&p.block)
	p.block.reset()
	p.segment.reset()
	p.sample.reset()
}

func (h *Hint) give(t *plan, o Options) {
	if h.options == o {
		t.classes = append(t.classes, h.classes...)
	}
	if h.Spare != nil {
		t.spare = *h.Spare
	}
}

func (h *Hint) take(t *plan, o Options) {
	h.options, h.classes = o, append(h.classes[:0], t.classes...)
	if h.Spare != nil {
		*h.Spare = t.spare
	}
}

// search fills p.segment for data[start:end].
func (p *Parser) search(data []byte, start, end int, planned bool) {
	s := &p.segment
	s.startAfter(&p.block)
	if planned {
		p.follow(data, start, end)
	} else {
		p.searchBlind(data, start, end)
	}
	if n := len(s.Sequences); n > 0 && p.Repeats {
		p.recent = [2]int{int(s.Sequences[n-1].Distance), int(s.Sequences[max(n-2, 0)].Distance)}
	}
}

// start forgets all earlier data.
func (p *Parser) start(n int, o Options) {
	p.reset(n, o)
	p.cells.reset(n, o)
	p.scout.reset(n, o)
	if o.Effort == Optimal {
		p.tree.reset(n, o)
	}
	p.stitcher, p.absorption = stitcher{}, absorption{}
	p.recent, p.chains.hashed, p.turns.size = [2]int{}, 0, 0
	if o.Repeats {
		p.recent = [2]int{1, 4}
	}
}
