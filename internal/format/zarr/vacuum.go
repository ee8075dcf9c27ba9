package zarr

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// Vacuum implements [format.Vacuumer]. It removes objects that were built in place
// and never finished, and the packs of parts, which object stores have too.
func (Format) Vacuum(ctx context.Context, at format.Place, name string, opts format.Options, before time.Time) ([]string, error) {
	v := vacuum{container: newContainer(at, opts), before: before}
	err := v.walk(ctx, v.folder(clean(name)))
	if _, renames := v.store.(storage.Renamer); renames || err != nil {
		return v.removed, err
	}
	dir, _ := path.Split(v.root)
	beside, err := v.store.List(ctx, dir)
	for i := 0; err == nil && i < len(beside); i++ {
		if storage.IsTempOf(beside[i].Name, v.root) {
			err = v.remove(ctx, dir+beside[i].Name)
		}
	}
	return v.removed, unlessMissing(err)
}

type vacuum struct {
	*container
	before  time.Time
	removed []string
}

func (v *vacuum) walk(ctx context.Context, dir string) error {
	entries, err := v.store.List(ctx, dir)
	if err == nil && slices.ContainsFunc(entries, isMarker) && !slices.ContainsFunc(entries, isDocument) {
		return v.clearSite(ctx, dir, entries)
	}
	isArray := slices.ContainsFunc(entries, func(e storage.Info) bool { return e.Name == meta.ArrayFile })
	for i := 0; err == nil && i < len(entries); i++ {
		switch e := entries[i]; {
		case e.Link:
		case isMarker(e) || storage.IsTemp(e.Name):
			err = v.remove(ctx, dir+"/"+e.Name)
		case e.Dir && !isArray:
			err = v.walk(ctx, dir+"/"+e.Name)
		}
	}
	return unlessMissing(err)
}

func (v *vacuum) remove(ctx context.Context, name string) error {
	old, err := storage.Untouched(ctx, v.store, name, v.before)
	if err != nil || !old {
		return err
	}
	if err = v.store.Remove(ctx, name); err == nil {
		v.removed = append(v.removed, name)
	}
	return err
}

// clearSite claims an unfinished object as a new writer would, and then gives up.
func (v *vacuum) clearSite(ctx context.Context, dir string, entries []storage.Info) error {
	old, err := storage.Untouched(ctx, v.store, dir, v.before)
	if err != nil || !old {
		return err
	}
	s := &site{dir: dir}
	claimed := v.claim(ctx, s, entries)
	if err = cmp.Or(v.clear(ctx, s), claimed); err == nil {
		v.removed = append(v.removed, dir)
	}
	return err
}
