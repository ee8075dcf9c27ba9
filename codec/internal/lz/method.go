package lz

// Effort is how hard a search looks for matches.
type Effort int

// The efforts between these follow hash chains ever further. Optimal needs Repeats.
const (
	Quick   Effort = 0
	Optimal Effort = Effort(len(efforts))
)

var efforts = [...]effort{
	1: {depth: 1}, {depth: 3}, {depth: 3, lazy: 32}, {depth: 8, lazy: 32}, {depth: 20, lazy: 128},
	{depth: 64, lazy: enoughMatch}, {depth: 256, lazy: enoughMatch},
}

// method is one search. Its zero value is the quick one.
type method struct {
	effort  Effort
	longer  bool       // the chains hash more bytes than their fit asks for
	runs    runSearch  // if it has a distance
	cells   cellSearch // if it has a size
	turns   turnSearch // if it has a size
	imitate bool       // do as zlib does
}

// fit is what the chains are to be prepared for, given what the data asks.
func (m method) fit(f chainFit) chainFit {
	if m.longer {
		f.fewest = max(f.fewest, 12)
	}
	return f
}

// parse fills b for data[start:end].
func (p *Parser) parse(b *Block, m method, data []byte, start, end int) {
	found := b.room()
	switch {
	case m.runs.distance > 0:
		b.Sequences = p.runs.find(found, data, start, end, m.runs)
		if 8*len(b.Sequences) < end-start && p.stitcher.recognizes(b.Sequences, data[:end], start, p.Window) {
			b.Sequences = p.stitcher.stitch(b.Sequences, data[:end], start, p.Window)
		}
	case m.cells.size > 0:
		b.Sequences = p.cells.find(found, data, start, end, m.cells)
	case m.turns.size > 0:
		first := p.turns.link(&p.runs, data, start, end, m.turns)
		b.Sequences = p.turns.find(found, data, start, end, first, m.turns.depth, &p.Options)
	case m.imitate:
		if p.imitator == nil {
			p.imitator = new(imitator)
		}
		b.Sequences = p.imitator.find(found, data[:end], start, zlibLevels[p.Zlib])
	case m.effort == Quick:
		b.Sequences = p.quick(found, data, start, end)
		if 8*len(b.Sequences) < end-start { // where matches are short, stitches are not worth looking for
			b.Sequences = p.stitcher.stitch(b.Sequences, data[:end], start, p.Window)
		}
	case m.effort == Optimal:
		b.Sequences = p.optimizer.find(found, &p.tree, data, start, end, p.recent)
	default:
		p.chains.link(data, start, end)
		b.Sequences = p.chains.find(found, data, start, end, efforts[m.effort], p.recent)
	}
	if p.absorption.pays && m.absorbable() {
		b.Sequences = absorb(b.Sequences, data, start)
	}
	if b.gather(data[start:end], &p.Options); m.effort == Optimal {
		p.optimizer.learn(b, true)
	}
}

// rival parses the segment in another way too, and keeps the smaller result. It reports whether that way was clearly better.
func (p *Parser) rival(m method, data []byte, start, end int) bool {
	before := p.segment.bits
	if p.parse(&p.sample, m, data, start, end); p.sample.bits < before {
		p.segment.become(&p.sample)
	}
	return 8*p.segment.bits < 7*before
}
