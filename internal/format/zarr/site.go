package zarr

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// site is where and how a new object is built.
//
// Where folders can be renamed, it is built under a temporary name. On an object
// store, or in an empty folder that is already there, it is built in place, and
// nobody sees it until its document is written. Either way the top folder holds a
// marker meanwhile: that tells a later attempt that the files are leftovers, and
// its loss tells this attempt that it has been cleared away.
type site struct {
	dir     string // "" if the object is not new
	version int    // of an object that is not new

	named   bool   // it was asked for, and is not just the group above what was
	inner   bool   // it lies within the folder of another new object
	staged  bool   // dir is a temporary name, or lies in one
	replace bool   // it takes the place of another object
	marker  string // in dir, until the object is published or cleared away
}

// markerPrefix starts a marker's name. That is no storage.TempName, lest a vacuum
// remove the marker and keep what it marks.
const markerPrefix = ".ndslab-unfinished-"

const errVanished = conflict("the unfinished write was removed, by vacuum or by another writer, before it could be committed")

func isMarker(e storage.Info) bool   { return strings.HasPrefix(e.Name, markerPrefix) }
func isDocument(e storage.Info) bool { return slices.Contains(nodeFiles, e.Name) }

// checkName refuses names that are not one folder to every reader.
func checkName(name string) error {
	reserved := slices.Concat(nodeFiles, []string{meta.AttrsFile, meta.ConsolidatedFile})
	if strings.Trim(name, ".") == "" || !utf8.ValidString(name) || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl) ||
		slices.Contains(reserved, strings.ToLower(name)) || storage.IsTemp(name) || strings.HasPrefix(name, markerPrefix) || !filepath.IsLocal(name) {
		return format.Unsupportedf("Zarr cannot hold an object named %q", name)
	}
	return nil
}

// declare adds a new object, and the groups above it that are missing.
func (t *tx) declare(ctx context.Context, at string, named bool) (*change, error) {
	if t.byPath[at] != nil {
		if t.opts.Overwrite {
			return nil, format.Unsupportedf("one change cannot replace an object that it also uses")
		}
		return nil, fs.ErrExist
	}
	var above site
	if at != "/" {
		parent, err := t.groupAbove(ctx, at)
		if err != nil {
			return nil, err
		}
		above, t.version = parent.site, cmp.Or(t.version, parent.site.version)
	}
	c := t.add(&change{path: at, site: site{named: named}})
	if above.staged || above.named || above.inner {
		c.site.dir, c.site.inner, c.site.staged = above.dir+"/"+path.Base(at), true, above.staged
		return c, nil
	}
	return c, t.prepare(ctx, c)
}

func (t *tx) groupAbove(ctx context.Context, at string) (*change, error) {
	if err := checkName(path.Base(at)); err != nil {
		return nil, err
	}
	at = path.Dir(at)
	parent, err := t.existing(ctx, at)
	if errors.Is(err, format.ErrNoObject) {
		return t.declare(ctx, at, false)
	} else if err == nil && parent.array != nil {
		err = fmt.Errorf("%s is an array, and cannot hold other objects", at)
	}
	return parent, err
}

// prepare chooses and claims the site of an object at the top of what is new.
func (t *tx) prepare(ctx context.Context, c *change) error {
	s, final := &c.site, t.folder(c.path)
	_, renames := t.store.(storage.Renamer)
	info, err := t.store.Stat(ctx, final)
	var entries []storage.Info
	if err == nil && info.Dir {
		entries, err = t.store.List(ctx, final)
	}
	missing := errors.Is(err, fs.ErrNotExist)
	taken := !missing && !info.Dir || s.named && slices.ContainsFunc(entries, isDocument)
	switch {
	case err != nil && !missing:
		return err
	case taken && !s.named:
		return fmt.Errorf("%s is a file, not a group", final)
	case taken && !t.opts.Overwrite:
		return fs.ErrExist
	case taken && !renames:
		return format.Unsupportedf("this store cannot replace a Zarr array or group in one step; remove it first, or use a new name")
	case taken || missing && renames:
		s.replace, s.staged = taken, true
		if s.dir, err = t.tempFor(ctx, final); err != nil {
			return err
		}
		return t.mark(ctx, s)
	}
	if s.dir = final; !s.named {
		return nil
	}
	return t.claim(ctx, s, entries)
}

// tempFor is a temporary name in the nearest folder that exists, so that an abort leaves nothing.
func (t *tx) tempFor(ctx context.Context, final string) (string, error) {
	dir, base := path.Split(final)
	for _, folders := t.store.(storage.Renamer); folders && strings.Trim(dir, "/") != ""; {
		if _, err := t.store.Stat(ctx, dir); err == nil {
			break
		} else if !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		dir, _ = path.Split(strings.TrimRight(dir, "/"))
	}
	return storage.TempName(dir + base), nil
}

func (c *container) mark(ctx context.Context, s *site) error {
	s.marker = s.dir + "/" + markerPrefix + rand.Text()
	return storage.WriteFile(ctx, c.store, s.marker, nil, storage.Condition{})
}

// claim takes a folder that has no document, clearing what an earlier attempt left.
// If that attempt is still alive, then either it finds its marker gone after it has
// written its document, or this one finds the document before it clears anything.
func (c *container) claim(ctx context.Context, s *site, entries []storage.Info) error {
	if !slices.ContainsFunc(entries, isMarker) && slices.ContainsFunc(entries, func(e storage.Info) bool { return !storage.IsTemp(e.Name) }) {
		return format.Markf(errors.ErrUnsupported, "%s holds files, and is not a Zarr array or group; choose another name", s.dir)
	}
	if err := c.mark(ctx, s); err != nil {
		return err
	}
	if err := c.remove(ctx, s.dir, entries, isMarker); err != nil {
		return err
	}
	entries, err := c.store.List(ctx, s.dir)
	if err != nil {
		return err
	}
	if s.contested(entries) {
		return conflict("another writer is creating it")
	}
	return c.remove(ctx, s.dir, entries, s.isContent)
}

func (s *site) isContent(e storage.Info) bool { return e.Name != path.Base(s.marker) }

// contested reports whether a folder has been finished, or claimed by another writer.
func (s *site) contested(entries []storage.Info) bool {
	return !slices.ContainsFunc(entries, func(e storage.Info) bool { return !s.isContent(e) }) ||
		slices.ContainsFunc(entries, func(e storage.Info) bool { return isDocument(e) || isMarker(e) && s.isContent(e) })
}

func (c *container) remove(ctx context.Context, dir string, entries []storage.Info, which func(storage.Info) bool) error {
	return c.opts.Each(ctx, len(entries), func(ctx context.Context, i int) error {
		if !which(entries[i]) {
			return nil
		}
		return c.store.Remove(ctx, dir+"/"+entries[i].Name)
	})
}

// checkMarker fails if what has been written may have been cleared away.
func (c *container) checkMarker(ctx context.Context, s *site) error {
	_, err := c.store.Stat(ctx, s.marker)
	if errors.Is(err, fs.ErrNotExist) {
		return errVanished
	}
	return err
}

// clear removes what was built at a site and not published. The marker goes last,
// so that whatever a failure leaves is still known as leftovers.
func (c *container) clear(ctx context.Context, s *site) error {
	if s.marker == "" {
		return nil
	} else if s.staged {
		return c.store.Remove(ctx, s.dir)
	}
	entries, err := c.store.List(ctx, s.dir)
	if err == nil && !s.contested(entries) {
		err = c.remove(ctx, s.dir, entries, s.isContent)
	}
	if err != nil {
		return err
	}
	return c.store.Remove(ctx, s.marker)
}
