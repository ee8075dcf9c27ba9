package codec_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

// smoothFloats is a chunk of 1 MiB: a smooth field with noise, rounded to 1/128.
func smoothFloats() (b []byte) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 1 << 18 {
		x, y := float64(i%256), float64(i/256)
		v := 280 + 10*math.Sin(x/37)*math.Cos(y/53) + 0.05*r.NormFloat64()
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(math.Round(v*128)/128)))
	}
	return b
}

// risingIntegers is a chunk of 64 KiB.
func risingIntegers() (b []byte) {
	r := rand.New(rand.NewPCG(1, 2))
	for v := uint64(0); len(b) < 1<<16; v += r.Uint64N(100) {
		b = binary.LittleEndian.AppendUint64(b, v)
	}
	return b
}

func BenchmarkCodecs(b *testing.B) {
	floats := smoothFloats()
	shuffled := make([]byte, len(floats))
	_, err := codec.Shuffle{Size: 4}.Encode(shuffled, floats)
	must(b, err)
	compressors := []codec.Codec{codec.Zlib{Level: 4}, codec.Zstd{Level: 3}, codec.LZ4{}}
	for _, c := range compressors {
		benchmark(b, c, "shuffled", shuffled)
		benchmark(b, c, "integers", risingIntegers())
	}
	for _, c := range []codec.Codec{
		codec.Shuffle{Size: 4}, codec.Bitshuffle{Size: 4, Compressor: "lz4"}, codec.Fletcher32{},
		codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscByteShuffle, Size: 4},
	} {
		benchmark(b, c, "floats", floats)
	}
}

func benchmark(b *testing.B, c codec.Codec, name string, data []byte) {
	encoded := make([]byte, c.Bound(len(data)))
	n, err := c.Encode(encoded, data)
	must(b, err)
	run := func(way string, step func(dst, src []byte) (int, error), dst, src []byte) {
		b.Run(fmt.Sprint(c, "/", name, "/", way), func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				if _, err := step(dst, src); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(data))/float64(n), "ratio")
		})
	}
	run("encode", c.Encode, encoded, data)
	run("decode", c.Decode, make([]byte, len(data)), encoded[:n])
}
