package deflate

import (
	"bytes"
	"compress/flate"
	"io"
	"os"
	"testing"

	"github.com/ndslab/ndslab/internal/guard"
)

// FuzzDecode holds the decoder to the standard library's. With no checksum in the
// way, most damage reaches the fast loops.
func FuzzDecode(f *testing.F) {
	const most = 1 << 16
	text, err := os.ReadFile("decode.go")
	if err != nil {
		f.Fatal(err)
	}
	for _, level := range []int{flate.HuffmanOnly, 0, 1, 9} {
		for _, data := range [][]byte{text, text[:60], bytes.Repeat(text[:level+3], 900)} {
			var b bytes.Buffer
			w, _ := flate.NewWriter(&b, level)
			if _, err := w.Write(data); err != nil || w.Close() != nil {
				f.Fatal("cannot make a seed")
			}
			f.Add(b.Bytes())
		}
	}
	var d Decoder
	in, out := guard.New(f, most), guard.New(f, most)
	f.Fuzz(func(t *testing.T, src []byte) {
		src = src[:min(len(src), most)]
		want, wantErr := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(src)), most))
		if len(want) == most {
			return
		}
		for _, side := range guard.Sides {
			dst := out.Take(side, len(want))
			n, _, err := d.Decode(dst, in.Hold(side, src))
			if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(dst[:n], want) {
				t.Fatalf("got %d bytes and %v, want %d and %v", n, err, len(want), wantErr)
			}
		}
	})
}
