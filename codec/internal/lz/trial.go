package lz

import "slices"

// trial compares methods on a sample, which ends a segment.
type trial struct {
	*Parser
	data     []byte
	from, to int
	goal     int // the bits with the effort asked for, or a guess at them
	extra    int // the sample's part of what the chunk has spare
	tried    []result
}

// leastSampled is the symbols in a sample. It has up to twice as many where there is more data to repay it.
const leastSampled = 3 << 10

type result struct {
	method
	bits, matches    int
	literals, probes int
	stored           int // the bits, or more if it is stored as noise
}

// price is the bits of the sample with a method.
func (t *trial) price(m method) int { return t.result(m).bits }

func (t *trial) result(m method) result {
	if i := slices.IndexFunc(t.tried, func(r result) bool { return r.method == m }); i >= 0 {
		return t.tried[i]
	}
	t.parse(&t.sample, m, t.data, t.from, t.to)
	b := &t.sample
	r := result{method: m, bits: b.bits, stored: b.bits, matches: len(b.Sequences), literals: len(b.Literals)}
	if b.Noise {
		r.stored, r.literals = 8*len(b.Data), 0
	}
	t.tried = append(t.tried, r)
	return r
}

// suffices says whether a method comes close enough to the goal.
func (t *trial) suffices(m method) bool { return t.price(m) <= t.limit(m) }

func (t *trial) limit(m method) int {
	most := t.allowed(t.goal) + t.extra
	if t.from < segmentSize && t.Effort > Quick {
		most -= t.goal * 3 / whole // a harder search gains more as more lies behind
	}
	return max(most, t.goal)
}

// try chooses a method for the data from a segment on. That segment has had the
// quick search, and has another if it needs it. It reports whether the method only just suffices.
func (p *Parser) try(data []byte, start, end int) (near bool) {
	s, c := &p.segment, &p.choice
	from := end - p.sample.takeEnd(s, min(max(len(data)/64, leastSampled), 2*leastSampled), &p.Options)
	quick := p.sample.bits
	ahead := p.ahead(len(data) - start)
	if p.Effort == Quick {
		c.share = whole
	}
	t := trial{Parser: p, data: data, from: from, to: end, goal: quick * c.share / whole, tried: append(p.results[:0], result{bits: quick})}
	t.extra = quick * min(max(c.spare/2, -ahead/32), ahead/2) / max(ahead, 1)
	c.method = t.choose()
	c.needed = 8*t.price(c.method) < 7*quick
	c.share = min(whole*t.goal/max(t.price(c.method), 1), whole)
	if c.method != (method{}) && (t.price(c.method) < quick || !t.suffices(method{})) {
		p.parse(s, c.method, data, start, end)
	}
	return 2*(t.price(c.method)-t.goal) > t.limit(c.method)-t.goal
}

// choose returns the fastest method that suffices.
func (t *trial) choose() method {
	var quick method
	n, matches, size := t.to-t.from, len(t.sample.Sequences), cellSize(t.segment.Sequences)
	literals := len(t.sample.Literals)
	found := result{matches: matches, literals: literals, probes: t.sample.probes()}
	distance, repeated := t.runs.distance(t.data, t.from, t.to)
	// These guard against what the quick search is blind to, and what chains weigh badly.
	known := t.price(quick)
	if 16*repeated > n {
		known = min(known, t.price(method{runs: runSearch{distance, t.shortest()}}))
	}
	if size > 0 && 4*literals > n && t.Effort == Quick {
		known = min(known, t.price(method{cells: cellSearches[size][0]}))
	}
	t.goal = min(t.goal, known)
	// The quick search hurries through data with few matches, and notices when there are more.
	methods := t.methods[:0]
	if m := (method{runs: runSearch{distance, shortestMatch}}); literals < 160*matches && t.segment.rough() && t.price(m) <= t.price(quick)+n/16 {
		// It is noise between runs, which keep the quick search from hurrying.
		t.goal = t.price(m)
		return m
	}
	if 64*matches < n {
		if methods = append(methods, quick); t.suffices(quick) {
			return quick
		}
	}
	for _, least := range runLengths {
		if least < runLengths[0] && 64*repeated < n {
			break
		}
		m := method{runs: runSearch{distance, least}}
		if t.result(m).matches > 2*matches && t.suffices(quick) {
			return quick // coding the runs would take longer than finding them saves
		}
		// The guess is no guide where the shortest matches pay, since the quick search has none.
		if methods = append(methods, m); t.suffices(m) && (least > shortestMatch || t.Effort == Quick) {
			return m
		}
	}
	if t.Effort > Quick && !t.suffices(quick) {
		t.chains.prepare(len(t.data), t.Options, 16*t.price(quick)/n, max(size, 4))
		if t.Effort == Optimal {
			t.prime()
		}
		t.goal = t.measure(known, size)
		if 64*matches < n { // too few to tell the size of a cell
			size = cellSize(t.sample.Sequences)
		}
	}
	for _, k := range cellSearches[size] {
		if (method{}).cycles(n, found) < (method{cells: k}).cycles(n, result{matches: min(4*matches, n/size), literals: literals}) {
			methods = append(methods, quick)
		}
		methods = append(methods, method{cells: k})
	}
	for _, e := range [...]Effort{Quick, 1, 3, 5} {
		if e < t.Effort && t.Effort < Optimal {
			methods = append(methods, method{effort: e})
		}
	}
	methods = append(methods, method{effort: t.Effort})
	if i := slices.IndexFunc(methods, t.suffices); i >= 0 {
		return methods[i]
	}
	return t.smallest()
}

// measure finds the goal by a hard search. Cheaper ones have reached known.
func (t *trial) measure(known, size int) int {
	known = min(known, t.price(method{effort: t.Effort}))
	if size == 8 { // where chains do least well
		known = min(known, t.price(method{cells: cellSearches[size][0]}))
	}
	return known
}

func (t *trial) smallest() method {
	return slices.MinFunc(t.tried, func(a, b result) int { return a.bits - b.bits }).method
}

// prime gives the optimal search its first prices. It mostly keeps to the kind of matches
// that those favour, so it starts both from the best other method and from no matches at all.
func (t *trial) prime() {
	t.price(method{effort: 4})
	seed := t.smallest()
	if seed == (method{}) { // which cannot be run again
		seed.effort = 4
	}
	settle := func() (prices, int) {
		t.optimizer.learn(&t.sample, false)
		for range 3 {
			t.parse(&t.sample, method{effort: Optimal}, t.data, t.from, t.to)
		}
		return t.optimizer.prices, t.sample.bits
	}
	t.parse(&t.sample, seed, t.data, t.from, t.to)
	seeded, seededBits := settle()
	t.sample.Sequences = t.sample.Sequences[:0]
	t.sample.gather(t.sample.Data, &t.Options)
	if _, bits := settle(); seededBits < bits {
		t.optimizer.prices = seeded
	}
}

// takeEnd makes b as much of the end of a segment as tells its nature, and returns its length.
func (b *Block) takeEnd(segment *Block, sampleSymbols int, o *Options) int {
	first, symbols, n := len(segment.Sequences), segment.Tail, segment.Tail
	for ; first > 0 && symbols < sampleSymbols; first-- {
		s := segment.Sequences[first-1]
		symbols, n = symbols+int(s.Literals)+4, n+int(s.Literals+s.Length)
	}
	b.Sequences = append(b.Sequences[:0], segment.Sequences[first:]...)
	over := max(symbols-sampleSymbols, 0)
	if len(b.Sequences) > 0 {
		over = min(over, int(b.Sequences[0].Literals))
		b.Sequences[0].Literals -= uint32(over)
	}
	b.gather(segment.Data[len(segment.Data)-n+over:], o)
	return n - over
}
