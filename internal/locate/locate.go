// Package locate turns a location, a path or URL that may go on inside a
// container, into a store, a format, a container and a path within it.
package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/storage"
)

// Target is a location, resolved.
type Target struct {
	Format format.Format
	Place  format.Place
	Path   string // inside the container
	Exists bool   // there is a container at Place
	// File is the container as the user wrote it, without secrets, for messages.
	File string

	root, query string // what a location has before and after the name in the store
}

// Location is a path inside the target's container, in a form that opens from any
// working folder. A URL keeps its secrets.
func (t Target) Location(inner string) string {
	return t.root + t.Place.Name + strings.TrimSuffix(inner, "/") + t.query
}

// Find locates something that exists.
func Find(ctx context.Context, location string, o Options) (Target, error) {
	s, err := newSearch(ctx, location, o)
	if err != nil {
		return Target{}, err
	}
	// An extension nearly always tells the truth, and saves asking about each folder above.
	for i, name := range s.names {
		if f := extension(name); f != nil && s.probe(ctx, i, f).format != nil {
			return s.target(i, f, true), nil
		}
	}
	return s.find(ctx, 0)
}

// Deeper finds a container that lies within the target's folder, further along
// its path. That is a way to those that their parent does not list.
func (t Target) Deeper(ctx context.Context, o Options) (Target, error) {
	s, err := newSearch(ctx, t.Location(t.Path), o)
	if err != nil {
		return Target{}, err
	}
	from := 0
	for from < len(s.names) && len(s.names[from]) <= len(t.Place.Name) {
		from++
	}
	return s.find(ctx, from)
}

func (s *search) find(ctx context.Context, from int) (Target, error) {
	found := s.scan(ctx, from)
	var trouble error
	for i := from; i < len(found); i++ {
		switch p := found[i]; {
		case p.format != nil:
			return s.target(i, p.format, true), nil
		case p.err != nil:
			trouble = p.err
		case p.file && !s.remote():
			return Target{}, s.unknown(i)
		case p.missing && !s.remote():
			return Target{}, format.Markf(fs.ErrNotExist, "%s: no such file or folder", s.shown(i))
		}
	}
	last := len(found) - 1
	switch {
	case trouble != nil:
		return Target{}, trouble
	case last < from || found[last].missing:
		return Target{}, format.Markf(fs.ErrNotExist, "%s: no such file or folder", s.shown(len(s.names)-1))
	}
	return Target{}, s.unknown(last)
}

// Destination locates something that is to be written. Its container is the
// shortest prefix that is one, or else the first missing part with a known
// extension, or else, if the options name a format, the whole location.
func Destination(ctx context.Context, location string, o Options) (Target, error) {
	chosen, err := o.chosen()
	if err != nil {
		return Target{}, err
	}
	s, err := newSearch(ctx, location, o)
	if err != nil {
		return Target{}, err
	}
	found, last := s.scan(ctx, 0), len(s.names)-1
	for i, name := range s.names {
		p := prefix{missing: true}
		if i < len(found) {
			p = found[i]
		}
		named := extension(name)
		switch {
		case p.err != nil && (!errors.Is(p.err, fs.ErrPermission) || named != nil || i == last):
			return Target{}, p.err
		case p.format != nil && chosen != nil && chosen != p.format:
			return Target{}, fmt.Errorf("%s is already %s, not %s", s.shown(i), p.format.Name(), chosen.Name())
		case p.format != nil:
			return s.target(i, p.format, true), nil
		case named != nil && (p.missing || p.file || i == last || s.empty(ctx, name)) || i == last && chosen != nil:
			return s.target(i, cmp.Or(chosen, named), false), nil
		case p.file:
			return Target{}, s.unknown(i)
		}
	}
	return Target{}, fmt.Errorf("%s: cannot tell which format to write; name it (--to), or use one of the extensions %s", s.shown(last), extensions())
}

// search is the prefixes of one location.
type search struct {
	options     Options
	store       storage.Store
	names       []string // shortest first
	root, query string
	added       int // the length of the working folder, if the location was relative to it
}

func newSearch(ctx context.Context, location string, o Options) (*search, error) {
	s, name := &search{options: o, store: o.Store}, location
	if location == "" {
		return nil, format.Markf(fs.ErrNotExist, "the location is empty")
	}
	if s.store == nil {
		var err error
		if s.store, name, err = storage.Open(ctx, location, o.StorageOptions); err != nil {
			return nil, err
		}
	}
	if s.store != storage.Store(storage.Local()) {
		s.root, s.query = around(location, name)
	} else if !filepath.IsAbs(name) {
		// Not filepath.Abs: it would drop "link/..", which need not lead back.
		dir, err := os.Getwd()
		if err != nil {
			return nil, err
		}
		dir = strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/"
		name, s.added = dir+name, len(dir)
	}
	for end := 1; end <= len(name); end++ {
		if name[end-1] != '/' && (end == len(name) || name[end] == '/') {
			s.names = append(s.names, name[:end])
		}
	}
	if len(s.names) == 0 {
		s.names = []string{name}
	}
	return s, nil
}

// around is the text of a location before and after its name in the store.
func around(location, name string) (root, query string) {
	if at := strings.LastIndex(location, name); at >= 0 && at+len(name) == len(location) {
		return location[:at], ""
	}
	location, query, ok := strings.Cut(location, "?")
	if ok {
		query = "?" + query
	}
	// The name may be spelled with escapes, so count its parts.
	end := len(strings.TrimRight(location, "/"))
	for range strings.Count(strings.TrimRight(name, "/"), "/") + 1 {
		end = max(strings.LastIndex(location[:end], "/"), 0)
	}
	return location[:min(end+1, len(location))], query
}

func (s *search) remote() bool { return s.store.Traits().Requests > 0 }

func (s *search) shown(i int) string {
	name := s.names[i]
	if len(name) > s.added {
		name = name[s.added:]
	}
	return storage.Redact(s.root + name)
}

func (s *search) unknown(i int) error {
	return format.Unsupportedf("%s is not an HDF5 or .npy file, or a TileDB or Zarr folder", s.shown(i))
}

func (s *search) target(i int, f format.Format, exists bool) Target {
	name := s.names[i]
	return Target{
		Format: f, Place: format.Place{Store: s.store, Name: name}, Exists: exists,
		Path: path.Clean("/" + s.names[len(s.names)-1][len(name):]),
		File: s.shown(i), root: s.root, query: s.query,
	}
}

func (s *search) empty(ctx context.Context, dir string) bool {
	entries, err := s.store.List(ctx, dir)
	return err == nil && len(entries) == 0
}

// prefix is what one prefix of a location turned out to be.
type prefix struct {
	format        format.Format // if it is a container
	file, missing bool
	err           error
}

// scan looks at the prefixes from one on. On a local disk it stops where no
// longer one can matter; a remote store is asked about all at once.
func (s *search) scan(ctx context.Context, from int) []prefix {
	found := make([]prefix, len(s.names))
	if s.remote() {
		err := s.options.Job(ctx, s.store).Each(ctx, len(found)-from, func(ctx context.Context, i int) error {
			found[from+i] = s.probe(ctx, from+i, formats...)
			return nil
		})
		if err != nil {
			return append(found[:from], prefix{err: err})
		}
		return found
	}
	for i := from; i < len(found); i++ {
		if found[i] = s.probe(ctx, i, formats...); found[i].format != nil || found[i].file || found[i].missing {
			return found[:i+1]
		}
	}
	return found
}

func (s *search) probe(ctx context.Context, i int, candidates ...format.Format) prefix {
	at := format.Place{Store: s.store, Name: s.names[i]}
	info, err := s.store.Stat(ctx, at.Name)
	p := prefix{file: err == nil && !info.Dir, missing: errors.Is(err, fs.ErrNotExist)}
	if !p.missing {
		p.err = err
	}
	detect := func(dir bool) bool {
		for _, f := range candidates {
			is, err := f.Detect(ctx, at, dir)
			if is && err == nil {
				p = prefix{format: f}
				return true
			}
			if !errors.Is(err, errors.ErrUnsupported) {
				p.err = cmp.Or(p.err, err)
			}
		}
		return false
	}
	if err == nil && detect(info.Dir) || info.Dir || !s.remote() {
		return p
	}
	// A web server cannot say what is a folder: it denies one, or answers with a page.
	if _, err := s.store.List(ctx, at.Name); errors.Is(err, errors.ErrUnsupported) {
		detect(true)
	}
	return p
}
