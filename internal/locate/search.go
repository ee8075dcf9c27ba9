package locate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/locate/zipstore"
	"github.com/ndslab/ndslab/storage"
)

// search is the prefixes of one location.
type search struct {
	options Options
	store   storage.Store
	names   []string // in the store, shortest first

	text, query string // the location, absolute, up to the end of its path, and after it
	escaped     bool   // its path is spelled with a URL's escapes
	added       int    // the length of the working folder, if the location was relative to it
}

func newSearch(ctx context.Context, location string, o Options) (*search, error) {
	if location == "" {
		return nil, format.Markf(fs.ErrNotExist, "the location is empty")
	}
	s, name := &search{options: o, store: o.Store, text: location}, location
	if s.store == nil {
		var err error
		if s.store, name, err = storage.Open(ctx, location, o.StorageOptions); err != nil {
			return nil, err
		}
		s.escaped = strings.HasPrefix(storage.Scheme(location), "http")
	}
	if s.escaped {
		s.text, _, _ = strings.Cut(location, "?")
		s.query = location[len(s.text):]
	}
	if s.store == storage.Store(storage.Local()) {
		if !filepath.IsAbs(name) { // not filepath.Abs: it would drop "link/..", which need not lead back
			dir, err := os.Getwd()
			if err != nil {
				return nil, err
			}
			dir = strings.TrimSuffix(filepath.ToSlash(dir), "/") + "/"
			name, s.added = dir+name, len(dir)
		}
		s.text = name
	}
	if s.names = prefixes(name); len(s.names) == 0 {
		s.names = []string{name}
	}
	return s, nil
}

// prefixes is a path up to the end of each of its parts.
func prefixes(name string) []string {
	var all []string
	for end := 1; end <= len(name); end++ {
		if name[end-1] != '/' && (end == len(name) || name[end] == '/') {
			all = append(all, name[:end])
		}
	}
	return all
}

func (s *search) remote() bool { return s.store.Traits().Requests > 0 }

// spelled is the location as far as a prefix.
func (s *search) spelled(i int) string {
	all := prefixes(s.text)
	if i += len(all) - len(s.names); i >= 0 {
		return all[i]
	}
	return s.text
}

// shown is a prefix as the user wrote it.
func (s *search) shown(i int) string {
	text := s.spelled(i)
	if len(text) > s.added {
		text = text[s.added:]
	}
	return storage.Redact(text)
}

func (s *search) unknown(i int) error {
	return format.Unsupportedf("%s is not an HDF5, netCDF or .npy file, or a TileDB or Zarr folder%s", s.shown(i), s.hint())
}

func (s *search) hint() string {
	if _, zipped := s.store.(*zipstore.Store); s.escaped && !zipped {
		return " (TileDB needs to list folders, which HTTP cannot)"
	}
	return ""
}

func (s *search) target(i int, f format.Format, exists bool) Target {
	name := s.names[i]
	return Target{
		Format: f, Place: format.Place{Store: s.store, Name: name}, Exists: exists,
		Path: path.Clean("/" + s.names[len(s.names)-1][len(name):]),
		File: s.shown(i), search: s, index: i,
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
	zip           bool // it is a file, too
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
	if s.remote() && len(candidates) == 1 { // if it is such a file, there is no need to ask what it is
		if is, err := candidates[0].Detect(ctx, at, false); is && err == nil {
			return prefix{format: candidates[0]}
		}
	}
	info, err := s.store.Stat(ctx, at.Name)
	if errors.Is(err, fs.ErrNotExist) && !s.remote() {
		if back, failure := folder.RecoverRoot(ctx, at); failure != nil {
			err = failure
		} else if back {
			info, err = s.store.Stat(ctx, at.Name)
		}
	}
	p := prefix{file: err == nil && !info.Dir, missing: errors.Is(err, fs.ErrNotExist)}
	if !p.missing {
		p.err = err
	}
	if named := Extension(at.Name); named != nil && len(candidates) > 1 { // a folder may pass for two formats
		candidates = append([]format.Format{named}, slices.DeleteFunc(slices.Clone(candidates), func(f format.Format) bool { return f == named })...)
	}
	detect := func(dir bool) bool {
		for i, f := range candidates {
			if slices.ContainsFunc(candidates[:i], func(asked format.Format) bool { return asked.Name() == f.Name() }) {
				continue
			}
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
	if err == nil && detect(info.Dir) || info.Dir {
		return p
	}
	if p.file && p.err == nil && len(candidates) > 1 {
		p.zip, p.err = zipstore.Detect(ctx, at)
	}
	if p.zip || !s.remote() {
		return p
	}
	// A web server cannot say what is a folder: it denies one, or answers with a page. Nor can a bucket that may not be listed.
	if _, err := s.store.List(ctx, at.Name); folder.CannotList(s.store, err) {
		detect(true)
	}
	return p
}
