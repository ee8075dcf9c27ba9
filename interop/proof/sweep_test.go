package proof

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// trial is one operation in one format on one store.
type trial struct {
	operation
	kind   kind
	remote bool

	start         *storagetest.Disk
	before, after state
	tidy          int // the most files that the two have after a vacuum
	seen          map[[sha256.Size]byte]bool
}

// eachTrial runs a test on all of them at once.
func eachTrial(t *testing.T, test func(t *testing.T, tr *trial)) {
	noGoroutinesOutlive(t)
	for _, op := range operations() {
		for _, k := range op.kinds {
			for _, where := range []string{"disk", "bucket"} {
				tr := &trial{operation: op, kind: k, remote: where == "bucket"}
				if tr.refused() {
					continue
				}
				t.Run(path.Join(op.name, k.name, where), func(t *testing.T) {
					t.Parallel()
					tr.prepare(t)
					test(t, tr)
				})
			}
		}
	}
}

// refused reports what an object store cannot do safely: change a file, or swap a folder.
func (tr *trial) refused() bool {
	if tr.kind.ext == hdf5.ext {
		return tr.remote && !slices.Contains([]string{"create", "copy", "copy tree", "stack"}, tr.name)
	}
	return tr.remote && tr.replaces && tr.kind.ext != npy.ext
}

// on is the options for a disk. The budget is small, so that a leak would stall the write.
func (tr *trial) on(d *storagetest.Disk) *ndslab.Options {
	opts := &ndslab.Options{Store: d, Memory: 4 << 20, Workers: 2}
	if tr.remote { // the sweep then meets requests, and not the system calls beneath them
		opts.Store, d.Before = newBucket(d, d.Before), nil
	}
	return opts
}

func (tr *trial) read(d *storagetest.Disk) (state, error) {
	return readState(tr.kind.at("c", ""), tr.on(d))
}

func (tr *trial) key() string { return strings.TrimPrefix(tr.kind.at("c", tr.path), "c"+tr.kind.ext) }

func (tr *trial) array(s state) object { return s[path.Join("/", tr.key())] }

func (tr *trial) prepare(t *testing.T) {
	tr.start, tr.seen = storagetest.NewDisk(), map[[sha256.Size]byte]bool{}
	for _, s := range tr.setup {
		check(t, s(tr.kind, tr.on(tr.start)))
	}
	end := tr.start.Clone()
	check(t, tr.run(tr.kind, tr.on(end)))
	tr.before, tr.after = must(tr.read(tr.start)), must(tr.read(end))
	if got := strings.Join(tr.array(tr.after).Cells, " "); got != tr.want {
		t.Fatalf("with no fault, the cells are %s", got)
	}
	tr.tidy = max(len(must(tr.vacuum(tr.start.Clone()))), len(must(tr.vacuum(end))))
	if tr.unlists && tr.kind.ext == tiledb.ext { // a folder may outlast its entry, and each entry is a file
		tr.tidy += 2
	}
}

// vacuum returns the files that it leaves.
func (tr *trial) vacuum(d *storagetest.Disk) ([]string, error) {
	opts := tr.on(d)
	if _, err := ndslab.Vacuum(ctx, tr.kind.at("c", ""), 0, opts); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("vacuum: %w", err)
	}
	if left, _ := storagetest.Leftovers(ctx, opts.Store, ""); len(left) > 0 {
		return nil, fmt.Errorf("vacuum leaves %q", left)
	}
	return files(opts.Store, ""), nil
}

func (tr *trial) sweep() storagetest.Sweep {
	return storagetest.Sweep{
		Start: tr.start, Seeds: effort(5, 15), Step: effort(7, 1),
		Write: func(d *storagetest.Disk) error { return tr.run(tr.kind, tr.on(d)) },
		Check: tr.judge,
	}
}

// isNew reports whether a disk differs from all that were judged before.
func (tr *trial) isNew(d *storagetest.Disk, done bool) bool {
	text := fmt.Append(nil, done)
	_ = storagetest.Walk(ctx, d, "", func(name string, info storage.Info) error { // it has no faults now
		if text = append(text, name+"\x00"...); !info.Dir && !strings.Contains(name, ".ndslab") {
			text = append(text, content(d, name)...)
		}
		return nil
	})
	sum := sha256.Sum256(text)
	defer func() { tr.seen[sum] = true }()
	return !tr.seen[sum]
}

// allowed reports whether a write that was interrupted may leave a state.
func (tr *trial) allowed(s state) bool {
	if tr.remote && !s.equal(tr.after) { // the groups above a new object may come first
		s = maps.Clone(s)
		maps.DeleteFunc(s, func(name string, o object) bool {
			_, old := tr.before[name]
			return !old && o.equal(object{Shape: "group"}) && strings.HasPrefix(tr.key(), strings.TrimSuffix(name, "/")+"/")
		})
	}
	if tr.moved != "" && s[tr.moved].equal(tr.before[tr.moved]) { // it has its new name before it loses the old
		rest := maps.Clone(s)
		delete(rest, tr.moved)
		return rest.equal(tr.after) || s.equal(tr.before)
	}
	unit := map[string]int{tiledb.name: 5, zarr.name: 2, zarr2.name: 2, shards.name: 4}[tr.kind.name]
	return s.equal(tr.before) || s.equal(tr.after) || tr.edits && unit > 0 && s.between(tr.before, tr.after, tr.key(), unit)
}

// judge wants an allowed state, which vacuum tidies and does not change, and which does not block a second try.
func (tr *trial) judge(d *storagetest.Disk, done bool) error {
	if !tr.isNew(d, done) {
		return nil
	}
	now, err := tr.read(d)
	if err != nil || done && !now.equal(tr.after) || !tr.allowed(now) {
		return errors.Join(fmt.Errorf("it holds %v", now), err)
	}
	tidied := d.Clone()
	if left, err := tr.vacuum(tidied); err != nil || len(left) > tr.tidy || len(now) == 0 && len(left) > len(files(tr.start, "")) {
		return errors.Join(fmt.Errorf("after vacuum, %v has the files %q", now, left), err)
	}
	if then, err := tr.read(tidied); err != nil || !then.equal(now) {
		return errors.Join(fmt.Errorf("vacuum changes %v to %v", now, then), err)
	}
	if done || tr.moved != "" && len(now) > len(tr.before) || now.equal(tr.after) && !now.equal(tr.before) {
		return nil
	}
	if err := tr.run(tr.kind, tr.on(d)); err != nil {
		return fmt.Errorf("a second try: %w", err)
	}
	if then, err := tr.read(d); err != nil || !then.equal(tr.after) {
		return errors.Join(fmt.Errorf("after a second try it holds %v", then), err)
	}
	return nil
}

func TestFaults(t *testing.T) {
	var total atomic.Int64
	t.Cleanup(func() { t.Log(total.Load(), "faults") })
	eachTrial(t, func(t *testing.T, tr *trial) {
		runs, err := tr.sweep().Faults()
		total.Add(int64(runs))
		check(t, err)
	})
}

func TestCrashes(t *testing.T) {
	var trials, total, distinct atomic.Int64
	t.Cleanup(func() {
		t.Log(total.Load(), "crashes in", trials.Load(), "trials left", distinct.Load(), "distinct states")
	})
	eachTrial(t, func(t *testing.T, tr *trial) {
		sweep := tr.sweep()
		if tr.remote {
			sweep.Seeds = 1 // an object is there or not
		}
		states, err := sweep.Crashes()
		trials.Add(1)
		total.Add(int64(states))
		distinct.Add(int64(len(tr.seen)))
		check(t, err)
	})
}

func TestCrashSweepCatchesAMissingSync(t *testing.T) {
	eachTrial(t, func(t *testing.T, tr *trial) {
		// Losing all of an operation that changes no cell is no fault.
		if tr.remote || tr.before.equal(tr.after) || effort(0, 1) == 0 && tr.name != "create" && tr.name != "edit" {
			return
		}
		for _, op := range []string{"Sync", "SyncDir"} {
			var removed atomic.Bool
			sweep := tr.sweep()
			sweep.IgnoreSync = func(call storagetest.Call) bool {
				removed.CompareAndSwap(false, call.Op == op)
				return call.Op == op
			}
			if _, err := sweep.Crashes(); err == nil && removed.Load() {
				t.Errorf("the sweep passes with no %s", op)
			}
			clear(tr.seen)
		}
	})
}

// TestExportCrashes leaves a sample of crashed disks in $NDSLAB_STATES, for test_proof_crashes.py to give to the peers.
func TestExportCrashes(t *testing.T) {
	folder := os.Getenv("NDSLAB_STATES")
	if folder == "" {
		t.Skip("test_proof_crashes.py runs this")
	}
	eachTrial(t, func(t *testing.T, tr *trial) {
		if tr.remote {
			return
		}
		var disks []*storagetest.Disk
		sweep := tr.sweep()
		sweep.Check = func(d *storagetest.Disk, done bool) error {
			if tr.isNew(d, done) {
				disks = append(disks, d)
			}
			return nil
		}
		must(sweep.Crashes())
		// From the end, since the states around the commit matter most.
		for i, gap, left := len(disks)-1, 1, effort(5, 30); i >= 0 && left > 0; i, gap, left = i-gap, gap+effort(1, 0), left-1 {
			dir := filepath.Join(folder, fmt.Sprint(tr.name, " ", tr.kind.name, " ", i))
			check(t, disks[i].Export(dir))
			check(t, storage.WriteFile(ctx, storage.Local(), dir+"/state.json", must(json.Marshal(map[string]any{
				"container": tr.kind.at("c", ""), "path": tr.key(), "before": tr.array(tr.before).Cells,
				"after": tr.array(tr.after).Cells, "seen": tr.array(must(tr.read(disks[i]))).Cells,
			})), storage.Condition{}))
		}
	})
}
