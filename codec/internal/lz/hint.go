package lz

// In a small chunk the trials take longer than the search that they choose. Neighbours
// are mostly alike, segment for segment, so each can start from the choices of the last.

// HintedSize is the size of the largest data that gains from a [Hint].
const HintedSize = 16 * segmentSize

// Hint is the choices that were made for some data. Its zero value has none.
type Hint struct {
	// Spare, if set, is the bits that the streams of one chunk may still grow by, all together.
	Spare *int

	classes []class

	options  Options
	size     int
	segments [HintedSize / segmentSize]remembered
}

type remembered struct {
	choice
	fit  chainFit
	bits int // that the segment took when the choice was made
}

// chainFit is what the chains were prepared for.
type chainFit struct{ sixteenths, fewest int }

// segmentsFor gives the hints for the segments of some data, or nil if it can have none. h may be nil.
func (h *Hint) segmentsFor(size int, o Options) []remembered {
	if h == nil || size <= segmentSize || size > HintedSize || o.Effort == Optimal || o.Zlib > 0 {
		return nil
	}
	if h.options != o || h.size != size {
		*h = Hint{Spare: h.Spare, options: o, size: size}
	}
	return h.segments[:]
}

// searchLike is search, starting from the choice for a like segment. That is tried again if it does not hold.
func (p *Parser) searchLike(like *remembered, data []byte, start, end int) {
	if like.trusted > 1 && like.nature < 8*whole { // noise takes no trial, and may hide anything
		like.age, like.spare = 0, p.choice.spare
		p.choice, p.expected = like.choice, like.bits
		if like.effort > Quick {
			p.chains.prepare(len(data), p.Options, like.fit.sixteenths, like.fit.fewest)
		}
	}
	p.search(data, start, end)
	if p.expected == 0 || p.choice.age == 0 {
		*like = remembered{p.choice, p.chains.fit, p.segment.bits}
	}
	p.expected = 0
}

// near reports whether two amounts differ by at most a part in n.
func near(a, b, n int) bool { return n*max(a, b) <= (n+1)*min(a, b) }
