package zarr

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ndslab/ndslab/storage"
)

// listFiles lists the chunk or shard files, each under its whole name.
func (a *array) listFiles(ctx context.Context) ([]storage.Info, error) {
	var files []storage.Info
	dirs := []string{a.dir}
	for depth := 0; len(dirs) > 0 && depth <= len(a.meta.Files); depth++ {
		listings := make([][]storage.Info, len(dirs))
		err := a.opts.Each(ctx, len(dirs), func(ctx context.Context, i int) (err error) {
			listings[i], err = a.store.List(ctx, dirs[i])
			return unlessMissing(err)
		})
		if err != nil {
			return nil, err
		}
		var next []string
		for i, entries := range listings {
			for _, e := range entries {
				isKey := strings.Trim(e.Name, "c0123456789.") == ""
				if e.Name = dirs[i] + "/" + e.Name; isKey && e.Dir {
					next = append(next, e.Name)
				} else if isKey {
					files = append(files, e)
				}
			}
		}
		dirs = next
	}
	return files, nil
}

func (a *array) StoredSize(ctx context.Context) (int64, error) {
	files, err := a.listFiles(ctx)
	if err != nil {
		return 0, err
	}
	var total atomic.Int64
	err = a.opts.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		info := files[i]
		if info.ModTime.IsZero() { // the listing gave names alone
			info, err = a.store.Stat(ctx, info.Name)
		}
		total.Add(info.Size)
		return unlessMissing(err)
	})
	return total.Load(), err
}

// Version looks at every file, because an edit changes no document. A listing's
// sizes and times will do, but for the newest files, which could change again
// within one tick of the store's clock.
func (a *array) Version(ctx context.Context) (string, error) {
	const tick = 2 * time.Second
	files, err := a.listFiles(ctx)
	if err != nil {
		return "", err
	}
	var newest time.Time
	for _, f := range files {
		if f.ModTime.After(newest) {
			newest = f.ModTime
		}
	}
	versions := make([]string, len(files))
	err = a.opts.Each(ctx, len(files), func(ctx context.Context, i int) error {
		if newest.Sub(files[i].ModTime) > tick {
			return nil
		}
		file, err := a.store.Open(ctx, files[i].Name)
		if err != nil {
			return unlessMissing(err)
		}
		versions[i] = file.Version()
		return file.Close()
	})
	sum := sha256.New()
	sum.Write(a.Doc.Text())
	for i, f := range files {
		fmt.Fprintln(sum, f.Name[len(a.dir):], f.Size, f.ModTime.UnixNano(), versions[i])
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), err
}
