package lz

import "math/bits"

// About how many cycles each step of a search takes.
const (
	probeCycles      = 14
	quickMatchCycles = 75
	lookupCycles     = 4
	hitCycles        = 9
	runCycles        = 16
	linkCycles       = 5
	chainMatchCycles = 70
	skimCycles       = 40
	turnCycles       = 150
	followCycles     = 15
	switchCycles     = 100_000 // to change to another search, whose tables must be filled
	slowestCycles    = 1000    // for a byte: more than it takes, so that it is the last resort

	// These are of coding.
	matchCycles   = 20
	literalCycles = 3
	// byteCycles are those of storing a byte of the result.
	byteCycles = 8
)

// cycles is about what a method takes for n bytes, if it has a certain result.
func (m method) cycles(n int, r result) int {
	coding := r.matches*matchCycles + r.literals*literalCycles + r.bits/8*byteCycles
	switch k := m.cells; {
	case m.runs.distance > 0:
		return coding + n/2 + r.matches*runCycles
	case m.turns.skims():
		return coding + n/2 + (r.matches+r.literals/m.turns.size)*skimCycles
	case m.turns.size > 0:
		return coding + n/2 + (r.matches+r.literals/m.turns.size)*(turnCycles+followCycles*m.turns.depth/2)
	case k.size > 0:
		return coding + (n*lookupCycles*(1+min(k.keys[1], 1))+n+(n-r.literals)*hitCycles*3/4)/k.size
	case m.imitate:
		return n * slowestCycles
	case m.effort == Quick:
		return coding + r.probes*probeCycles + r.matches*quickMatchCycles
	}
	return coding + n*linkCycles + r.literals*probeCycles + r.matches*(chainMatchCycles+followCycles*efforts[m.effort].depth)
}

// probes is how many of a block's literals the quick search tries, since its steps grow.
func (b *Block) probes() int {
	of := func(literals uint32) int { return int(min(literals, 64)) + 32*bits.Len32(literals>>6) }
	n := of(uint32(b.Tail))
	for _, s := range b.Sequences {
		n += of(s.Literals)
	}
	return n
}
