package codec_test

import (
	"bytes"
	"compress/bzip2"
	"compress/zlib"
	"io"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/ndslab/ndslab/codec"
)

const fuzzSize = 1 << 15

// FuzzDecode gives every decoder any bytes.
func FuzzDecode(f *testing.F) {
	b, cases := newBench(f), peerCases(f)
	for i, c := range cases {
		f.Add(uint8(i), c.Encoded, uint16(len(c.Data)))
	}
	f.Fuzz(func(t *testing.T, which uint8, src []byte, size uint16) {
		_, _ = b.decode(t, cases[int(which)%len(cases)].codec, src[:min(len(src), fuzzSize)], int(size))
	})
}

// FuzzRoundTrip encodes any bytes, repeated so that they span several blocks.
func FuzzRoundTrip(f *testing.F) {
	b := newBench(f)
	for i := range writable {
		f.Add(uint8(i), sample(uint64(i), 700), uint8(i))
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte, repeats uint8) {
		c := writable[int(which)%len(writable)]
		data = bytes.Repeat(data[:min(len(data), 4096)], 1+int(repeats%32))
		b.check(t, c, b.encode(t, c, data), data)
	})
}

// fuzzAgainst holds a decoder to another: they never make different bytes, and with
// strict, ours takes only what the other takes.
func fuzzAgainst(f *testing.F, c codec.Codec, name string, strict bool, other func(src []byte) ([]byte, error)) {
	b := newBench(f)
	for _, c := range peerCases(f) {
		if c.Codec == name {
			f.Add(c.Encoded)
		}
	}
	for seed := range uint64(8) {
		f.Add(b.encode(f, c, sample(seed, 100<<seed)))
	}
	f.Fuzz(func(t *testing.T, src []byte) {
		src = src[:min(len(src), fuzzSize)]
		got, err := b.decode(t, c, src, fuzzSize)
		if err != nil {
			return
		}
		if want, err := other(src); err == nil && !bytes.Equal(got, want) || err != nil && strict {
			t.Fatalf("decoded %d bytes, where the other decoder has %d, or %v", len(got), len(want), err)
		}
	})
}

func inflateWithStandard(src []byte) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(src))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

func FuzzZlib(f *testing.F) { fuzzAgainst(f, codec.Zlib{Level: 6}, "Zlib", true, inflateWithStandard) }

func FuzzZstd(f *testing.F) {
	other, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(1<<24))
	must(f, err)
	// It also enforces the window, which means nothing when all the data is at hand.
	fuzzAgainst(f, codec.Zstd{}, "Zstd", false, func(src []byte) ([]byte, error) { return other.DecodeAll(src, nil) })
}

func FuzzBzip2(f *testing.F) {
	fuzzAgainst(f, codec.Bzip2{Level: 1}, "Bzip2", true, func(src []byte) ([]byte, error) {
		return io.ReadAll(bzip2.NewReader(bytes.NewReader(src)))
	})
}
