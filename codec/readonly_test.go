package codec_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/codec"
)

var readOnly = map[string]codec.Codec{
	"zfp":      codec.Zfp{},
	"blosc2":   codec.Blosc2{},
	"vbz0":     codec.VBZ{Size: 2, Delta: true, Zstd: true},
	"vbz1":     codec.VBZ{Version: 1, Size: 1, Delta: true},
	"lzma":     codec.LZMA{},
	"raw lzma": codec.LZMA{Filters: []codec.LZMAFilter{{ID: 3, Distance: 2}, {ID: 0x21}}},
}

// readOnlyCases are made by testdata/readonly.py.
func readOnlyCases(t testing.TB) (cases []struct {
	Codec         string
	Encoded, Data []byte
},
) {
	text, err := os.ReadFile("testdata/readonly.json")
	must(t, err)
	must(t, json.Unmarshal(text, &cases))
	return cases
}

func TestReadOnlyCodecs(t *testing.T) {
	b := newBench(t)
	for _, c := range readOnlyCases(t) {
		step := readOnly[c.Codec]
		b.check(t, step, c.Encoded, c.Data)
		if codec.Writable(step) || len(c.Encoded) > step.Bound(len(c.Data)) {
			t.Errorf("%s claims to encode, or passes its bound", c.Codec)
		}
		if _, err := b.decode(t, step, c.Encoded[:len(c.Encoded)/2], len(c.Data)); err == nil {
			t.Errorf("%s decoded half of a chunk", c.Codec)
		}
	}
}

func fuzzReadOnly(f *testing.F, name string) {
	b, steps := newBench(f), []codec.Codec(nil)
	for _, c := range readOnlyCases(f) {
		if strings.Contains(c.Codec, name) {
			f.Add(uint8(len(steps)), c.Encoded, uint16(len(c.Data)))
			steps = append(steps, readOnly[c.Codec])
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, src []byte, size uint16) {
		_, _ = b.decode(t, steps[int(which)%len(steps)], src[:min(len(src), fuzzSize)], int(size))
	})
}

func FuzzZfp(f *testing.F)    { fuzzReadOnly(f, "zfp") }
func FuzzBlosc2(f *testing.F) { fuzzReadOnly(f, "blosc2") }
func FuzzVBZ(f *testing.F)    { fuzzReadOnly(f, "vbz") }
func FuzzLZMA(f *testing.F)   { fuzzReadOnly(f, "lzma") }
