package hdf5_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// touched is the objects that [everyKindOfChange] changes or makes. The last two come with one link.
var touched = strings.Fields("contiguous scalar compact early single fixed rows both holes many many/d00 many/d01 again sub/a/x sub/y")

func everyKindOfChange(ctx context.Context, tx *ndslab.Tx) error {
	err := errors.Join(
		tx.Save(ctx, "sub/a/x", nd.From([]string{"new"}), ndslab.Spec{}),
		tx.Save(ctx, "sub/y", constant(7, 300), ndslab.Spec{Codec: "none"}),
		tx.Save(ctx, "fixed", nd.From([]int64{4, 5, 6}), ndslab.Spec{}),
		tx.Link(ctx, ndslab.Link{Name: "again", Kind: ndslab.HardLink, Target: "/single"}),
		tx.Link(ctx, ndslab.Link{Name: "many/d00", Kind: ndslab.SoftLink, Target: "/null"}))
	for _, path := range []string{"contiguous", "compact", "early", "rows", "both"} {
		w, failed := tx.Edit(ctx, path)
		if failed != nil {
			return failed
		}
		err = errors.Join(err, w.Write(ctx, nd.Shape{5, 3}.All(), nd.Scalar(int64(-1))))
		if path == "rows" || path == "both" {
			err = errors.Join(err, w.Append(ctx, constant(-2, 3, 5)))
		}
	}
	for _, path := range touched[:10] {
		err = errors.Join(err, tx.SetAttrs(ctx, path, oneAttr("changed", 1)))
	}
	return err
}

func states(store storage.Store) ([]string, error) { return show(store, touched...) }

// sweepOf checks that each object is old or new, and that the next change goes through.
func sweepOf(t testing.TB, start *storagetest.Disk, steps func(context.Context, *ndslab.Tx) error) storagetest.Sweep {
	end := start.Clone()
	check(t, change(end, steps))
	before, after := must(states(start)), must(states(end))
	after[slices.Index(touched, "again")] = "" // it is its target, which may be either
	judge := func(d *storagetest.Disk, done bool) error {
		now, err := states(d)
		for i, text := range now {
			if text != after[i] && after[i] != "" && (done || text != before[i]) {
				return fmt.Errorf("%s is %s", touched[i], text)
			}
		}
		if n := len(now); n > 0 && (now[n-1] == "none") != (now[n-2] == "none") {
			return errors.New("a new subtree is not whole")
		}
		return err
	}
	return storagetest.Sweep{
		Start: start,
		Write: func(d *storagetest.Disk) error { return change(d, steps) },
		Check: func(d *storagetest.Disk, done bool) error {
			if err := judge(d, done); err != nil {
				return err
			}
			if err := ndslab.Save(context.Background(), "f.h5/next", constant(1, 1), ndslab.Spec{}, on(d)); err != nil {
				return err
			}
			return judge(d, done)
		},
	}
}

// crowded has links and attributes enough that a change adds to their heaps in place.
func crowded(t testing.TB) *storagetest.Disk {
	d := diskWith("new.h5")
	check(t, change(d, func(ctx context.Context, tx *ndslab.Tx) (err error) {
		for i := range 12 {
			name := fmt.Sprint(strings.Repeat("long", 200), i)
			err = errors.Join(err, tx.Group(ctx, "many/"+name), tx.SetAttrs(ctx, "many", oneAttr(name, 0)))
		}
		return err
	}))
	return d
}

func TestSweeps(t *testing.T) {
	newFile := func(ctx context.Context, tx *ndslab.Tx) error {
		return errors.Join(tx.Save(ctx, "sub/a/x", nd.From([]string{"new"}), ndslab.Spec{}), tx.Save(ctx, "sub/y", constant(7, 5000), ndslab.Spec{Codec: "none"}))
	}
	for name, sweep := range map[string]storagetest.Sweep{
		"new file":   sweepOf(t, diskWith(""), newFile),
		"old format": sweepOf(t, diskWith("old.h5"), everyKindOfChange),
		"new format": sweepOf(t, crowded(t), everyKindOfChange),
	} {
		t.Run(name, func(t *testing.T) {
			crashes, err := sweep.Crashes()
			check(t, err)
			faults, err := sweep.Faults()
			check(t, err)
			t.Logf("%d crashes, %d faults", crashes, faults)
		})
	}
}

// TestExportCrashes writes out the files that crashes leave, for libhdf5 to open in interop/hdf5write.
func TestExportCrashes(t *testing.T) {
	dir := os.Getenv("NDSLAB_CRASHES")
	if dir == "" {
		t.Skip("NDSLAB_CRASHES names no folder")
	}
	for name, start := range map[string]*storagetest.Disk{"old": diskWith("old.h5"), "new": crowded(t)} {
		sweep := sweepOf(t, start, everyKindOfChange)
		sweep.Check = func(d *storagetest.Disk, done bool) error {
			file := fmt.Sprintf("%s/%s-%08x.h5", dir, name, wire.Checksum(bytesOf(d)))
			if done {
				file = dir + "/" + name + ".after"
			}
			return os.WriteFile(file, bytesOf(d), 0o600)
		}
		_, err := sweep.Crashes()
		check(t, err, os.WriteFile(dir+"/"+name+".before", bytesOf(start), 0o600))
	}
}

// A write that fails once is taken back.
func TestFailedChangeChangesNothing(t *testing.T) {
	start := diskWith("old.h5")
	before := must(states(start))
	for n := 1; ; n++ {
		d, fault := start.Clone(), &storagetest.Fault{N: n, Mode: storagetest.Once}
		d.Before = fault.Before
		err := change(d, everyKindOfChange)
		if d.Before = nil; fault.Struck() == nil {
			return
		}
		if err != nil && !slices.Equal(must(states(d.Crash(0))), before) {
			t.Fatalf("after %v failed, the file has changed", fault.Struck())
		}
	}
}

func TestEachSyncIsNeeded(t *testing.T) {
	sweep, syncs := sweepOf(t, diskWith("old.h5"), everyKindOfChange), 0
	sweep.Seeds = 60 // few of the ways to tear the file show it
	sweep.IgnoreSync = func(storagetest.Call) bool {
		syncs++
		return syncs <= 2 // of what was added, and of the end address
	}
	if _, err := sweep.Crashes(); err == nil {
		t.Error("the sweep passes without the first syncs")
	}
}

// tornDisk has lost power while a header that spans two sectors was being switched.
func tornDisk(t testing.TB) *storagetest.Disk {
	for _, fixture := range []string{"old.h5", "new.h5"} {
		d := diskWith(fixture)
		before := bytesOf(d)
		var last []byte
		d.Before = func(call storagetest.Call) error {
			if call.Op == "WriteAt" { // the last takes the undo record's place
				last = bytesOf(d.Crash(1))
			}
			return nil
		}
		check(t, change(d, everyKindOfChange))
		for at := 2 * wire.Sector; at < len(before) && last != nil; at += wire.Sector {
			if !bytes.Equal(before[at-8:at], last[at-8:at]) && !bytes.Equal(before[at:at+8], last[at:at+8]) {
				copy(last[at:at+32], before[at:])
				d = diskWith("")
				check(t, storage.WriteFile(context.Background(), d, "f.h5", last, storage.Condition{}))
				return d
			}
		}
	}
	t.Fatal("no header that is changed spans two sectors")
	return nil
}

func TestTornSwitch(t *testing.T) {
	d := tornDisk(t)
	torn := bytesOf(d)
	read := must(states(d))
	if !bytes.Equal(bytesOf(d), torn) {
		t.Error("reading changed the file")
	}
	check(t, ndslab.SetAttrs(t.Context(), "f.h5", nil, on(d)))
	if len(bytesOf(d)) >= len(torn) || !slices.Equal(must(states(d)), read) {
		t.Error("the repaired file keeps its undo record, or differs from what was read")
	}
	check(t, storage.WriteFile(t.Context(), d, "f.h5", torn[:len(bytesOf(d))], storage.Condition{Overwrite: true}))
	if now, err := states(d); err == nil && slices.Equal(now, read) {
		t.Error("the file reads as well without its undo record")
	}
}
