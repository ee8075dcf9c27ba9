package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
)

func (s suite) create(name string) storage.Writer {
	s.Helper()
	w, err := s.Store.Create(s.ctx, s.at(name))
	s.want(err, nil)
	s.Cleanup(w.Abort)
	return w
}

// draft checks that nothing shows before a commit, or stays after an abort.
func (s suite) draft() {
	s.put("old")
	for _, size := range []int{10, s.Large} {
		for _, name := range []string{"old", "new/deep/file"} {
			w := s.create(name)
			s.want(w.WriteAt(s.ctx, Noise(size), 0), nil)
			s.holds("old", []byte("old"))
			s.lacks("new/deep/file")
			w.Abort()
			if w.Commit(s.ctx, overwrite) == nil {
				s.Error("a commit worked after an abort")
			}
			s.lists("", "old")
		}
	}
}

// scatter writes out of order, with holes, and goes back to mend the start and the middle.
func (s suite) scatter() {
	for _, size := range []int{1000, s.Large} {
		name, want := strconv.Itoa(size), Noise(size)
		w, step := s.create(name), size/37
		var group errgroup.Group
		group.SetLimit(4)
		for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(38) {
			piece := want[i*step : min((i+1)*step, size)]
			if i == 3 || i == 30 {
				clear(piece)
				continue
			}
			group.Go(func() error {
				lent := bytes.Clone(piece)
				defer clear(lent)
				return w.WriteAt(s.ctx, lent, int64(i*step))
			})
		}
		s.want(group.Wait(), nil)
		for _, offset := range []int{0, size / 2} {
			copy(want[offset:], "mended")
			s.want(w.WriteAt(s.ctx, []byte("mended"), int64(offset)), nil)
		}
		got := bytes.Repeat([]byte{1}, size)
		if s.want(w.ReadAt(s.ctx, got, 0), nil); !bytes.Equal(got, want) {
			s.Errorf("a draft of %d bytes reads back wrong", size)
		}
		s.want(w.ReadAt(s.ctx, got, 1), io.ErrUnexpectedEOF)
		s.want(w.Commit(s.ctx, storage.Condition{}), nil)
		w.Abort()
		s.holds(name, want)
	}
}

func (s suite) conditions() {
	for _, size := range []int{10, s.Large} {
		first, second, third := Noise(size), Noise(size+1), Noise(size+2)
		s.want(s.write("f", first, storage.Condition{}), nil)
		s.want(s.write("f", second, storage.Condition{}), fs.ErrExist)
		version := s.holds("f", first)
		s.want(s.write("f", second, storage.Condition{Version: version}), nil)
		s.want(s.write("f", third, storage.Condition{Version: version}), storage.ErrChanged)
		version = s.holds("f", second)
		s.lists("", "f")
		s.want(s.Store.Remove(s.ctx, s.at("f")), nil)
		s.want(s.write("f", third, storage.Condition{Version: version}), storage.ErrChanged)
		s.lacks("f")
	}
}

// race has writers make one file at once, and then count in it.
func (s suite) race() {
	const writers, rounds = 6, 5
	var group errgroup.Group
	var winners atomic.Int64
	for i := range writers {
		group.Go(func() error {
			if err := s.write("a/b/count", fmt.Append(nil, 0, i), storage.Condition{}); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				return err
			}
			for range rounds {
				if err := Increment(s.ctx, s.Store, s.at("a/b/count")); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if s.want(group.Wait(), nil); winners.Load() != 1 {
		s.Errorf("%d writers made one file", winners.Load())
	}
	s.holds("a/b/count", fmt.Append(nil, writers*rounds))
	s.lists("a/b", "count")
}

// Increment adds one to the number that a file begins with, by compare-and-swap.
func Increment(ctx context.Context, s storage.Store, name string) error {
	for {
		data, version, err := storage.ReadVersion(ctx, s, name, 100)
		var n int
		if err == nil {
			_, err = fmt.Sscan(string(data), &n)
		}
		if err == nil {
			err = storage.WriteFile(ctx, s, name, fmt.Append(nil, n+1), storage.Condition{Version: version})
		}
		if !errors.Is(err, storage.ErrChanged) {
			return err
		}
	}
}

func (s suite) rename() {
	r := s.Store.(storage.Renamer)
	move := func(from, to string, overwrite bool) error { return r.Rename(s.ctx, s.at(from), s.at(to), overwrite) }
	s.put("a/1", "b/2", "f", "g")
	for range 2 {
		s.want(r.MakeDir(s.ctx, s.at("e/empty")), nil)
	}
	s.lists("e/empty")
	if r.MakeDir(s.ctx, s.at("f")) == nil {
		s.Error("a folder was made where a file is")
	}
	for _, names := range [][2]string{{"f", "g"}, {"a", "b"}, {"a", "e/empty"}, {"a", "f"}, {"f", "a"}} {
		s.want(move(names[0], names[1], false), fs.ErrExist)
	}
	s.want(move("none", "x", false), fs.ErrNotExist)
	s.want(move("f", "g", true), nil)
	s.holds("g", []byte("f"))
	s.want(move("a", "c", true), nil)
	s.want(move("c", "new/d", false), nil)
	if err := move("new/d", "b", true); errors.Is(err, errors.ErrUnsupported) {
		s.lists("b", "2")
		s.lists("new/d", "1")
	} else {
		s.want(err, nil)
		s.lists("b", "1")
		s.lists("new")
	}
	s.lists("", "b/", "e/", "g", "new/")
}

func (s suite) edit() {
	e := s.Store.(storage.Editor)
	_, err := e.Edit(s.ctx, s.at("none"))
	s.want(err, fs.ErrNotExist)
	s.put("abcdef")
	f, err := e.Edit(s.ctx, s.at("abcdef"))
	s.want(err, nil)
	_, err = e.Edit(s.ctx, s.at("abcdef"))
	s.want(err, storage.ErrLocked)
	before := s.holds("abcdef", []byte("abcdef")) // reading takes no lock
	s.want(f.Truncate(s.ctx, 3), nil)
	s.want(f.WriteAt(s.ctx, []byte("Z"), 5), nil)
	s.want(f.Sync(s.ctx), nil)
	if after := s.holds("abcdef", []byte("abc\x00\x00Z")); after == before || after != f.Version() || f.Size() != 6 {
		s.Errorf("the version was %q and is %q; the editor has %q and %d bytes", before, after, f.Version(), f.Size())
	}
	s.want(f.Close(), nil)
	f, err = e.Edit(s.ctx, s.at("abcdef"))
	s.want(err, nil)
	s.want(f.Close(), nil)
}

func (s suite) join() {
	w := s.create("deep/file")
	s.want(share(w), nil)
	f, err := s.Store.(storage.Editor).Join(s.ctx, w.(storage.Draft).DraftName())
	s.want(err, nil)
	s.want(w.WriteAt(s.ctx, []byte("one"), 0), nil)
	s.want(f.WriteAt(s.ctx, []byte("two"), 3), nil)
	s.want(errors.Join(f.Sync(s.ctx), f.Close(), w.Commit(s.ctx, storage.Condition{})), nil)
	s.holds("deep/file", []byte("onetwo"))
}
