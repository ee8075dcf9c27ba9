package lz

import "slices"

// follow fills p.segment for data[start:end] as planned.
func (p *Parser) follow(data []byte, start, end int) {
	i := start % planSize / segmentSize
	if i == 0 {
		p.planAhead(data, start, min(start+planSize, len(data)))
	}
	s := &p.plan.segments[i]
	c := s.class
	entering := i == 0 || p.plan.segments[i-1].class != c
	if entering {
		p.stitcher.missed, p.absorption = 0, absorption{wait: 2} // one segment gives it some history
		p.optimizer.primed = false
	}
	if s.afar > 0 {
		p.last = s.afar // the quick search tries it from the start on
		p.recall(data, start)
	}
	m, hasty := s.take()
	if m == (method{}) && s.live && s.traits[flatTrait] > 0 && p.Effort > 1 { // the quick search would lose a third
		m = p.byTurns(data, start, end)
	}
	if c.trials == 0 {
		p.searchBlind(data, start, end)
		return
	}
	if m.effort == Optimal {
		p.tree.enter(data, start, end)
		if !p.optimizer.primed {
			p.prime(s, data, start, end)
		}
	} else if m.effort > Quick && (p.chains.hashed == 0 || p.plan.lasts(i)) {
		p.chains.prepare(len(data), p.Options, m.fit(c.fit))
	}
	stitches := p.stitcher.made
	p.parse(&p.segment, m, data, start, end)
	// Where rows repeat, stitches lose them at each change.
	if p.stitcher.made > stitches && p.Effort > 1 && len(p.segment.Sequences) > fewRuns {
		p.rival(p.byTurns(data, start, end), data, start, end)
	}
	c.account(s, p.segment.bits, hasty, p.plan.slack)
	p.judgeAbsorption(m, data, start, end)
	p.reconsider(s, m, data, start, end)
}

// take gives a segment its search, out of its class's share of the faster one.
func (s *plannedSegment) take() (m method, hasty bool) {
	c := s.class
	m = c.rungs[c.chosen].method
	// The chosen rung sets the pace first. It also has the end, where the planes of a shuffle repay most.
	lead := min(3*segmentSize, c.mass-c.fasterMass)
	if hasty = c.done >= lead && c.done+s.mass <= lead+c.fasterMass; hasty {
		m = c.rungs[c.faster].method
	}
	if m.runs.distance > 0 {
		m.runs.distance = max(m.runs.distance, s.period)
	} else if !s.live {
		m = method{}
	}
	return m, hasty
}

// account notes what a segment took. It ends the class's haste once that has cost slack bits more than its sample promised.
func (c *class) account(s *plannedSegment, bits int, hasty bool, slack int) {
	c.spent, c.done = c.spent+bits, c.done+s.mass
	if !hasty {
		c.pace = bits * densityUnit / s.mass
		return
	}
	expected := c.pace * s.mass / densityUnit * c.bits(c.faster) / max(c.bits(c.chosen), 1)
	if c.overrun += bits - expected; c.pace > 0 && c.overrun > slack {
		c.fasterMass = 0
	}
}

// lasts says whether a segment starts enough of its class to repay making the chains anew for it.
func (t *plan) lasts(i int) bool {
	const enough = 3
	s := &t.segments[i]
	return s.traits[flatTrait] == 0 && t.segments[min(i+enough, len(t.segments))-1].class == s.class
}

// turnDepths is how far each effort searches the turns.
var turnDepths = [...]int{2, 2, 4, 4, 8, 8, 16, 32, 32}

// byTurns is the search for a segment of long runs.
func (p *Parser) byTurns(data []byte, start, end int) method {
	distance, _ := p.runs.distance(data, start, end)
	return method{turns: turnSearch{distance, turnDepths[p.Effort]}}
}

// fewRuns is the most sequences of a flat segment that are not worth another search.
const fewRuns = 4

// reconsider tries other searches on p.segment, where the planned one may have done badly.
func (p *Parser) reconsider(s *plannedSegment, planned method, data []byte, start, end int) {
	found, flat := p.segment.Sequences, s.traits[flatTrait] > 0
	switch {
	case s.afar > 0 && planned != method{} && (p.Window > zlibWindow || planned.effort == Quick && !planned.imitate):
		// The other searches may not reach so far back, or may have passed over it within a match.
		p.rival(method{}, data, start, end)
	case flat && (len(found) != 1 || p.segment.Tail > 0 || found[0].Distance > 8):
		// Long runs may be much cheaper at their nearest distance than as repeats of earlier ones.
		p.rival(method{runs: runSearch{s.period, shortestMatch}}, data, start, end)
	case planned.effort == Optimal:
		p.tryRuns(s, data, start, end)
	case planned.cells.size > 0 && !s.class.audited && 2*p.segment.repeats() > len(found) && found[len(found)-1].Distance > 8:
		p.audit(s.class, data, start, end)
	case planned == method{} && s.class.cellSize() == 8 && 4*len(p.segment.Literals) > 3*(end-start) && p.segment.missesCells():
		p.rival(wideCells, data, start, end)
	}
	sure, wanted := p.surer(s, planned)
	if !wanted || planned == sure {
		return
	}
	if sure.effort > Quick && (!flat || p.chains.hashed == 0) {
		p.chains.prepare(len(data), p.Options, s.class.fit)
	}
	if p.rival(sure, data, start, end) && !flat {
		s.class.fasterMass = 0 // the sample that allowed for haste was too easy
	}
}

// tryRuns lets runs rival the optimal search. They are cheap only when they are nearly all that there is,
// which prices seldom come to by steps. A plain class takes them if they do about as well.
func (p *Parser) tryRuns(s *plannedSegment, data []byte, start, end int) {
	distance, _ := p.runs.distance(data, start, end)
	c, allowed := s.class, p.allowed(p.segment.bits)
	for _, least := range slices.Backward(runLengths[:]) { // the shortest first, which every class tries
		runs := method{runs: runSearch{distance, least}}
		p.parse(&p.sample, runs, data, start, end)
		if c.plain && p.sample.bits <= allowed {
			c.rungs[c.chosen].method, c.density, allowed = runs, max(p.sample.bits*densityUnit/s.mass, 1), p.sample.bits
		}
		if p.sample.bits < p.segment.bits {
			p.segment.become(&p.sample)
		}
		if !c.plain {
			return
		}
	}
}

// audit tries the quick search where cells keep finding one far distance. They lose it
// now and then, which that search does not. The class takes it if it is clearly better.
func (p *Parser) audit(c *class, data []byte, start, end int) {
	found := p.segment.Sequences
	p.last, c.audited = int(found[len(found)-1].Distance), true
	if p.rival(method{}, data, start, end) {
		c.rungs[c.chosen].method, c.fasterMass = method{}, 0
	}
}

// surer is the search to fall back on, and whether p.segment calls for it.
func (p *Parser) surer(s *plannedSegment, planned method) (method, bool) {
	if s.traits[flatTrait] > 0 {
		return method{effort: min(p.Effort, Optimal-1)}, p.Effort > flatEffort && planned.effort == Quick && len(p.segment.Sequences) > fewRuns
	}
	sure := method{effort: min(p.Effort, flatEffort)}
	return sure, planned.effort <= sure.effort && !planned.imitate && s.surprises(p.segment.bits)
}

// surprises says that a segment has taken so many more bits than its class led to expect that the search may not suit it.
func (s *plannedSegment) surprises(bits int) bool {
	c := s.class
	return !c.guessed && bits > 3*c.bits(c.chosen)*s.mass/c.mass+segmentSize/4
}
