package huffman

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLog2IsGoodToThreePlaces(t *testing.T) {
	for n := uint32(1); n < 1<<30; n += 1 + n/1000 {
		if got, want := float64(Log2(n))/(1<<LogShift), math.Log2(float64(n)); math.Abs(got-want) > 0.0005 {
			t.Fatalf("Log2(%d) = %v, want %v", n, got, want)
		}
	}
}

// The same data must make the same file on every machine.
func TestSurveyAddsUpLog2Exactly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		counts, total, terms := make([]uint32, 1+r.IntN(300)), 0, 0
		for i := range counts {
			counts[i] = r.Uint32N(1 << r.IntN(23))
			total, terms = total+int(counts[i]), terms+int(counts[i])*Log2(counts[i])
		}
		want := [...]int{(total*Log2(uint32(total)) - terms) >> LogShift, total, int(slices.Max(counts))}
		if entropy, total, most := survey(counts); [...]int{entropy, total, most} != want {
			t.Fatalf("%v: got %d, %d and %d, want %v", counts, entropy, total, most, want)
		}
	}
}
