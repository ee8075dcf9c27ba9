package http_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ndslab/ndslab/storage"
	_ "github.com/ndslab/ndslab/storage/http"
	"github.com/ndslab/ndslab/storage/storagetest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// files serves a store, with ranges and tags.
func files(s storage.Store) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		data, version, err := storage.ReadVersion(r.Context(), s, r.URL.Path, math.MaxInt64)
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("ETag", strconv.Quote(version))
		http.ServeContent(w, r, "x.bin", time.Unix(1e9, 0), bytes.NewReader(data))
	}
}

func open(t *testing.T, location string, options map[string]string) (storage.Store, string) {
	t.Helper()
	s, name, err := storage.Open(t.Context(), location, options)
	if err != nil {
		t.Fatal(err)
	}
	return s, name
}

func read(t *testing.T, location string, options map[string]string) ([]byte, error) {
	s, name := open(t, location, options)
	return storage.ReadFile(t.Context(), s, name, 1<<30)
}

func TestConformance(t *testing.T) {
	for name, alter := range map[string]func(*http.Request){
		"Ranges":   func(*http.Request) {},
		"NoRanges": func(r *http.Request) { r.Header.Del("Range") },
		"ShortRanges": func(r *http.Request) { // as some caches give
			var first, last int
			if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
				r.Header.Set("Range", fmt.Sprintf("bytes=%d-%d", first, min(last, first+300_000)))
			}
		},
		"RangesFromZero": func(r *http.Request) {
			if !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
				r.Header.Del("Range")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			backing := storage.NewMemory()
			s, dir := open(t, serve(t, func(w http.ResponseWriter, r *http.Request) { alter(r); files(backing)(w, r) })+"/data", nil)
			storagetest.Run(t, storagetest.Subject{Store: s, Dir: dir, Backing: backing, Large: 1 << 20})
		})
	}
}

func TestTrouble(t *testing.T) {
	backing := storage.NewMemory()
	proxy := storagetest.NewProxy(t, serve(t, files(backing)))
	s, dir := open(t, proxy.URL, map[string]string{"attempts": "4", "timeout": "0.15"})
	storagetest.RunTroubled(t, storagetest.Subject{Store: s, Dir: dir, Backing: backing}, proxy)
}

func TestOddAnswers(t *testing.T) {
	data := storagetest.Noise(50_000)
	for name, c := range map[string]struct {
		status  int
		headers map[string]string
		want    string // in the error
	}{
		"no length":    {200, nil, ""},
		"wrong range":  {206, map[string]string{"Content-Range": "bytes 1-50000/50001"}, "sent bytes 1 to"},
		"no range":     {206, nil, "bad Content-Range"},
		"unknown size": {206, map[string]string{"Content-Range": "bytes 0-49999/*"}, "bad Content-Range"},
		"compressed":   {200, map[string]string{"Content-Encoding": "br"}, "Content-Encoding"},
		"not ready":    {202, nil, "status 202"},
		"huge":         {200, map[string]string{"Content-Length": "1000000000000"}, "too large"},
		"loop":         {302, map[string]string{"Location": "/f"}, "loop"},
	} {
		got, err := read(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			for header, value := range c.headers {
				w.Header().Set(header, value)
			}
			w.WriteHeader(c.status)
			_, _ = w.Write(data)
		})+"/f", nil)
		if c.want == "" && !bytes.Equal(got, data) || c.want != "" && !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %d bytes and %v", name, len(got), err)
		}
	}
}

func TestSignedLocation(t *testing.T) {
	const signed = "/a%2Bb//c%2Fd.h5?sig=x%2Fy"
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); r.RequestURI != signed || user != "me" || password != "p/w" {
			w.WriteHeader(http.StatusForbidden)
		}
	})
	s, name := open(t, strings.Replace(host, "//", "//me:p%2Fw@", 1)+strings.Replace(signed, "?", "/entry?", 1), nil)
	if _, err := s.Open(t.Context(), path.Dir(name)); err != nil || name != "/a+b/c/d.h5/entry" {
		t.Errorf("%s: %v", name, err)
	}
}

func TestFolder(t *testing.T) {
	dir := t.TempDir()
	if err := storage.WriteFile(t.Context(), storage.Local(), dir+"/a.zarr/zarr.json", nil, storage.Condition{}); err != nil {
		t.Fatal(err)
	}
	s, name := open(t, serve(t, http.FileServer(http.Dir(dir)).ServeHTTP)+"/a.zarr/", nil)
	if info, err := s.Stat(t.Context(), name); err != nil || !info.Dir {
		t.Errorf("got %+v, %v", info, err)
	}
}

func TestSecretsStayPut(t *testing.T) {
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header, r.URL) })
	host := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, elsewhere, http.StatusFound)
		case "/badly-moved":
			w.Header().Set("Location", "%zz?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
		case "/broken":
			panic(http.ErrAbortHandler)
		default:
			http.Error(w, r.URL.String(), http.StatusForbidden)
		}
	})
	for _, name := range []string{"moved", "badly-moved", "broken", "denied"} {
		got, err := read(t, strings.Replace(host, "//", "//SECRET:SECRET@", 1)+"/"+name+"?sig=SECRET",
			map[string]string{"header.X-Key": "SECRET", "attempts": "1"})
		text := fmt.Sprint(string(got), err)
		if strings.Contains(text, "SECRET") || strings.Contains(text, "Basic") || (err == nil) != (name == "moved") || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: %s", name, text)
		}
	}
}
