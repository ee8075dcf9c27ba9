package lz

// mostBlind is the segments of the longest data that is searched with no plan.
const mostBlind = 4

// habit is what each segment of the last such chunk has needed. Its zero value spares no effort.
type habit struct {
	places [mostBlind]place
	chunks int // how many more it serves
	spare  int // the bits by which the chunk in hand may still grow
}

type place struct {
	barren, seamless bool // it has had no match, and no stitch
	runs             int  // the distance of runs that do about as well as the quick search, or 0
	bits             int  // those that the runs took
	judged           bool // runs have been tried
}

// next is the habit for another chunk. It starts anew now and then, since it finds less.
func (h habit) next() habit {
	if h.chunks--; h.chunks <= 0 {
		return habit{chunks: 16}
	}
	h.spare = 0
	return h
}

// barrenHurry is a matcher's hurry where it expects nothing.
const barrenHurry = 4

// searchBlind fills p.segment where a trial would take longer than it could save.
func (p *Parser) searchBlind(data []byte, start, end int) {
	if p.Effort > Quick {
		p.searchSmall(data)
		return
	}
	h, s := &p.habit, &p.segment
	if h.chunks == 0 {
		p.searchQuickly(&place{judged: true}, data, start, end)
		return
	}
	was := &h.places[start/segmentSize]
	if was.runs > 0 {
		if p.parse(s, method{runs: runSearch{was.runs, shortestMatch}}, data, start, end); 2*s.bits <= 3*was.bits {
			return
		}
		*was = place{}
	}
	p.searchQuickly(was, data, start, end)
	if h.spare += (p.allowed(s.bits) - s.bits) / 2; s.Noise {
		h.spare -= 8*len(s.Data) - s.bits
	}
}

// searchQuickly fills p.segment by the quick search or a rival, and notes what its place has needed.
func (p *Parser) searchQuickly(was *place, data []byte, start, end int) {
	s, hurry, stitches := &p.segment, p.hurry, p.stitcher.made
	if was.barren {
		p.hurry = barrenHurry
	}
	if was.seamless {
		p.stitcher.missed = patience
	}
	p.parse(s, method{}, data, start, end)
	if p.hurry = hurry; was.seamless {
		p.stitcher.missed = 0
	}
	was.barren = len(s.Sequences) == 0
	was.seamless = len(s.Sequences) > eager && p.stitcher.made == stitches
	if s.missesCells() {
		p.rival(wideCells, data, start, end)
	}
	// Where cells repeat in runs, a far match costs more than it saves, and loses the runs' short code.
	smaller := p.Repeats && 16*len(s.Sequences) < end-start && cellSize(s.Sequences) > 0
	faster := !was.judged && 64*len(s.Sequences) > end-start
	if !smaller && !faster {
		return
	}
	was.judged = true
	if distance, repeated := p.runs.distance(data, start, end); 2*repeated > end-start {
		quick := s.bits
		if p.rival(method{runs: runSearch{distance, shortestMatch}}, data, start, end); p.sample.bits <= quick+p.habit.spare {
			was.runs, was.bits = distance, p.sample.bits
			p.habit.spare -= max(p.sample.bits-quick, 0)
		}
	}
}

var wideCells = method{cells: cellSearches[8][0]}

// missesCells says that the quick search has left much of wide cells as literals, though many match.
func (b *Block) missesCells() bool {
	return 4*len(b.Literals) > len(b.Data) && 64*len(b.Sequences) > len(b.Data) && cellSize(b.Sequences) == 8
}

// searchSmall gives a moderate search to data of one segment.
func (p *Parser) searchSmall(data []byte) {
	fewest := 6
	distance, repeated := p.runs.distance(data, 0, len(data))
	if 4*repeated > 3*len(data) {
		fewest = mostHashed // the bytes of a run tell less than their counts suggest
	}
	p.chains.prepare(len(data), p.Options, chainFit{16 * sampledBits(data) / len(data), fewest})
	p.parse(&p.segment, method{effort: max(p.Effort-1, min(p.Effort, 3))}, data, 0, len(data))
	if 2*repeated > len(data) { // far matches may have cost the runs their short code
		p.rival(method{runs: runSearch{distance, shortestMatch}}, data, 0, len(data))
	}
}
