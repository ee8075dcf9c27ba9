package zarr_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var sharded = ndslab.Spec{Chunks: nd.Shape{2}, Shards: nd.Shape{16}, Codec: "crc32c"}

// eachStore runs a test on a disk and on an object store.
func eachStore(t *testing.T, test func(t *testing.T, s storage.Store)) {
	t.Run("disk", func(t *testing.T) { test(t, storage.NewMemory()) })
	t.Run("objects", func(t *testing.T) { test(t, storagetest.Remote(storage.NewMemory())) })
}

func save(s storage.Store, location string, spec ndslab.Spec, cells ...int64) error {
	return ndslab.Save(ctx, location, nd.From(cells), spec, on(s))
}

// editing starts an edit that sets cells from an index on, or appends them if that is negative.
func editing(s storage.Store, location string, at int64, cells ...int64) (*ndslab.Writer, error) {
	w, err := ndslab.Edit(ctx, location, on(s))
	if err != nil {
		return nil, err
	}
	if at < 0 {
		err = w.Append(ctx, nd.From(cells))
	} else {
		err = w.Write(ctx, nd.Selection{nd.Between(at, at+int64(len(cells)))}, nd.From(cells))
	}
	if err != nil {
		w.Abort()
	}
	return w, err
}

func edit(s storage.Store, location string, at int64, cells ...int64) error {
	w, err := editing(s, location, at, cells...)
	if err != nil {
		return err
	}
	return w.Commit(ctx)
}

func count(n int) []int64 {
	cells := make([]int64, n)
	for i := range cells {
		cells[i] = int64(i)
	}
	return cells
}

func TestAFileOfANewArrayCanChangeAfterItIsStored(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		spec, cells := sharded, count(1600)
		spec.Type = nd.Int64
		w := must(ndslab.Create(ctx, "a.zarr", nd.Shape{1600}, spec, on(s)))
		check(t, w.Write(ctx, nd.Shape{1600}.All(), nd.From(cells)))
		for at := int64(3); at < 1600; at += 37 {
			cells[at] = -at
			check(t, w.Write(ctx, nd.Selection{nd.Between(at, at+1)}, nd.From(cells[at:at+1])))
		}
		check(t, w.Commit(ctx))
		want(t, s, "a.zarr", cells...)
	})
}

func TestSmallFilesCanChangeBeforeTheyAreSynced(t *testing.T) {
	s, cells := storage.NewMemory(), count(1400)
	w := must(ndslab.Create(ctx, "a.zarr", nd.Shape{1400}, ndslab.Spec{Type: nd.Int64, Chunks: nd.Shape{2}}, on(s)))
	check(t, w.Write(ctx, nd.Shape{1400}.All(), nd.From(cells)))
	clear(cells[1300:1390]) // whose files go
	cells[1391] = -1
	check(t, w.Write(ctx, nd.Selection{nd.Between(1300, 1392)}, nd.From(cells[1300:1392])))
	check(t, w.Resize(ctx, nd.Shape{1395}))
	check(t, w.Commit(ctx))
	want(t, s, "a.zarr", cells[:1395]...)
}

func TestAFailedStepLeavesNoFilesToSync(t *testing.T) {
	s, spec := storage.NewMemory(), ndslab.Spec{Type: nd.Int8, Chunks: nd.Shape{2}}
	tx := must(ndslab.Begin(ctx, "a.zarr", on(s)))
	check(t, tx.Save(ctx, "x", nd.From(count(9)), ndslab.Spec{Chunks: spec.Chunks}))
	if err := tx.Save(ctx, "y", nd.From(count(130)), spec); !errors.Is(err, nd.ErrConvert) {
		t.Fatal(err)
	}
	check(t, tx.Commit(ctx))
	want(t, s, "a.zarr/x", count(9)...)
}

func TestNoSpoolGoesAlongWithARenamedFolder(t *testing.T) {
	s, spec := storage.NewMemory(), ndslab.Spec{Type: nd.Int64, Chunks: nd.Shape{4}}
	check(t, save(s, "a.zarr/g/x", spec, count(6)...))
	check(t, save(s, "a.zarr/y", spec, count(6)...))
	tx := must(ndslab.Begin(ctx, "a.zarr", on(s)))
	w := must(tx.Create(ctx, "new", nd.Shape{40}, ndslab.Spec{Type: nd.Int64, Chunks: spec.Chunks, Shards: nd.Shape{16}}))
	check(t, w.Write(ctx, nd.Shape{40}.All(), nd.From(count(40))))
	check(t, w.Resize(ctx, nd.Shape{20}))
	check(t, w.Write(ctx, nd.Shape{20}.All(), nd.From(count(20))))
	for _, name := range []string{"g/x", "y"} {
		check(t, must(tx.Edit(ctx, name)).Append(ctx, nd.From([]int64{6})))
	}
	check(t, tx.Move(ctx, "g", "h", false))
	check(t, tx.Commit(ctx))
	want(t, s, "a.zarr/new", count(20)...)
	want(t, s, "a.zarr/h/x", count(7)...)
	want(t, s, "a.zarr/y", count(7)...)
	if left := must(storagetest.Leftovers(ctx, s, "")); len(left) > 0 {
		t.Error(left)
	}
}

func TestWritersShareAShard(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		check(t, must(ndslab.Create(ctx, "a.zarr", nd.Shape{16}, ndslab.Spec{Type: nd.Int64, Chunks: sharded.Chunks, Shards: sharded.Shards}, on(s))).Commit(ctx))
		var writers errgroup.Group
		for at := int64(0); at < 16; at += 2 {
			writers.Go(func() error { return edit(s, "a.zarr", at, at, at+1) })
		}
		check(t, writers.Wait())
		want(t, s, "a.zarr", count(16)...)
	})
}

// A writer that changes part of a chunk may fail, but is never silently undone.
func TestWritersShareAChunk(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		for i, spec := range []ndslab.Spec{{}, {Chunks: nd.Shape{8}, Shards: nd.Shape{16}}} {
			location := fmt.Sprint(i, ".zarr")
			check(t, save(s, location, spec, make([]int64, 16)...))
			var writers errgroup.Group
			for at := range int64(16) {
				writers.Go(func() error {
					for {
						if err := edit(s, location, at, at); !errors.Is(err, storage.ErrChanged) {
							return err
						}
					}
				})
			}
			check(t, writers.Wait())
			want(t, s, location, count(16)...)
		}
	})
}

func TestAppendsDoNotMix(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		check(t, save(s, "a.zarr", sharded, 1, 1, 1))
		first, second := must(editing(s, "a.zarr", -1, 2, 2, 2)), must(editing(s, "a.zarr", -1, 3, 3, 3))
		last := must(editing(s, "a.zarr", 2, 9))
		want(t, s, "a.zarr", 1, 1, 1)
		check(t, first.Commit(ctx))
		for _, late := range []*ndslab.Writer{second, last} {
			if err := late.Commit(ctx); !errors.Is(err, storage.ErrChanged) {
				t.Errorf("a late writer got %v", err)
			}
		}
		want(t, s, "a.zarr", 1, 1, 1, 2, 2, 2)
	})
}

func TestWritersShareANewGroup(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		spec := ndslab.Spec{Type: nd.Int64, Settings: map[string]string{"consolidated": "true"}}
		var txs []*ndslab.Tx
		for range 4 {
			txs = append(txs, must(ndslab.Begin(ctx, "a.zarr", on(s))))
		}
		var writers errgroup.Group
		for i, tx := range txs {
			check(t, tx.Save(ctx, fmt.Sprint("g/", i), nd.From([]int64{int64(i)}), spec))
		}
		for _, tx := range txs {
			writers.Go(func() error { return tx.Commit(ctx) })
		}
		check(t, writers.Wait())
		if got := must(paths(unlisted{s}, "a.zarr")); !slices.Equal(got, []string{"/g", "/g/0", "/g/1", "/g/2", "/g/3"}) {
			t.Errorf("the consolidated metadata lists %q", got)
		}
		want(t, s, "a.zarr/g/3", 3)
		if left := must(storagetest.Leftovers(ctx, s, "")); len(left) > 0 {
			t.Errorf("left behind: %q", left)
		}
	})
}

func TestLeftoversAreNotAdopted(t *testing.T) {
	s := storagetest.Remote(storage.NewMemory())
	spec := ndslab.Spec{Type: nd.Int64, Chunks: nd.Shape{2}}
	stalled := must(ndslab.Create(ctx, "a.zarr", nd.Shape{4}, spec, on(s)))
	check(t, stalled.Write(ctx, nil, nd.From([]int64{7, 7, 7, 7})))
	w := must(ndslab.Create(ctx, "a.zarr", nd.Shape{4}, spec, on(s)))
	check(t, w.Write(ctx, nd.Selection{nd.Between(0, 2)}, nd.From([]int64{1, 2})))
	check(t, w.Commit(ctx))
	if err := stalled.Commit(ctx); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("the stalled writer got %v", err)
	}
	want(t, s, "a.zarr", 1, 2, 0, 0)
}

func TestVacuumClearsWhatWasBuiltInPlace(t *testing.T) {
	s := storagetest.Remote(storage.NewMemory())
	check(t, save(s, "a.zarr/kept", ndslab.Spec{}, 1))
	stalled := must(ndslab.Create(ctx, "a.zarr/b", nd.Shape{1}, ndslab.Spec{Type: nd.Int64}, on(s)))
	check(t, stalled.Write(ctx, nil, nd.From([]int64{7})))
	if removed := must(ndslab.Vacuum(ctx, "a.zarr", time.Hour, on(s))); len(removed) > 0 {
		t.Errorf("removed %q too soon", removed)
	}
	must(ndslab.Vacuum(ctx, "a.zarr", 0, on(s)))
	if left, _ := s.List(ctx, "a.zarr/b"); len(left) > 0 || stalled.Commit(ctx) == nil {
		t.Errorf("left %v", left)
	}
	want(t, s, "a.zarr/kept", 1)
}

func TestNothingElseIsReplaced(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		check(t, save(s, "a.zarr/x", ndslab.Spec{}, 1))
		check(t, storage.WriteFile(ctx, s, "b.zarr/notes.txt", nil, storage.Condition{}))
		if err := save(s, "a.zarr/x", ndslab.Spec{}, 2); !errors.Is(err, fs.ErrExist) {
			t.Errorf("without overwrite: %v", err)
		}
		for _, location := range []string{"b.zarr", "a.zarr/x/y"} {
			if ndslab.Save(ctx, location, nd.Scalar(true), ndslab.Spec{}, &ndslab.Options{Store: s, Overwrite: true}) == nil {
				t.Errorf("%s was written", location)
			}
		}
		must(s.Stat(ctx, "b.zarr/notes.txt"))
		want(t, s, "a.zarr/x", 1)
	})
}

func TestCommitFailsIfItsPartsVanished(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		w := must(ndslab.Create(ctx, "a.zarr", nd.Shape{2}, ndslab.Spec{Type: nd.Int64}, on(s)))
		check(t, s.Remove(ctx, must(s.List(ctx, ""))[0].Name))
		check(t, w.Write(ctx, nil, nd.From([]int64{1, 2})))
		if err := w.Commit(ctx); !errors.Is(err, storage.ErrChanged) {
			t.Errorf("got %v", err)
		}
	})
}

// Rows that cross many shards, written twice over, need neither a file for each
// shard nor dead bytes in any.
func TestManyUnfinishedShards(t *testing.T) {
	const shards = 100
	s, counter := storagetest.Count(storage.NewMemory())
	spec := ndslab.Spec{Type: nd.Int64, Chunks: nd.Shape{1, 1}, Shards: nd.Shape{3, 1}, Codec: "none"}
	w := must(ndslab.Create(ctx, "a.zarr", nd.Shape{3, shards}, spec, on(s)))
	for _, row := range []int64{0, 1, 0, 2, 1} {
		check(t, w.Write(ctx, nd.Selection{nd.Between(row, row+1), nd.Between(0, shards)}, nd.From(count(3 * shards)[row*shards:][:shards])))
		if open := counter.Open(); open >= shards {
			t.Errorf("%d files are open", open)
		}
	}
	check(t, w.Commit(ctx))
	want(t, s, "a.zarr", count(3*shards)...)
	if size := must(must(ndslab.OpenArray(ctx, "a.zarr", on(s))).StoredSize(ctx)); size != shards*(3*8+3*16+4) {
		t.Errorf("the shards take %d bytes", size)
	}
}

func TestVersionFollowsEdits(t *testing.T) {
	eachStore(t, func(t *testing.T, s storage.Store) {
		version := func() string { return must(must(ndslab.OpenArray(ctx, "a.zarr", on(s))).Version(ctx)) }
		check(t, save(s, "a.zarr", sharded, 1, 2, 3))
		before, again := version(), version()
		check(t, edit(s, "a.zarr", 0, 5))
		if before != again || version() == before {
			t.Errorf("versions %s, %s and %s", before, again, version())
		}
	})
}

// TestSweeps cuts the power at, and fails, every system call of each kind of write.
func TestSweeps(t *testing.T) {
	two, version2 := ndslab.Spec{Chunks: nd.Shape{2}}, ndslab.Spec{Settings: map[string]string{"version": "2"}, Dims: []string{"x"}}
	start := storagetest.NewDisk()
	check(t, save(start, "a.zarr/x", ndslab.Spec{Chunks: nd.Shape{1}, Shards: nd.Shape{2}, Settings: map[string]string{"consolidated": "true"}}, 1, 2, 3))
	for _, c := range []struct {
		name, location string
		objects        bool
		write          func(s storage.Store) error
		states         []string // the last is the new one
	}{
		{"create", "b.zarr/g/y", false, func(s storage.Store) error { return save(s, "b.zarr/g/y", two, 4, 5, 6) }, []string{"none", "[4 5 6]"}},
		{"create in place", "b.zarr", true, func(s storage.Store) error { return save(s, "b.zarr", version2, 4, 5, 6) }, []string{"none", "[4 5 6]"}},
		{"copy", "b.zarr/x", false, func(s storage.Store) error {
			_, err := ndslab.Copy(ctx, "a.zarr", "b.zarr", ndslab.CopySpec{}, on(s))
			return err
		}, []string{"none", "[1 2 3]"}},
		{"replace", "a.zarr/x", false, func(s storage.Store) error {
			return ndslab.Save(ctx, "a.zarr/x", nd.From([]int64{4, 5, 6}), two, &ndslab.Options{Store: s, Overwrite: true})
		}, []string{"[1 2 3]", "[4 5 6]"}},
		{"edit", "a.zarr/x", false, func(s storage.Store) error { return edit(s, "a.zarr/x", 1, 8, 9) }, []string{"[1 2 3]", "[1 8 3]", "[1 2 9]", "[1 8 9]"}},
		{"append", "a.zarr/x", false, func(s storage.Store) error { return edit(s, "a.zarr/x", -1, 4, 5) }, []string{"[1 2 3]", "[1 2 3 4 5]"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			store := func(d *storagetest.Disk) storage.Store {
				if c.objects {
					return storagetest.Remote(d)
				}
				return d
			}
			sweep := storagetest.Sweep{Start: start, Seeds: 5, Write: func(d *storagetest.Disk) error { return c.write(store(d)) }}
			sweep.Check = func(d *storagetest.Disk, done bool) error {
				got := state(store(d), c.location)
				if !done && got == c.states[0] { // what is left must not block the next attempt
					if err := c.write(store(d)); err != nil {
						return fmt.Errorf("the next attempt: %w", err)
					}
					got, done = state(store(d), c.location), true
				}
				if at := slices.Index(c.states, got); at < 0 || done && at < len(c.states)-1 {
					return fmt.Errorf("it holds %s", got)
				}
				return nil
			}
			states, err := sweep.Crashes()
			check(t, err)
			runs, err := sweep.Faults()
			check(t, err)
			t.Log(states, "crashes and", runs, "faults")
			if c.name != "edit" {
				return
			}
			sweep.IgnoreSync = func(call storagetest.Call) bool { return strings.HasPrefix(call.Op, "Sync") }
			if _, err := sweep.Crashes(); err == nil {
				t.Error("the sweep passes without syncs")
			}
		})
	}
}

func state(s storage.Store, location string) string {
	cells, err := read[int64](s, location)
	switch {
	case err == nil:
		return fmt.Sprint(cells)
	case errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "is not an HDF5"):
		return "none"
	}
	return err.Error()
}
