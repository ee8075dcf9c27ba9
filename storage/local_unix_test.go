//go:build unix

package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var local = storage.Local()

func holds(t *testing.T, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(name); string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func hasMode(t *testing.T, name string, want fs.FileMode) {
	t.Helper()
	info, err := os.Lstat(name)
	if check(t, err, nil); info.Mode() != want {
		t.Errorf("%s has mode %v, want %v", name, info.Mode(), want)
	}
}

func TestOverwriteKeepsLinkAndMode(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, storage.WriteFile(t.Context(), local, "real/file", []byte("old"), storage.Condition{}), nil)
	check(t, errors.Join(os.Chmod("real/file", 0o600), os.Symlink("real/file", "link"), os.Symlink("real/none", "dangling")), nil)
	w, err := local.Create(t.Context(), "link")
	check(t, err, nil)
	hasMode(t, w.(storage.Draft).DraftName(), 0o600)
	check(t, errors.Join(os.Chmod("real/file", 0o660), w.WriteAt(t.Context(), []byte("new"), 0), w.Commit(t.Context(), overwrite)), nil)
	holds(t, "real/file", "new")
	hasMode(t, "real/file", 0o660)

	check(t, storage.WriteFile(t.Context(), local, "dangling", nil, storage.Condition{}), fs.ErrExist)
	check(t, storage.WriteFile(t.Context(), local, "dangling", []byte("made"), overwrite), nil)
	holds(t, "real/none", "made")

	check(t, errors.Join(os.Chmod("real", 0o700), os.Symlink("real", "folder")), nil)
	check(t, storage.WriteFile(t.Context(), local, "draft/other", []byte("x"), storage.Condition{}), nil)
	check(t, local.Rename(t.Context(), "draft", "folder", true), nil)
	holds(t, "real/other", "x")
	hasMode(t, "real", fs.ModeDir|0o700)

	check(t, local.Remove(t.Context(), "folder/"), nil)
	holds(t, "real/other", "x")
}

func TestPipeIsRefused(t *testing.T) {
	name := t.TempDir() + "/pipe"
	check(t, syscall.Mkfifo(name, 0o600), nil)
	_, opened := local.Open(t.Context(), name)
	_, listed := local.List(t.Context(), name)
	replaced := storage.WriteFile(t.Context(), local, name, nil, overwrite)
	if listed == nil || !strings.Contains(fmt.Sprint(opened), "is a pipe") || !strings.Contains(fmt.Sprint(replaced), "is a pipe") {
		t.Errorf("got %v, %v and %v", opened, listed, replaced)
	}
}

func TestWithin(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	check(t, storage.WriteFile(t.Context(), local, "a/b/file", nil, storage.Condition{}), nil)
	check(t, errors.Join(os.Symlink("a/b", "link"), os.Symlink("a/later", "dangling"), os.Link("a/b/file", "hard")), nil)
	for names, want := range map[[2]string]bool{
		{"a/b", dir + "/a/"}: true, {"link/new/deep", "a"}: true, {"link/../b", "a/b"}: true, {"dangling/x", "a/later"}: true,
		{"hard", "a/b/file"}: true, {"hard/entry", "link/file"}: true,
		{"a", "a/b"}: false, {"ab", "a"}: false, {"link/..", "link"}: false, {"new", "other"}: false,
	} {
		if got, err := storage.Within(t.Context(), local, names[0], local, names[1]); got != want || err != nil {
			t.Errorf("%q: got %v, %v", names, got, err)
		}
	}
	if same, _ := storage.Within(t.Context(), storage.NewMemory(), "a", storage.NewMemory(), "a"); same {
		t.Error("two stores in memory share a file")
	}
	check(t, os.Symlink("none/../loop", "loop"), nil)
	if name, err := local.Resolve(t.Context(), "loop"); err == nil {
		t.Errorf("a loop leads to %s", name)
	}
}

// libhdf5's readers hold a shared lock, which stops an edit but not a replacement.
func TestBesideLibhdf5Reader(t *testing.T) {
	t.Setenv("HDF5_USE_FILE_LOCKING", "")
	name := t.TempDir() + "/f"
	f, err := os.Create(name)
	check(t, err, nil)
	defer f.Close()
	check(t, syscall.Flock(int(f.Fd()), syscall.LOCK_SH), nil)
	_, err = local.Edit(t.Context(), name)
	check(t, err, storage.ErrLocked)
	check(t, storage.WriteFile(t.Context(), local, name, []byte("new"), overwrite), nil)
}

func TestSwapBetweenProcesses(t *testing.T) {
	const processes, rounds = 4, 50
	if name := os.Getenv("STORAGE_TEST_COUNTER"); name != "" {
		for range rounds {
			check(t, storagetest.Increment(t.Context(), local, name), nil)
		}
		return
	}
	name := t.TempDir() + "/count"
	check(t, storage.WriteFile(t.Context(), local, name, []byte("0"), storage.Condition{}), nil)
	t.Setenv("STORAGE_TEST_COUNTER", name)
	var group errgroup.Group
	for range processes {
		group.Go(exec.Command(os.Args[0], "-test.run=^TestSwapBetweenProcesses$").Run)
	}
	check(t, group.Wait(), nil)
	holds(t, name, fmt.Sprint(processes*rounds))
}

func TestReadAtDoesNotAllocate(t *testing.T) {
	name, p := t.TempDir()+"/f", make([]byte, 100)
	check(t, storage.WriteFile(t.Context(), local, name, p, storage.Condition{}), nil)
	r, err := local.Open(t.Context(), name)
	check(t, err, nil)
	defer r.Close()
	if n := testing.AllocsPerRun(100, func() { err = r.ReadAt(t.Context(), p, 0) }); n != 0 || err != nil {
		t.Errorf("%v allocations, %v", n, err)
	}
}

func TestVacuum(t *testing.T) {
	dir, err := local.Resolve(t.Context(), t.TempDir())
	check(t, err, nil)
	t.Chdir(dir)
	temp := storage.TempName
	old := []string{temp(dir + "/a.zarr"), temp("a.zarr/c/0"), temp("a.zarr/sub")}
	busy, fresh := temp("a.zarr/busy"), temp("a.zarr/c/1")
	kept := []string{"a.zarr/c/0", temp("b.zarr"), temp("outside/x"), busy + "/deep/new", fresh}
	for _, name := range append([]string{old[0], old[1], old[2] + "/x"}, kept...) {
		check(t, storage.WriteFile(t.Context(), local, name, nil, overwrite), nil)
	}
	check(t, os.Symlink("../outside", "a.zarr/link"), nil)
	check(t, filepath.WalkDir(".", func(name string, _ fs.DirEntry, err error) error {
		if name == fresh || name == busy+"/deep/new" {
			return err
		}
		return os.Chtimes(name, time.Time{}, time.Now().Add(-2*time.Hour))
	}), nil)
	removed, err := storage.Vacuum(t.Context(), local, "a.zarr", time.Now().Add(-time.Hour))
	if slices.Sort(old); !slices.Equal(slices.Sorted(slices.Values(removed)), old) || err != nil {
		t.Errorf("removed %q, %v; want %q", removed, err, old)
	}
	for _, name := range kept {
		_, err := os.Stat(name)
		check(t, err, nil)
	}

	// A write that was killed before its folders were made.
	w, err := local.Create(t.Context(), "new/deep/c.h5")
	check(t, err, nil)
	defer w.Abort()
	if removed, err := storage.Vacuum(t.Context(), local, "new/deep/c.h5", time.Now().Add(time.Hour)); len(removed) != 1 {
		t.Errorf("removed %q, %v", removed, err)
	}
}

func BenchmarkWriteFile(b *testing.B) {
	name, block := b.TempDir()+"/f", storagetest.Noise(1<<20)
	const blocks = 128
	b.SetBytes(blocks << 20)
	for b.Loop() {
		w, err := local.Create(b.Context(), name)
		check(b, err, nil)
		for i := range int64(blocks) {
			check(b, w.WriteAt(b.Context(), block, i<<20), nil)
		}
		check(b, w.Commit(b.Context(), overwrite), nil)
	}
}
