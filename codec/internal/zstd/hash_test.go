package zstd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/cespare/xxhash/v2"
)

func TestHashAgreesWithTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var want []byte
		h, content := newHasher(), make([]byte, 5<<9)
		for range r.IntN(6) {
			block := make([]byte, r.IntN(1<<r.IntN(10)))
			for i := range block {
				block[i] = byte(r.Uint32())
			}
			at, src := len(want), block
			if r.IntN(3) == 0 && len(block) > 0 {
				src, block = block[:1], bytes.Repeat(block[:1], len(block))
			}
			if want = append(want, block...); r.IntN(3) == 0 {
				copy(content[at:], block)
			} else {
				h.append(content[:len(want)], at, src)
			}
		}
		portable := newHasher()
		portable.done = len(want) &^ (stripe - 1)
		portable.stripesPortable(nil, want, len(want)/stripe, stripe)
		if got := content[:len(want)]; !bytes.Equal(got, want) || h.sum(got) != uint32(xxhash.Sum64(want)) || h != portable {
			t.Fatalf("wrong bytes or hash for %d bytes", len(want))
		}
	}
}
