package lz

import (
	"math/bits"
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
	maxRungs    = 20
	densityUnit = 1 << 10
	// sampleMass is that of a trial's sample, if its segment has as much.
	sampleMass = 4 << 10
	// flatEffort is the most at which long runs are worth no more than the quick search.
	flatEffort = 5
)

// everyByte finds the shortest matches in a third of the time of the chains.
var everyByte = method{cells: cellSearch{1, [2]int{3}, 0}}

// negligible says that a class with so many bits cannot matter beside the others.
func negligible(bits, others int) bool { return 48*bits < others }

// climb is one trial of a class.
type climb struct {
	trial
	*class
	before ladder
	mass   int    // of the sample
	zlibs  result // what zlib finds there, as other searches roughly will
}

// tryClass makes a class's ladder from the end of a segment. others is the goal of the heavier classes.
func (p *Parser) tryClass(c *class, data []byte, start, end, others int) {
	if c.traits[flatTrait] > 0 { // a sample would tell nothing, and the quick search is quick here
		c.ladder = ladder{rungs: [maxRungs]rung{{bits: 1, goal: 1}}, n: 1, density: densityUnit}
		if p.Effort > flatEffort {
			c.rungs[0].effort, c.fit = p.Effort, chainFit{1, mostHashed}
		}
		c.trials++
		return
	}
	t := climb{trial: trial{Parser: p, data: data, from: end, to: end, tried: p.results[:0]}, class: c, before: c.ladder, mass: 1}
	t.from -= (end - start) % 64
	for _, word := range slices.Backward(p.liveGroups(data, start, end)) {
		if t.mass >= sampleMass && (c.traits[afarTrait] == 0 || t.from <= (start+end)/2) {
			break
		}
		t.from, t.mass = t.from-64, t.mass+group*bits.OnesCount64(word)+deadMass
	}
	p.rewind()
	c.n, c.guessed, c.since = 0, false, 0
	t.run(p.plan.segments[start%planSize/segmentSize].period, others)
	if c.density = max(t.trial.goal*densityUnit/t.mass, 1); c.trials > 0 && !t.before.guessed {
		c.density = (c.density + t.before.density) / 2
	}
	c.trials++
}

func (t *climb) run(period, others int) {
	n := t.to - t.from
	distance, repeated := t.runs.distance(t.data, t.from, t.to)
	methods, known := t.methods[:0], 8*n
	for _, least := range runLengths {
		if least == runLengths[0] || 64*repeated > n {
			methods = append(methods, method{runs: runSearch{max(distance, period), least}})
			known = min(known, t.price(methods[len(methods)-1]))
		}
	}
	switch {
	case negligible(known*t.class.mass/t.mass, others):
		t.guessed, t.trial.goal = true, known*2/3+1
	case known > 5*t.mass && t.screened(known):
	default:
		t.fit = chainFit{16 * known / n, max(distance, 4)}
		t.trial.goal = t.price(method{imitate: true}) + 1
		methods = t.searches(methods, known)
	}
	t.ascend(methods)
}

// screened finds the goal of a sample that is mostly literals, if one look at each byte shows that zlib would gain little.
func (t *climb) screened(known int) bool {
	t.trial.goal = known - max(known-t.price(everyByte), 0)*5/4
	return known <= (t.trial.goal+t.allowed(t.trial.goal))/2
}

// searches adds those that may suit a sample in which zlib has found the matches of t.sample.
func (t *climb) searches(methods []method, known int) []method {
	b := &t.sample
	t.zlibs = result{matches: len(b.Sequences), literals: len(b.Literals), probes: b.probes()}
	methods = append(methods, method{})
	for _, k := range cellSearches[cellSize(b.Sequences)] {
		methods = append(methods, method{cells: k})
	}
	lengths, _ := b.BinCounts()
	for _, k := range byteSearches(known < 3*t.mass, 8*int(lengths[0]) > len(b.Sequences)) {
		methods = append(methods, method{cells: k})
	}
	for _, e := range [...]Effort{1, 3, 5} {
		if e < t.Effort {
			methods = append(methods, method{effort: e})
		}
	}
	return append(methods, method{effort: t.Effort}, method{imitate: true})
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
	if m.runs.distance > 0 {
		return m.cycles(t.to-t.from, t.result(m))
	}
	t.zlibs.bits = t.trial.goal
	return m.cycles(t.to-t.from, t.zlibs)
}

// rung tries a method. What earlier trials found counts too.
func (t *climb) rung(m method) (r rung) {
	if i := slices.IndexFunc(t.before.rungs[:t.before.n], func(old rung) bool { return old.method == m }); i >= 0 && !t.before.guessed {
		if r = t.before.rungs[i]; i != t.before.best && 8*r.bits > 9*r.goal {
			return r // it is hopeless
		}
	}
	if m == (method{}) {
		t.catchUp(t.data, t.from)
	} else if m.effort > Quick {
		t.chains.prepare(len(t.data), t.Options, t.fit.sixteenths, t.fit.fewest)
	}
	return rung{m, t.result(m).stored + r.bits*3/4, t.trial.goal + r.goal*3/4, t.cycles(m) * densityUnit / t.mass}
}

// ascend tries methods, fastest first, until one suffices.
func (t *climb) ascend(methods []method) {
	slices.SortStableFunc(methods, func(a, b method) int { return t.cycles(a) - t.cycles(b) })
	t.best = 0
	for _, m := range methods {
		r, best := t.rung(m), t.rungs[t.best]
		t.rungs[t.n] = r
		if r.bits <= t.allowed(r.goal) || 128*r.bits*best.goal < 127*best.bits*r.goal {
			t.best = t.n
		}
		if t.n++; r.bits <= t.allowed(r.goal) {
			return
		}
	}
}
