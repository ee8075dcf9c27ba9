package hdf5_test

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/ndslab/ndslab"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func TestReadManyChunks(t *testing.T) {
	ctx, disk := t.Context(), storagetest.NewDisk()
	values := make([]int32, 30*40*50)
	for i := range values {
		values[i] = int32(i + 1)
	}
	want := nd.From(values, 30, 40, 50)
	if err := ndslab.Save(ctx, "f.h5/data", want, ndslab.Spec{Chunks: nd.Shape{1, 1, 2}, Codec: "none"}, &ndslab.Options{Store: disk}); err != nil {
		t.Fatal(err)
	}
	store, count := storagetest.Count(disk)
	d := must(openIn(t, store, "f.h5", format.Options{}).Lookup(ctx, "data")).(format.Dataset)
	one := must(readCells(ctx, d, nd.Selection{nd.Between(17, 18), nd.Between(3, 4), nd.Between(9, 10)}))
	if got, read := showValue(one), count.Bytes("ReadAt"); got != "[34160]" || read > 64<<10 {
		t.Errorf("one cell of 30,000 chunks is %s, and took %d bytes to read", got, read)
	}
	// These are planned in parts.
	for _, sel := range []nd.Selection{want.Shape.All(), {{Start: 1, Count: 29, Step: 1}, {Count: 40, Step: 1}, {Start: 1, Count: 17, Step: 3}}} {
		if got := must(nd.Values[int32](must(readCells(ctx, d, sel)))); !slices.Equal(got, must(nd.Values[int32](want.Slice(sel)))) {
			t.Errorf("%v is wrong", sel)
		}
	}
}

// Old B-trees have no checksums. A damaged key above the leaves must not turn chunks into fill values.
func TestReadDamagedKeys(t *testing.T) {
	const prefix, keySize, childSize = 16, 32, 4 // in old.h5, for two axes
	original, failures := specimens()[0].data, 0
	for _, node := range regexp.MustCompile("TREE\x01\x01").FindAllIndex(original, -1) {
		for _, change := range []int{4, -4} {
			data, disk := bytes.Clone(original), storage.NewMemory()
			data[node[0]+prefix+keySize+childSize+8] += byte(change)
			if err := storage.WriteFile(t.Context(), disk, "f.h5", data, storage.Condition{}); err != nil {
				t.Fatal(err)
			}
			c := openIn(t, disk, "f.h5", format.Options{})
			for _, path := range []string{"fixed", "rows", "columns", "both"} {
				got, err := readText(t.Context(), c, path)
				if errors.Is(err, format.ErrCorrupt) {
					failures++
				} else if got != must(readText(t.Context(), c, "contiguous")) {
					t.Errorf("with the node at %d damaged, %s is %s, %v", node[0], path, got, err)
				}
			}
		}
	}
	if failures == 0 {
		t.Error("no damage was met")
	}
}

func TestReadTakesNoLock(t *testing.T) {
	disk := storagetest.NewDisk()
	if err := disk.Import(fixtures); err != nil {
		t.Fatal(err)
	}
	disk.Before = func(call storagetest.Call) error {
		if call.Op == "Lock" {
			return fmt.Errorf("locking %s: %w", call.Name, syscall.ENOLCK)
		}
		return nil
	}
	wantText(t, openIn(t, disk, "virtual.h5", format.Options{}), "joined", "[1 2 3 4]")
}
