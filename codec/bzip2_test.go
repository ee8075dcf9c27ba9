package codec_test

import (
	"bytes"
	"compress/bzip2"
	"io"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

func TestBzip2SortsBlocksThatRepeat(t *testing.T) {
	b, c := newBench(t), codec.Bzip2{Level: 1}
	for _, period := range []int{1, 2, 3, 5, 6, 11, 300, 40_000} {
		for _, size := range []int{4, 5, 6, 30, 259, 260, 3300, 120_000} {
			data := bytes.Repeat(sample(uint64(period), period), size/period+1)[:size]
			encoded := b.encode(t, c, data)
			if got, err := io.ReadAll(bzip2.NewReader(bytes.NewReader(encoded))); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("the standard library reads other bytes for %d with a period of %d, or %v", size, period, err)
			}
			b.check(t, c, encoded, data)
		}
	}
}

func TestBzip2JoinsStreams(t *testing.T) {
	b, c := newBench(t), codec.Bzip2{}
	first, second := sample(1, 5000), sample(2, 300)
	joined := slices.Concat(b.encode(t, c, first), b.encode(t, c, nil), b.encode(t, c, second))
	b.check(t, c, joined, slices.Concat(first, second))
	if _, err := b.decode(t, c, append(joined, 0), 5300); err == nil {
		t.Error("a byte after the last stream was passed over")
	}
}
