package column

import (
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

func TestBetweenStaysInItsBuffers(t *testing.T) {
	in, out := guard.New(t, 2048), guard.New(t, 32)
	for _, side := range guard.Sides {
		for _, size := range []int{4, 8} {
			for n := 1; n <= 256; n++ {
				dst := guard.Values[uint64](out, side, (n+63)/64)
				clear(dst)
				if (Coding{Size: size}).Between(dst, in.Take(side, n*size), 0, 1); dst[(n-1)/64]>>((n-1)%64)&1 == 0 {
					t.Fatalf("the last of %d zeros is not between 0 and 1", n)
				}
			}
		}
	}
}
