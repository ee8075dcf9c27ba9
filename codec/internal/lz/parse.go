package lz

import "slices"

// Options says how to parse.
type Options struct {
	Window    int    // the greatest distance, a power of two
	MaxBlock  int    // the most data in a block, at least 16 KiB
	MinMatch  int    // the shortest match that the quick search looks up, from 4 to 7
	Repeats   bool   // the format has short codes for recent distances
	Tolerance int    // the 256ths by which the result may be larger than that of Effort
	Zlib      int    // if not 0, the level of zlib whose result is to be matched instead
	Effort    Effort // the search whose result is to be matched, by a faster one if it can
}

// shortest is the shortest match that the effort asked for is sure to find.
func (o *Options) shortest() int {
	if o.Repeats && o.Effort < Optimal {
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
	chains    chains
	optimizer optimizer
	imitator  *imitator // nil until it is needed

	plan           plan
	choice         choice
	expected       int    // the bits that a hint promises for this segment, or 0
	recent         [2]int // as in a walk
	block, segment Block

	// Room for a trial.
	sample  Block
	methods [28]method
	results [28]result
}

// Parse calls emit for each block of src, in order. Empty data makes one empty block.
// It follows the hint, unless that is nil, and leaves its own choices there.
func (p *Parser) Parse(src []byte, o Options, hint *Hint, emit func(*Block)) {
	hints := hint.segmentsFor(len(src), o)
	planned := o.Zlib > 0 && (len(src) > segmentSize || hint != nil && len(src) >= leastPlanned)
	p.plan.classes = p.plan.classes[:0]
	if planned && hint != nil {
		p.plan.classes = append(p.plan.classes, hint.classes...)
		defer func() { hint.classes = append(hint.classes[:0], p.plan.classes...) }()
	}
	spare := new(0)
	if hint != nil && hint.Spare != nil {
		spare = hint.Spare
	}
	p.block.reset()
	for slab := range slices.Chunk(src, maxSlab) {
		p.start(len(slab), o)
		p.choice.spare, p.plan.spare = *spare, *spare
		for start := 0; start < len(slab); start += segmentSize {
			end := min(start+segmentSize, len(slab))
			p.segment.startAfter(&p.block)
			switch {
			case planned:
				p.follow(slab, start, end)
			case hints != nil:
				p.searchLike(&hints[start/segmentSize], slab, start, end)
			default:
				p.search(slab, start, end)
			}
			if start == 0 || !p.block.merge(&p.segment, o) {
				if len(p.block.Data) > 0 {
					emit(&p.block)
				}
				p.block.become(&p.segment)
			}
		}
		if *spare = p.choice.spare; planned {
			*spare = p.plan.spare
		}
	}
	p.block.Last = true
	emit(&p.block)
	p.block.reset()
	p.segment.reset()
	p.sample.reset()
}

// start forgets all earlier data.
func (p *Parser) start(n int, o Options) {
	p.reset(n, o)
	p.cells.reset(n, o)
	p.scout.reset(n, o)
	p.stitcher = stitcher{}
	p.choice, p.recent = choice{}, [2]int{}
	p.chains.hashed, p.chains.fit = 0, chainFit{}
	if o.Repeats {
		p.recent = [2]int{1, 4}
	}
}
