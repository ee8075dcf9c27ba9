package lz

import "slices"

// ladder is what trials have shown of a class: how the searches do, from the fastest to one that suffices.
type ladder struct {
	rungs   [maxRungs]rung
	n, best int
	density int  // the goal's bits for a densityUnit of mass
	guessed bool // the class mattered too little to measure its goal
	fit     chainFit
}

type rung struct {
	method
	bits, goal int // of the samples on which it was tried
	cycles     int // for a densityUnit of mass
}

const (
	maxRungs    = 28
	densityUnit = 1 << 10
	// flatEffort is the most at which long runs are not worth the chains.
	flatEffort = 5
	// deepEffort is the least whose chains are so slow that more must be tried before them.
	deepEffort = 5
	// The quick search is shown every position before a sample, but enters few of those that it matches.
	// So where it seems to suffice in deflate, its matches really take one part in this many more.
	quickFlattery = 28
)

// climb is a trial that makes a class's ladder.
type climb struct {
	trial
	class   *class
	before  ladder
	goal    int    // the bits that the reference would take
	typical result // what that finds, as other searches roughly will
}

// try makes the ladder of a segment's class. others is the goal of the heavier classes.
func (p *Parser) try(s *plannedSegment, data []byte, start, end, others int) {
	c := s.class
	t := climb{trial: p.newTrial(s, data, start, end), class: c, before: c.ladder}
	if c.drifted() {
		t.before = ladder{}
	}
	c.ladder, c.since, c.usual, c.agreed = ladder{}, c.mass, 0, false
	c.trials++
	var methods []method
	if c.traits[flatTrait] == 0 { // or a sample would tell nothing, and any search is quick
		p.rewind()
		methods = t.candidates(s.period, others)
	}
	if len(methods) == 0 {
		c.ladder = ladder{rungs: [maxRungs]rung{{bits: 1, goal: 1}}, n: 1, density: densityUnit, fit: chainFit{1, mostHashed}}
		if p.Effort == Optimal {
			c.rungs[0].effort = Optimal
		}
		return
	}
	// An easy sample must not hide what an earlier one needed.
	if needed := t.before.rungs[t.before.best].method; t.before.n > 0 && needed.effort < Optimal && !slices.Contains(methods, needed) {
		methods = append(methods, needed)
	}
	t.ascend(methods)
	t.keep(methods[c.n:])
	c.agreed = t.before.n > 0 && c.rungs[c.best].method == t.before.rungs[t.before.best].method
	if c.density, c.fit = max(t.goal*densityUnit/t.mass, 1), t.fit; t.before.n > 0 && !t.before.guessed {
		c.density = (c.density + t.before.density) / 2
	}
}

// cycles is about what a method takes for the sample, coding and storing included.
func (t *climb) cycles(m method) int {
	r, ok := t.known(m)
	if !ok || m.runs.distance == 0 && m.cells.size == 0 {
		r = t.typical
	}
	return m.cycles(t.to-t.from, r)
}

// rung tries a method. What earlier trials found counts too.
func (t *climb) rung(m method) (r rung) {
	if i := slices.IndexFunc(t.before.rungs[:t.before.n], func(old rung) bool { return old.method == m }); i >= 0 && !t.before.guessed {
		if r = t.before.rungs[i]; i != t.before.best && 8*r.bits > 9*r.goal {
			return r // it is hopeless
		}
	}
	found := t.result(m)
	if n := t.to - t.from; m == (method{}) && t.Zlib > 0 && found.stored <= t.allowed(t.goal) {
		found.stored += found.stored * (n - found.literals) / n / quickFlattery
	}
	return rung{m, found.stored + r.bits*3/4, max(t.goal+r.goal*3/4, 1), t.cycles(m) * densityUnit / t.mass}
}

// settles says that the best rung so far is within the whole tolerance, and that the next method takes
// many times as long. That is not worth the margin of [Options.allowedAt], but where the tolerance is itself wide.
func (t *climb) settles(next method) bool {
	l := &t.class.ladder
	best := l.rungs[l.best]
	dear := next.imitate || next.effort > t.Effort || next.effort > Quick && best.cells.size > 1
	return dear && l.n > 0 && t.Effort >= deepEffort && best.bits <= t.allowed(best.goal)
}

// ascend tries methods, fastest first, until one suffices.
func (t *climb) ascend(methods []method) {
	slices.SortStableFunc(methods, func(a, b method) int { return t.cycles(a) - t.cycles(b) })
	l := &t.class.ladder
	for _, m := range methods {
		if t.settles(m) {
			return
		}
		r, best := t.rung(m), l.rungs[l.best]
		suffices := r.bits <= t.allowedAt(t.goal*densityUnit/t.mass, r.goal)
		if l.rungs[l.n] = r; suffices || 128*r.bits*best.goal < 127*best.bits*r.goal {
			l.best = l.n
		}
		if l.n++; suffices {
			return
		}
	}
}

// keep adds the slower methods that have been tried anyway, since one that did badly here may come first
// in the next trial. One that is smaller and nearly as fast is the best, since a sample may have been lucky.
// For that reason, those are tried too where the best so far needs the tolerance.
func (t *climb) keep(slower []method) {
	l := &t.class.ladder
	fastest := l.rungs[l.best].cycles
	for _, m := range slower {
		best, near := l.rungs[l.best], 8*(t.cycles(m)*densityUnit/t.mass) < 9*fastest
		if _, tried := t.known(m); !tried && (!near || 128*best.bits <= 129*best.goal) {
			continue
		}
		r := t.rung(m)
		if l.rungs[l.n] = r; 8*r.cycles < 9*fastest && 32*r.bits*best.goal < 31*best.bits*r.goal {
			l.best = l.n
		}
		l.n++
	}
}
