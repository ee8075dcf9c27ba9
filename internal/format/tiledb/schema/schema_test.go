package schema

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ndslab/ndslab/internal/format/tiledb/filter"
	"github.com/ndslab/ndslab/internal/format/tiledb/wire"
)

// stored is the contents of libtiledb's files that match a pattern, less the encrypted ones.
func stored(t testing.TB, pattern string) (contents [][]byte) {
	names, _ := filepath.Glob("../testdata/*.tdb/__schema/" + pattern)
	for _, name := range names {
		sealed, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		if content, err := filter.Unseal(sealed, nil); err == nil {
			contents = append(contents, content)
		}
	}
	if len(contents) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return contents
}

func TestSchemasEncodeAsLibtiledbs(t *testing.T) {
	for _, content := range stored(t, "__[0-9]*") {
		if s, err := Parse(content); err != nil {
			t.Error(err)
		} else if got := s.Encode(); !bytes.Equal(got, content) || s.Check() != nil {
			t.Errorf("%v:\n got %x\nwant %x", s.Check(), got, content)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, content := range append(stored(f, "__[0-9]*"), stored(f, "__enumerations/*")...) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if s, err := Parse(content); err == nil && s.Version >= OldestWritable && s.Check() == nil {
			if _, err := Parse(s.Encode()); err != nil {
				t.Errorf("it does not read back: %v", err)
			}
		}
		if e, err := ParseEnumeration(content); err == nil {
			if back, err := ParseEnumeration(e.Encode("file")); err != nil || back.Values.Len() != e.Values.Len() {
				t.Errorf("it does not read back: %v", err)
			}
		}
	})
}

func FuzzImportLabels(f *testing.F) {
	w := wire.Writer(New().ExportLabels())
	w.U32(0)
	w.Text(4, "l")
	w.U8(1)
	w.Text(8, LabelsDir+"/l0")
	w.Text(4, "label")
	f.Add(append([]byte(w), make([]byte, 7)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		if s := New(); s.ImportLabels(data) == nil && !bytes.Equal(s.ExportLabels(), data) {
			t.Fatalf("%q came back as %q", data, s.ExportLabels())
		}
	})
}
