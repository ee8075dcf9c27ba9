// Package join holds what stacking and concatenating share: the list of files, what
// the cells of each mean, and how cells of different meanings become those of one array.
package join

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Expand replaces each pattern of local files by its matches, in natural order. The
// name of something that exists is no pattern.
func Expand(ctx context.Context, names []string, o locate.Options) ([]string, error) {
	files := make([]string, 0, len(names))
	for _, name := range names {
		if !isPattern(ctx, name, o) {
			files = append(files, name)
			continue
		}
		matches, _ := filepath.Glob(name) // a malformed pattern matches nothing
		if !strings.HasPrefix(filepath.Base(name), ".") {
			matches = slices.DeleteFunc(matches, func(m string) bool { return strings.HasPrefix(filepath.Base(m), ".") })
		}
		if len(matches) == 0 && strings.ContainsAny(name, "*?") {
			return nil, format.Markf(fs.ErrNotExist, "no file matches %s", name)
		} else if len(matches) == 0 { // brackets may be part of a missing file's name
			matches = []string{name}
		}
		slices.SortStableFunc(matches, natural)
		files = append(files, matches...)
	}
	return files, nil
}

func isPattern(ctx context.Context, name string, o locate.Options) bool {
	if !strings.ContainsAny(name, "*?[") || o.Store != nil || storage.Scheme(name) != "" {
		return false
	}
	if _, err := os.Lstat(name); err == nil {
		return false
	}
	_, err := locate.Find(ctx, name, o) // it may go on inside a container
	return err != nil
}

// natural orders names with their runs of digits as numbers: scan2 before scan10.
func natural(a, b string) int {
	const digits = "0123456789"
	for a != "" && b != "" {
		restA, restB := strings.TrimLeft(a, digits), strings.TrimLeft(b, digits)
		order := cmp.Compare(a[0], b[0])
		if len(restA) < len(a) && len(restB) < len(b) {
			x, y := strings.TrimLeft(a[:len(a)-len(restA)], "0"), strings.TrimLeft(b[:len(b)-len(restB)], "0")
			order = cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
		} else {
			restA, restB = a[1:], b[1:]
		}
		if order != 0 {
			return order
		}
		a, b = restA, restB
	}
	return cmp.Compare(len(a), len(b))
}

// Workers is as many as the options allow, and as there is room for open files.
func Workers(ctx context.Context, o locate.Options) int {
	return min(o.Job(ctx).Workers(), max(vfs.OpenLimit()/8, 1))
}

// Open opens the object at a path that goes on from a file's location.
func Open(ctx context.Context, file, inner string, o locate.Options) (object.Object, error) {
	return locate.Open(ctx, file, o, func(t locate.Target) (object.Object, error) {
		t.Path = path.Join(t.Path, inner)
		return object.OpenTarget(ctx, t, o)
	})
}

// HasScales reports whether an array is a dimension scale, or is tied to any.
func HasScales(ctx context.Context, obj object.Object) bool {
	if !obj.Base().Capabilities().Scales {
		return false
	}
	attrs, _ := obj.Base().Stored.Attrs(ctx) // MeaningOf reports a failure
	return slices.ContainsFunc(attrs, func(a format.Attr) bool {
		return a.Name == "DIMENSION_LIST" || a.Name == "CLASS" && convention.TextOf(a) == "DIMENSION_SCALE"
	})
}

// AsNetCDF opens an object again as netCDF shows it: with named axes, and without the bookkeeping.
func AsNetCDF(ctx context.Context, obj object.Object) (object.Object, error) {
	root, err := object.As[*object.Group](obj.Base().Container.Find(ctx, "/"))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	shown, err := root.NetCDF(ctx)
	if err != nil {
		return nil, err
	}
	defer shown.Close()
	return shown.Open(ctx, obj.Path())
}

// Named reports whether an axis has a name that its file gave it.
func Named(dim string) bool { return dim != "" && !strings.HasPrefix(dim, "phony_dim_") }

// DimsAgree reports whether no axis has one name in a and another in b.
func DimsAgree(a, b []string) bool {
	return len(a) != len(b) || slices.EqualFunc(a, b, func(x, y string) bool { return x == y || !Named(x) || !Named(y) })
}

// FilesAttr is the attribute that lists the files that a result was made of.
const FilesAttr = "NDSLAB_FILES"

// Record is the [FilesAttr] of some files, without the secrets of their URLs.
func Record(files []string) format.Attr {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = strings.ToValidUTF8(storage.Redact(file), "\uFFFD")
	}
	return format.Attr{Name: FilesAttr, Value: nd.From(names)}
}
