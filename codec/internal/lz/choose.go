package lz

import "slices"

// The searches differ tenfold in speed, and on most arrays a fast one does as well
// as a slow one. So the parser tries them on a sample now and then, and takes the
// fastest whose result is close to that of the effort asked for.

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
	runs    runSearch  // if it has a distance
	cells   cellSearch // if it has a size
	imitate bool       // do as zlib does
}

// Shares of a size are in 256ths.
const (
	whole = 256
)

// untried is the share of the quick search's size that each effort is taken to reach.
// Even that of Quick is less than the whole, since the peers' searches are blind to other matches.
var untried = [Optimal + 1]int{236, 215, 210, 205, 200, 195, 170, 170, 140}

// A trial holds for at least and at most so many segments, unless the data changes.
const (
	leastTrusted = 4
	mostTrusted  = 64
)

// choice is what the last trial found.
type choice struct {
	method
	share   int  // of the method's size, that with the effort asked for
	nature  int  // of the segment tried
	age     int  // the segments since
	trusted int  // the age at which another trial is due
	needed  bool // the quick search did much worse
	misled  bool // the scout called for the trial, in vain
	// spare is the bits by which the chunk may still grow. The noisy bytes of numbers
	// are alike in any search, which often leaves no need to try harder on the others.
	spare int
}

// nature is a number that differs for a segment of another kind, but not for more or less of a fill value.
func (p *Parser) nature() int {
	b := &p.segment
	switch {
	case b.Noise:
		return 8 * whole
	case b.rough():
		return 12 * whole
	}
	return whole * b.bits / (len(b.Literals) + 4*len(b.Sequences))
}

// rough says that a segment is noise but for a few matches, as a low byte is in a chunk that overhangs its array.
func (b *Block) rough() bool {
	const sampled, step = 128, 16
	n, small := len(b.Literals), 0
	if n < len(b.Data)/4 || n <= max(sampled, 16*len(b.Sequences)) || 2*b.bits < 15*n {
		return false
	}
	end := b.Literals[n-sampled-1:]
	for i := range sampled {
		if end[i+1]-end[i]+step < 2*step {
			small++
		}
	}
	return 4*small < sampled
}

// trivial says that a segment takes too few bits to tell anything, or to matter.
func (b *Block) trivial() bool { return b.bits < len(b.Data)/64 }

// search fills p.segment for data[start:end].
func (p *Parser) search(data []byte, start, end int) {
	s, c := &p.segment, &p.choice
	if len(data) <= segmentSize && p.Effort > Quick && p.Effort < Optimal {
		p.searchSmall(data)
		return
	}
	defer p.settle()
	scouted := p.repeatsFromAfar(data, start, end) && !c.misled
	changed, quick := scouted, false
	if c.age++; !scouted && (c.age < c.trusted || end == len(data) && c.trusted > 1) {
		p.parse(s, c.method, data, start, end)
		if p.holds(end == len(data)) {
			return
		}
		changed, quick = true, c.method == method{}
	}
	if !changed && c.method != (method{}) && p.Effort == Quick {
		p.catchUp(data, start)
	}
	if changed {
		p.stitcher.missed = 0
	}
	if !quick {
		p.parse(s, method{}, data, start, end)
	}
	p.reconsider(data, start, end, changed, scouted)
}

// searchSmall takes data for which a trial would take longer than a moderate search.
func (p *Parser) searchSmall(data []byte) {
	fewest := 6
	if _, repeated := p.runs.distance(data, 0, len(data)); 4*repeated > 3*len(data) {
		fewest = mostHashed // the bytes of a run tell less than their counts suggest
	}
	p.chains.prepare(len(data), p.Options, 16*sampledBits(data)/len(data), fewest)
	p.parse(&p.segment, method{effort: max(p.Effort-1, min(p.Effort, 3))}, data, 0, len(data))
}

// repeatsFromAfar says whether the chosen search would miss a long match in a segment, and shows it to the quick one.
func (p *Parser) repeatsFromAfar(data []byte, start, end int) bool {
	c, distance := &p.choice, 0
	if runs := c.runs.distance; runs > 0 {
		distance = p.scout.look(data, start, end, runs, 0)
	} else if c.effort == Quick && min(start, p.Window) > tableReach {
		distance = p.scout.look(data, start, end, 1, tableReach)
	}
	if distance > 0 && distance <= start { // the quick search tries it from the start on
		p.last = distance
	}
	p.scout.enter(data, start, end)
	return distance > 0 && c.method != method{}
}

// holds says whether the choice suits the segment that it has just parsed.
func (p *Parser) holds(last bool) bool {
	c, nature := &p.choice, p.nature()
	if p.expected > 0 {
		return near(nature, c.nature, 8) && near(p.segment.bits, p.expected, 8)
	}
	if p.segment.trivial() || near(nature, c.nature, 5) {
		if c.cells.size > 0 { // it follows a slow drift, which only the regular trials need judge
			c.nature = nature
		}
		return true
	}
	// Chains are safe on any data, and trials take time.
	return c.effort > Quick && c.effort < Optimal && (c.age < leastTrusted || last)
}

// reconsider makes a new choice at a segment that has had the quick search.
func (p *Parser) reconsider(data []byte, start, end int, changed, scouted bool) {
	s, c := &p.segment, &p.choice
	before := *c
	*c = choice{share: untried[p.Effort], trusted: leastTrusted, spare: c.spare}
	if !changed {
		c.trusted = min(max(4*before.trusted, leastTrusted), mostTrusted)
	}
	switch {
	case s.Noise && len(s.Sequences) == 0:
		c.share, c.trusted = whole, mostTrusted
	case before.needed && (!changed || scouted) && !s.trivial():
		p.retry(data, start, end, &before, changed)
	case !s.trivial() && (scouted || 12*len(s.Sequences) < len(s.Data)) && p.affords(p.ahead(len(data)-start)):
		// No other search is needed, or would be much faster.
	case len(data) <= segmentSize && p.Effort == Quick && cellSize(s.Sequences) < 8:
		// A trial would take as long again, and only wide cells are likely to need one.
	case s.trivial() || p.affords(s.bits) && (changed || len(data)-end < segmentSize):
		c.trusted = 1
	default:
		p.retry(data, start, end, &before, changed)
	}
	c.nature, c.misled = p.nature(), scouted && c.method == before.method
}

// retry holds a trial, and settles how long to trust it.
func (p *Parser) retry(data []byte, start, end int, before *choice, changed bool) {
	c := &p.choice
	barely := p.try(data, start, end)
	if changed && c.method == before.method && c.cells.size > 0 { // the change was of no account
		c.trusted = min(4*max(before.trusted, leastTrusted), mostTrusted)
	}
	if barely && c.trusted > leastTrusted {
		c.trusted = min(c.trusted, 2*max(before.trusted, leastTrusted))
	}
}

func (o *Options) allowed(bits int) int { return bits * (whole + o.Tolerance) / whole }

// affords says whether the chunk can take so many bits of the chosen method.
func (p *Parser) affords(bits int) bool {
	return bits <= p.allowed(bits*p.choice.share/whole)+p.choice.spare
}

// ahead is the bits to expect until the next trial, with n bytes left.
func (p *Parser) ahead(n int) int {
	return p.segment.bits * min(p.choice.trusted, (n+segmentSize-1)/segmentSize)
}

// settle charges the segment to the chunk.
func (p *Parser) settle() {
	s, c := &p.segment, &p.choice
	c.spare += p.allowed(s.bits*c.share/whole) - s.bits
	if s.Noise {
		c.spare -= max(8*len(s.Data)-s.bits, 0)
	}
	if n := len(s.Sequences); n > 0 && p.Repeats {
		p.recent = [2]int{int(s.Sequences[n-1].Distance), int(s.Sequences[max(n-2, 0)].Distance)}
	}
}

// parse fills b for data[start:end].
func (p *Parser) parse(b *Block, m method, data []byte, start, end int) {
	found := slices.Grow(b.Sequences[:0], mostSequences)
	switch {
	case m.runs.distance > 0:
		b.Sequences = p.runs.find(found, data, start, end, m.runs)
	case m.cells.size > 0:
		b.Sequences = p.cells.find(found, data, start, end, m.cells)
	case m.imitate:
		if p.imitator == nil {
			p.imitator = new(imitator)
		}
		b.Sequences = p.imitator.find(found, data[:end], start, zlibLevels[p.Zlib])
	case m.effort == Quick:
		b.Sequences = p.quick(found, data, start, end)
		// Where matches are short, or the chunk has much to spare, stitches are not worth looking for.
		if n := len(b.Sequences); 8*n < end-start && p.choice.spare < 32*n {
			b.Sequences = p.stitcher.stitch(b.Sequences, data[:end], start, p.Window)
		}
	case m.effort == Optimal:
		p.chains.link(data, start, end)
		b.Sequences = p.optimizer.find(found, &p.chains, data, start, end, p.recent)
	default:
		p.chains.link(data, start, end)
		b.Sequences = p.chains.find(found, data, start, end, efforts[m.effort], p.recent)
	}
	if b.gather(data[start:end], &p.Options); m.effort == Optimal {
		p.optimizer.learn(b, true)
	}
}
