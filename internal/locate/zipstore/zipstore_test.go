package zipstore

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"testing"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// pack makes a zip of names and their contents, in turn.
func pack(method uint16, files ...string) []byte {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: files[i], Method: method})
		fmt.Fprint(member, files[i+1])
	}
	_ = w.Close()
	return packed.Bytes()
}

func open(t *testing.T, data []byte) (*Store, error) {
	at := format.Place{Store: storage.NewMemory(), Name: "/a.zip"}
	if err := storage.WriteFile(t.Context(), at.Store, at.Name, data, storage.Condition{}); err != nil {
		t.Fatal(err)
	}
	return Open(t.Context(), at)
}

func TestMembers(t *testing.T) {
	large := storagetest.Noise(2*blockSize + 5)
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		s, err := open(t, pack(method, "d/large", string(large), "twice", "old", `d\e\windows`, "w", "../out", "o", "none/", "", "twice", "new", "empty", ""))
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]string{"d/large": string(large), "twice": "new", "d/e/windows": "w", "out": "o", "empty": ""} {
			if got, err := storage.ReadFile(t.Context(), s, "/a.zip/"+name, 1<<30); err != nil || string(got) != want {
				t.Errorf("%s: got %.20q, %v", name, got, err)
			}
		}
		r, _ := s.Open(t.Context(), "/a.zip/d/large")
		for _, offset := range []int{len(large) - 9, 3} {
			if part := make([]byte, 9); r.ReadAt(t.Context(), part, int64(offset)) != nil || !bytes.HasPrefix(large[offset:], part) {
				t.Errorf("wrong bytes at %d", offset)
			}
		}
		_ = r.Close()
		entries, _ := s.List(t.Context(), "/a.zip")
		var listed string
		for _, e := range entries {
			listed += fmt.Sprint(e.Name, ":", e.Dir, " ")
		}
		if listed != "d:true empty:false none:true out:false twice:false " {
			t.Errorf("it lists %s", listed)
		}
		for _, name := range []string{"/a.zip/d/none", "/out", "/a.zip/../a.zip2/out"} {
			if _, err := s.Stat(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

// No byte of a zip can be changed so that a member reads as something else.
func TestDamageShows(t *testing.T) {
	for _, method := range []uint16{zip.Store, zip.Deflate} {
		whole := pack(method, "a", "some cells, some cells")
		for i := range whole {
			data := bytes.Clone(whole)
			data[i] ^= 0x10
			if s, err := open(t, data); err == nil {
				if got, err := storage.ReadFile(t.Context(), s, "/a.zip/a", 1<<20); err == nil && string(got) != "some cells, some cells" {
					t.Errorf("with byte %d changed, it holds %q", i, got)
				}
			}
		}
		if _, err := open(t, whole[:len(whole)-5]); !errors.Is(err, format.ErrCorrupt) {
			t.Errorf("a short zip gave %v", err)
		}
	}
}

func FuzzZip(f *testing.F) {
	f.Add(pack(zip.Store, "a/b", "cells", "a/", ""))
	f.Add(pack(zip.Deflate, "a", "cells cells cells"))
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := open(t, data)
		if err != nil {
			return
		}
		for name, m := range s.members {
			if got, err := storage.ReadFile(t.Context(), s, "/a.zip"+name, 1<<20); err == nil && int64(len(got)) != m.size {
				t.Errorf("%s has %d bytes of %d", name, len(got), m.size)
			}
		}
	})
}
