package lz

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func TestTreeFindsTheNearestMatchOfEachLength(t *testing.T) {
	const n, window = 3000, 1 << 10
	r, region := rand.New(rand.NewPCG(7, 8)), guard.New(t, n)
	var tr tree
	for values := 2; values < 8; values++ {
		data := region.Take(guard.Sides[values%2], n)
		for i := range data {
			data[i] = byte(r.IntN(values))
		}
		tr.reset(n, Options{Window: window, Enough: mostCompared})
		tr.enter(data, 0, n/2)
		tr.enter(data, n/2, n)
		for at := n / 2; at+8 <= n; at++ {
			var want []uint32
			for distance, longest := 1, shortestMatch-1; distance < window; distance++ {
				if length := MatchLen(data[at:], data[at-distance:]); length > longest {
					want, longest = append(want, uint32(distance)), length
				}
			}
			if got := tr.matches(at); !slices.Equal(got, want) {
				t.Fatalf("%d values, at %d: distances %v, want %v", values, at, got, want)
			}
		}
	}
}
