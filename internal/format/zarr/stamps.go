package zarr

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Stamps implements [format.Dataset]. A stamp is a file's size and time, which is
// all that a listing gives.
func (a *array) Stamps(ctx context.Context, sel nd.Selection) (map[string]string, error) {
	if sel != nil {
		var files []storage.Info
		for box := range a.meta.Files.Touched(sel) {
			files = append(files, storage.Info{Name: a.dir + "/" + a.meta.Key(box.Lo)})
		}
		return a.stamp(ctx, files)
	}
	for waited := false; ; waited = true {
		start := time.Now()
		files, err := a.listFiles(ctx)
		if err != nil {
			return nil, err
		}
		stamps, err := a.stamp(ctx, files)
		// A file that is this new could change again and keep its time, so let the clock move on.
		var wait time.Duration
		for _, f := range files {
			tick := 20 * time.Millisecond
			if f.ModTime.Nanosecond() == 0 {
				tick = time.Second
			}
			wait = max(wait, min(f.ModTime.Add(tick).Sub(start), tick))
		}
		if err != nil || waited || wait == 0 {
			return stamps, err
		}
		time.Sleep(wait)
	}
}

// stamp also completes the files' sizes and times.
func (a *array) stamp(ctx context.Context, files []storage.Info) (map[string]string, error) {
	var err error
	if slices.ContainsFunc(files, func(f storage.Info) bool { return f.ModTime.IsZero() }) {
		err = a.opts.Each(ctx, len(files), func(ctx context.Context, i int) error {
			found, err := a.store.Stat(ctx, files[i].Name)
			files[i].Size, files[i].ModTime = found.Size, found.ModTime
			return unlessMissing(err)
		})
	}
	stamps := make(map[string]string, len(files))
	for i := range files {
		f, stamp := &files[i], ""
		if a.remote() { // an object's headers give only the second, where a listing may give more
			f.ModTime = f.ModTime.Truncate(time.Second)
		}
		if !f.ModTime.IsZero() {
			stamp = fmt.Sprintf("%x-%x", f.Size, f.ModTime.UnixNano())
		}
		stamps[f.Name[len(a.dir)+1:]] = stamp
	}
	return stamps, err
}
