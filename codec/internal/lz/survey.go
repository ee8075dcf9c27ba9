package lz

import (
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// glance is what a quick look at a segment tells of how it will compress.
type glance struct {
	traits
	mass   int // the bytes outside long runs, and a little for the others
	period int // at which its long runs repeat, but for those that matter little
}

// traits describe the bytes outside long runs, so more or less of a fill value does not change them.
// A difference of 8 in any is about the least that calls for another search.
type traits [8]int16

const (
	repeatTraits = iota // one for each of the distances 1, 2, 4 and 8
	stepTrait    = iota + 3
	entropyTrait
	flatTrait
	afarTrait

	// yes is the value of a trait that holds, or that all bytes have.
	yes = 64
)

// distance is how unlike two segments are.
func (t *traits) distance(u *traits) (most int) {
	for i := range t {
		most = max(most, int(t[i]-u[i]), int(u[i]-t[i]))
	}
	return most
}

// A group is the bytes that are judged together to be in a long run, or live.
const (
	group         = 16
	groupsOfWord  = 0x0001000100010001
	sampledGroups = 32
)

// liveGroups gives a word for each 64 bytes of data[start:end], with a bit at the start of each live group.
func (p *Parser) liveGroups(data []byte, start, end int) []uint64 {
	words := p.runs.compare(data, start, end, 8)[:(end-start)/64]
	for i, w := range words {
		w &= w >> 8
		w &= w >> 4
		w &= w >> 2
		words[i] = ^(w & (w >> 1)) & groupsOfWord
	}
	return words
}

// deadMass is that of 64 bytes in a long run.
const deadMass = 2

// periodAt is that of 8 bytes which repeat those before them.
func periodAt(src unsafe.Pointer, at int) int {
	period := 1
	for differs(src, at, period) != 0 {
		period *= 2
	}
	return period
}

// survey looks at a segment. It must be given each in turn.
func (p *Parser) survey(data []byte, start, end int) glance {
	src, words := unsafe.Pointer(unsafe.SliceData(data)), p.liveGroups(data, start, end)
	g, live := glance{mass: 1, period: 1}, 0
	var periods [9]int
	for i, w := range words {
		if live += bits.OnesCount64(w); w != groupsOfWord {
			periods[periodAt(src, start+64*i+bits.TrailingZeros64(w^groupsOfWord)+8)]++
		}
	}
	g.mass += group*live + deadMass*len(words)
	for period, words := range periods {
		if 64*words > group*live/8 {
			g.period = period
		}
	}
	defer p.scout.enter(data, start, end)
	if 8*group*live < end-start { // too little to judge, or to take long
		g.traits[flatTrait] = yes
		return g
	}
	var t tally
	for i, due, step := 1, 0, max(live/sampledGroups, 1); i < len(words); i++ {
		if due += bits.OnesCount64(words[i]); due >= step && words[i] != 0 {
			t.add(data[start+64*i+bits.TrailingZeros64(words[i])-8:])
			due -= step
		}
	}
	g.traits = t.traits()
	if p.scout.look(data, start, end, g.period, 0) > 0 {
		g.traits[afarTrait] = yes
	}
	return g
}

// tally counts what some groups hold.
type tally struct {
	n, small, pairs int // of bytes; of steps from one to the next; of equal bytes anywhere
	repeats         [4]int
	seen            [256]uint16
}

// add takes a group, which follows 8 bytes.
func (t *tally) add(b []byte) {
	const low, smallStep = 0x7f7f7f7f7f7f7f7f, 16
	around := (*[8 + group]byte)(b)
	for i := range t.repeats {
		for at := 8; at < len(around); at += 8 {
			x := differs(unsafe.Pointer(around), at, 1<<i)
			t.repeats[i] += bits.OnesCount64(^(x&low + low | x | low))
		}
	}
	small, pairs := 0, 0
	for at := 8; at < len(around); at++ {
		v := around[at]
		small += int(uint32(v-around[at-1]+smallStep)-2*smallStep) >> 31
		pairs += int(t.seen[v])
		t.seen[v]++
	}
	t.n, t.small, t.pairs = t.n+group, t.small+small, t.pairs+pairs
}

func (t *tally) traits() (u traits) {
	if t.n == 0 {
		u[flatTrait] = yes
		return u
	}
	for i, n := range t.repeats {
		u[repeatTraits+i] = int16(yes * n / t.n)
	}
	u[stepTrait] = int16(yes / 2 * t.small / t.n)
	u[entropyTrait] = int16(8 * (huffman.Log2(uint32(t.n*t.n/2)) - huffman.Log2(uint32(t.pairs+1))) >> huffman.LogShift)
	return u
}
