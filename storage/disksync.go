package storage

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/internal/vfs"
)

const (
	// fewestForVolume is the number of files or folders from which one sync of their file system is the quicker.
	fewestForVolume = 16
	// syncWorth is about the bytes that a disk writes in the time of one small file's sync.
	syncWorth = 128 << 10
)

// volumeFor opens the file system of dir, if to sync all that waits there is quicker than to make so many syncs.
func (d *Disk) volumeFor(dir string, syncs int) (vfs.Volume, bool) {
	if syncs < fewestForVolume {
		return nil, false
	}
	return d.fs.OpenVolume(dir, int64(syncs)*syncWorth)
}

func (d *Disk) syncDirs(ctx context.Context, dirs []string) error {
	return together(ctx, dirs, func(_ context.Context, dir string) error { return d.fs.SyncDir(dir) })
}

// together works on many items at once, since a disk syncs many files for about the cost of one.
func together[T any](ctx context.Context, items []T, work func(context.Context, T) error) error {
	tasks, ctx := errgroup.WithContext(ctx)
	workers := min(vfs.OpenShare(), len(items))
	for first := range workers {
		tasks.Go(func() (err error) {
			for i := first; i < len(items) && err == nil; i += workers {
				if err = ctx.Err(); err == nil {
					err = work(ctx, items[i])
				}
			}
			return err
		})
	}
	return tasks.Wait()
}
