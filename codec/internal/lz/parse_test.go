package lz

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

// changing is stretches of the kinds of data for which each search is chosen, and repeats of them.
func changing(r *rand.Rand, data []byte) {
	for at := 0; at < len(data); {
		end := min(at+1+r.IntN(3*segmentSize), len(data))
		kind, size, values, from := r.IntN(4), 1<<r.IntN(4), 2+r.IntN(2<<r.IntN(11)), r.IntN(1+at>>r.IntN(8))
		stays := 1 << (r.IntN(3) / 2 * r.IntN(9))
		for cell := uint64(0); at < end; at, from = at+1, from+1 {
			switch {
			case at%size > 0:
			case r.IntN(stays) > 0:
			case kind == 0:
				cell += uint64(r.IntN(values))
			case kind == 1:
				cell = uint64(r.IntN(values)) * hashPrime
			default:
				cell = uint64(r.IntN(values%8 + 1))
			}
			if data[at] = byte(cell >> (at % size * 8)); kind == 3 && from < at {
				data[at] = data[from]
			}
		}
	}
}

func TestBlocksMakeTheDataAgainAsTheSearchChanges(t *testing.T) {
	r, region := rand.New(rand.NewPCG(3, 4)), guard.New(t, 1<<17)
	var p Parser
	for i := range 300 {
		data := region.Take(guard.Sides[i%2], r.IntN(1<<17))
		changing(r, data)
		o := Options{Window: 1 << 15, MaxBlock: 1 << 17, MinMatch: 4, Effort: Effort(r.IntN(5)), Tolerance: 8, Zlib: r.IntN(7)}
		if r.IntN(2) == 0 {
			o.Window, o.Repeats, o.Zlib = 1<<22, true, 0
		}
		if o.Repeats && i%10 == 0 {
			o.Effort, o.Enough = Optimal, 64<<r.IntN(3)
		}
		if made := remake(t, &p, data, o, []*Hint{nil, nil, new(Hint)}[i%3]); !bytes.Equal(made, data) {
			t.Fatalf("case %d: other data", i)
		}
	}
}

// A skim trusts its list of turns, and not the bytes, so it must know where that has gaps.
func TestSkimsMakeTheDataAgainAcrossGaps(t *testing.T) {
	r, region := rand.New(rand.NewPCG(9, 10)), guard.New(t, 1<<18)
	var p Parser
	for i := range 600 {
		data, size := region.Take(guard.Sides[i%2], r.IntN(1<<18)), 1<<r.IntN(4)
		for at := range data { // bytes that count up, so that the last like turn may lie far back
			if data[at] = byte(at); at >= size {
				data[at] = data[at-size]
			}
			if at%size == 0 && r.IntN(1<<(i%13)/size+1) == 0 {
				data[at] = (data[at] + 1) & (255 >> (i % 5))
			}
		}
		p.start(len(data), Options{Window: 1 << (15 + i%3*3), MinMatch: 4})
		for start := 0; start < len(data); start += segmentSize * (1 + r.IntN(2)*3) {
			p.parse(&p.segment, method{turns: turnSearch{size: size}}, data, start, min(start+segmentSize, len(data)))
			at := start
			for _, s := range p.segment.Sequences {
				from, distance := at+int(s.Literals), int(s.Distance)
				if at += s.size(); distance > min(from, p.Window) || !bytes.Equal(data[from:at], data[from-distance:at-distance]) {
					t.Fatalf("case %d: %+v at %d", i, s, from)
				}
			}
		}
	}
}

// remake parses data, and decodes the blocks.
func remake(t *testing.T, p *Parser, data []byte, o Options, hint *Hint) (made []byte) {
	t.Helper()
	p.Parse(data, o, hint, func(b *Block) {
		if b.Noise {
			made = append(made, b.Data...)
			return
		}
		literals := b.Literals
		for _, s := range b.Sequences {
			made, literals = append(made, literals[:s.Literals]...), literals[s.Literals:]
			if int(s.Distance) > min(len(made), o.Window) || s.Length < shortestMatch {
				t.Fatalf("%+v at %d", s, len(made))
			}
			made = append(made, make([]byte, s.Length)...)
			CopyMatch(made, len(made)-int(s.Length), int(s.Distance), int(s.Length))
		}
		made = append(made, literals...)
	})
	return made
}

func TestAHabitServesChunksUnlikeThoseThatMadeIt(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	o := Options{Window: 1 << 22, MaxBlock: 1 << 17, MinMatch: 4, Repeats: true, Tolerance: 8}
	var p Parser
	var hint Hint
	served := 0
	for i := range 200 {
		data := make([]byte, mostBlind*segmentSize-r.IntN(segmentSize))
		changing(r, data)
		if hint.busy = false; hint.habit.places != [mostBlind]place{} {
			served++
		}
		if made := remake(t, &p, data, o, &hint); !bytes.Equal(made, data) {
			t.Fatalf("chunk %d: other data", i)
		}
	}
	if served < 100 {
		t.Fatalf("only %d chunks met a habit", served)
	}
}

// Parsers are pooled, so a file would else depend on which worker had which chunk.
func TestResultsDoNotDependOnEarlierData(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var used Parser
	for i := range 60 {
		o := Options{Window: 1 << 15, MaxBlock: 1 << 17, MinMatch: 4, Effort: Effort(r.IntN(5)), Tolerance: 8, Zlib: 1 + r.IntN(6)}
		if i%2 == 0 {
			o.Window, o.Repeats, o.Zlib = 1<<22, true, 0
		}
		if i%20 == 0 {
			o.Effort, o.Enough = Optimal, 64<<r.IntN(3)
		}
		var hints [2]Hint
		for range 3 {
			data := make([]byte, r.IntN(1<<18>>(i%5)))
			changing(r, data)
			var found [2][]Sequence
			for k, p := range []*Parser{&used, new(Parser)} {
				p.Parse(data, o, &hints[k], func(b *Block) { found[k] = append(found[k], b.Sequences...) })
			}
			if !slices.Equal(found[0], found[1]) {
				t.Fatalf("case %d: other matches", i)
			}
		}
	}
}
