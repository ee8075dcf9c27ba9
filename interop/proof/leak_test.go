package proof

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// An open array outlives its calls. If failed ones kept any of its small budget, a later one would wait for ever.
func TestFailedReadsLeaveTheBudgetWhole(t *testing.T) {
	noGoroutinesOutlive(t)
	want := newDice(0, 0).cells(nd.Shape{8, 4096})
	for _, k := range kinds {
		fault, plain := new(storagetest.Fault), &ndslab.Options{Store: storage.NewMemory()}
		check(t, ndslab.Save(ctx, k.at("c", "a"), want.array(false), k.spec(1, 4096), plain))
		store, count := storagetest.Count(storagetest.Intercept(plain.Store, func(c storagetest.Call) error {
			if fault.N == 0 {
				return nil
			}
			return fault.Before(c)
		}))
		a := must(ndslab.OpenArray(ctx, k.at("c", "a"), &ndslab.Options{Store: store, Memory: 1 << 20, Workers: 3}))
		for i := range 200 {
			fault = &storagetest.Fault{N: 1 + i%4, Mode: storagetest.ForGood}
			if _, err := a.Read(ctx, nil); fault.Struck() != nil && !errors.Is(err, storagetest.ErrInjected) {
				t.Fatalf("%s: after %v failed, the read gives %v", k.name, fault.Struck(), err)
			}
		}
		fault = new(storagetest.Fault)
		if got := must(ndslab.Read[int64](ctx, a, nil)); !slices.Equal(got, want.cells) {
			t.Errorf("%s: the cells differ after failed reads", k.name)
		}
		if check(t, a.Close()); count.Open() != 0 {
			t.Errorf("%s: %d files are still open", k.name, count.Open())
		}
	}
}

// scratchFiles is the content of those that this process has open. They have no names.
func scratchFiles(t *testing.T) (contents [][]byte) {
	if runtime.GOOS != "linux" {
		t.Skip("it looks in /proc")
	}
	for _, fd := range must(os.ReadDir("/proc/self/fd")) {
		name := "/proc/self/fd/" + fd.Name()
		if target, _ := os.Readlink(name); strings.Contains(target, "ndslab-scratch") {
			contents = append(contents, must(os.ReadFile(name)))
		}
	}
	return contents
}

// rechunk copies rows to columns, in a budget that needs a scratch file. It calls before ahead of each call on the store.
func rechunk(cells nd.Array, key []byte) func(before func(storagetest.Call) error) error {
	opts := ndslab.Options{Store: storage.NewMemory(), Key: key, Workers: 1, Overwrite: true}
	if err := ndslab.Save(ctx, "rows.tdb", cells, tiledb.spec(1, cells.Shape[1]), &opts); err != nil {
		panic(err)
	}
	return func(before func(storagetest.Call) error) error {
		opts := opts
		opts.Store, opts.Memory = storagetest.Intercept(opts.Store, before), 1<<20
		_, err := ndslab.Copy(ctx, "rows.tdb", "columns.tdb", ndslab.CopySpec{Spec: tiledb.spec(cells.Shape[0], 32)}, &opts)
		return err
	}
}

func TestFailedCopiesLeaveNoScratchFile(t *testing.T) {
	run, spilled := rechunk(newDice(0, 0).cells(nd.Shape{64, 1024}).array(false), nil), false
	for n := 1; ; n += effort(9, 1) {
		fault := &storagetest.Fault{N: n, Mode: storagetest.ForGood}
		err := run(func(c storagetest.Call) error {
			spilled = spilled || c.Op == "Create" && len(scratchFiles(t)) > 0
			return fault.Before(c)
		})
		if len(scratchFiles(t)) > 0 {
			t.Fatalf("a scratch file is open after %v", err)
		} else if fault.Struck() == nil {
			check(t, err)
			break
		}
	}
	if !spilled {
		t.Error("no scratch file was used")
	}
}

// A vacuum with too short an age takes the parts of a write that is still running.
func TestCommitWhosePartsHaveVanishedFails(t *testing.T) {
	want := newDice(0, 0).cells(nd.Shape{6})
	for _, k := range kinds {
		for _, remote := range []bool{false, true} {
			for _, existing := range []bool{false, true} {
				if remote && (k.ext == hdf5.ext || k.ext == npy.ext) || existing && k.ext == npy.ext {
					continue // an upload is not in sight; .npy holds one array
				}
				t.Run(fmt.Sprint(k.name, " remote=", remote, " existing=", existing), func(t *testing.T) {
					opts := &ndslab.Options{Store: storage.NewMemory()}
					if remote {
						opts.Store = newBucket(opts.Store, nil)
					}
					if existing {
						check(t, save("old", 1)(k, opts))
					}
					spec, location := k.spec(2), k.at("c", "a")
					spec.Type = nd.Int64
					w := must(ndslab.Create(ctx, location, want.shape, spec, opts))
					defer w.Abort()
					check(t, w.Write(ctx, nil, want.array(false)))
					removed, _ := ndslab.Vacuum(ctx, k.at("c", ""), 0, opts) // there may be nothing yet
					failed := w.Commit(ctx)
					got, err := read[int64](location, opts)
					if failed == nil && !slices.Equal(got, want.cells) || failed != nil && err == nil {
						t.Errorf("after %q went, the commit gives %v, and the array %v, %v", removed, failed, got, err)
					}
				})
			}
		}
	}
}
