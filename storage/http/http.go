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
	"sync"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() {
	storage.Register("http", Open)
	storage.Register("https", Open)
}

const maxRedirects = 10

var (
	transports sync.Map // by remote.Policy, so that stores share connections

	errFolder = errors.New("it is a folder, not a file")
)

type store struct {
	base   *url.URL
	header http.Header
	policy remote.Policy
	client *http.Client
}

// Open is the [storage.Opener]. Beside attempts, timeout and requests, it takes
// options such as "header.Authorization".
func Open(_ context.Context, location string, options map[string]string) (storage.Store, string, error) {
	base, err := url.Parse(location)
	if err != nil || base.Host == "" {
		return nil, "", fmt.Errorf("%s is not a valid URL; special characters need %% escapes", storage.Redact(location))
	}
	base.RawQuery = strings.ReplaceAll(base.RawQuery, " ", "%20")
	s := &store{base: base, header: http.Header{}, policy: remote.Defaults}
	for name, value := range options {
		known, err := s.policy.Set(name, value)
		if header, ok := strings.CutPrefix(name, "header."); ok {
			s.header.Set(header, value)
		} else if !known {
			err = remote.Unknown("http", name)
		}
		if err != nil {
			return nil, "", err
		}
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment}
	s.policy.Tune(transport)
	shared, _ := transports.LoadOrStore(s.policy, transport)
	s.client = &http.Client{Transport: shared.(*http.Transport), CheckRedirect: s.redirect}
	return s, path.Clean("/" + base.Path), nil
}

// redirect stops at a redirection that should not be followed, and keeps secrets from other hosts.
func (s *store) redirect(next *http.Request, via []*http.Request) error {
	last := via[len(via)-1].URL
	if len(via) > maxRedirects || toFolder(last, next.URL) || last.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	next.Header.Del("Referer")
	if next.URL.Host != s.base.Host {
		next.Header.Del("Authorization")
		for name := range s.header {
			next.Header.Del(name)
		}
	}
	return nil
}

// toFolder reports whether a redirection only adds the slash that servers want after a folder.
func toFolder(from, to *url.URL) bool { return to.Path == from.Path+"/" }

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

// get is a [remote.Get] for name.
func (s *store) get(ctx context.Context, name, span string) (*http.Response, error) {
	request := (&http.Request{Method: http.MethodGet, URL: s.address(name), Header: s.header.Clone()}).WithContext(ctx)
	request.Header.Set("Accept-Encoding", "identity")
	if span != "" {
		request.Header.Set("Range", span)
	}
	response, err := s.client.Do(request)
	if err != nil {
		if strings.Contains(err.Error(), "Location header") { // the message would quote it, signature and all
			return nil, errors.New("the server sent a bad redirection")
		}
		return nil, remote.Broken(err)
	}
	if err := judge(response); err != nil {
		_, _ = io.CopyN(io.Discard, response.Body, 16<<10) // so that the connection can be used again
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

func judge(response *http.Response) error {
	status := response.StatusCode
	switch encoding := response.Header.Get("Content-Encoding"); {
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrRange
	case status/100 == 3:
		if to, err := response.Location(); err == nil && toFolder(response.Request.URL, to) {
			return errFolder
		}
		return errors.New("the server redirects in a loop, or from https to http")
	case status/100 != 2:
		return remote.Refused(response, fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
	case encoding != "" && encoding != "identity" && encoding != "aws-chunked":
		return fmt.Errorf("the server sends the file only with Content-Encoding %q, which cannot be read by range; download it first", encoding)
	}
	return nil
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
	return remote.Open(ctx, s.policy, s.location(name), func(ctx context.Context, span string) (*http.Response, error) {
		return s.get(ctx, name, span)
	})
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
