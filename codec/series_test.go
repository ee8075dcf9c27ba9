package codec_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

// unlike makes 60,000 bytes of one of several kinds, which suit different searches.
func unlike(random *rand.Rand, kind int) (data []byte) {
	for value := uint32(0); len(data) < 60_000; {
		switch kind {
		case 0:
			value += random.Uint32N(30)
		case 1:
			value = 0x3f800000 + random.Uint32N(3)*random.Uint32N(2)<<23
		case 2:
			value = random.Uint32()
		case 3:
			value = random.Uint32N(500) * 0x9e3779b1
		case 4:
			value += random.Uint32N(400) / 399
		}
		data = binary.LittleEndian.AppendUint32(data, value)
	}
	return data
}

func TestASeriesIsAsSmallWhenItsChunksDiffer(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []codec.Codec{
		codec.Zlib{Level: 1}, codec.Zlib{Level: 4}, codec.Gzip{Level: 6}, codec.Zstd{Level: 3}, codec.Zstd{Level: 9},
		codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: codec.BloscByteShuffle, Size: 4},
		codec.Blosc{Compressor: "zlib", Level: 5, Shuffle: codec.BloscByteShuffle, Size: 4},
	} {
		// A trial is on a sample, so chunks of one kind do not all get the same search.
		var worst [5]int
		for i := range 20 * len(worst) {
			data := unlike(random, i%5)
			n, _ := c.Encode(make([]byte, c.Bound(len(data))), data)
			worst[i%5] = max(worst[i%5], n)
		}
		for pair := range 25 {
			var series codec.Series
			for _, kind := range []int{pair / 5, pair / 5, pair % 5, pair % 5} {
				data := unlike(random, kind)
				encoded, decoded := make([]byte, c.Bound(len(data))), make([]byte, len(data))
				n, _ := series.Encode(c, encoded, data)
				if _, err := c.Decode(decoded, encoded[:n]); err != nil || !bytes.Equal(decoded, data) {
					t.Fatalf("%v: kind %d after %d does not decode: %v", c, kind, pair/5, err)
				}
				if alone := worst[kind]; n > alone+alone/20+32 {
					t.Errorf("%v: kind %d after %d takes %d bytes, and at most %d alone", c, kind, pair/5, n, alone)
				}
			}
		}
	}
}

func TestASeriesLearnsWhatSuitsShuffledCounts(t *testing.T) {
	random, c := rand.New(rand.NewPCG(5, 6)), codec.Zstd{Level: 3}
	var series codec.Series
	alone, together := 0, 0
	for range 16 {
		data := make([]byte, 64<<10) // the high bytes are all 0
		for i := range len(data) / 2 {
			data[i] = byte(random.ExpFloat64() * 1.5)
		}
		encoded := make([]byte, c.Bound(len(data)))
		n, _ := c.Encode(encoded, data)
		m, _ := series.Encode(c, encoded, data)
		alone, together = alone+n, together+m
	}
	if 10*together > 9*alone {
		t.Errorf("the chunks take %d bytes in a series, and %d alone", together, alone)
	}
}
