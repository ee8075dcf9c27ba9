package hdf5

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/message"
)

// Sources implements format.Container. It lists each link on the way too, and passes
// over what is missing or damaged, which a read will report.
func (c *container) Sources(ctx context.Context, at string) ([]format.Source, error) {
	t := tracer{listed: map[format.Source]bool{}}
	err := t.trace(ctx, c.main, at)
	return t.sources, err
}

type tracer struct {
	sources []format.Source
	listed  map[format.Source]bool
}

// add lists a source, and reports whether it is new.
func (t *tracer) add(file, at string) bool {
	s := format.Source{File: file, Path: at}
	if t.listed[s] {
		return false
	}
	t.listed[s], t.sources = true, append(t.sources, s)
	return true
}

// trace lists all that reading the object at a path of f goes through.
func (t *tracer) trace(ctx context.Context, f *file, at string) error {
	o, err := f.object(ctx, f.super.Root)
	if err != nil {
		return format.UnlessDamage(err)
	}
	at = path.Clean("/" + at)
	for rest := at[1:]; rest != ""; {
		above := at[:len(at)-len(rest)]
		var name string
		if name, rest, _ = strings.Cut(rest, "/"); !o.isGroup() {
			return nil
		}
		l, err := o.member(ctx, name)
		if l == nil || err != nil {
			return format.UnlessDamage(err)
		}
		// This also ends a cycle of links.
		if o, err = new(resolver).follow(ctx, o, l); errors.Is(err, format.ErrLimit) {
			return nil
		}
		switch {
		case err != nil && !format.IsDamage(err):
			return err
		case l.Kind == message.ExternalLink:
			return t.enter(ctx, f, l.File, path.Join(l.Target, rest))
		case l.Kind == message.SoftLink && path.IsAbs(l.Target):
			return t.enter(ctx, f, ".", path.Join(l.Target, rest))
		case l.Kind == message.SoftLink:
			return t.enter(ctx, f, ".", path.Join(above, l.Target, rest))
		case err != nil:
			return nil //nolint:nilerr // a damaged object reads nothing
		}
	}
	found, err := o.classify(ctx, nil)
	if d, ok := found.(*dataset); ok && err == nil {
		return t.cells(ctx, d)
	}
	return format.UnlessDamage(err)
}

// enter lists and traces a path in the file that f knows by a name.
func (t *tracer) enter(ctx context.Context, f *file, name, at string) (err error) {
	other := f
	if name != "." {
		if other, err = f.linked(ctx, name); isMissing(err) {
			return nil
		} else if err != nil { // what is left of it may be all that there is
			if name = filepath.ToSlash(name); !isAbsolute(name) {
				name = path.Dir(f.name) + "/" + name
			}
			t.add(name, "")
			return format.UnlessDamage(err)
		}
	}
	if !t.add(other.name, path.Clean("/"+at)) {
		return nil
	}
	return t.trace(ctx, other, at)
}

func (t *tracer) cells(ctx context.Context, d *dataset) error {
	if x, ok := d.bytes.(*externalFiles); ok {
		for _, name := range x.names() {
			// A file that may not be read is never read.
			if resolved, err := d.file.locateRaw(ctx, name); err == nil {
				t.add(resolved, "")
			} else if !format.IsDamage(err) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
	}
	if d.virtual == nil {
		return nil
	}
	for _, m := range d.virtual.mappings {
		if err := t.enter(ctx, d.file, m.file, m.path); err != nil {
			return err
		}
	}
	return nil
}
