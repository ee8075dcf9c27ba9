package nfs_test

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var overwrite = storage.Condition{Overwrite: true}

func put(t *testing.T, s storage.Store, name, text string, when storage.Condition) error {
	return storage.WriteFile(t.Context(), s, name, []byte(text), when)
}

func reads(t *testing.T, s storage.Store, name, want string) error {
	got, err := storage.ReadFile(t.Context(), s, name, 1<<20)
	if err == nil && string(got) != want {
		return fmt.Errorf("%s holds %q, not %q", name, got, want)
	}
	return err
}

func failsWith(err, want error) error {
	if !errors.Is(err, want) {
		return fmt.Errorf("got error %v, want %v", err, want) //nolint:errorlint // neither is a cause
	}
	return nil
}

func TestConformance(t *testing.T) {
	storagetest.Run(t, storagetest.Subject{Store: newCluster(t, true)[0], Large: 100_000})
}

func TestCommitSeesAnotherHostsReplacement(t *testing.T) {
	prove(t, func(c cluster) error {
		ctx := t.Context()
		if err := put(t, c[0], "f", "first", overwrite); err != nil {
			return err
		}
		old := must(c[1].Open(ctx, "f")) // which keeps it on the server
		defer old.Close()
		w := must(c[0].Create(ctx, "f"))
		must(c[0].Stat(ctx, "f"))
		when := storage.Condition{Version: old.Version()}
		return errors.Join(put(t, c[1], "f", "second", when), failsWith(w.Commit(ctx, when), storage.ErrChanged), reads(t, c[2], "f", "second"))
	})
}

func TestNamesAreNeverOutdated(t *testing.T) {
	for name, look := range map[string]func(s storage.Store) error{
		"Open": func(s storage.Store) error { return reads(t, s, "a/b/f", "new") },
		"Stat": func(s storage.Store) error { _, err := s.Stat(t.Context(), "a/b/f"); return err },
		"List": func(s storage.Store) error {
			entries, err := s.List(t.Context(), "a/b")
			if err == nil && len(entries) == 0 {
				return fs.ErrNotExist
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			prove(t, func(c cluster) error {
				return errors.Join(
					failsWith(look(c[1]), fs.ErrNotExist), put(t, c[0], "a/b/f", "new", storage.Condition{}), look(c[1]),
					c[0].Remove(t.Context(), "a/b/f"), failsWith(look(c[1]), fs.ErrNotExist),
					put(t, c[1], "a/b/f", "new", storage.Condition{}), look(c[0]))
			})
		})
	}
}

func TestCountersLoseNothing(t *testing.T) {
	c, ctx := newCluster(t, true), t.Context()
	const each = 15
	var made atomic.Bool
	err := c.each(func(host int) error {
		for done := 0; done < each; {
			existed := made.Load()
			text, version, err := storage.ReadVersion(ctx, c[host], "n", 100)
			if err == nil || errors.Is(err, fs.ErrNotExist) && !existed {
				n, _ := strconv.Atoi(string(text))
				err = put(t, c[host], "n", strconv.Itoa(n+1), storage.Condition{Version: version})
			}
			if err == nil {
				made.Store(true)
				done++
			} else if !errors.Is(err, storage.ErrChanged) && !errors.Is(err, fs.ErrExist) {
				return err
			}
		}
		return nil
	})
	if err := errors.Join(err, reads(t, c[0], "n", strconv.Itoa(each*len(c)))); err != nil {
		t.Error(err)
	}
}

func TestFoldersAreNotSwapped(t *testing.T) {
	c, ctx := newCluster(t, true), t.Context()
	err := errors.Join(put(t, c[0], "new/f", "new", overwrite), failsWith(reads(t, c[0], "old/f", ""), fs.ErrNotExist),
		put(t, c[1], "old/f", "old", overwrite),
		failsWith(c[0].Rename(ctx, "new", "old", true), errors.ErrUnsupported), failsWith(c[0].Rename(ctx, "new", "old", false), fs.ErrExist),
		reads(t, c[2], "old/f", "old"), reads(t, c[2], "new/f", "new"))
	if err != nil {
		t.Error(err)
	}
}

func TestAFolderIsRemovedThoughAFileIsOpen(t *testing.T) {
	c, ctx := newCluster(t, true), t.Context()
	err := put(t, c[0], "dir/f", "f", overwrite)
	defer must(c[0].Open(ctx, "dir/f")).Close()
	if err := errors.Join(err, c[0].Remove(ctx, "dir"), failsWith(reads(t, c[1], "dir/f", ""), fs.ErrNotExist)); err != nil {
		t.Error(err)
	}
}

// The rest need to stop the model at a chosen moment.

func TestAStaleFileHasChanged(t *testing.T) {
	server := storagetest.NewNFS()
	a, b := server.Mount(), server.Mount()
	err := put(t, a, "f", "old", overwrite)
	r := must(b.Open(t.Context(), "f"))
	defer r.Close()
	if err := errors.Join(err, put(t, a, "f", "new", overwrite), failsWith(r.ReadAt(t.Context(), make([]byte, 3), 0), storage.ErrChanged)); err != nil {
		t.Error(err)
	}
}

func TestAFileIsThereWhileItIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := storagetest.NewNFS()
		a, b := server.Mount(), server.Mount()
		err, rival := put(t, a, "f", "old", overwrite), make(chan error, 1)
		server.Midway = func() error {
			go func() { rival <- put(t, b, "f", "rival", storage.Condition{}) }()
			synctest.Wait()
			if entries := must(b.List(t.Context(), "")); entries[len(entries)-1].Name != "f" {
				t.Errorf("the folder has %v", entries)
			}
			return errors.Join(reads(t, b, "f", "old"), failsWith(reads(t, server.MountUnaware(), "f", ""), fs.ErrNotExist))
		}
		if err := errors.Join(err, put(t, a, "f", "new", overwrite), failsWith(<-rival, fs.ErrExist), reads(t, b, "f", "new")); err != nil {
			t.Error(err)
		}
	})
}

func TestAReplacementThatStopsHalfWayLosesNothing(t *testing.T) {
	for name, next := range map[string]func(*testing.T, storage.Store) error{
		"Create": func(t *testing.T, s storage.Store) error {
			return errors.Join(failsWith(put(t, s, "f", "", storage.Condition{}), fs.ErrExist), reads(t, s, "f", "old"))
		},
		"Remove": func(t *testing.T, s storage.Store) error {
			return errors.Join(s.Remove(t.Context(), "f"), failsWith(reads(t, s, "f", ""), fs.ErrNotExist))
		},
		"Edit": func(t *testing.T, s storage.Store) error {
			return errors.Join(must(s.(storage.Editor).Join(t.Context(), "f")).Close(), reads(t, s, "f", "old"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := storagetest.NewNFS()
				a, b, crash := server.Mount(), server.Mount(), errors.New("the host is down")
				err := put(t, a, "f", "old", overwrite)
				server.Midway = func() error { return errors.Join(crash, err) }
				err = errors.Join(failsWith(put(t, a, "f", "new", overwrite), crash), reads(t, server.MountUnaware(), "f", "old"))
				server.Midway = func() error { // the host does nothing more until the others are done
					err = errors.Join(err, reads(t, b, "f", "old"), next(t, b))
					return crash
				}
				if ended := put(t, a, "f", "new", overwrite); err != nil || !errors.Is(ended, crash) {
					t.Error(err, ended)
				}
			})
		})
	}
}
