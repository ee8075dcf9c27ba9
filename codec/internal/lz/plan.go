package lz

import (
	"slices"
)

// For deflate the parser plans ahead. It sorts the segments of a stretch into classes, tries the
// searches on a sample of each class, and shares out among them what the size may exceed zlib's by.

const (
	planSize = 128 * segmentSize
	// leastPlanned is the size of the smallest data that can be told from other data.
	leastPlanned = 4 << 10
	maxClasses   = 12
	// A segment joins a class within this distance, and stays in that of the last segment a little further.
	alike, stillAlike = 9, 12
	// A class of little mass joins a larger one within this distance, since a trial would take too long.
	roughlyAlike = 24
	// A class is tried again after this mass, and then after twice as much each time.
	firstTrusted, mostDoublings = 512 << 10, 3
)

// class is segments with about the same traits.
type class struct {
	traits
	ladder
	trials int
	since  int // the mass that it has had since the last

	// In the plan in hand:
	mass   int
	chosen int // a rung
	// Its first segments, up to a mass, take a faster rung.
	faster, fasterMass int
}

type plan struct {
	classes  []class
	segments [planSize / segmentSize]plannedSegment
	present  [maxClasses]*class
	spare    int // the bits by which the data may still grow
}

type plannedSegment struct {
	glance
	class *class
}

// planAhead chooses the search for each segment of data[start:end].
func (p *Parser) planAhead(data []byte, start, end int) {
	n := (end - start + segmentSize - 1) / segmentSize
	present := p.classify(data, start, end, n)
	goal := 0
	for _, c := range present {
		for again := c.due(goal); again; again = c.doubtful(&p.Options) {
			from := start + segmentSize*p.typical(c, n)
			p.tryClass(c, data, from, min(from+segmentSize, end), goal)
		}
		c.chosen, c.fasterMass, c.since = c.best, 0, c.since+c.mass
		goal += c.goal()
		p.plan.spare += p.allowed(c.goal()) - c.bits(c.chosen)
	}
	for p.plan.hasten(present) {
	}
	p.rewind()
}

// classify gives each segment a class, and lists those that have any, heaviest first.
func (p *Parser) classify(data []byte, start, end, n int) (present []*class) {
	t, total := &p.plan, 0
	if len(t.classes) > maxClasses*2/3 {
		t.classes = slices.DeleteFunc(t.classes, func(c class) bool { return c.mass == 0 })
	}
	t.classes = slices.Grow(t.classes, maxClasses-len(t.classes))
	for i := range t.classes {
		t.classes[i].mass = 0
	}
	var c *class
	for i := range n {
		s, from := &t.segments[i], start+i*segmentSize
		if s.glance = p.survey(data, from, min(from+segmentSize, end)); c == nil || c.distance(&s.traits) > stillAlike {
			c = t.classOf(&s.traits)
		}
		s.class, c.mass, total = c, c.mass+s.mass, total+s.mass
	}
	for i := range t.classes {
		if t.classes[i].mass > 0 {
			present = append(t.present[:len(present)], &t.classes[i])
		}
	}
	slices.SortStableFunc(present, func(a, b *class) int { return b.mass - a.mass })
	for i, c := range slices.Backward(present[1:]) {
		other := slices.MinFunc(present[:i+1], func(a, b *class) int { return a.distance(&c.traits) - b.distance(&c.traits) })
		if c.trials > 0 || c.mass > max(total/8, 2*segmentSize) || other.distance(&c.traits) > roughlyAlike {
			continue
		}
		for k := range n {
			if t.segments[k].class == c {
				t.segments[k].class = other
			}
		}
		other.mass, c.mass = other.mass+c.mass, 0
	}
	return slices.DeleteFunc(present, func(c *class) bool { return c.mass == 0 })
}

// classOf finds the nearest class, or starts one.
func (t *plan) classOf(u *traits) *class {
	var nearest *class
	for i := range t.classes {
		if c := &t.classes[i]; nearest == nil || c.distance(u) < nearest.distance(u) {
			nearest = c
		}
	}
	if nearest != nil && (nearest.distance(u) <= alike || len(t.classes) == maxClasses) {
		return nearest
	}
	t.classes = append(t.classes, class{traits: *u})
	return &t.classes[len(t.classes)-1]
}

// typical is a segment of a class, among the n in hand. It is another for each trial.
func (p *Parser) typical(c *class, n int) int {
	before := c.mass * [...]int{5, 3, 7, 4}[c.trials%4] / 8
	return slices.IndexFunc(p.plan.segments[:n], func(s plannedSegment) bool {
		if s.class == c {
			before -= s.mass
		}
		return before < 0
	})
}

// due says whether a class needs a trial, given the goal of the heavier ones.
func (c *class) due(others int) bool {
	if c.trials == 0 {
		return true
	}
	return c.since >= firstTrusted<<min(c.trials-1, mostDoublings) || c.guessed && !negligible(c.bits(c.best), others)
}

// doubtful says that one sample has shown the best search to be barely good enough, and that another is worth its time.
func (c *class) doubtful(o *Options) bool {
	r := c.rungs[c.best]
	return c.trials == 1 && !c.guessed && c.mass > 16*segmentSize && 2*r.bits > r.goal+o.allowed(r.goal)
}

// goal is the bits that zlib would take for the class.
func (c *class) goal() int { return c.density * c.mass / densityUnit }

func (c *class) bits(rung int) int { return c.goal() * c.rungs[rung].bits / c.rungs[rung].goal }

// hasten spends some of what is spare on the faster search that saves the most time for its bits.
// It reports whether it has found one for a whole class.
func (t *plan) hasten(present []*class) bool {
	var best *class
	var bestRung, bestBits, bestWorth int
	for _, c := range present {
		now := c.rungs[c.chosen].cycles
		for i, r := range c.rungs[:c.n] {
			bits := c.bits(i) - c.bits(c.chosen)
			pays := bits <= t.spare || (now-r.cycles)*(c.mass*t.spare/max(bits, 1)/densityUnit) > 2*switchCycles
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
func (p *Parser) rewind() { p.last, p.chains.hashed, p.stitcher.missed = 1, 0, 0 }

// follow fills p.segment for data[start:end] as planned.
func (p *Parser) follow(data []byte, start, end int) {
	i := start % planSize / segmentSize
	if i == 0 {
		p.planAhead(data, start, min(start+planSize, len(data)))
	}
	s := &p.plan.segments[i]
	m := s.class.rungs[s.class.chosen].method
	if s.class.fasterMass -= s.mass; s.class.fasterMass >= 0 {
		m = s.class.rungs[s.class.faster].method
	}
	if i > 0 && p.plan.segments[i-1].class != s.class {
		p.stitcher.missed = 0
	}
	if m.runs.distance > 0 {
		m.runs.distance = max(m.runs.distance, s.period)
	} else if m.effort > Quick {
		p.chains.prepare(len(data), p.Options, s.class.fit.sixteenths, s.class.fit.fewest)
	}
	p.parse(&p.segment, m, data, start, end)
	if s.traits[flatTrait] == 0 || len(p.segment.Sequences) == 1 && p.segment.Tail == 0 && p.segment.Sequences[0].Distance <= 8 {
		return
	}
	// Deflate pays for a distance again in each piece of a long match, so runs may do much better.
	if p.parse(&p.sample, method{runs: runSearch{s.period, shortestMatch}}, data, start, end); p.sample.bits < p.segment.bits {
		p.segment.become(&p.sample)
	}
}
