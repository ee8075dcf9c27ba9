package lz

// The searches differ tenfold in speed, and on most arrays a fast one does as well as a slow
// one. So the parser sorts the segments of a stretch into classes, tries the searches on a
// sample of each class, and shares out among them what the size may exceed its goal by.

const (
	planSize = 128 * segmentSize
	// leastPlanned is the size of the smallest data that can be told from other data.
	leastPlanned = 4 << 10
	// quickUntil is the mass that a class must have had before a trial can beat giving it the quick search.
	quickUntil = 3 * segmentSize
	// Where the quick search finds a match in fewer bytes than this, it takes long enough for trials to pay.
	busyBytes = 24
	// whole is that of a Tolerance.
	whole = 256
)

type plan struct {
	classes  []class
	segments []plannedSegment
	spare    int // the bits by which the data may still grow
	slack    int // those by which one class's haste may overrun

	room    [planSize / segmentSize]plannedSegment
	present [maxClasses]*class
}

type plannedSegment struct {
	glance
	class *class
}

func (o *Options) allowed(bits int) int { return bits * (whole + o.Tolerance) / whole }

// errsAt says that a density is so low that a sample has few symbols and errs
// more, while the goal that zlib sets has no margin of its own to cover that.
func (o *Options) errsAt(density int) bool { return o.Zlib > 0 && 2*density < 5*densityUnit }

// allowedAt is allowed for data of a density.
func (o *Options) allowedAt(density, bits int) int {
	if o.errsAt(density) {
		return bits + (o.allowed(bits)-bits)/3
	}
	return o.allowed(bits)
}

// worthPlanning says whether trials can pay for some data. With a hint, more like it follows.
func (o *Options) worthPlanning(data []byte, hint *Hint) bool {
	more := hint != nil && len(data) >= leastPlanned
	switch n := len(data); {
	case o.Effort == Optimal:
		return true
	case o.Effort > Quick:
		return n > segmentSize || more
	case n <= quickUntil:
		return more
	case n > mostBlind*segmentSize || more && hint.busy:
		return true
	}
	// It would all have to be of one class, which a shuffled chunk is not.
	const probe = 4 * sampleStep
	last := sampledBits(data[len(data)-probe:])
	for at := 0; at < quickUntil; at += segmentSize {
		if bits := sampledBits(data[at:][:probe]); max(bits-last, last-bits) >= probe {
			return false
		}
	}
	return true
}

// planAhead chooses the search for each segment of data[start:end].
func (p *Parser) planAhead(data []byte, start, end int) {
	t := &p.plan
	t.segments = t.room[:(end-start+segmentSize-1)/segmentSize]
	p.survey(t.segments, data, start)
	present, goal := t.classify(), 0
	p.absorption.pays = false // trials do without it
	for _, c := range present {
		c.since += c.mass
		for again := c.due(goal, &p.Options); again; again = c.doubtful(goal, &p.Options) {
			i := t.typical(c)
			p.try(&t.segments[i], data, start+i*segmentSize, min(start+(i+1)*segmentSize, end), goal)
			c.trust(&p.Options)
		}
		if c.chosen = c.best; c.trials > 0 {
			goal += c.goal()
			t.spare += p.allowedAt(c.density, c.goal()) - c.believed(c.chosen)
		}
	}
	t.slack = goal / 200
	for t.hasten(present) {
	}
	p.rewind()
}

// hasten spends some of what is spare on the faster search that saves the most time for its bits.
// It reports whether it has found one for a whole class.
func (t *plan) hasten(present []*class) bool {
	var best *class
	var bestRung, bestBits, bestWorth int
	for _, c := range present {
		now := c.rungs[c.chosen].cycles
		for i, r := range c.rungs[:c.n] {
			bits := c.believed(i) - c.believed(c.chosen)
			pays := bits <= t.spare || 8*bits < c.goal() && (now-r.cycles)*(c.mass*t.spare/max(bits, 1)/densityUnit) > 2*switchCycles
			if saved := now - r.cycles; 6*saved < now && saved*c.goal() < 2*now*bits {
				continue // so little time is not worth the risk that the sample was lucky
			}
			if worth := (now - r.cycles) * c.mass / densityUnit / max(bits, 1); pays && worth > bestWorth {
				best, bestRung, bestBits, bestWorth = c, i, bits, worth
			}
		}
	}
	switch {
	case best == nil:
		return false
	case bestBits > t.spare:
		best.faster, best.fasterMass, t.spare = bestRung, best.mass*t.spare/bestBits, 0
		return false
	}
	best.chosen, t.spare = bestRung, t.spare-bestBits
	return true
}

// rewind readies the searches for a place that may lie before their last.
func (p *Parser) rewind() {
	p.last, p.prior, p.chains.hashed, p.turns.size, p.stitcher.missed = 1, 1, 0, 0, 0
}
