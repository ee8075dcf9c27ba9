package predicate

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASievePassesItsSetAndFewOtherKeys(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for shift := range 48 {
		keys := make([]uint64, 200)
		for i := range keys {
			keys[i] = r.Uint64() >> shift
		}
		slices.Sort(keys)
		var set numberSet
		for _, key := range keys {
			set = append(set, span{key, key + 2})
		}
		s, strays := newSieve(set), 0
		for _, key := range keys {
			if !s.passes(key) || !s.passes(key+1) || !s.passes(key+2) {
				t.Fatalf("the span at %d does not pass", key)
			}
			if s.passes(r.Uint64() >> shift) {
				strays++
			}
		}
		if strays > len(keys)/10 {
			t.Errorf("%d of %d other keys pass", strays, len(keys))
		}
	}
}
