package lz

import (
	"cmp"
	"slices"
)

// everyByte finds the shortest matches in a third of the time of the chains.
var everyByte = method{cells: cellSearch{1, [2]int{3}, 0}}

// negligible says that a class with so many bits cannot matter beside the others.
func negligible(bits, others int) bool { return 48*bits < others }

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
