// Package locate turns a location, a path or URL that may go on inside a
// container, into a store, a format, a container and a path within it.
package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate/zipstore"
	"github.com/ndslab/ndslab/storage"
)

// Target is a location, resolved.
type Target struct {
	Format format.Format
	Place  format.Place
	Path   string // inside the container
	Exists bool   // there is a container at Place
	Bare   bool   // there is a folder at Place that is no container
	// File is the container as the user wrote it, without secrets, for messages.
	File string

	search *search
	index  int // of the container among the search's prefixes
}

// Location is a path inside the target's container, in a form that opens from any
// working folder. A URL keeps its secrets.
func (t Target) Location(inner string) string {
	s, inner := t.search, strings.TrimSuffix(inner, "/")
	if s.escaped {
		inner = (&url.URL{Path: inner}).EscapedPath()
	}
	return s.spelled(t.index) + inner + s.query
}

// Find locates something that exists.
func Find(ctx context.Context, location string, o Options) (Target, error) {
	s, err := newSearch(ctx, location, o)
	if err != nil {
		return Target{}, err
	}
	return s.findNamed(ctx, 0)
}

// Open is [Find] and then open. On a remote store it saves round trips by opening
// what the first extension suggests while it checks that this is right.
func Open[T io.Closer](ctx context.Context, location string, o Options, open func(Target) (T, error)) (none T, _ error) {
	s, err := newSearch(ctx, location, o)
	if err != nil {
		return none, err
	}
	i := slices.IndexFunc(s.names, func(name string) bool { return Extension(name) != nil })
	if s.remote() && i >= 0 {
		f, right := Extension(s.names[i]), make(chan bool)
		go func() {
			var p prefix
			_ = exec.Guard(func() error { p = s.probe(ctx, i, f); return nil }) // the search below meets it again
			right <- p.format != nil
		}()
		opened, err := open(s.target(i, f, true))
		if <-right {
			return opened, err
		} else if err == nil {
			_ = opened.Close() // it was only read
		}
		i++
	}
	t, err := s.findNamed(ctx, max(i, 0))
	if err != nil {
		return none, err
	}
	return open(t)
}

// findNamed tries the extensions of the prefixes from one on. They nearly always
// tell the truth, and save asking about each folder above.
func (s *search) findNamed(ctx context.Context, from int) (Target, error) {
	for i := from; i < len(s.names); i++ {
		if f := Extension(s.names[i]); f != nil && s.probe(ctx, i, f).format != nil {
			return s.target(i, f, true), nil
		}
	}
	return s.find(ctx, 0)
}

// Deeper finds a container that lies within the target's folder, further along
// its path. That is a way to those that their parent does not list.
func (t Target) Deeper(ctx context.Context) (Target, error) { return t.search.find(ctx, t.index+1) }

func (s *search) find(ctx context.Context, from int) (Target, error) {
	found := s.scan(ctx, from)
	var trouble error
	for i := from; i < len(found); i++ {
		switch p := found[i]; {
		case p.format != nil:
			return s.target(i, p.format, true), nil
		case p.zip:
			return s.findInZip(ctx, i)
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
		return Target{}, format.Markf(fs.ErrNotExist, "%s: no such file or folder%s", s.shown(len(s.names)-1), s.hint())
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
	unfinished := -1 // a folder named as a container, which a write that was killed may have left
	for i, name := range s.names {
		p := prefix{missing: true}
		if i < len(found) {
			p = found[i]
		}
		named := Extension(name)
		if f := cmp.Or(chosen, named); errors.Is(p.err, storage.ErrHidden) && f != nil && !f.Capabilities().Folders {
			p = prefix{missing: true} // one file needs no listing, and its commit will tell
		}
		switch {
		case p.err != nil && (!errors.Is(p.err, fs.ErrPermission) || named != nil || i == last):
			return Target{}, p.err
		case p.format != nil && chosen != nil && chosen.Name() == p.format.Name():
			return s.target(i, chosen, true), nil
		case p.format != nil && chosen != nil && (p.format.Extensions() != nil || chosen != named): // one that is only read can be replaced
			return Target{}, fmt.Errorf("%s is already %s, not %s", s.shown(i), p.format.Name(), chosen.Name())
		case p.format != nil:
			return s.target(i, p.format, true), nil
		case p.zip && named == nil:
			return Target{}, fmt.Errorf("%s: %w", s.shown(i), zipstore.ErrReadOnly)
		case named != nil && (p.missing || p.file || i == last || s.empty(ctx, name)) || i == last && chosen != nil:
			t := s.target(i, cmp.Or(chosen, named), false)
			t.Bare = !p.missing && !p.file
			return t, nil
		case p.file:
			return Target{}, s.unknown(i)
		case named != nil && unfinished < 0:
			unfinished = i
		}
	}
	if unfinished >= 0 {
		return s.target(unfinished, Extension(s.names[unfinished]), false), nil
	}
	return Target{}, format.Advice{Option: "format", Err: fmt.Errorf("%s: cannot tell which format to write; name the format, or use one of the extensions %s", s.shown(last), extensions())}
}
