package sparse_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/sparse"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// state is an array's cells in any order, or "none" if there is no array.
func state(t *testing.T, loc string, store storage.Store) (string, error) {
	var rows []string
	_, err := each(t, loc, sparse.Select{}, &ndslab.Options{Store: store}, func(b arrow.RecordBatch) {
		for row := range int(b.NumRows()) {
			rows = append(rows, b.Column(0).ValueStr(row)+b.Column(1).ValueStr(row))
		}
	})
	if errors.Is(err, fs.ErrNotExist) {
		return "none", nil
	}
	slices.Sort(rows)
	return strings.Join(rows, " "), err
}

// Each write is cut short at each of its calls, by a fault and by a crash.
func TestWritesAreWholeOrAbsent(t *testing.T) {
	start, ctx := storagetest.NewDisk(), t.Context()
	spec := sparse.Spec{Dims: []string{"x"}, Schema: sparse.Schema{Duplicates: true}}
	x, opts := ints("x", 2, same), &ndslab.Options{Store: start}
	ingest(t, "a.tdb", spec, at(opts, 1), x, col{"e", category, `["a", null]`})
	ingest(t, "a.tdb", appending, at(opts, 2), x, col{"e", category, `["a", "a"]`})
	const old = "0a 0a 1(null) 1a"
	adding := func(loc string, spec sparse.Spec, overwrite bool) func(*ndslab.Options) error {
		return func(o *ndslab.Options) error {
			o.Overwrite = overwrite
			_, err := sparse.Ingest(ctx, loc, tableOf(x, col{"e", category, `["b", "a"]`}), spec, o)
			return err
		}
	}
	deleting := func(where string) func(*ndslab.Options) error {
		return func(o *ndslab.Options) error { _, err := sparse.Delete(ctx, "a.tdb", where, o); return err }
	}
	for name, c := range map[string]struct {
		loc, before, after string
		write              func(*ndslab.Options) error
	}{
		"create":      {"b.tdb", "none", "0b 1a", adding("b.tdb", spec, false)},
		"replace":     {"a.tdb", old, "0b 1a", adding("a.tdb", spec, true)},
		"append":      {"a.tdb", old, "0a 0a 0b 1(null) 1a 1a", adding("a.tdb", appending, false)},
		"delete":      {"a.tdb", old, "1(null) 1a", deleting("x == 0")},
		"mark":        {"a.tdb", old, "1(null)", deleting("e == 'a'")},
		"consolidate": {"a.tdb", old, old, func(o *ndslab.Options) error { return ndslab.Consolidate(ctx, "a.tdb", o) }},
		"copy": {"b.tdb", "none", old, func(o *ndslab.Options) error {
			_, err := ndslab.Copy(ctx, "a.tdb", "b.tdb", ndslab.CopySpec{}, o)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sweep := storagetest.Sweep{
				Start: start, Seeds: 2,
				Write: func(d *storagetest.Disk) error { return c.write(&ndslab.Options{Store: d, Workers: 1}) },
				Check: func(d *storagetest.Disk, done bool) error {
					got, err := state(t, c.loc, d)
					if err == nil && got != c.after && (done || got != c.before) {
						err = fmt.Errorf("the cells are %q", got)
					}
					return err
				},
			}
			for kind, run := range map[string]func() (int, error){"crashes": sweep.Crashes, "faults": sweep.Faults} {
				n, err := run()
				if t.Logf("%d %s", n, kind); err != nil {
					t.Errorf("%s: %v", kind, err)
				}
			}
		})
	}
}

func TestVerifyNamesTheDamagedTile(t *testing.T) {
	opts, ctx := inMemory(), t.Context()
	spec := tiled(10, "x")
	spec.Codec = "md5"
	ingest(t, "a.tdb", spec, at(opts, 1), ints("x", 0, same), ints("v", 0, same)) // so that older versions can be added below
	ingest(t, "a.tdb", appending, opts, ints("x", 30, same), ints("v", 30, same))
	file := "a.tdb/__fragments/" + must(opts.Store.List(ctx, "a.tdb/__fragments"))[0].Name + "/a0.tdb"
	data := must(storage.ReadFile(ctx, opts.Store, file, 1<<20))
	data[len(data)/2] ^= 1
	if err := storage.WriteFile(ctx, opts.Store, file, data, storage.Condition{Overwrite: true}); err != nil {
		t.Fatal(err)
	}
	var found []error
	for d, err := range ndslab.Verify(ctx, "a.tdb", opts) {
		found = append(found, must(d, err).Err)
	}
	if len(found) != 1 || !errors.Is(found[0], ndslab.ErrCorrupt) || !strings.Contains(found[0].Error(), "x=10:19") || !strings.Contains(found[0].Error(), `tile 1 of "v"`) {
		t.Errorf("got %v", found)
	}
	if _, err := each(t, "a.tdb", sparse.Select{}, opts, func(arrow.RecordBatch) {}); !errors.Is(err, ndslab.ErrCorrupt) {
		t.Errorf("a query gives %v", err)
	}
	wantRows(t, "a.tdb", sparse.Select{Where: "x == 25"}, opts, "25 25")

	// What is salvaged never includes the older versions of lost cells, whichever way the newest are found.
	for i := range 40 {
		ingest(t, "a.tdb", appending, at(opts, i+1), ints("x", 30, same), ints("v", 30, func(int) int { return -1 }))
	}
	for _, memory := range []int64{0, 512 << 10} {
		to := with(opts, func(o *ndslab.Options) { o.Overwrite, o.Memory = true, memory })
		if _, err := ndslab.Copy(ctx, "a.tdb", "b.tdb", ndslab.CopySpec{}, to); !errors.Is(err, ndslab.ErrCorrupt) {
			t.Errorf("a copy gives %v", err)
		}
		if lost := must(ndslab.Copy(ctx, "a.tdb", "b.tdb", ndslab.CopySpec{Salvage: true}, to)); len(lost) != 1 {
			t.Errorf("lost %v", lost)
		}
		wantRows(t, "b.tdb", sparse.Select{Where: "8 < x < 21"}, opts, "9 9;20 20")
	}
}

// FuzzDamagedFile changes one file of an array that has every kind. No read may panic, hang or pass its budget.
func FuzzDamagedFile(f *testing.F) {
	disk := storagetest.NewDisk()
	opts := &ndslab.Options{Store: disk}
	cols := []col{ints("x", 3, same), {"s", text, `["a", "", "c"]`}, {"e", category, `["a", null, "b"]`}}
	ingest(f, "a.tdb", sparse.Spec{Dims: []string{"x", "s"}, Schema: sparse.Schema{Capacity: 2}, Codec: "none"}, opts, cols...)
	must(sparse.Delete(f.Context(), "a.tdb", "e == 'b'", opts))
	ingest(f, "a.tdb", appending, opts, cols...)
	var files []string
	for dirs := []string{"a.tdb"}; len(dirs) > 0; dirs = dirs[1:] {
		for _, entry := range must(disk.List(f.Context(), dirs[0])) {
			if name := dirs[0] + "/" + entry.Name; entry.Dir {
				dirs = append(dirs, name)
			} else {
				f.Add(uint(len(files)), uint(30), []byte{0xff})
				files = append(files, name)
			}
		}
	}
	f.Fuzz(func(t *testing.T, file, fromEnd uint, patch []byte) {
		opts, name := &ndslab.Options{Store: disk.Clone(), Memory: 8 << 20}, files[file%uint(len(files))]
		data := append(must(storage.ReadFile(t.Context(), opts.Store, name, 1<<20)), 0)
		copy(data[uint(len(data)-1)-fromEnd%uint(len(data)):], patch)
		if err := storage.WriteFile(t.Context(), opts.Store, name, data[:len(data)-1], storage.Condition{Overwrite: true}); err != nil {
			t.Fatal(err)
		}
		_, err := each(t, "a.tdb", sparse.Select{Where: "e != 'a' or x > 0", Order: sparse.Global}, opts, func(b arrow.RecordBatch) { _ = fmt.Sprint(b) })
		for d, verifyErr := range ndslab.Verify(t.Context(), "a.tdb", opts) {
			err = errors.Join(err, d.Err, verifyErr)
		}
		if err != nil && strings.Contains(err.Error(), "internal error") {
			t.Error(err)
		}
	})
}
