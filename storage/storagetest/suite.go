package storagetest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
)

// Subject is a store to test.
type Subject struct {
	Store storage.Store
	// Dir is an empty or missing folder that the tests may fill.
	Dir string
	// Backing is set if Store only reads files. What is written to it shows in Store.
	Backing storage.Store
	// Large is a size that takes every path the store has, such as uploads in parts. 0 means 3 MiB.
	Large int
}

// Run checks that a store keeps the promises of package storage.
func Run(t *testing.T, s Subject) {
	tests := map[string]func(suite){
		"Read": suite.read, "Missing": suite.missing, "Names": suite.names, "Versions": suite.versions, "Cancel": suite.cancel,
	}
	if s.Backing != nil {
		tests["Refuse"] = suite.refuse
	} else {
		maps.Copy(tests, map[string]func(suite){
			"List": suite.list, "Draft": suite.draft, "Scatter": suite.scatter, "Conditions": suite.conditions,
			"Race": suite.race, "Remove": suite.remove,
		})
	}
	if _, ok := s.Store.(storage.Renamer); ok {
		tests["Rename"] = suite.rename
	}
	if _, ok := s.Store.(storage.Editor); ok {
		tests["Edit"], tests["Join"] = suite.edit, suite.join
	}
	s.Large = cmp.Or(s.Large, 3<<20)
	for _, name := range slices.Sorted(maps.Keys(tests)) {
		t.Run(name, func(t *testing.T) {
			s := s
			s.Dir = path.Join(s.Dir, name)
			tests[name](suite{t, s, t.Context()})
		})
	}
}

type suite struct {
	*testing.T
	Subject
	ctx context.Context
}

var overwrite = storage.Condition{Overwrite: true}

// Noise is n bytes that depend only on n.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{byte(n), byte(n >> 8), byte(n >> 16)}).Read(data)
	return data
}

func (s suite) at(name string) string { return path.Join(s.Dir, name) }

func (s suite) writable() storage.Store {
	if s.Backing != nil {
		return s.Backing
	}
	return s.Store
}

// want checks an error's kind, where nil is success.
func (s suite) want(err, kind error) {
	s.Helper()
	if !errors.Is(err, kind) {
		s.Fatalf("got error %v, want %v", err, kind)
	}
}

func (s suite) write(name string, data []byte, when storage.Condition) error {
	return storage.WriteFile(s.ctx, s.writable(), s.at(name), data, when)
}

func (s suite) put(names ...string) {
	s.Helper()
	for _, name := range names {
		s.want(s.write(name, []byte(name), overwrite), nil)
	}
}

func (s suite) open(name string) storage.Reader {
	s.Helper()
	r, err := s.Store.Open(s.ctx, s.at(name))
	s.want(err, nil)
	s.Cleanup(func() { _ = r.Close() })
	return r
}

func (s suite) holds(name string, want []byte) (version string) {
	s.Helper()
	got, version, err := storage.ReadVersion(s.ctx, s.Store, s.at(name), math.MaxInt64)
	s.want(err, nil)
	if !bytes.Equal(got, want) {
		s.Fatalf("%s holds %d bytes, %.20q; want %d, %.20q", name, len(got), got, len(want), want)
	}
	return version
}

func (s suite) lacks(name string) {
	s.Helper()
	_, err := s.Store.Stat(s.ctx, s.at(name))
	s.want(err, fs.ErrNotExist)
	_, err = s.Store.Open(s.ctx, s.at(name))
	s.want(err, fs.ErrNotExist)
}

// lists checks a folder's entries. Those of folders end in a slash.
func (s suite) lists(dir string, want ...string) {
	s.Helper()
	entries, err := s.Store.List(s.ctx, s.at(dir))
	s.want(err, nil)
	var got []string
	for _, e := range entries {
		if got = append(got, e.Name); e.Dir {
			got[len(got)-1] += "/"
		}
	}
	if !slices.Equal(got, want) {
		s.Fatalf("%q lists %q, want %q", dir, got, want)
	}
}

func (s suite) read() {
	for _, size := range []int{0, 1, 70_001, s.Large} {
		name, data := strconv.Itoa(size), Noise(size)
		s.want(s.write(name, data, storage.Condition{}), nil)
		s.holds(name, data)
		info, err := s.Store.Stat(s.ctx, s.at(name))
		s.want(err, nil)
		r := s.open(name)
		if info.Name != name || info.Dir || info.Size != int64(size) || info.ModTime.IsZero() || r.Size() != info.Size {
			s.Fatalf("a file of %d bytes is described as %+v, and opens with %d", size, info, r.Size())
		}
		var group errgroup.Group
		for i := range 16 {
			group.Go(func() error {
				start := size * i / 16
				got := make([]byte, min(size-start, 1+size/5))
				if err := r.ReadAt(s.ctx, got, int64(start)); err != nil || bytes.HasPrefix(data[start:], got) {
					return err
				}
				return fmt.Errorf("wrong bytes at %d of %d", start, size)
			})
		}
		s.want(group.Wait(), nil)
		s.want(r.ReadAt(s.ctx, nil, int64(size)), nil)
		for _, offset := range []int{max(size-1, 0), size, size + 100} {
			s.want(r.ReadAt(s.ctx, make([]byte, 2), int64(offset)), io.ErrUnexpectedEOF)
		}
		if r.ReadAt(s.ctx, make([]byte, 1), -1) == nil {
			s.Error("a read at a negative offset worked")
		}
	}
}

func (s suite) missing() {
	s.put("file.h5", "folder/a")
	for _, name := range []string{"none", "file", "fold", "none/deeper", "file.h5/entry/data", "folder/b"} {
		s.lacks(name)
	}
}

func (s suite) names() {
	names := []string{"a b+c", "100%25", "é水", ".zarray", "x#y&z=1", "@;,'(~)"}
	s.put(names...)
	for _, name := range names {
		s.holds(name, []byte(name))
	}
	if s.Backing == nil {
		s.lists("", slices.Sorted(slices.Values(names))...)
	}
}

// versions checks that a reader never gives a mixture of two contents.
func (s suite) versions() {
	old := Noise(s.Large)
	s.want(s.write("f", old, overwrite), nil)
	r := s.open("f")
	if s.holds("f", old) != r.Version() {
		s.Error("one content has two versions")
	}
	seen := map[string]bool{r.Version(): true}
	for i := range 5 {
		data := bytes.Repeat([]byte{byte(i)}, []int{s.Large, 1, 1, 1, 1}[i])
		s.want(s.write("f", data, overwrite), nil)
		if version := s.holds("f", data); seen[version] {
			s.Errorf("two contents have version %q", version)
		} else {
			seen[version] = true
		}
		tail := make([]byte, 100)
		if err := r.ReadAt(s.ctx, tail, r.Size()-100); err != nil {
			s.want(err, storage.ErrChanged)
		} else if !bytes.HasSuffix(old, tail) {
			s.Error("an open file gave the bytes of its replacement")
		}
	}
}

func (s suite) cancel() {
	s.put("f")
	ctx, cancel := context.WithCancel(s.ctx)
	w, err := s.writable().Create(ctx, s.at("new"))
	s.want(err, nil)
	s.want(w.WriteAt(ctx, Noise(s.Large), 0), nil)
	cancel()
	s.want(w.Commit(ctx, overwrite), context.Canceled)
	s.lacks("new")
	_, err = s.Store.Open(ctx, s.at("f"))
	s.want(err, context.Canceled)
}

func (s suite) refuse() {
	s.put("f")
	_, err := s.Store.Create(s.ctx, s.at("new"))
	s.want(err, errors.ErrUnsupported)
	s.want(s.Store.Remove(s.ctx, s.at("f")), errors.ErrUnsupported)
	_, err = s.Store.List(s.ctx, s.Dir)
	s.want(err, errors.ErrUnsupported)
}

func (s suite) list() {
	s.put("b", "a.x", "a/1", "a/2/3", "a-", "B/1")
	s.lists("", "B/", "a/", "a-", "a.x", "b")
	s.lists("a", "1", "2/")
	info, err := s.Store.Stat(s.ctx, s.at("a"))
	if s.want(err, nil); !info.Dir || info.Name != "a" {
		s.Errorf("a folder is described as %+v", info)
	}
	for _, name := range []string{"none", "b"} {
		_, err = s.Store.List(s.ctx, s.at(name))
		s.want(err, fs.ErrNotExist)
	}
	if _, err := s.Store.Open(s.ctx, s.at("a")); err == nil {
		s.Error("a folder opened as a file")
	}
}

func (s suite) remove() {
	s.put("a/1", "a/2/3", "ab", "a.b/1", "f")
	for _, name := range []string{"a", "f", "none", "ab/below"} {
		s.want(s.Store.Remove(s.ctx, s.at(name)), nil)
		s.lacks(name)
	}
	s.lists("", "a.b/", "ab")
}
