package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var overwrite = storage.Condition{Overwrite: true}

func check(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// lacking answers that some system calls are not there.
func lacking(ops ...string) func(storagetest.Call) error {
	return func(c storagetest.Call) error {
		if slices.Contains(ops, c.Op) {
			return errors.ErrUnsupported
		}
		return nil
	}
}

func TestConformance(t *testing.T) {
	counted, counter := storagetest.Count(storage.NewMemory())
	nfs := storagetest.NewDisk()
	nfs.Before = lacking("RenameNew", "Exchange")
	bare := storagetest.NewDisk()
	bare.Before = lacking("RenameNew", "Exchange", "Link", "Lock")
	for name, subject := range map[string]storagetest.Subject{
		"Local":   {Store: storage.Local(), Dir: filepath.ToSlash(t.TempDir())},
		"Memory":  {Store: storage.NewMemory(), Large: 100_000},
		"Wrapped": {Store: counted, Dir: "/a", Large: 100_000},
		"NFS":     {Store: nfs, Large: 100_000},
		"NoLocks": {Store: storagetest.Remote(bare), Large: 100_000},
	} {
		t.Run(name, func(t *testing.T) { storagetest.Run(t, subject) })
	}
	if counter.Open() != 0 || len(counter.Calls("Edit")) == 0 || nfs.OpenFiles() != 0 {
		t.Errorf("%d and %d files left open, after %d edits", counter.Open(), nfs.OpenFiles(), len(counter.Calls("Edit")))
	}
}

// sweeps are the store's writes, each with the files that it must leave.
func sweeps(t *testing.T) map[string]storagetest.Sweep {
	ctx, old, fresh := t.Context(), storagetest.Noise(3000), storagetest.Noise(9000)
	start := storagetest.NewDisk()
	for _, name := range []string{"dir/a", "dir/b"} {
		check(t, storage.WriteFile(ctx, start, name, old, overwrite), nil)
	}
	type tree = map[string][]byte
	before := tree{"dir/a": old, "dir/b": old}
	sweep := func(after tree, write func(d *storagetest.Disk) error) storagetest.Sweep {
		return storagetest.Sweep{Start: start, Write: write, Seeds: 20, Check: func(d *storagetest.Disk, done bool) error {
			got := tree{}
			for _, name := range []string{"dir/a", "dir/b", "dir/c", "new/deep/c"} {
				if data, err := storage.ReadFile(ctx, d, name, 1<<20); !errors.Is(err, fs.ErrNotExist) {
					got[name] = data
				}
			}
			if maps.EqualFunc(got, after, bytes.Equal) || !done && maps.EqualFunc(got, before, bytes.Equal) {
				return nil
			}
			return fmt.Errorf("the files are neither old nor new: %q", slices.Sorted(maps.Keys(got)))
		}}
	}
	return map[string]storagetest.Sweep{
		"Create": sweep(tree{"dir/a": old, "dir/b": old, "new/deep/c": fresh}, func(d *storagetest.Disk) error {
			return storage.WriteFile(ctx, d, "new/deep/c", fresh, storage.Condition{})
		}),
		"Overwrite": sweep(tree{"dir/a": fresh, "dir/b": old}, func(d *storagetest.Disk) error {
			return storage.WriteFile(ctx, d, "dir/a", fresh, overwrite)
		}),
		"Remove": sweep(tree{}, func(d *storagetest.Disk) error { return d.Remove(ctx, "dir") }),
		"ReplaceFolder": sweep(tree{"dir/c": fresh}, func(d *storagetest.Disk) error {
			draft := storage.TempName("dir")
			err := storage.WriteFile(ctx, d, draft+"/c", fresh, storage.Condition{})
			if err == nil {
				err = d.Rename(ctx, draft, "dir", true)
			}
			if err != nil {
				_ = d.Remove(ctx, draft)
			}
			return err
		}),
	}
}

func TestWritesAreWhole(t *testing.T) {
	for name, sweep := range sweeps(t) {
		states, err := sweep.Crashes()
		check(t, err, nil)
		runs, err := sweep.Faults()
		check(t, err, nil)
		t.Logf("%s: %d crashes, %d faults", name, states, runs)
	}
}

func TestEverySyncIsNeeded(t *testing.T) {
	for _, name := range []string{"Create", "Overwrite"} {
		sweep, syncs := sweeps(t)[name], 1
		for skip := 1; skip <= syncs; skip++ {
			n := 0
			sweep.IgnoreSync = func(storagetest.Call) bool { n++; return n == skip }
			if _, err := sweep.Crashes(); err == nil {
				t.Errorf("%s: the sweep passes without sync %d of %d", name, skip, n)
			}
			syncs = n
		}
	}
}

// One writer's commit must not rest on a folder that another has made but not yet synced.
func TestCommitInUnsyncedFolder(t *testing.T) {
	d := storagetest.NewDisk()
	var crashed *storagetest.Disk
	d.Before = func(c storagetest.Call) error {
		if c.Op == "RenameNew" && c.Name == "a/b/first" {
			check(t, storage.WriteFile(t.Context(), d, "a/b/second", []byte("2"), storage.Condition{}), nil)
			crashed = d.Crash(0)
		}
		return nil
	}
	check(t, storage.WriteFile(t.Context(), d, "a/b/first", []byte("1"), storage.Condition{}), nil)
	_, err := crashed.Stat(t.Context(), "a/b/second")
	check(t, err, nil)
}

func TestCommitOfVanishedDraft(t *testing.T) {
	s := storage.NewMemory()
	w, err := s.Create(t.Context(), "a/file")
	check(t, err, nil)
	check(t, s.Remove(t.Context(), w.(storage.Draft).DraftName()), nil)
	err = w.Commit(t.Context(), overwrite)
	if left, _ := s.List(t.Context(), ""); err == nil || len(left) > 0 {
		t.Errorf("the commit gave %v and left %v", err, left)
	}
}

func TestEditHeedsLockSetting(t *testing.T) {
	for _, c := range []struct {
		setting        string
		locked, noLock error
	}{
		{"", storage.ErrLocked, nil}, {"BEST_EFFORT", storage.ErrLocked, nil},
		{"TRUE", storage.ErrLocked, errors.ErrUnsupported}, {"FALSE", nil, nil}, {"0", nil, nil},
	} {
		d := storagetest.NewDisk()
		check(t, storage.WriteFile(t.Context(), d, "f", nil, overwrite), nil)
		t.Setenv("HDF5_USE_FILE_LOCKING", "")
		_, err := d.Edit(t.Context(), "f")
		check(t, err, nil)
		t.Setenv("HDF5_USE_FILE_LOCKING", c.setting)
		_, err = d.Edit(t.Context(), "f")
		check(t, err, c.locked)
		d.Before = lacking("Lock")
		_, err = d.Edit(t.Context(), "f")
		check(t, err, c.noLock)
	}
}
