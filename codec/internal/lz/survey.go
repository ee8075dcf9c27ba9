package lz

import (
	"math/bits"
	"unsafe"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// glance is what a quick look at a segment tells of how it will compress.
type glance struct {
	traits
	mass   int  // the bytes outside long runs, and a little for the others
	live   bool // some of it lies outside long runs
	afar   int  // the distance of a long repeat, or 0
	period int  // at which its long runs repeat, but for those that matter little
}

// traits describe the bytes outside long runs, so more or less of a fill value does not change them.
// A difference of 8 in any is about the least that calls for another search.
type traits [9]int16

const (
	repeatTraits = iota // one for each of the distances 1, 2, 4 and 8
	stepTrait    = iota + 3
	entropyTrait
	echoTrait // how often four bytes come again, which single bytes do not tell
	flatTrait
	afarTrait

	// yes is the value of a trait that holds, or that all bytes have.
	yes = 64
	// The entropy is in eighths of a bit.
	dullEntropy = 32
)

// distance is how unlike two segments are.
func (t *traits) distance(u *traits) (most int) {
	for i := range t {
		most = max(most, int(t[i]-u[i]), int(u[i]-t[i]))
	}
	return most
}

// cellSize is the distance at which bytes repeat clearly more than at the one before, or 0.
func (t *traits) cellSize() int {
	for i := 3; i > 0; i-- {
		if t[repeatTraits+i] > 2*t[repeatTraits+i-1]+4 {
			return 1 << i
		}
	}
	return 0
}

// A group is the bytes that are judged together to be in a long run, or live.
const (
	group         = 16
	groupsOfWord  = 0x0001000100010001
	sampledGroups = 64
)

// liveGroups gives a word for each 64 bytes of data[start:end], with a bit at the start of each live group, and their number.
func (p *Parser) liveGroups(data []byte, start, end int) (words []uint64, live int) {
	words = p.runs.compare(data, start, end, 8)[:(end-start)/64]
	var sums uint64 // one for each group of a word
	for i, w := range words {
		w &= w >> 8
		w &= w >> 4
		w &= w >> 2
		words[i] = ^(w & (w >> 1)) & groupsOfWord
		sums += words[i]
	}
	return words, int(sums * groupsOfWord >> 48)
}

// deadMass is that of 64 bytes in a long run.
const deadMass = 2

// shortPlanes is the size up to which the planes of a shuffle have only a few segments each.
const shortPlanes = 32 * segmentSize

// survey looks at a segment. It must be given each in turn.
func (p *Parser) survey(data []byte, start, end int) glance {
	defer p.scout.enter(data, start, end)
	words, live := p.liveGroups(data, start, end)
	g := glance{mass: 1 + group*live + deadMass*len(words), live: live > 0, period: periodOf(data[start:end], words, live)}
	if 8*group*live < end-start { // too little to judge, or to take long
		g.traits[flatTrait] = yes
		return g
	}
	var t tally
	for i, n := 1, 0; i < len(words); i += max(live/4/sampledGroups, 1) {
		if words[i] == 0 {
			continue
		}
		at := start + 64*i + bits.TrailingZeros64(words[i])
		if t.addWords((*[group]byte)(data[at:])); n%2 == 0 {
			t.addBytes((*[8 + group]byte)(data[at-8:]))
		}
		n++
	}
	g.traits = t.traits()
	repeat := func(end int) int {
		if distance := p.scout.look(data, start, end, g.period); distance <= start {
			return distance
		}
		return 0
	}
	if len(data) <= shortPlanes { // a plane may end in the middle, so a repeat before that does not make the class
		g.afar = repeat((start + end) / 2)
	}
	if distance := repeat(end); distance > 0 {
		g.afar, g.traits[afarTrait] = distance, yes
	}
	return g
}

// periodOf is the longest at which enough of a segment's long runs repeat to matter beside its live groups.
func periodOf(segment []byte, words []uint64, live int) (longest int) {
	const step = 4
	src := unsafe.Pointer(unsafe.SliceData(segment))
	var sampled [9]int
	for i := 0; i < len(words); i += step {
		if dead := words[i] ^ groupsOfWord; dead != 0 {
			at, period := 64*i+bits.TrailingZeros64(dead)+8, 1
			for differs(src, at, period) != 0 {
				period *= 2
			}
			sampled[period]++
		}
	}
	for period, n := range sampled {
		if 64*step*n > group*live/8 {
			longest = period
		}
	}
	return max(longest, 1)
}

// tally counts what some groups hold.
type tally struct {
	n, small, pairs int // of bytes; of steps from one to the next; of equal bytes anywhere
	repeats         [4]int
	seen            [256]uint16

	echoes int
	words  [1 << 9]uint16 // by a word's hash, more of that hash
}

func (t *tally) addWords(b *[group]byte) {
	echoes := 0
	for at := 0; at < group; at += 4 {
		hash := uint64(load32(unsafe.Pointer(b), at)) * hashPrime
		place, tag := &t.words[hash>>55], uint16(hash>>39)|1
		echoes += int(uint32(*place^tag)-1) >> 31
		*place = tag
	}
	t.echoes += echoes
}

// addBytes takes a group, which follows 8 bytes.
func (t *tally) addBytes(around *[8 + group]byte) {
	const low, smallStep = 0x7f7f7f7f7f7f7f7f, 16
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
	u[echoTrait] = int16(4 * huffman.Log2(uint32(4+t.echoes)) >> huffman.LogShift)
	u[entropyTrait] = int16(8 * (huffman.Log2(uint32(t.n*t.n/2)) - huffman.Log2(uint32(t.pairs+1))) >> huffman.LogShift)
	return u
}
