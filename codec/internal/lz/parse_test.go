package lz

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

// The same data must make the same file on every machine.
func TestVectorSearchAgreesWithPortable(t *testing.T) {
	r, region := rand.New(rand.NewPCG(1, 2)), guard.New(t, 1<<16)
	for i := range 400 {
		data := region.Take(guard.Sides[i%2], r.IntN(1<<r.IntN(17)))
		values, distance, change := 1+r.IntN(1<<r.IntN(9)), 1, 2+r.IntN(100)
		for at := range data {
			if r.IntN(change) == 0 {
				distance = 1 + r.IntN(1<<r.IntN(14))
			}
			if data[at] = byte(r.IntN(values)); distance <= at && r.IntN(change) > 0 {
				data[at] = data[at-distance]
			}
		}
		o := Options{Window: 1 << (10 + i%7), MinMatch: 5, Repeats: i%3 == 0}
		var both, portable matcher
		both.reset(len(data), o)
		portable.reset(len(data), o)
		for start := 0; start < len(data); start += 5000 {
			end := min(start+5000, len(data))
			want := search{data: data[:end], at: max(start, 4), done: start}
			portable.quickPortable(&want)
			if got := both.find(nil, data, start, end); !slices.Equal(got, want.found) {
				t.Fatalf("case %d: the sequences from %d differ", i, start)
			}
		}
	}
}
