package storage_test

import (
	"fmt"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/storage"
)

func TestOpen(t *testing.T) {
	for location, want := range map[string]string{
		"a/b.h5/x": "a/b.h5/x", "/a.zarr/": "/a.zarr", "/": "/", "100%25?.h5": "100%25?.h5", "run:1/a": "run:1/a",
		"file:///a%20b/c": "/a b/c", "FILE://localhost/50%": "/50%",
	} {
		if s, name, err := storage.Open(t.Context(), location, nil); name != want || s != storage.Local() {
			t.Errorf("%s: got %q, %v", location, name, err)
		}
	}
	for location, want := range map[string]string{
		"": "empty", "file://data/a": "three slashes", "s3://b/k": "ndslab/storage/s3", "https://h/a": "ndslab/storage/http", "gcs://b": "ndslab/storage/gcs", "ftp://b": "no store for ftp://",
	} {
		if _, _, err := storage.Open(t.Context(), location, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestRedact(t *testing.T) {
	for location, want := range map[string]string{
		"a@b?c": "a@b?c", "s3://b/x@y": "s3://b/x@y", "https://h:80/a@b": "https://h:80/a@b",
		"https://u:p@h/a.h5?sig=1&e=x@y": "https://***@h/a.h5?***", "https://token@h": "https://***@h",
		"s3://id:se/cret@b/k": "s3://***@b/k", "https://u:p@ss@h/": "https://***@h/",
		"https://h:bad/a?mail=x@y&sig=1": "https://***",
	} {
		if got := storage.Redact(location); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
	}
}

func FuzzRedact(f *testing.F) {
	f.Add("me", "p/w@", "/a@b", "x=@?")
	f.Fuzz(func(t *testing.T, user, password, name, query string) {
		u := url.URL{Scheme: "https", User: url.UserPassword(user, "SECRET"+password), Host: "h", Path: "/" + name, RawQuery: query + "SECRET"}
		if got := storage.Redact(u.String()); strings.Contains(got, "SECRET") && !strings.Contains(name, "SECRET") {
			t.Errorf("%s became %s", &u, got)
		}
	})
}

func TestTempName(t *testing.T) {
	for _, name := range []string{"a.h5", "dir/.zarray", "dir/x.zarr/", strings.Repeat("水", 85)} {
		temp := storage.TempName(storage.TempName(name))
		dir, base := path.Split(temp)
		if !storage.IsTempOf(base, name) || storage.IsTempOf(base, "other") || len(base) > 255 || !strings.HasPrefix(name, dir) {
			t.Errorf("%s became %s", name, temp)
		}
	}
	for _, base := range []string{"", ".ndslab-tmp", "a.0123456789abcdef.ndslab-tmp", ".a.0123456789abcdeX.ndslab-tmp", "..0123456789abcdef.tmp"} {
		if storage.IsTemp(base) {
			t.Errorf("%q is taken for a leftover", base)
		}
	}
}
