package nd

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
)

func TestTouchedChunksCoverASelectionOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		shape, grid := make(Shape, r.IntN(4)), Grid{}
		for i := range shape {
			shape[i], grid = 1+r.Int64N(12), append(grid, 1+r.Int64N(5))
		}
		sel := randomSelection(r, shape)
		for i, x := range sel {
			sel[i].Start, sel[i].Step = min(x.Start, x.Last()), abs(x.Step)
		}
		visits := New(Uint8, sel.Shape())
		for chunk := range grid.Touched(sel) {
			at, from, ok := sel.Clip(chunk)
			if !ok || !chunk.Covers(from.Bounds()) || sel.Then(at).String() != from.String() {
				t.Fatalf("%v in chunk %v: %v from %v, %v", sel, chunk, at, from, ok)
			}
			for c := range visits.Slice(at).Cells() {
				c[0]++
			}
		}
		for _, n := range visits.Data {
			if n != 1 {
				t.Fatalf("%v on grid %v: a cell was visited %d times", sel, grid, n)
			}
		}
	}
}

func TestSubtractLeavesTheRest(t *testing.T) {
	b, c := Shape{4, 5, 6}.Box(), Box{Lo: []int64{1, 2, 0}, Hi: []int64{3, 9, 2}}
	cells := b.Intersect(c).Shape().Cells()
	for _, part := range b.Subtract(c) {
		if part.Overlaps(c) || !b.Covers(part) {
			t.Errorf("part %v", part)
		}
		cells += part.Shape().Cells()
	}
	if cells != 120 {
		t.Errorf("%d cells, want 120", cells)
	}
}

func TestParseSelectionFollowsPython(t *testing.T) {
	for text, want := range map[string]string{
		"":           "[0:10, 0:4]",
		"[2:5, ::2]": "[2:5, 0:3:2]",
		"-1":         "[9:10, 0:4]",
		"...,1":      "[0:10, 1:2]",
		"::-3":       "[9::-3, 0:4]",
		"-99:99,3:1": "[0:10, 0:0]",
		"8:2:-2":     "[8:3:-2, 0:4]",
		"10":         "", "1,2,3": "", "::0": "", "a": "", "1 2": "", "1:3 2:4": "", ",1": "", "1:2:3:4": "",
	} {
		sel, _, err := ParseSelection(text, Shape{10, 4})
		if want == "" && !errors.Is(err, ErrIndex) || want != "" && (err != nil || sel.String() != want) {
			t.Errorf("%q: got %v, %v; want %q", text, sel, err, want)
		}
	}
}

func TestChecksSurviveOverflow(t *testing.T) {
	if n := (Shape{1 << 40, 1 << 40}).Bytes(8); n != math.MaxInt64 {
		t.Errorf("Bytes = %d", n)
	}
	if err := (Selection{{1, 3, math.MaxInt64}}).Check(Shape{10}); !errors.Is(err, ErrIndex) {
		t.Errorf("a huge step: %v", err)
	}
	if err := Wrap(Int32, Shape{3}, make([]byte, 11)).Check(); err == nil {
		t.Error("a short buffer passed")
	}
}

func TestDefaultChunksAreNearOneMiB(t *testing.T) {
	for _, shape := range []Shape{{1 << 30}, {256, 512, 512}, {1e9, 3}, {3, 1e9}, {0, 100}, {1e9, 1}} {
		if n := DefaultChunks(shape, 4).Bytes(4); n < 1<<17 || n > 1<<20 {
			t.Errorf("%v: chunks %v", shape, DefaultChunks(shape, 4))
		}
	}
}

func TestTimesPrintAsInNumPy(t *testing.T) {
	for unit, want := range map[string]string{
		"Y": "1969", "M": "1969-12", "D": "1969-12-31", "h": "1969-12-31T23", "s": "1969-12-31T23:59:59",
		"10ms": "1969-12-31T23:59:59.990", "as": "1969-12-31T23:59:59.999999999999999999",
	} {
		if got := (Ticks{-1, Type{Kind: Time, Size: 8, Unit: unit}}).String(); got != want {
			t.Errorf("%s: got %s, want %s", unit, got, want)
		}
	}
}
