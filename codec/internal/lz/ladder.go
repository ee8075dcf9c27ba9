package lz

import (
	"cmp"
	"slices"
)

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

// everyByte finds the shortest matches in a third of the time of the chains.
var everyByte = method{cells: cellSearch{1, [2]int{3}, 0}}

// negligible says that a class with so many bits cannot matter beside the others.
func negligible(bits, others int) bool { return 48*bits < others }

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

// candidates finds the goal, and lists the methods that may reach it. It lists none where the optimal
// search is due, since that goes on learning, which a sample does not show.
func (t *climb) candidates(period, others int) []method {
	n := t.to - t.from
	distance, repeated := t.runs.distance(t.data, t.from, t.to)
	methods, runs := t.methods[:0], 8*n
	for _, least := range runLengths {
		if least == shortestMatch && 64*repeated <= n {
			break
		}
		r := t.result(method{runs: runSearch{max(distance, period), least}})
		// To pass over a few short runs saves no time, and other segments may have more of them.
		if last := len(methods) - 1; last >= 0 && 128*(r.matches-t.result(methods[last]).matches) < n {
			methods = methods[:last]
		}
		methods, runs = append(methods, r.method), min(runs, r.coded())
	}
	t.fit = chainFit{16 * runs / t.mass, max(distance, 4)}
	switch {
	case t.Effort < Optimal && negligible(runs*t.class.mass/t.mass, others):
		t.class.guessed, t.goal = true, runs*2/3+1
		return methods
	case runs <= 5*t.mass:
	case t.Zlib > 0 && t.screened(runs):
		return methods
	case t.Zlib == 0 && (t.Effort < Optimal || t.screened(runs)) && t.hurries(runs):
		return append(methods[:0], method{})
	}
	if t.Effort == Optimal {
		t.class.plain = t.Tolerance > 0 && runs <= t.allowed(t.price(method{effort: Optimal - 1}))
		return nil
	}
	// The tables of cells reach less far than roomy ones, which a sample must not hide.
	if t.thorough = t.Roomy > 0 && t.class.cellSize() > 0; t.thorough {
		t.forget(method{})
	}
	size := t.measure(runs)
	if 4*repeated > 3*n && (distance > 1 || t.Zlib > 0) { // for single bytes, libzstd finds more than a sample shows
		methods = append(methods, method{turns: turnSearch{size: distance}})
	}
	if t.Effort == Quick && 2*t.typical.repeats > t.typical.matches { // cells do not keep to a distance
		return append(methods, method{})
	}
	if t.Effort > Quick && 2*repeated > n {
		shallow := method{turns: turnSearch{distance, 4}}
		methods = append(methods, shallow, method{turns: turnSearch{distance, 16}})
		if t.Zlib == 0 && 4*repeated > 3*n { // our chains fill with the places of one run, which libzstd's do not
			t.goal = min(t.goal, t.expected(t.price(shallow)))
		}
	}
	// The quick search is shown every position just before a sample, but enters few itself.
	if cells, ok := t.known(method{cells: cellSearches[max(size, 2)][0]}); !ok || 32*cells.bits > 33*min(t.typical.bits, t.goal) {
		methods = append(methods, method{})
	}
	for _, k := range cellSearches[size] {
		methods = append(methods, method{cells: k})
	}
	if lengths, _ := t.sample.BinCounts(); t.Zlib > 0 { // their tables reach no further than deflate does
		for _, k := range rarerSearches[size] {
			methods = append(methods, method{cells: k})
		}
		for _, k := range byteSearches(runs < 3*t.mass, 8*int(lengths[0]) > t.typical.matches) {
			methods = append(methods, method{cells: k})
		}
	}
	for _, e := range [...]Effort{1, 3, 5, t.Effort} {
		if e <= t.Effort && e > Quick && !slices.Contains(methods, method{effort: e}) {
			methods = append(methods, method{effort: e})
		}
	}
	if t.Zlib > 0 {
		// Where many cells start alike, a hash that spans two finds at once what zlib finds by a long walk.
		if t.Effort >= deepEffort {
			methods = append(methods, method{effort: 2, longer: true})
		}
		methods = append(methods, method{effort: t.Effort, longer: true}, method{effort: min(t.Effort+1, Optimal-1), longer: true})
		methods = append(methods, method{imitate: true})
	}
	return methods
}

// expected is what libzstd takes for long runs, given what the turns take. It is behind them until it matches lazily.
func (t *climb) expected(turns int) int {
	if efforts[t.Effort].lazy == 0 {
		return turns + turns/8
	}
	return turns
}

// screened finds the goal of a sample that is mostly literals, if one look at each byte shows that matches gain little.
func (t *climb) screened(runs int) bool {
	t.goal = runs - max(runs-t.price(everyByte), 0)*5/4
	return runs <= (t.goal+t.allowed(t.goal))/2
}

// hurries finds the goal of a sample that is mostly literals, if the quick search goes through it about as fast
// as runs would. That one is then the better, since it notices any match that comes from further back.
func (t *climb) hurries(runs int) bool {
	t.typical = t.result(method{})
	t.goal = min(t.typical.coded(), runs)
	return 8*(t.typical.probes+t.typical.matches*quickMatchCycles/probeCycles) < t.to-t.from && t.typical.coded() <= t.allowed(t.goal)
}

// measure finds the goal by the reference's own kind of search, and returns the size of a cell, or 0.
func (t *climb) measure(runs int) (size int) {
	reference := method{effort: t.Effort}
	if t.Zlib > 0 {
		reference = method{imitate: true}
	}
	t.typical = t.result(reference) // no other has been tried since
	t.goal, size = t.typical.coded()+1, cmp.Or(cellSize(t.sample.Sequences), t.class.cellSize())
	if t.Zlib > 0 {
		return size
	}
	if t.Effort > Quick {
		t.lengthenHash()
	}
	// libzstd is not blind where our own search may be.
	if t.Effort > Quick || size == 8 {
		t.goal = min(t.goal, runs, t.price(method{}))
	} else {
		t.goal = min(t.goal, runs+runs/8)
	}
	if size == 8 {
		t.goal = min(t.goal, t.price(wideCells))
	}
	return size
}

// lengthenHash tries a longer hash where matches are long, as in text whose bytes tell less than their counts suggest.
func (t *climb) lengthenHash() {
	usual, hashed := t.typical, t.chains.hashed
	if 5*hashed > 4*mostHashed || 2*(t.to-t.from-usual.literals) < 3*hashed*usual.matches {
		return
	}
	fit := t.fit
	t.fit.fewest = min(2*hashed, mostHashed)
	t.forget(usual.method)
	if longer := t.result(usual.method); 64*longer.coded() < 63*usual.coded() {
		t.typical, t.goal = longer, longer.coded()+1
		return
	}
	t.fit, t.tried[len(t.tried)-1] = fit, usual
}

// byteSearches are those of every byte. Long keys suit bytes that tell little, and short keys short matches.
func byteSearches(dull, short bool) []cellSearch {
	first := cellSearch{1, [2]int{4}, 0}
	if dull {
		first.keys[0] = 6
	}
	if short {
		return []cellSearch{first, everyByte.cells, {1, [2]int{5, 3}, 0}}
	}
	return []cellSearch{first, {1, [2]int{8, 4}, 0}}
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
