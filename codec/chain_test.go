package codec_test

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

func parseChain(text string) (codec.Chain, error) {
	spec, err := codec.Parse(text)
	if err != nil {
		return nil, err
	}
	return spec.Chain(4)
}

func TestChainsAndTheirWords(t *testing.T) {
	for _, c := range []struct {
		text, words string
		want        codec.Chain
	}{
		{"none", "none", codec.Chain{}},
		{" Shuffle, GZIP ", "shuffle,gzip:4", codec.Chain{codec.Shuffle{Size: 4}, codec.Zlib{Level: 4}}},
		{"zstd:-1,crc32c", "zstd:-1,crc32c", codec.Chain{codec.Zstd{Level: -1}, codec.CRC32C{}}},
		{"bitshuffle,lz4", "bitshuffle,lz4", codec.Chain{codec.Bitshuffle{Size: 4}, codec.LZ4{}}},
		{"blosc", "blosc:lz4:5:shuffle", codec.Chain{codec.Blosc{Compressor: "lz4", Level: 5, Shuffle: 1, Size: 4}}},
		{"blosc:bitshuffle:3:zstd", "blosc:zstd:3:bitshuffle", codec.Chain{codec.Blosc{Compressor: "zstd", Level: 3, Shuffle: 2, Size: 4}}},
	} {
		got, err := parseChain(c.text)
		if err != nil || !reflect.DeepEqual(got, c.want) || got.Spec().String() != c.words {
			t.Errorf("%q gives %#v, called %v, and %v", c.text, got, got.Spec(), err)
		}
	}
}

func TestBadChainsSayWhy(t *testing.T) {
	for text, want := range map[string]string{
		"gzipp":          `unknown codec "gzipp"; choose from`,
		"gzip:10":        "one level from 0 to 9",
		"shuffle:4":      "takes no arguments",
		"shuffle,,gzip":  "empty step",
		"blosc:lz4:zstd": "one compressor",
		"blosc:10":       "one level",
	} {
		if _, err := parseChain(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

type added struct{ codec.LZF }

var register = sync.OnceValue(func() error {
	return codec.Register(codec.Plugin{
		Name: "added", New: func([]string, int) (codec.Codec, error) { return added{}, nil },
		HDF5ID: 400, FromHDF5: func([]uint32, int) (codec.Codec, error) { return added{}, nil },
		ZarrID: "example.added", FromZarr: func(json.RawMessage, int) (codec.Codec, error) { return added{}, nil },
	})
})

func TestRegister(t *testing.T) {
	must(t, register())
	chain, _ := parseChain("added")
	filter, _ := codec.ForHDF5(400, nil, 4)
	zarr, _ := codec.ForZarr("example.added", nil, 4)
	if got := append(chain, filter, zarr); !reflect.DeepEqual(got, codec.Chain{added{}, added{}, added{}}) {
		t.Errorf("got %#v", got)
	}
	for _, p := range []codec.Plugin{{Name: "added"}, {Name: "gzip"}, {Name: "none"}, {Name: "A"}, {Name: "a:b"}, {}, {Name: "b", HDF5ID: 400}} {
		if codec.Register(p) == nil {
			t.Errorf("registered %q", p.Name)
		}
	}
}

func TestMissingFailsByName(t *testing.T) {
	c, err := codec.ForHDF5(401, nil, 4)
	must(t, err)
	if _, err := c.Decode(nil, nil); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "401") {
		t.Errorf("got %v", err)
	}
}

func TestDeltaNeverChangesFloats(t *testing.T) {
	floats := func(values ...float64) (b []byte) {
		for _, v := range values {
			b = binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
		}
		return b
	}
	c := codec.Delta{Size: 8, Float: true}
	newBench(t).check(t, c, floats(1.5, 0.5, -3), floats(1.5, 2, -1))
	for _, data := range [][]byte{floats(1e30, 1), floats(math.NaN(), 1)} {
		if _, err := c.Encode(make([]byte, 16), data); err == nil {
			t.Errorf("encoded %x", data)
		}
	}
}
