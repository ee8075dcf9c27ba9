package http

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/publicsuffix"

	"github.com/ndslab/ndslab/storage/internal/remote"
)

// maxRedirects has room for a sign-in on another host, and then a content network.
const maxRedirects = 15

var (
	// sessions are kept by all that configures them, so that one sign-in serves every file.
	sessions, _ = lru.New[[sha256.Size]byte, *session](64)
	transports  sync.Map // by transportKey, so that sessions share connections

	errFolder = errors.New("it is a folder, not a file")
)

type transportKey struct {
	policy remote.Policy
	caFile string
}

// session is one user's visits to one site, and to the hosts that it redirects to.
type session struct {
	site   *url.URL    // its scheme, host and user
	header http.Header // for the site alone
	logins map[string]*url.Userinfo
	policy remote.Policy
	client *http.Client
	tags   *lru.Cache[string, *replicas]
}

func sessionFor(base *url.URL, options map[string]string) (*session, error) {
	s := &session{site: &url.URL{Scheme: base.Scheme, Host: base.Host, User: base.User}, header: http.Header{}, policy: remote.Defaults}
	for name, value := range options {
		known, err := s.policy.Set(name, value)
		if header, ok := strings.CutPrefix(name, "header."); ok {
			s.header.Set(header, value)
		} else if !known && name != "ca_file" {
			err = remote.Unknown("http", name)
		}
		if err != nil {
			return nil, err
		}
	}
	netrc, key := readNetrc(), transportKey{s.policy, options["ca_file"]}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v", s.site, s.header, netrc, key))
	if known, ok := sessions.Get(id); ok {
		return known, nil
	}
	transport, err := s.policy.Transport(key.caFile, true)
	if err != nil {
		return nil, err
	}
	shared, _ := transports.LoadOrStore(key, transport)
	jar, _ := cookiejar.New(&cookiejar.Options{PublicSuffixList: publicsuffix.List}) // it cannot fail
	s.client = &http.Client{Transport: shared.(*http.Transport), Jar: jar, CheckRedirect: remote.StayPut}
	s.logins = parseNetrc(netrc)
	s.tags, _ = lru.New[string, *replicas](maxTags)
	sessions.Add(id, s)
	return s, nil
}

// walk asks for a URL, and follows its redirections.
func (s *session) walk(ctx context.Context, u *url.URL, span string) (*http.Response, error) {
	for range maxRedirects + 1 {
		response, err := s.client.Do(s.request(ctx, u, span))
		if err != nil {
			return nil, remote.Broken(err)
		}
		if response.StatusCode/100 == 2 {
			return response, nil
		}
		remote.Discard(response)
		next, err := response.Location()
		switch {
		case response.StatusCode/100 != 3 || err != nil:
			return nil, s.judge(response)
		case next.Path == u.Path+"/": // as servers want after a folder
			return nil, errFolder
		case next.Scheme != "https" && next.Scheme != u.Scheme:
			return nil, errors.New("the server redirects from https to http, or to another protocol")
		}
		u = next
	}
	return nil, errors.New("the server redirects in a loop")
}

// request carries only the secrets that are meant for its own host.
func (s *session) request(ctx context.Context, u *url.URL, span string) *http.Request {
	to, header, user := *u, http.Header{}, u.User
	to.User = nil
	own := u.Host == s.site.Host
	if own {
		header, user = s.header.Clone(), cmp.Or(user, s.site.User)
	}
	if user == nil && (own || u.Scheme == "https") {
		user = s.logins[strings.ToLower(u.Hostname())]
	}
	request := (&http.Request{Method: http.MethodGet, URL: &to, Header: header}).WithContext(ctx)
	if user != nil && header.Get("Authorization") == "" {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	header.Set("Accept-Encoding", "identity")
	if span != "" {
		header.Set("Range", span)
	}
	return request
}

func (s *session) judge(response *http.Response) error {
	status, from := response.StatusCode, response.Request
	text := fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	switch {
	case status == http.StatusNotFound:
		return fs.ErrNotExist
	case status == http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrRange
	case status == http.StatusUnauthorized && from.Header.Get("Authorization") == "":
		text += fmt.Sprintf("; a login for %s can go in ~/.netrc", from.URL.Hostname())
	}
	return remote.Refused(response, text)
}
