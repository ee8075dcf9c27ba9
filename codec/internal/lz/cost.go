package lz

import "math/bits"

// About how many cycles each step of a search takes. A match's include those of coding it.
const (
	probeCycles      = 14
	quickMatchCycles = 100
	cellCycles       = 12
	cellMatchCycles  = 42
)

// quickCycles is about what the quick search took to find a block's sequences.
func (b *Block) quickCycles() int {
	probes := probesOf(uint32(b.Tail))
	for _, s := range b.Sequences {
		probes += probesOf(s.Literals)
	}
	return probes*probeCycles + len(b.Sequences)*quickMatchCycles
}

// probesOf is how many of a run of literals the quick search tries, since its steps grow.
func probesOf(literals uint32) int { return int(min(literals, 64)) + 32*bits.Len32(literals>>6) }

// cycles is about what a search of n bytes takes.
func (k cellSearch) cycles(n, matches int) int { return n/k.size*cellCycles + matches*cellMatchCycles }
