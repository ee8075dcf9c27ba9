package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
)

// Opener turns a location of its scheme into a store and a name there. The
// store keeps whatever is not a path: host, user and query. An Opener does not
// change options, and its errors hold no secret.
type Opener func(ctx context.Context, location string, options map[string]string) (Store, string, error)

var (
	openers sync.Map

	// A scheme of one letter is a Windows drive.
	schemePrefix = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+)://`)

	packages = map[string]string{"s3": "s3", "gs": "gcs", "az": "azure", "http": "http", "https": "http", "hdfs": "hdfs"}

	// synonyms are TileDB's spellings of schemes.
	synonyms = map[string]string{"gcs": "gs", "azure": "az"}
)

// Register makes [Open] pass locations that begin with scheme:// to open.
func Register(scheme string, open Opener) { openers.Store(usual(scheme), open) }

func usual(scheme string) string {
	scheme = strings.ToLower(scheme)
	return cmp.Or(synonyms[scheme], scheme)
}

// Scheme is a location's scheme in lower case, or "" for a plain path. It is gs for gcs://, and az for azure://.
func Scheme(location string) string {
	if m := schemePrefix.FindStringSubmatch(location); m != nil {
		return usual(m[1])
	}
	return ""
}

// Open finds the store that a path or URL lies in, and its name there. It does
// not look whether the name exists. Stores need no closing.
func Open(ctx context.Context, location string, options map[string]string) (Store, string, error) {
	scheme := Scheme(location)
	if open, ok := openers.Load(scheme); ok {
		return open.(Opener)(ctx, location, options)
	}
	switch {
	case location == "":
		return nil, "", errors.New("the location is empty")
	case scheme == "":
		return local, trim(filepath.ToSlash(location)), nil
	case scheme == "file":
		name, err := filePath(location)
		return local, name, err
	case packages[scheme] != "":
		return nil, "", fmt.Errorf(`%s:// needs import _ "github.com/ndslab/ndslab/storage/%s": %w`,
			scheme, packages[scheme], errors.ErrUnsupported)
	}
	return nil, "", fmt.Errorf("no store for %s://; use a path, s3://, gs://, az://, http://, https:// or hdfs://: %w", scheme, errors.ErrUnsupported)
}

// filePath is the path in a file URL.
func filePath(location string) (string, error) {
	host, name, _ := strings.Cut(location[len("file://"):], "/")
	if host != "" && host != "localhost" {
		return "", fmt.Errorf("%s names a host; an absolute path takes three slashes, as in file:///data", Redact(location))
	}
	// TileDB writes file URLs without escapes, so a lone % is itself.
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	if runtime.GOOS != "windows" || filepath.VolumeName(name) == "" {
		name = "/" + name
	}
	return trim(name), nil
}

// Redact is a location fit for a message: a URL loses its user, password and
// query, any of which may be a secret.
func Redact(location string) string {
	scheme := Scheme(location)
	if scheme == "" || scheme == "file" {
		return location
	}
	prefix := schemePrefix.FindString(location)
	rest := location[len(prefix):]
	// A password that was not escaped may hold a slash, so it can end anywhere.
	host := rest[:strings.IndexAny(rest+"/", "/?#")]
	at := strings.LastIndex(host, "@")
	if _, err := url.Parse("//" + host); at < 0 && err != nil {
		if at = strings.LastIndex(rest, "@"); strings.Contains(rest[:at+1], "?") {
			return prefix + "***" // what follows may be a query
		}
	}
	if at >= 0 {
		prefix, rest = prefix+"***@", rest[at+1:]
	}
	if before, _, ok := strings.Cut(rest, "?"); ok {
		rest = before + "?***"
	}
	return prefix + rest
}

// Within reports whether name in s is dir in other, or lies beneath it, under
// any spelling and through any symbolic link. Neither needs to exist.
func Within(ctx context.Context, s Store, name string, other Store, dir string) (bool, error) {
	if s.Traits().Root != other.Traits().Root {
		return false, nil
	}
	name, err := canonical(ctx, s, name)
	if err != nil {
		return false, err
	}
	if dir, err = canonical(ctx, other, dir); err != nil {
		return false, err
	}
	if name == dir || strings.HasPrefix(name, strings.TrimSuffix(dir, "/")+"/") {
		return true, nil
	}
	if _, aliases := s.(Resolver); !aliases {
		return false, nil
	}
	// Hard links, second mounts and file systems that ignore case remain.
	outer, err := other.Stat(ctx, dir)
	if err != nil || outer.ID == "" {
		return false, ignoreMissing(err)
	}
	for ; ; name = parent(name) {
		info, err := s.Stat(ctx, name)
		if info.ID == outer.ID || ignoreMissing(err) != nil || parent(name) == name {
			return info.ID == outer.ID, ignoreMissing(err)
		}
	}
}

func canonical(ctx context.Context, s Store, name string) (string, error) {
	if r, ok := s.(Resolver); ok {
		return r.Resolve(ctx, name)
	}
	return path.Clean("/" + name), nil
}
