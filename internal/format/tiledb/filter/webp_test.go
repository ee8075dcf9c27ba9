package filter

import (
	"bytes"
	"os"
	"testing"

	"github.com/ndslab/ndslab/internal/recast"
)

func decodeWebP(image []byte) ([]byte, error) {
	out, err := webP{channels: 4}.decode(chunk{recast.Slice[byte]([]uint32{1, uint32(len(image))}), image}, &room{limit: 1 << 14})
	return out.data, err
}

// FuzzWebP starts from the images of testdata/webp.py, which must decode as in libwebp.
func FuzzWebP(f *testing.F) {
	for _, name := range []string{"lossy", "alpha", "lossless"} {
		image, _ := os.ReadFile("testdata/" + name + ".webp")
		want, _ := os.ReadFile("testdata/" + name + ".rgba")
		if got, err := decodeWebP(image); err != nil || !bytes.Equal(got, want) {
			f.Fatalf("%s: wrong pixels, or %v", name, err)
		}
		f.Add(image)
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		if got, err := decodeWebP(image); err == nil && len(got) > 1<<14 {
			t.Fatalf("%d bytes pass the limit", len(got))
		}
	})
}
