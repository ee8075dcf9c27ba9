package codec_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/codec/internal/codectest"
	"github.com/ndslab/ndslab/internal/guard"
)

type peerCase struct {
	codectest.Case
	codec codec.Codec
}

// peerCases are what the C libraries wrote, made by interop/codec/codec_peers.py.
func peerCases(t testing.TB) (cases []peerCase) {
	file, err := os.ReadFile("testdata/peers.jsonl.gz")
	must(t, err)
	lines, err := gzip.NewReader(bytes.NewReader(file))
	must(t, err)
	for in := json.NewDecoder(lines); in.More(); {
		var c peerCase
		must(t, in.Decode(&c.Case))
		c.codec, err = c.New()
		must(t, err)
		cases = append(cases, c)
	}
	return cases
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sample makes stretches of noise, runs, skewed bytes, rising cells and repeats.
func sample(seed uint64, size int) []byte {
	r := rand.New(rand.NewPCG(seed, 0))
	b := make([]byte, 0, size)
	for len(b) < size {
		n, kind := min(1+r.IntN(1+size>>r.IntN(8)), size-len(b)), r.IntN(6)
		distance, skew, cell := 1+r.IntN(1<<r.IntN(20)), float64(1+r.IntN(30)), 1<<r.IntN(4)
		for i := range n {
			var v byte
			switch {
			case kind == 0 || kind == 1 && r.IntN(12) == 0:
				v = byte(r.Uint32())
			case kind <= 2 && distance <= len(b):
				v = b[len(b)-distance]
			case kind == 3:
				v = byte(r.ExpFloat64() * skew)
			case kind == 4:
				v = byte(i / cell >> (i % cell * 8))
			}
			b = append(b, v)
		}
	}
	return b
}

// bench runs codecs with both buffers against guard pages.
type bench struct{ in, out guard.Region }

const benchSize = 1 << 20

func newBench(t testing.TB) bench { return bench{guard.New(t, benchSize), guard.New(t, benchSize)} }

// decode gives the same result at both guards, or fails the test.
func (b bench) decode(t testing.TB, c codec.Codec, src []byte, size int) (data []byte, err error) {
	t.Helper()
	for i, side := range guard.Sides {
		dst, held := b.out.Take(side, size), b.in.Hold(side, src)
		for j := range dst {
			dst[j] = byte(i) // what was there must not matter
		}
		n, e := c.Decode(dst, held)
		if e != nil {
			n = 0
			if !errors.Is(e, codec.ErrCorrupt) && !errors.Is(e, errors.ErrUnsupported) {
				t.Fatalf("%#v: an error of no known kind: %v", c, e)
			}
		}
		if !bytes.Equal(held, src) || i > 0 && !bytes.Equal(data, dst[:n]) {
			t.Fatalf("%#v changed its source, or gave two results", c)
		}
		data, err = bytes.Clone(dst[:n]), e
	}
	return data, err
}

func (b bench) encode(t testing.TB, c codec.Codec, data []byte) (encoded []byte) {
	t.Helper()
	for i, side := range guard.Sides {
		dst := b.out.Take(side, c.Bound(len(data)))
		n, err := c.Encode(dst, b.in.Hold(side, data))
		must(t, err)
		if i > 0 && !bytes.Equal(encoded, dst[:n]) {
			t.Fatalf("%#v gave two encodings of %d bytes", c, len(data))
		}
		encoded = bytes.Clone(dst[:n])
	}
	return encoded
}

// check decodes into a buffer that is exact, long and short, and a block at a time.
func (b bench) check(t testing.TB, c codec.Codec, encoded, data []byte) {
	t.Helper()
	for _, size := range []int{len(data), len(data) + 400} {
		if got, err := b.decode(t, c, encoded, size); err != nil || !bytes.Equal(got, data) {
			t.Fatalf("%#v on %d bytes in a buffer of %d: wrong bytes, or %v", c, len(data), size, err)
		}
	}
	for _, size := range []int{0, len(data) / 2, max(len(data)-1, 0)} {
		if _, err := b.decode(t, c, encoded, size); size < len(data) && !errors.Is(err, codec.ErrTooLarge) {
			t.Fatalf("%#v on %d bytes in a buffer of %d: %v, want ErrTooLarge", c, len(data), size, err)
		}
	}
	if blocks, ok := c.(codec.BlockDecoder); ok {
		sink := &skippingSink{want: data}
		if err := blocks.DecodeBlocks(sink, encoded, len(data)); err != nil || sink.end != len(data) {
			t.Fatalf("%#v: blocks reached %d of %d bytes: %v", c, sink.end, len(data), err)
		}
		for _, size := range []int{len(data) - 1, len(data) + 1} {
			if size >= 0 && blocks.DecodeBlocks(&skippingSink{want: data}, encoded, size) == nil {
				t.Fatalf("%#v took %d bytes for %d", c, len(data), size)
			}
		}
	}
}

// skippingSink checks two blocks of each three.
type skippingSink struct {
	want, block []byte
	end, calls  int
}

func (s *skippingSink) Next(offset, n int) []byte {
	if s.calls++; offset == s.end {
		s.end += n
	}
	if s.block = nil; s.calls%3 != 2 {
		s.block = make([]byte, n)
	}
	return s.block
}

func (s *skippingSink) Done() error {
	if s.block == nil || !bytes.Equal(s.block, s.want[s.end-len(s.block):s.end]) {
		return fmt.Errorf("wrong block before %d", s.end)
	}
	return nil
}

func TestDecodeWhatPeersWrote(t *testing.T) {
	b := newBench(t)
	for _, c := range peerCases(t) {
		b.check(t, c.codec, c.Encoded, c.Data)
	}
}

var writable = []codec.Codec{
	codec.Zlib{Level: 0}, codec.Zlib{Level: 4}, codec.Zlib{Level: 8}, codec.Gzip{Level: 6},
	codec.Zstd{Level: 3}, codec.Zstd{Level: 9, Checksum: true}, codec.Zstd{Level: 19}, codec.Bzip2{Level: 1},
	codec.LZ4{}, codec.LZ4Sized{}, codec.LZ4HDF5{}, codec.LZ4HDF5{Block: 100}, codec.LZF{},
	codec.Shuffle{Size: 4}, codec.Shuffle{Size: 7}, codec.BitTranspose{Size: 2}, codec.Bitshuffle{Size: 3},
	codec.Bitshuffle{Size: 2, Compressor: "lz4"}, codec.Bitshuffle{Size: 8, Block: 64, Compressor: "zstd"},
	codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscByteShuffle, Size: 4},
	codec.Blosc{Compressor: "blosclz", Level: 5, Shuffle: codec.BloscBitShuffle, Size: 8, Block: 1000},
	codec.Blosc{Compressor: "snappy", Level: 5, Shuffle: codec.BloscByteShuffle, Size: 3, Block: 5000},
	codec.Blosc{Compressor: "lz4", Level: 5, Size: 300}, codec.Blosc{Compressor: "lz4hc", Level: 9, Size: 4},
	codec.Fletcher32{}, codec.CRC32C{}, codec.CRC32{}, codec.Adler32{AtEnd: true}, codec.Delta{Size: 1},
}

func TestRoundTrip(t *testing.T) {
	b := newBench(t)
	for seed, size := range []int{0, 1, 2, 5, 13, 127, 128, 300, 4096, 16384, 16390, 65536, 150_001} {
		noise := make([]byte, min(size, 70_000))
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		for _, data := range [][]byte{sample(uint64(seed), size), make([]byte, size), noise} {
			for _, c := range writable {
				b.check(t, c, b.encode(t, c, data), data)
			}
		}
	}
}

func TestCutDataIsRefused(t *testing.T) {
	b := newBench(t)
	for _, c := range peerCases(t) {
		for n := 0; n < len(c.Encoded); n += 1 + n/4 {
			if got, err := b.decode(t, c.codec, c.Encoded[:n], len(c.Data)); err == nil && len(got) == len(c.Data) && !bytes.Equal(got, c.Data) {
				t.Errorf("%#v made a whole chunk from %d of %d bytes", c.codec, n, len(c.Encoded))
			}
		}
	}
}

func TestDamageStaysInBoundsAndFailsChecksums(t *testing.T) {
	b, r := newBench(t), rand.New(rand.NewPCG(1, 2))
	for _, c := range peerCases(t) {
		checked := c.codec == codec.Zstd{Level: 19, Checksum: true}
		switch c.codec.(type) {
		case codec.Zlib, codec.Gzip, codec.Bzip2, codec.Fletcher32, codec.CRC32C, codec.CRC32, codec.Adler32:
			checked = true
		}
		for range 100 {
			damaged := bytes.Clone(c.Encoded)
			damaged[r.IntN(len(damaged))>>r.IntN(6)] ^= 1 << r.IntN(8)
			if got, err := b.decode(t, c.codec, damaged, len(c.Data)); checked && err == nil && !bytes.Equal(got, c.Data) {
				t.Errorf("%#v passed wrong bytes", c.codec)
			}
		}
	}
}
