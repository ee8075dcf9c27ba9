//go:build !purego

package codec_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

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

// numbers are cells that code as short matches: far ones, or near and repeated ones. A long run and noise may follow.
func numbers(r *rand.Rand, count int) (b []byte) {
	size, kinds, step := 2<<r.IntN(3), 2<<r.IntN(10), r.IntN(2)*r.IntN(300)
	for i := range count {
		b = binary.LittleEndian.AppendUint64(b, uint64(i*step+r.IntN(kinds)))[:len(b)+size]
	}
	if r.IntN(8) == 0 {
		for range 66_000 {
			b = append(b, byte(r.Uint32()))
		}
		b = append(append(b, make([]byte, 140_000)...), b[:count]...)
	}
	return b
}

// Without a checksum much damage decodes, and must do so alike.
func TestVectorZstdDecoderAgreesWithPortable(t *testing.T) {
	vector, b, r := kernel.Vector, newBench(t), rand.New(rand.NewPCG(1, 2))
	defer func() { kernel.Vector = vector }()
	other, err := zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithAllLitEntropyCompression(true))
	must(t, err)
	for range 150 {
		data := numbers(r, 50<<r.IntN(8))
		if r.IntN(4) == 0 { // literals alone
			for i := range data {
				data[i] = byte(r.ExpFloat64() * 30)
			}
		}
		whole := other.EncodeAll(data, nil)
		kernel.Vector = vector
		b.check(t, codec.Zstd{}, whole, data)
		for range 12 {
			damaged := slices.Clone(whole)
			damaged[r.IntN(len(damaged))] ^= 1 << r.IntN(8)
			kernel.Vector = false
			want, refusal := b.decode(t, codec.Zstd{}, damaged, len(data))
			kernel.Vector = vector
			if got, err := b.decode(t, codec.Zstd{}, damaged, len(data)); !bytes.Equal(got, want) || (err == nil) != (refusal == nil) {
				t.Fatalf("%d bytes and %v, against %d and %v", len(got), err, len(want), refusal)
			}
		}
	}
}
