// Package http reads http:// and https:// locations by range requests. Import
// it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/http"
//
// The store cannot write or list. A location's query and user go with every
// request to its host.
package http

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() {
	storage.Register("http", Open)
	storage.Register("https", Open)
}

type store struct {
	*session
	base *url.URL
}

// Open is the [storage.Opener]. Beside attempts, timeout, requests and ca_file, it takes
// options such as "header.Authorization".
func Open(_ context.Context, location string, options map[string]string) (storage.Store, string, error) {
	base, err := url.Parse(location)
	if err != nil || base.Host == "" {
		return nil, "", fmt.Errorf("%s is not a valid URL; special characters need %% escapes", storage.Redact(location))
	}
	base.RawQuery = strings.ReplaceAll(base.RawQuery, " ", "%20")
	session, err := sessionFor(base, options)
	if err != nil {
		return nil, "", err
	}
	return &store{session, base}, path.Clean("/" + base.Path), nil
}

// address is the URL of a name. As far as it is the location's own path it is
// spelled as it was given, since a signature may cover the spelling.
func (s *store) address(name string) *url.URL {
	u := *s.base
	u.Path, u.RawPath, u.Fragment = path.Clean("/"+name), "", ""
	for raw := s.base.EscapedPath(); len(raw) > 1; raw = raw[:strings.LastIndex(raw, "/")] {
		plain, _ := url.PathUnescape(raw)
		if rest, ok := strings.CutPrefix(u.Path, path.Clean(plain)); ok && !strings.HasSuffix(raw, "/") && (rest == "" || rest[0] == '/') {
			u.Path, u.RawPath = plain+rest, raw+(&url.URL{Path: rest}).EscapedPath()
			break
		}
	}
	return &u
}

func (s *store) location(name string) string { return storage.Redact(s.address(name).String()) }

// get is a [remote.Get] for name. A name that the location spells with a slash after it
// may be a file only so, as DANDI's ".../download/" is.
func (s *store) get(ctx context.Context, name, span string) (*http.Response, error) {
	plain := s.address(name)
	response, err := s.walk(ctx, plain, span)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	if !errors.Is(err, errFolder) && (!absent || !strings.HasPrefix(s.base.Path, plain.Path+"/")) {
		return response, err
	}
	slashed := *plain
	slashed.Path, slashed.RawPath = plain.Path+"/", plain.EscapedPath()+"/"
	response, failure := s.walk(ctx, &slashed, span)
	if _, again := errors.AsType[*remote.Transient](failure); again || errors.Is(failure, fs.ErrPermission) && s.base.Path == slashed.Path {
		return nil, failure
	} else if failure != nil {
		return nil, err
	}
	if kind := response.Header.Get("Content-Type"); response.ContentLength == 0 || strings.HasPrefix(kind, "text/") || strings.Contains(kind, "json") {
		remote.Discard(response) // it is a folder's page
		return nil, err
	}
	return response, nil
}

// Stat knows a folder only if the server redirects to its name with a slash.
func (s *store) Stat(ctx context.Context, name string) (storage.Info, error) {
	info := storage.Info{Name: path.Base(name)}
	if path.Clean("/"+name) == "/" {
		info.Dir = true
		return info, nil
	}
	err := s.policy.Retry(ctx, func() error {
		response, err := s.get(ctx, name, "bytes=0-0") // a signed URL allows no HEAD
		if errors.Is(err, remote.ErrRange) {
			response, err = s.get(ctx, name, "")
		}
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, _ = io.CopyN(io.Discard, response.Body, 2)
		info.Size = max(response.ContentLength, 0)
		if _, total, ok := strings.Cut(response.Header.Get("Content-Range"), "/"); ok {
			info.Size, _ = strconv.ParseInt(total, 10, 64)
		}
		info.ModTime, _ = http.ParseTime(response.Header.Get("Last-Modified"))
		return nil
	})
	if info.Dir = errors.Is(err, errFolder); info.Dir {
		return info, nil
	}
	return info, remote.At("stat", s.location(name), err)
}

func (s *store) Open(ctx context.Context, name string) (storage.Reader, error) {
	return remote.Open(ctx, s.policy, s.location(name), remote.Decoded(s.steady(s.address(name).String(), s.direct(name))))
}

// direct is a [remote.Get] that goes straight to where the name last led, until that fails, as a signed URL comes to.
func (s *store) direct(name string) remote.Get {
	var target atomic.Pointer[url.URL]
	start := s.address(name)
	start.User = nil
	return func(ctx context.Context, span string) (*http.Response, error) {
		if kept := target.Load(); kept != nil {
			response, err := s.walk(ctx, kept, span)
			if err == nil {
				return response, nil
			}
			target.CompareAndSwap(kept, nil)
			if _, again := errors.AsType[*remote.Transient](err); again {
				return nil, err
			}
		}
		response, err := s.get(ctx, name, span)
		if err == nil && response.Request.URL.String() != start.String() {
			target.Store(response.Request.URL)
		}
		return response, err
	}
}

func (s *store) List(_ context.Context, dir string) ([]storage.Info, error) {
	return nil, remote.At("list", s.location(dir), fmt.Errorf("%w: HTTP cannot list a folder", errors.ErrUnsupported))
}

var errReadOnly = fmt.Errorf("%w: HTTP is read-only", errors.ErrUnsupported)

func (s *store) Create(_ context.Context, name string) (storage.Writer, error) {
	return nil, remote.At("create", s.location(name), errReadOnly)
}

func (s *store) Remove(_ context.Context, name string) error {
	return remote.At("remove", s.location(name), errReadOnly)
}

func (s *store) Traits() storage.Traits {
	root := s.base.Scheme + "://" + strings.ToLower(s.base.Host)
	if s.base.RawQuery != "" { // a query may be what names the file
		root += fmt.Sprintf("?%.8x", sha256.Sum256([]byte(s.base.RawQuery)))
	}
	return storage.Traits{Requests: s.policy.Requests, Gap: remote.Gap, Root: root}
}
