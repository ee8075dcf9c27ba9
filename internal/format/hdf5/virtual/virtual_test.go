package virtual

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/format/hdf5/message"
	"github.com/ndslab/ndslab/nd"
)

// flat lists the selected cells of an array by their numbers in C order.
func flat(shape nd.Shape, sel nd.Selection) []int64 {
	cells := []int64{0}
	for i, r := range sel {
		var longer []int64
		for _, cell := range cells {
			for k := range r.Count {
				longer = append(longer, cell*shape[i]+r.Start+k*r.Step)
			}
		}
		cells = longer
	}
	return cells
}

// side is a random region, and its cells by the definition of its selection.
type side struct {
	region Region
	shape  nd.Shape
	cells  []int64
}

func randomSide(t *testing.T, rng *rand.Rand, shape nd.Shape) side {
	sel := message.Selection{Kind: message.Regular}
	boxes := []nd.Box{{}}
	for _, n := range shape {
		s := message.Slab{Start: rng.Int64N(n)}
		s.Block = 1 + rng.Int64N(min(n-s.Start, 4))
		s.Stride = s.Block + rng.Int64N(3)
		s.Count = 1 + rng.Int64N((n-s.Start-s.Block)/s.Stride+1)
		sel.Slabs = append(sel.Slabs, s)
		var longer []nd.Box
		for _, b := range boxes {
			for k := range s.Count {
				lo := s.Start + k*s.Stride
				longer = append(longer, nd.Box{Lo: append(slices.Clone(b.Lo), lo), Hi: append(slices.Clone(b.Hi), lo+s.Block)})
			}
		}
		boxes = longer
	}
	if rng.IntN(3) == 0 { // cut a hole, which usually leaves it irregular
		hole := boxes[rng.IntN(len(boxes))].Clone()
		hole.Hi[0], hole.Lo[len(shape)-1] = hole.Lo[0]+1, hole.Hi[len(shape)-1]-1
		var rest []nd.Box
		for _, b := range boxes {
			rest = append(rest, b.Subtract(hole)...)
		}
		boxes, sel = rest, message.Selection{Kind: message.Blocks, Blocks: rest}
	} else if rng.IntN(2) == 0 {
		sel = message.Selection{Kind: message.Blocks, Blocks: boxes}
	}
	region, err := NewRegion(sel, shape)
	if err != nil {
		t.Fatal(err)
	}
	s := side{region: region, shape: shape}
	for _, b := range boxes {
		s.cells = append(s.cells, flat(shape, b.Selection())...)
	}
	slices.Sort(s.cells)
	return s
}

func randomShape(rng *rand.Rand) nd.Shape {
	shape := make(nd.Shape, 1+rng.IntN(3))
	for i := range shape {
		shape[i] = 1 + rng.Int64N(12)
	}
	return shape
}

func TestAgainstCellByCell(t *testing.T) {
	type origin struct {
		mapping int // from 1; -1 for fill
		cell    int64
	}
	rng := rand.New(rand.NewPCG(5, 6))
	for round := range 1500 {
		shape := randomShape(rng)
		model := slices.Repeat([]origin{{mapping: -1}}, int(shape.Cells()))
		var regions []Region
		var sources []side
		for len(regions) <= round%5 {
			to, from := randomSide(t, rng, shape), side{}
			for tries := 0; len(from.cells) != len(to.cells); tries++ {
				if from = randomSide(t, rng, randomShape(rng)); tries > 50 {
					from = to
				}
			}
			regions, sources = append(regions, to.region), append(sources, from)
			for k, cell := range to.cells {
				model[cell] = origin{len(regions), from.cells[k]}
			}
		}
		sel := shape.All()
		for i := 0; i < len(sel) && round%2 == 0; i++ {
			sel[i].Start, sel[i].Step = rng.Int64N(shape[i]), 1+rng.Int64N(3)
			sel[i].Count = (shape[i]-1-sel[i].Start)/sel[i].Step + 1
		}
		got := make([]origin, sel.Shape().Cells())
		put := func(at nd.Selection, mapping int, cells []int64) error {
			for k, cell := range flat(sel.Shape(), at) {
				if got[cell].mapping != 0 {
					t.Fatalf("round %d: cell %d is planned twice", round, cell)
				}
				got[cell] = origin{mapping, cells[k]}
			}
			return at.Check(sel.Shape())
		}
		fill := func(at nd.Selection) error { return put(at, -1, make([]int64, len(got))) }
		err := Divide(sel, regions, fill, func(i int, shares []nd.Selection) (err error) {
			for k := 0; k < len(shares) && err == nil; k++ {
				err = Pair(t.Context(), regions[i], sources[i].region, sel.Then(shares[k]), func(at, from nd.Selection) error {
					if _, ok := nd.New(nd.Uint8, at.Shape()).Refit(from.Shape()); !ok {
						t.Fatalf("round %d: %v does not fit %v", round, from, at)
					}
					return put(shares[k].Then(at), i+1, flat(sources[i].shape, from))
				})
			}
			return err
		})
		for k, cell := range flat(shape, sel) {
			if err != nil || got[k] != model[cell] {
				t.Fatalf("round %d: cell %d is from %v, want %v; error %v", round, cell, got[k], model[cell], err)
			}
		}
	}
}

// A source's chunks are decoded once for each piece, so common mappings must make few.
func TestPiecesAreFew(t *testing.T) {
	all := message.Selection{Kind: message.All}
	var everyOther []nd.Box
	for i := range int64(500) {
		everyOther = append(everyOther, nd.Box{Lo: []int64{0, 2 * i}, Hi: []int64{64, 2*i + 1}})
	}
	for _, test := range []struct {
		sel      message.Selection
		to, from nd.Shape
		pieces   int
	}{
		{all, nd.Shape{1, 512, 512}, nd.Shape{512, 512}, 1},
		{all, nd.Shape{10, 10, 512, 512}, nd.Shape{100, 512, 512}, 10},
		{all, nd.Shape{1 << 40, 2, 3}, nd.Shape{1 << 40, 6}, 2},
		{message.Selection{Kind: message.Blocks, Blocks: everyOther}, nd.Shape{64, 1000}, nd.Shape{64, 500}, 1},
	} {
		to, _ := NewRegion(test.sel, test.to)
		from, _ := NewRegion(all, test.from)
		pieces := 0
		err := Pair(t.Context(), to, from, test.to.All(), func(_, _ nd.Selection) error { pieces++; return nil })
		if err != nil || pieces != test.pieces {
			t.Errorf("%v from %v has %d pieces, want %d; error %v", test.to, test.from, pieces, test.pieces, err)
		}
	}
}
