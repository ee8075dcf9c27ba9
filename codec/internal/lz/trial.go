package lz

import (
	"math/bits"
	"slices"

	"github.com/ndslab/ndslab/codec/internal/huffman"
)

// sampleMass is that of a trial's sample, if its segment has as much.
const sampleMass = 4 << 10

// noiseFlattery is the bits by which any sample of noise seems to shrink, since its counts are uneven by chance.
const noiseFlattery = 184

// trial compares methods on a sample, which ends a segment.
type trial struct {
	*Parser
	data     []byte
	origin   int // where the history that the chains are shown begins
	from, to int
	mass     int
	fit      chainFit
	tried    []result
	thorough bool // the quick search is shown more of what lies far back
}

type result struct {
	method
	bits, matches    int
	literals, probes int
	repeats          int // the matches at a recent distance
	waste            int // the bits that prefix codes add
	stored           int // all the bits, as coded or as noise
}

// coded is the bits of a writer that stores nothing as noise.
func (r result) coded() int { return r.bits + r.waste }

func (p *Parser) newTrial(s *plannedSegment, data []byte, start, end int) trial {
	t := trial{Parser: p, data: data, from: end - (end-start)%64, to: end, mass: 1, fit: s.class.fit, tried: p.results[:0]}
	// Linking takes most of a trial's time, and the planes of a shuffle seldom match each other.
	if first := p.plan.first(s.class); first > 0 && s.afar == 0 {
		t.origin = start - start%planSize + (first-1)*segmentSize
	}
	enough := sampleMass
	if s.traits[entropyTrait] < dullEntropy { // it takes more of such bytes to tell as much
		enough *= 2
	}
	// In the least data, each part may be of another kind.
	if len(data) <= segmentSize || (p.Zlib > 0 || len(data) <= 8*segmentSize) && s.misleads(data, start, end, enough) {
		enough = 2 * segmentSize
	}
	var m liveMap
	m.fill(data, start, end)
	for i := m.groups/4 - 1; i >= 0; i-- {
		if t.mass >= enough && (s.afar == 0 || t.from <= (start+end)/2) {
			break
		}
		t.from, t.mass = t.from-64, t.mass+group*bits.OnesCount64(m.four(i))+deadMass
	}
	return t
}

// misleads says that the last n bytes of a segment would misjudge its literals, which must all share one code.
func (s *plannedSegment) misleads(data []byte, start, end, n int) bool {
	if len(data) <= 8*segmentSize { // a segment may hold several planes of a shuffle
		return uneven(data[:end], min(n, sampleMass))
	}
	// Here, one that is uneven may only hold the edge of a plane.
	return 4*s.mass > 3*(end-start) && uneven(data[:end], n) && (start == 0 || uneven(data[:start], n))
}

// uneven says that the last n bytes of data differ from its last segment by more than a bit each.
func uneven(data []byte, n int) bool {
	segment := data[max(len(data)-segmentSize, 0):]
	n = min(n, len(segment))
	gap := sampledBits(segment)*n/len(segment) - sampledBits(segment[len(segment)-n:])
	return max(gap, -gap) > n
}

// price is the bits of the sample with a method.
func (t *trial) price(m method) int { return t.result(m).coded() }

// known is the result of a method that has been tried.
func (t *trial) known(m method) (result, bool) {
	if i := slices.IndexFunc(t.tried, func(r result) bool { return r.method == m }); i >= 0 {
		return t.tried[i], true
	}
	return result{}, false
}

func (t *trial) forget(m method) {
	t.tried = slices.DeleteFunc(t.tried, func(r result) bool { return r.method == m })
}

// result tries a method, unless it has been. It leaves what it finds in t.sample.
func (t *trial) result(m method) result {
	if r, ok := t.known(m); ok {
		return r
	}
	if m == (method{}) {
		t.catchUp(t.data, t.from, t.thorough)
	} else if m.effort > Quick {
		t.chains.prepare(len(t.data), t.Options, m.fit(t.fit))
		t.chains.linked = max(t.chains.linked, t.origin)
	}
	b := &t.sample
	t.parse(b, m, t.data, t.from, t.to)
	r := result{method: m, bits: b.bits, stored: b.bits, matches: len(b.Sequences), literals: len(b.Literals), probes: b.probes()}
	r.repeats = b.repeats()
	if b.Noise {
		r.stored, r.literals = 8*len(b.Data)-noiseFlattery, 0
	} else {
		r.waste = t.waste(b)
		r.stored += r.waste
	}
	t.tried = append(t.tried, r)
	return r
}

// waste is the bits that a block's prefix codes take beyond its estimate. With few symbols that can be a twentieth.
func (t *trial) waste(b *Block) (bits int) {
	// Deflate's end of block is rare, but beside two literals it makes one of them twice as long.
	symbols := [256 + distancesAt]uint32(b.counts[:])
	symbols[256+LongBin+1] = 1
	codes := [][]uint32{symbols[:], b.counts[256+distancesAt : 256+repeatsAt]}
	if t.Repeats {
		codes = [][]uint32{b.Counts()}
	}
	for _, counts := range codes {
		lengths := make([]uint8, len(counts), 256+distancesAt)
		t.huffman.Lengths(lengths, counts, 14)
		bits += max(huffman.Cost(counts, lengths)-huffman.PrefixBits(counts), 0)
	}
	return bits
}
