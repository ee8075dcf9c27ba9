package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func contentOf(i int) []byte { return bytes.Repeat([]byte{byte(i)}, 600+i) }

// depositFolder publishes a folder of n files, each in its own folder. If linked, they are first made elsewhere.
func depositFolder(ctx context.Context, d *storage.Disk, dir string, n int, linked bool, tamper func([]storage.Claim)) (err error) {
	draft := storage.TempName(dir)
	defer func() {
		if err != nil {
			_ = d.Remove(ctx, draft)
		}
	}()
	claims := make([]storage.Claim, n)
	for i := range claims {
		c := &claims[i]
		if c.From = fmt.Sprintf("%s/%d/file", draft, i); linked {
			c.From, c.To = fmt.Sprintf("%s/loose%d", draft, i), c.From
		}
		if c.Deposit, err = d.Deposit(ctx, c.From, contentOf(i)); err != nil {
			return err
		}
	}
	tamper(claims)
	if err := d.Claim(ctx, claims); err != nil {
		return err
	}
	return d.Rename(ctx, draft, dir, false)
}

func checkFolder(ctx context.Context, d *storage.Disk, dir string, n int, done bool) error {
	if _, err := d.Stat(ctx, dir); errors.Is(err, fs.ErrNotExist) && !done {
		return nil
	}
	for i := range n {
		if data, err := storage.ReadFile(ctx, d, fmt.Sprintf("%s/%d/file", dir, i), 1<<20); !bytes.Equal(data, contentOf(i)) {
			return errors.Join(fmt.Errorf("file %d is not whole", i), err)
		}
	}
	return nil
}

// Few files are synced one by one, and many with their whole file system.
func TestDepositsAreWhole(t *testing.T) {
	for _, n := range []int{3, 17} {
		for _, linked := range []bool{false, true} {
			write := func(d *storagetest.Disk) error {
				return depositFolder(t.Context(), d.Disk, "dir", n, linked, func([]storage.Claim) {})
			}
			sweep := storagetest.Sweep{Write: write, Check: func(d *storagetest.Disk, done bool) error { return checkFolder(t.Context(), d.Disk, "dir", n, done) }}
			_, err := sweep.Crashes()
			check(t, err, nil)
			_, err = sweep.Faults()
			check(t, err, nil)

			var whole atomic.Bool
			d := storagetest.NewDisk()
			d.Before = func(c storagetest.Call) error {
				whole.CompareAndSwap(false, c.Op == "SyncAll")
				return nil
			}
			if check(t, write(d), nil); whole.Load() != (n > 3) {
				t.Errorf("%d files: syncing the file system is %v", n, whole.Load())
			}
		}
	}
}

func TestManyDepositsOnTheLocalDisk(t *testing.T) {
	const n = 300
	d, dir := storage.Local(), filepath.ToSlash(t.TempDir())+"/dir"
	spoil := func(claims []storage.Claim) {
		check(t, storage.WriteFile(t.Context(), d, claims[n-1].From, make([]byte, claims[n-1].Size), overwrite), nil)
	}
	check(t, depositFolder(t.Context(), d, dir, n, true, spoil), storage.ErrChanged)
	check(t, depositFolder(t.Context(), d, dir, n, true, func([]storage.Claim) {}), nil)
	check(t, checkFolder(t.Context(), d, dir, n, true), nil)
}
