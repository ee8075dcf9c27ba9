package tiledb_test

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// change is an operation, and what an array holds before it (nil if it is missing) and after.
type change struct {
	name, location string
	before, after  []int64
	setup, run     func(s storage.Store) error
	needsFolders   bool
}

func changes(t *testing.T) []change {
	old, edited := []int64{7, 8, 9}, []int64{1, 2, 2}
	save := func(location string, cells []int64, overwrite bool) func(storage.Store) error {
		return func(s storage.Store) error {
			spec := ndslab.Spec{Chunks: nd.Shape{2}, Attrs: []ndslab.Attr{{Name: "a", Value: nd.Scalar(1.5)}}}
			return ndslab.Save(t.Context(), location, nd.From(cells), spec, &ndslab.Options{Store: s, Overwrite: overwrite})
		}
	}
	overlap := func(s storage.Store) error { return edit(t, on(s), span(0, 2), span(1, 3)) }
	merge := func(s storage.Store) error { return ndslab.Consolidate(t.Context(), "a.tdb", on(s)) }
	all := func(steps ...func(storage.Store) error) func(storage.Store) error {
		return func(s storage.Store) (err error) {
			for i := 0; i < len(steps) && err == nil; i++ {
				err = steps[i](s)
			}
			return err
		}
	}
	first := save("a.tdb", old, false)
	return []change{
		{name: "create", location: "a.tdb", after: old, setup: all(), run: first},
		{name: "nested", location: "g.tdb/x/a", after: old, setup: all(), run: save("g.tdb/x/a", old, false)},
		{name: "add", location: "g.tdb/b", after: edited, setup: save("g.tdb/a", old, false), run: save("g.tdb/b", edited, false)},
		{name: "replace", location: "a.tdb", before: old, after: edited, setup: first, run: save("a.tdb", edited, true), needsFolders: true},
		{name: "edit", location: "a.tdb", before: old, after: edited, setup: first, run: overlap},
		{name: "consolidate", location: "a.tdb", before: edited, after: edited, setup: all(first, overlap), run: merge},
		{name: "vacuum", location: "a.tdb", before: edited, after: edited, setup: all(first, overlap, merge), run: func(s storage.Store) error {
			_, err := ndslab.Vacuum(t.Context(), "a.tdb", time.Hour, on(s))
			return err
		}},
		{name: "append", location: "a.tdb", before: old, after: []int64{7, 8, 9, 1, 2}, setup: first, run: func(s storage.Store) error {
			w, err := ndslab.Edit(t.Context(), "a.tdb", on(s))
			if err != nil {
				return err
			}
			defer w.Abort()
			return errors.Join(w.Append(t.Context(), nd.From([]int64{1, 2})), w.Commit(t.Context()))
		}},
	}
}

// judge wants the old cells or the new, and that leftovers block neither a second try nor vacuum.
func (c change) judge(t *testing.T, s storage.Store, done bool) error {
	got, err := readAll(t, c.location, on(s))
	missing := c.before == nil && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, ndslab.ErrNoObject) || errors.Is(err, errors.ErrUnsupported))
	if !done && (missing || err == nil && slices.Equal(got, c.before)) {
		if err := c.run(s); err != nil {
			return fmt.Errorf("a second try: %w", err)
		}
		if _, err := ndslab.Vacuum(t.Context(), c.location, 0, on(s)); err != nil {
			return err
		}
		got, err = readAll(t, c.location, on(s))
	}
	if err != nil || !slices.Equal(got, c.after) {
		return fmt.Errorf("the array holds %v: %w", got, err)
	}
	return nil
}

func TestSweeps(t *testing.T) {
	for _, c := range changes(t) {
		for name, wrap := range map[string]func(storage.Store) storage.Store{"disk": func(s storage.Store) storage.Store { return s }, "objects": storagetest.Remote} {
			if c.needsFolders && name == "objects" {
				continue
			}
			t.Run(c.name+"/"+name, func(t *testing.T) {
				t.Parallel() // most of the time goes in waiting for the next millisecond
				sweep := storagetest.Sweep{
					Start: storagetest.NewDisk(), Seeds: 3,
					Write: func(d *storagetest.Disk) error { return c.run(wrap(d)) },
					Check: func(d *storagetest.Disk, done bool) error { return c.judge(t, wrap(d), done) },
				}
				check(t, c.setup(wrap(sweep.Start)))
				states, err := sweep.Crashes()
				check(t, err)
				runs := 0
				if name == "disk" {
					runs, err = sweep.Faults()
					check(t, err)
				}
				t.Logf("%d crashed states, %d faults", states, runs)
			})
		}
	}
}
