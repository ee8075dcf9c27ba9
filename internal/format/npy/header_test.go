package npy

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
)

type memoryFile struct{ format.Inline }

func (m *memoryFile) Size() int64   { return int64(len(m.Data)) }
func (*memoryFile) Version() string { return "" }
func (*memoryFile) Close() error    { return nil }

func headerOf(data []byte) (header, error) {
	return readHeader(context.Background(), &memoryFile{format.Inline{Data: data}})
}

func TestHeader(t *testing.T) {
	for _, c := range []struct {
		file, want string
		same       bool // we write the bytes that NumPy does
	}{
		{"plain", "int16 (2, 3, 4)", true},
		{"fortran", "float32 (2, 3, 4)", false},
		{"scalar", "float64 ()", true},
		{"padded", "{a: uint8, b: float32[2], c: {d: datetime64[ms]}} (3,)", true},
		{"v2", "{é': U2} (2,)", false},
		{"v3", "{温度: U2} (2,)", false},
	} {
		data, err := os.ReadFile("testdata/" + c.file + ".npy")
		if err != nil {
			t.Fatal(err)
		}
		h, err := headerOf(data)
		if got := h.typ.String() + " " + h.shape.String(); err != nil || got != c.want || h.fortran != (c.file == "fortran") {
			t.Errorf("%s is %s, %v", c.file, got, err)
		}
		if ours, err := Header(h.typ, h.shape); err != nil || c.same && !bytes.Equal(ours, data[:h.size]) {
			t.Errorf("%s gets header %q, %v", c.file, ours, err)
		}
	}
}

func FuzzHeader(f *testing.F) {
	names, _ := filepath.Glob("testdata/*.npy")
	for _, name := range names {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		h, err := headerOf(data)
		if err != nil {
			return
		}
		ours, err := Header(h.typ, h.shape)
		if err != nil {
			t.Fatal(err)
		}
		if again, err := headerOf(ours); err != nil || !again.typ.Equal(h.typ) || again.shape.String() != h.shape.String() {
			t.Fatalf("%q came back as %v, %v", ours, again, err)
		}
	})
}
