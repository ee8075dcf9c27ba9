//go:build !purego

package codec_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/codec/internal/kernel"
)

// The bytes depend neither on the machine, nor on what an encoder has had before.
func TestVectorEncodersAgreeWithPortable(t *testing.T) {
	vector, b := kernel.Vector, newBench(t)
	defer func() { kernel.Vector = vector }()
	for seed := range uint64(12) {
		data := sample(seed, 100<<seed)
		for _, c := range []codec.Codec{codec.Zlib{Level: 1}, codec.Zlib{Level: 6}, codec.Zstd{Level: 3}, codec.Zstd{Level: 9}, codec.Zstd{Level: 19}} {
			kernel.Vector = false
			want := slices.Clone(b.encode(t, c, data))
			b.check(t, c, want, data)
			b.encode(t, c, sample(seed+100, 40_000))
			if kernel.Vector = vector; !bytes.Equal(b.encode(t, c, data), want) {
				t.Errorf("%v on %d bytes: the results differ", c, len(data))
			}
		}
	}
}
