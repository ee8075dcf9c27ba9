package reduce

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/moments"
)

func agreeWithLoops[W moments.Number, T moments.Real](t *testing.T, invalid ...T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 200; n++ {
		numbers, totals, want := make([]T, n), make([]W, n), make([]W, n)
		for i := range numbers {
			numbers[i], totals[i] = T(10+random.IntN(90)), W(i)
		}
		bad := random.IntN(n)
		numbers[bad] = invalid[n%len(invalid)]
		b := block[T]{planes: [3][]T{numbers}, bounds: [2]T{10, 99}}
		if got := b.endOfValid(0, n); got != bad {
			t.Fatalf("%T: %v is at %d of %d, not %d", numbers, numbers[bad], bad, n, got)
		}
		numbers[bad] = invalid[0]
		for i, v := range numbers {
			want[i] = W(i) + W(v)
		}
		if addEach(totals, numbers); !slices.Equal(totals, want) {
			t.Fatalf("%T: got %v, not %v", numbers, totals, want)
		}
		for greatest, best := range map[bool]T{true: slices.Max(numbers), false: slices.Min(numbers)} {
			each, all := newExtremes[T](n, greatest, false), newExtremes[T](1, greatest, false)
			each.Add(0, numbers, 1)
			all.Add(0, numbers, n)
			if !slices.Equal(each.best, numbers) || all.best[0] != best {
				t.Fatalf("%T: the extreme of %v is not %v", numbers, numbers, all.best[0])
			}
		}
	}
}

func TestEachBinKeepsWhatItsSumLoses(t *testing.T) {
	const n = 11
	s := &fineSums[float64]{totals: make([]float64, n), lost: make([]float64, n)}
	for _, v := range []float64{3, 1e30, 4, -1e30} {
		s.Add(0, slices.Repeat([]float64{v}, n), 1)
	}
	if !slices.Equal(s.lost, slices.Repeat([]float64{7}, n)) || slices.Max(s.totals) != 0 {
		t.Fatalf("the totals are %v, and have lost %v", s.totals, s.lost)
	}
}

func TestNegativeZeroIsTheLesser(t *testing.T) {
	minus := math.Copysign(0, -1)
	for at := range 100 {
		least, most := newExtremes[float64](1, false, false), newExtremes[float64](1, true, false)
		values := make([]float64, 100)
		values[at] = minus
		least.Add(0, values, len(values))
		values = slices.Repeat([]float64{minus}, 100)
		values[at] = 0
		most.Add(0, values, len(values))
		if !math.Signbit(least.best[0]) || math.Signbit(most.best[0]) {
			t.Fatalf("with the odd zero at %d, the least is %v and the greatest %v", at, least.best[0], most.best[0])
		}
	}
}

func TestVectorsAgreeWithLoops(t *testing.T) {
	agreeWithLoops[uint64, uint8](t, 255, 9, 100)
	agreeWithLoops[int64, int16](t, -300, 9, 100)
	agreeWithLoops[uint64, uint16](t, 65535, 9, 100)
	agreeWithLoops[int64, int32](t, -70000, 9, 100)
	agreeWithLoops[uint64, uint32](t, math.MaxUint32, 9, 100)
	agreeWithLoops[float64](t, -0.5, 99.5, float32(math.NaN()))
	agreeWithLoops[float64](t, -0.5, 99.5, math.NaN())
}
