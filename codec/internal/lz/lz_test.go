package lz

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

// encodedSize checks that src comes back whole.
func encodedSize(t *testing.T, d Dialect, src []byte) int {
	t.Helper()
	encoded, back := make([]byte, len(src)+len(src)/32+1), make([]byte, len(src))
	n := new(Encoder).Encode(d, encoded, src)
	if m, err := d.Decode(back, encoded[:n]); err != nil || !bytes.Equal(back[:m], src) {
		t.Fatalf("%s: %d bytes came back as %d others: %v", d, len(src), m, err)
	}
	return n
}

func TestMatchesOfEveryLengthAndShortDistance(t *testing.T) {
	for _, d := range []Dialect{LZF, BloscLZ} {
		for distance := 1; distance < 10; distance++ {
			for length := range 3 * maxLZFMatch {
				src := bytes.Repeat([]byte("abcdefghi")[:distance], length+1)[:distance+length]
				src = append(src, "and then more than a fast copy spills"...)
				if n := encodedSize(t, d, src); n > 50+2*distance+length/80 {
					t.Fatalf("%s: a match of %d at %d takes %d bytes", d, length, distance, n)
				}
			}
		}
	}
}

func TestMatchesAreFoundAfterNoise(t *testing.T) {
	const noise = 1 << 20
	src := make([]byte, noise+8000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(src[:noise])
	if n := encodedSize(t, LZF, src); n > noise+noise/32+200 {
		t.Errorf("8000 zeros after noise take %d bytes", n-noise-noise/32)
	}
}
