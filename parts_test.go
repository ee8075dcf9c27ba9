package ndslab_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/codec"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var partLocations = []string{"a.h5/g/x", "a.zarr/g/x", "a.tdb/g/x", "a.zarr", "a.tdb"}

// writeParts writes cells in blocks, each through a Parts of its own, as another process would.
func writeParts(t *testing.T, p *ndslab.Parts, location string, opts *ndslab.Options, cells nd.Array, block nd.Grid) (receipts [][]byte, _ error) {
	t.Helper()
	for box := range block.Touched(cells.Shape.All()) {
		joined := must(ndslab.JoinParts(location, must(p.Ticket()), opts))
		receipt, err := joined.Write(t.Context(), box.Lo, cells.Slice(box.Intersect(cells.Shape.Box()).Selection()))
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

func wantNoLeftovers(t *testing.T, s storage.Store) {
	t.Helper()
	if left := must(storagetest.Leftovers(t.Context(), s, ".")); left != nil {
		t.Errorf("%q are left", left)
	}
}

func TestPartsSurviveRepeats(t *testing.T) {
	cells, other := counting(1, 10, 11), counting(500, 10, 11)
	for _, location := range append(partLocations, "a.npy") {
		t.Run(location, func(t *testing.T) {
			ctx, opts := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
			p := must(ndslab.CreateParts(ctx, location, cells.Shape, nd.Shape{4, 3}, ndslab.Spec{Type: cells.Type}, opts))
			if location != "a.npy" && !slices.Equal(p.Chunks(), nd.Shape{4, 3}) {
				t.Fatalf("chunks are %v", p.Chunks())
			}
			losers := must(writeParts(t, p, location, opts, other, nd.Grid{4, 6}))
			receipts := must(writeParts(t, p, location, opts, cells, nd.Grid{4, 6}))
			for _, wrong := range [][][]byte{nil, receipts[1:], append(receipts[1:], receipts[1]), append(losers[:1:1], receipts...)} {
				if p.Commit(ctx, wrong) == nil {
					t.Fatalf("%d receipts that do not cover the array once were committed", len(wrong))
				}
			}
			if _, err := ndslab.Open(ctx, location, opts); err == nil {
				t.Fatal("the array shows before its commit")
			}
			slices.Reverse(receipts)
			noError(t, p.Commit(ctx, receipts))
			noError(t, p.Commit(ctx, receipts))
			noError(t, p.Commit(ctx, must(writeParts(t, p, location, opts, cells, nd.Grid{4, 6}))))
			noError(t, p.Abort(ctx))
			wantCells(t, load(t, location, opts), cells.Shape, must(nd.Values[int32](cells)))
			wantNoLeftovers(t, opts.Store)
			if _, err := ndslab.CreateParts(ctx, location, cells.Shape, nil, ndslab.Spec{Type: cells.Type}, opts); !errors.Is(err, fs.ErrExist) {
				t.Errorf("a second array of that name: %v", err)
			}
		})
	}
}

// dieWriting writes parts as a worker does that is killed after some calls, and reports whether it got that far.
func dieWriting(disk *storagetest.Disk, life int64, write func()) (killed bool) {
	var calls atomic.Int64
	disk.Before = func(storagetest.Call) error {
		if calls.Add(1) > life {
			return errors.New("killed")
		}
		return nil
	}
	write()
	disk.Before = nil
	return calls.Load() > life
}

func TestCommitClearsWhatAKilledWorkerLeft(t *testing.T) {
	cells, block := counting(1, 4, 3), nd.Grid{2, 3}
	for _, location := range partLocations {
		for life, killed := int64(0), true; killed; life++ {
			disk := storagetest.NewDisk()
			ctx, opts := t.Context(), &ndslab.Options{Store: disk, Workers: 1}
			retry := func(p *ndslab.Parts) bool {
				killed := dieWriting(disk, life, func() { _, _ = writeParts(t, p, location, opts, cells, block) })
				noError(t, p.Commit(ctx, must(writeParts(t, p, location, opts, cells, block))))
				wantCells(t, load(t, location, opts), cells.Shape, must(nd.Values[int32](cells)))
				if left := must(storagetest.Leftovers(ctx, disk, ".")); left != nil {
					t.Fatalf("%s: a worker that died after %d calls left %q", location, life, left)
				}
				return killed
			}
			killed = retry(must(ndslab.CreateParts(ctx, location, cells.Shape, nd.Shape(block), ndslab.Spec{Type: cells.Type}, opts)))
			killed = retry(must(ndslab.EditParts(ctx, location, opts))) || killed
		}
	}
}

func TestPartsEditAndAbort(t *testing.T) {
	old, cells := counting(500, 10, 11), counting(1, 10, 11)
	for _, location := range partLocations {
		t.Run(location, func(t *testing.T) {
			ctx, opts := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
			noError(t, ndslab.Save(ctx, location, old, ndslab.Spec{Chunks: nd.Shape{4, 3}}, opts))
			p := must(ndslab.EditParts(ctx, location, opts))
			if _, err := writeParts(t, p, location, opts, cells, nd.Grid{2, 3}); !errors.Is(err, nd.ErrIndex) {
				t.Errorf("parts that share chunks: %v", err)
			}
			receipts := must(writeParts(t, p, location, opts, cells, nd.Grid{8, 3}))
			noError(t, p.Abort(ctx))
			if p.Commit(ctx, receipts) == nil {
				t.Error("parts that have vanished were committed")
			}
			wantCells(t, load(t, location, opts), old.Shape, must(nd.Values[int32](old)))
			wantNoLeftovers(t, opts.Store)

			p = must(ndslab.EditParts(ctx, location, opts))
			noError(t, p.Commit(ctx, must(writeParts(t, p, location, opts, cells, nd.Grid{8, 3}))))
			wantCells(t, load(t, location, opts), cells.Shape, must(nd.Values[int32](cells)))
		})
	}
}

func TestPartsOfNeighboursAllArrive(t *testing.T) {
	cells := counting(1, 4, 4)
	for _, container := range []string{"a.h5", "a.zarr", "a.tdb"} {
		t.Run(container, func(t *testing.T) {
			ctx, opts := t.Context(), &ndslab.Options{Store: storage.NewMemory()}
			writes := map[string]*ndslab.Parts{}
			for _, name := range []string{"/g/x", "/g/y", "/z"} {
				writes[container+name] = must(ndslab.CreateParts(ctx, container+name, cells.Shape, nd.Shape{2, 2}, ndslab.Spec{Type: cells.Type}, opts))
			}
			for location, p := range writes {
				noError(t, p.Commit(ctx, must(writeParts(t, p, location, opts, cells, nd.Grid{2, 2}))))
			}
			for location := range writes {
				wantCells(t, load(t, location, opts), cells.Shape, must(nd.Values[int32](cells)))
			}
			wantNoLeftovers(t, opts.Store)
		})
	}
}

// tally is a codec that changes nothing, and counts its calls.
type tally struct{}

var tallied atomic.Int64

func (tally) String() string                      { return "tally" }
func (tally) Bound(n int) int                     { return n + 1 }
func (tally) Encode(dst, src []byte) (int, error) { tallied.Add(1); return copy(dst, src), nil }
func (tally) Decode(dst, src []byte) (int, error) { tallied.Add(1); return copy(dst, src), nil }
func (tally) HDF5Filter() (uint16, []uint32)      { return 301, nil }
func (tally) ZarrCodec() (string, any)            { return "tally", struct{}{} }

var errTally = codec.Register(codec.Plugin{
	Name: "tally", New: func([]string, int) (codec.Codec, error) { return tally{}, nil },
	HDF5ID: 301, FromHDF5: func([]uint32, int) (codec.Codec, error) { return tally{}, nil },
	ZarrID: "tally", FromZarr: func(json.RawMessage, int) (codec.Codec, error) { return tally{}, nil },
})

func TestCommitMovesChunksUndecoded(t *testing.T) {
	noError(t, errTally)
	cells := counting(1, 35, 37) // the last chunks pass the edge, and there are more parts than stay open
	for _, location := range []string{"a.h5/x", "a.zarr"} {
		disk := storagetest.NewDisk()
		ctx, opts := t.Context(), &ndslab.Options{Store: disk}
		spec := ndslab.Spec{Type: cells.Type, Chunks: nd.Shape{2, 2}, Codec: "tally", Fill: nd.Scalar[int32](-1)}
		tallied.Store(0)
		p := must(ndslab.CreateParts(ctx, location, cells.Shape, nil, spec, opts))
		receipts := must(writeParts(t, p, location, opts, cells, nd.Grid{2, 2}))
		if n := tallied.Swap(0); n != 18*19 {
			t.Errorf("%s: the parts took %d calls of the codec, for %d chunks", location, n, 18*19)
		}
		noError(t, p.Commit(ctx, receipts))
		if n := tallied.Load(); n != 0 || disk.OpenFiles() != 0 {
			t.Errorf("%s: the commit called the codec %d times, and left %d files open", location, n, disk.OpenFiles())
		}
		wantCells(t, load(t, location, opts), cells.Shape, must(nd.Values[int32](cells)))
	}
}

func TestVacuumFindsAbandonedParts(t *testing.T) {
	cells := counting(1, 4, 4)
	for _, location := range []string{"new/a.h5/x", "new/a.zarr"} {
		for _, store := range []storage.Store{storage.NewMemory(), storagetest.Remote(storage.NewMemory())} {
			ctx, opts := t.Context(), &ndslab.Options{Store: store}
			p := must(ndslab.CreateParts(ctx, location, cells.Shape, nd.Shape{2, 2}, ndslab.Spec{Type: cells.Type}, opts))
			receipts := must(writeParts(t, p, location, opts, cells, nd.Grid{2, 2}))
			time.Sleep(20 * time.Millisecond)
			must(ndslab.Vacuum(ctx, location, 0, opts))
			wantNoLeftovers(t, store)
			if err := p.Commit(ctx, receipts); !errors.Is(err, storage.ErrChanged) {
				t.Errorf("%s: a commit after the vacuum: %v", location, err)
			}
		}
	}
}

func TestSplicingThroughFaultsAndCrashes(t *testing.T) {
	const location = "a.h5/x"
	old, cells, start := counting(500, 4, 3), counting(1, 4, 3), storagetest.NewDisk()
	ctx := t.Context()
	noError(t, ndslab.Save(ctx, location, old, ndslab.Spec{}, &ndslab.Options{Store: start}))
	sweep := storagetest.Sweep{Start: start, Seeds: 2}
	sweep.Write = func(d *storagetest.Disk) error {
		opts := &ndslab.Options{Store: d, Workers: 1, Overwrite: true}
		p, err := ndslab.CreateParts(ctx, location, cells.Shape, nd.Shape{2, 3}, ndslab.Spec{Type: cells.Type}, opts)
		if err != nil {
			return err
		}
		defer p.Abort(ctx) //nolint:errcheck // the sweep looks for leftovers
		receipts, err := writeParts(t, p, location, opts, cells, nd.Grid{2, 3})
		if err != nil {
			return err
		}
		return p.Commit(ctx, receipts)
	}
	sweep.Check = func(d *storagetest.Disk, done bool) error {
		got := load(t, location, &ndslab.Options{Store: d})
		if !slices.Equal(got.Data, cells.Data) && (done || !slices.Equal(got.Data, old.Data)) {
			return errors.New("the array is neither old nor new")
		}
		return nil
	}
	t.Log(must(sweep.Faults()), "faults,", must(sweep.Crashes()), "crashes")
}

func TestPartsOfTwoArraysKeepApart(t *testing.T) {
	for name, key := range map[string][]byte{"g.zarr": nil, "g.tdb": make([]byte, 32)} {
		for _, s := range []storage.Store{storage.NewMemory(), storagetest.Remote(storage.NewMemory())} {
			ctx, opts := t.Context(), &ndslab.Options{Store: s, Key: key}
			spec := ndslab.Spec{Type: nd.Int64, Chunks: nd.Shape{2}}
			write := func(p *ndslab.Parts, cells ...int64) [][]byte {
				return [][]byte{must(p.Write(ctx, []int64{0}, nd.From(cells[:2]))), must(p.Write(ctx, []int64{2}, nd.From(cells[2:])))}
			}
			holds := func(path string, want ...int64) {
				t.Helper()
				a := must(ndslab.OpenArray(ctx, name+path, opts))
				defer a.Close()
				if got := must(ndslab.Read[int64](ctx, a, nil)); !slices.Equal(got, want) {
					t.Errorf("%s%s holds %v, not %v", name, path, got, want)
				}
			}
			// Both are the first in their groups.
			a := must(ndslab.CreateParts(ctx, name+"/x/a", nd.Shape{3}, nil, spec, opts))
			b := must(ndslab.CreateParts(ctx, name+"/x/b", nd.Shape{3}, nil, spec, opts))
			write(a, 9, 9, 9)
			own, other := write(a, 1, 2, 3), write(b, 4, 5, 6)
			if err := a.Commit(ctx, other); err == nil {
				t.Errorf("%s took another array's receipts", name)
			}
			noError(t, errors.Join(a.Commit(ctx, own), a.Commit(ctx, own), b.Commit(ctx, other)))
			holds("/x/b", 4, 5, 6)

			dropped := must(ndslab.EditParts(ctx, name+"/x/a", opts))
			lost := write(dropped, 7, 8, 9)
			noError(t, dropped.Abort(ctx))
			if err := dropped.Commit(ctx, lost); !errors.Is(err, storage.ErrChanged) {
				t.Errorf("%s: committing what was aborted gave %v", name, err)
			}
			holds("/x/a", 1, 2, 3)
			if removed, err := ndslab.Vacuum(ctx, name, 0, opts); err != nil || removed != nil {
				t.Errorf("left behind: %q, %v", removed, err)
			}
		}
	}
}

// storeGroup writes a group of two arrays with one commit.
func storeGroup(t *testing.T, location string, opts *ndslab.Options, cells nd.Array) error {
	t.Helper()
	var members []*ndslab.Parts
	var receipts [][]byte
	for _, name := range []string{"x", "y"} {
		p, err := ndslab.CreateMemberParts(t.Context(), location, name, cells.Shape, nd.Shape{2, 3}, ndslab.Spec{Type: cells.Type}, opts)
		if err != nil {
			return err
		}
		defer p.Abort(t.Context()) //nolint:errcheck // the sweep looks for leftovers
		own, err := writeParts(t, p, location, opts, cells, nd.Grid{2, 3})
		if err != nil {
			return err
		}
		members, receipts = append(members, p), append(receipts, own...)
	}
	return ndslab.CommitParts(t.Context(), members, nil, receipts)
}

func TestGroupOfPartsThroughFaultsAndCrashes(t *testing.T) {
	old, cells := counting(500, 2, 3), counting(1, 2, 3)
	for _, location := range []string{"a.nc", "a.zarr", "a.tdb"} {
		t.Run(location, func(t *testing.T) {
			noError(t, storeGroup(t, location, &ndslab.Options{Store: storagetest.Remote(storage.NewMemory())}, old))
			sweep := storagetest.Sweep{Start: storagetest.NewDisk(), Seeds: 2}
			noError(t, storeGroup(t, location, &ndslab.Options{Store: sweep.Start}, old))
			sweep.Write = func(d *storagetest.Disk) error {
				return storeGroup(t, location, &ndslab.Options{Store: d, Workers: 1, Overwrite: true}, cells)
			}
			sweep.Check = func(d *storagetest.Disk, done bool) error {
				x, y := load(t, location+"/x", &ndslab.Options{Store: d}), load(t, location+"/y", &ndslab.Options{Store: d})
				if !slices.Equal(x.Data, y.Data) || !slices.Equal(x.Data, cells.Data) && (done || !slices.Equal(x.Data, old.Data)) {
					return errors.New("the group is neither old nor new")
				}
				return nil
			}
			t.Log(must(sweep.Crashes()), "crashes")
			if location != "a.tdb" { // which makes so many calls that it would take too long
				t.Log(must(sweep.Faults()), "faults")
			}
		})
	}
}

func TestRegionOfPartsThroughFaultsAndCrashes(t *testing.T) {
	const location = "a.h5/x"
	old, region := nd.From([]int32{1, 2, 3, 4, 5, 6}), nd.Box{Lo: []int64{1}, Hi: []int64{4}}
	ctx, sweep := t.Context(), storagetest.Sweep{Start: storagetest.NewDisk(), Seeds: 2}
	noError(t, ndslab.Save(ctx, location, old, ndslab.Spec{Chunks: nd.Shape{2}}, &ndslab.Options{Store: sweep.Start}))
	sweep.Write = func(d *storagetest.Disk) error {
		p, err := ndslab.EditRegionParts(ctx, location, "", region, &ndslab.Options{Store: d, Workers: 1})
		if err != nil {
			return err
		}
		defer p.Abort(ctx) //nolint:errcheck // the sweep looks for leftovers
		receipt, err := p.Write(ctx, region.Lo, nd.From([]int32{7, 8, 9}))
		if err != nil {
			return err
		}
		return p.Commit(ctx, [][]byte{receipt})
	}
	sweep.Check = func(d *storagetest.Disk, done bool) error {
		got := load(t, location, &ndslab.Options{Store: d})
		if !slices.Equal(must(nd.Values[int32](got)), []int32{1, 7, 8, 9, 5, 6}) && (done || !slices.Equal(got.Data, old.Data)) {
			return errors.New("the array is neither old nor new")
		}
		return nil
	}
	t.Log(must(sweep.Faults()), "faults,", must(sweep.Crashes()), "crashes")
}

func TestZarrChunksAreWrittenAndSyncedOnce(t *testing.T) {
	const chunks = 40
	cells := counting(1, chunks, 3)
	for _, links := range []bool{true, false} {
		var writes, syncs atomic.Int64
		disk := storagetest.NewDisk()
		disk.Before = func(c storagetest.Call) error {
			switch c.Op {
			case "WriteAt":
				writes.Add(1)
			case "Sync":
				syncs.Add(1)
			case "Link":
				if !links {
					return errors.ErrUnsupported
				}
			}
			return nil
		}
		ctx, opts := t.Context(), &ndslab.Options{Store: disk}
		p := must(ndslab.CreateParts(ctx, "a.zarr", cells.Shape, nd.Shape{1, 3}, ndslab.Spec{Type: cells.Type}, opts))
		noError(t, p.Commit(ctx, must(writeParts(t, p, "a.zarr", opts, cells, nd.Grid{1, 3}))))
		if links && max(writes.Load(), syncs.Load()) > chunks+5 {
			t.Errorf("%d chunks took %d writes and %d syncs", chunks, writes.Load(), syncs.Load())
		}
		wantCells(t, load(t, "a.zarr", &ndslab.Options{Store: disk.Crash(0)}), cells.Shape, must(nd.Values[int32](cells)))
	}
}

// A worker's host may fail after it has sent its receipt, and take what was not synced with it.
func TestPartsLostWithTheirHostAreNotCommitted(t *testing.T) {
	cells, disk := counting(1, 4, 300), storagetest.NewDisk()
	ctx, opts := t.Context(), &ndslab.Options{Store: disk}
	p := must(ndslab.CreateParts(ctx, "a.zarr", cells.Shape, nd.Shape{2, 300}, ndslab.Spec{Type: cells.Type, Codec: "none"}, opts))
	receipts := must(writeParts(t, p, "a.zarr", opts, cells, nd.Grid{2, 300}))
	for seed := range uint64(40) {
		after := &ndslab.Options{Store: disk.Crash(seed)}
		if err := must(ndslab.JoinParts("a.zarr", must(p.Ticket()), after)).Commit(ctx, receipts); err == nil {
			wantCells(t, load(t, "a.zarr", after), cells.Shape, must(nd.Values[int32](cells)))
		} else if seed == 1 || !errors.Is(err, storage.ErrChanged) {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
}
