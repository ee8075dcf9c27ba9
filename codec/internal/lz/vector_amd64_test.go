//go:build !purego

package lz

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/codec/internal/kernel"
	"github.com/ndslab/ndslab/internal/guard"
)

func methods() []method {
	all := []method{{}, {effort: 1}, {effort: 2}, {effort: 3}, {effort: 6}}
	for _, k := range slices.Concat(slices.Concat(cellSearches[:]...), slices.Concat(rarerSearches[:]...), byteSearches(true, true), byteSearches(false, true)) {
		all = append(all, method{cells: k})
	}
	for i, least := range runLengths {
		all = append(all, method{runs: runSearch{1, least}}, method{runs: runSearch{2 << i, least}})
	}
	return all
}

// segments parses data with one method, and checks that every match is true.
func segments(t *testing.T, data []byte, o Options, m method, sixteenths int) (blocks []Block) {
	var p Parser
	p.start(len(data), o)
	p.chains.prepare(len(data), o, chainFit{sixteenths, 4})
	for start := 0; start < len(data); start += segmentSize {
		var b Block
		p.parse(&b, m, data, start, min(start+segmentSize, len(data)))
		at := start
		for _, s := range b.Sequences {
			at += int(s.Literals)
			n, distance := int(s.Length), int(s.Distance)
			if n < shortestMatch || distance < 1 || distance > min(at, o.Window) || !bytes.Equal(data[at:at+n], data[at-distance:][:n]) {
				t.Fatalf("%+v: a false match at %d: %+v", m, at, s)
			}
			at += n
		}
		blocks = append(blocks, b)
	}
	return blocks
}

// The same data must make the same file on every machine.
func TestVectorSearchesAgreeWithPortable(t *testing.T) {
	vector := kernel.Vector
	defer func() { kernel.Vector = vector }()
	r, region, all := rand.New(rand.NewPCG(1, 2)), guard.New(t, 1<<16), methods()
	for i := range 80 * len(all) {
		data := region.Take(guard.Sides[r.IntN(2)], r.IntN(2<<r.IntN(16)))
		values, distance, change, cell := 1+r.IntN(1<<r.IntN(9)), 1, 2+r.IntN(4<<r.IntN(9)), 1<<r.IntN(4)
		for at := range data {
			if r.IntN(change) == 0 {
				distance = cell * (1 + r.IntN(1<<r.IntN(14)))
			}
			if data[at] = byte(r.IntN(values)); distance <= at && r.IntN(change) > 0 {
				data[at] = data[at-distance]
			}
		}
		o, m := Options{Window: 1 << (14 + r.IntN(3)), MinMatch: 4 + r.IntN(4), Repeats: r.IntN(2) == 0}, all[i%len(all)]
		sixteenths := 1 + r.IntN(128)
		kernel.Vector = false
		want := segments(t, data, o, m, sixteenths)
		kernel.Vector = vector
		if !slices.EqualFunc(segments(t, data, o, m, sixteenths), want, func(a, b Block) bool {
			return slices.Equal(a.Sequences, b.Sequences) && slices.Equal(a.Binned, b.Binned) && bytes.Equal(a.Literals, b.Literals) && a.counts == b.counts
		}) {
			t.Fatalf("case %d, %+v: the results differ", i, m)
		}
	}
}

func TestVectorSurveyAgreesWithPortable(t *testing.T) {
	vector := kernel.Vector
	defer func() { kernel.Vector = vector }()
	r, region := rand.New(rand.NewPCG(3, 4)), guard.New(t, 2*segmentSize)
	for i := range 1000 {
		data, change := region.Take(guard.Sides[r.IntN(2)], 1+r.IntN(2<<r.IntN(15))), 1+r.IntN(2<<r.IntN(12))
		for at := range data {
			if data[at] = byte(r.Uint32()); at >= 8 && r.IntN(change) > 0 {
				data[at] = data[at-8]
			}
		}
		var glances [2]plannedSegment
		for form := range glances {
			var p Parser
			p.start(len(data), Options{Window: 1 << 15, MinMatch: 4})
			kernel.Vector = vector && form > 0
			p.survey(glances[form:form+1], data, (len(data)-1)&-segmentSize)
		}
		if glances[0] != glances[1] {
			t.Fatalf("case %d: %+v", i, glances)
		}
	}
}

// Codes of one bit leave the most to carry between lanes, and the longest fill a lane.
func TestVectorLiteralWritersAgreeWithPortable(t *testing.T) {
	vector, wide := kernel.Vector, kernel.Wide
	defer func() { kernel.Vector, kernel.Wide = vector, wide }()
	r, in, out := rand.New(rand.NewPCG(7, 8)), guard.New(t, 1<<10), guard.New(t, 1<<11)
	for i := range 4000 {
		write, longest := (*LiteralCodes).Forward, 14
		if i%2 == 0 {
			write, longest = (*LiteralCodes).Backward, 11
		}
		most := 1 + r.IntN(longest)
		least := 1 + r.IntN(most)
		var c LiteralCodes
		for literal := range 256 {
			size := least + r.IntN(most-least+1)
			c.Set(literal, NewCode(r.IntN(1<<size), size))
		}
		literals, count := in.Take(guard.Sides[r.IntN(2)], r.IntN(1<<10)), r.IntN(8)
		start, total := BitWriter{bits: r.Uint64N(1 << count), count: uint(count)}, count
		for k := range literals {
			literals[k] = byte(r.Uint32())
			total += int(c.sizes[literals[k]])
		}
		var results [3][]byte
		for form := range results {
			kernel.Vector, kernel.Wide = vector && form > 0, wide && form > 1
			dst := out.Take(guard.Sides[r.IntN(2)], total/8+8)
			results[form] = slices.Clone(dst[:write(&c, start, dst, literals).Close(dst)])
		}
		if !bytes.Equal(results[0], results[1]) || !bytes.Equal(results[0], results[2]) {
			t.Fatalf("case %d: the results differ", i)
		}
	}
}
