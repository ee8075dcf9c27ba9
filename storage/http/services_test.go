package http_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket/buckettest"
	"github.com/ndslab/ndslab/storage/storagetest"
)

var content = storagetest.Noise(1 << 20)

func serveContent(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "x.bin", time.Unix(1e9, 0), bytes.NewReader(content))
}

func openFile(t *testing.T, location string, options map[string]string) storage.Reader {
	t.Helper()
	s, name := open(t, location, options)
	r, err := s.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// readTail makes a request of its own each time.
func readTail(t *testing.T, r storage.Reader, times int) {
	t.Helper()
	for range times {
		tail := make([]byte, 100)
		if err := r.ReadAt(t.Context(), tail, r.Size()-100); err != nil || !bytes.HasSuffix(content, tail) {
			t.Fatalf("wrong bytes, %v", err)
		}
	}
}

// DANDI's download/ redirects to a signed URL, which expires.
func TestDownloadLink(t *testing.T) {
	var signature, walks atomic.Int64
	bucket := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != fmt.Sprint(signature.Load()) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		serveContent(w, r)
	})
	for _, addsSlash := range []bool{true, false} {
		api := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/assets/1/download/":
				walks.Add(1)
				http.Redirect(w, r, fmt.Sprint(bucket, "/blob?", signature.Load()), http.StatusFound)
			case r.URL.Path == "/assets/1/download" && addsSlash:
				http.Redirect(w, r, r.URL.Path+"/", http.StatusMovedPermanently)
			default:
				http.NotFound(w, r)
			}
		})
		s, _ := open(t, api+"/assets/1/download/acquisition", nil)
		if info, err := s.Stat(t.Context(), "/assets/1/download"); info.Dir || info.Size != int64(len(content)) {
			t.Errorf("got %+v, %v", info, err)
		}
		walks.Store(0)
		r := openFile(t, api+"/assets/1/download/", nil)
		readTail(t, r, 5)
		signature.Add(1)
		if readTail(t, r, 5); walks.Load() != 2 {
			t.Errorf("two signatures took %d walks", walks.Load())
		}
	}
}

// Earthdata's servers send a newcomer to a login host, which sends them back to get a cookie.
func TestLoginOnAnotherHost(t *testing.T) {
	var logins atomic.Int64
	login, ca := buckettest.ServeTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "p #w" || r.Header.Get("X-Key") != "" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		logins.Add(1)
		http.Redirect(w, r, r.URL.Query().Get("back"), http.StatusFound)
	})
	site, _ := buckettest.ServeTLS(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer site" {
			t.Errorf("the site got %q", r.Header.Get("Authorization"))
		}
		if _, err := r.Cookie("session"); err == nil {
			serveContent(w, r)
		} else if state := r.URL.Query().Get("state"); state != "" {
			http.SetCookie(w, &http.Cookie{Name: "session", Value: "1", Path: "/"})
			http.Redirect(w, r, state, http.StatusFound)
		} else {
			http.Redirect(w, r, login+"/oauth/authorize?back="+url.QueryEscape("https://"+r.Host+"/login?state="+r.URL.Path), http.StatusFound)
		}
	})
	options := map[string]string{"ca_file": ca, "header.X-Key": "k", "header.Authorization": "Bearer site"}
	netrc(t, "machine other login me password \"p #w\"\ndefault login me password \"p #w\"")
	if _, err := read(t, site+"/a.nc", options); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), ".netrc") {
		t.Errorf("with no login for the host, got %v", err)
	}
	netrc(t, "# a note\nmacdef init\nmachine 127.0.0.1 login no\n\nmachine 127.0.0.1\r\n login me password p\\ #w\nmachine 127.0.0.1 login later")
	for _, name := range []string{"/a.nc", "/b.nc"} {
		readTail(t, openFile(t, site+name, options), 3)
	}
	if logins.Load() != 1 {
		t.Errorf("two files took %d logins", logins.Load())
	}
}

func netrc(t *testing.T, text string) {
	t.Setenv("NETRC", t.TempDir()+"/netrc")
	if err := os.WriteFile(os.Getenv("NETRC"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestLoginIsNotLedIntoTheClear(t *testing.T) {
	netrc(t, "machine 127.0.0.1 login me password SECRET")
	elsewhere := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "as ", r.Header.Get("Authorization")) })
	got, err := read(t, serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere, http.StatusFound) })+"/f", nil)
	if string(got) != "as " {
		t.Errorf("got %q, %v", got, err)
	}
}

// Object stores keep a file's Content-Encoding, and give ranges of the encoded bytes.
func TestEncodedFile(t *testing.T) {
	for _, data := range [][]byte{[]byte(`{"zarr_format": 3}`), storagetest.Noise(9 << 20)} {
		var packed bytes.Buffer
		packer, _ := gzip.NewWriterLevel(&packed, gzip.HuffmanOnly)
		_, _ = packer.Write(data)
		_ = packer.Close()
		for _, cut := range []int{0, 3} {
			got, err := read(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				http.ServeContent(w, r, "x.bin", time.Unix(1e9, 0), bytes.NewReader(packed.Bytes()[:packed.Len()-cut]))
			})+"/f", map[string]string{"attempts": "1"})
			if cut == 0 && !bytes.Equal(got, data) || cut > 0 && err == nil {
				t.Errorf("less %d bytes: got %d of %d, %v", cut, len(got), len(data), err)
			}
		}
	}
}

func TestBackEndsThatTagDifferently(t *testing.T) {
	for name, skew := range map[string]int64{"by inode": 0, "by the time of their copy": 1} {
		var mu sync.Mutex
		var requests, edition int64
		random := rand.New(rand.NewPCG(1, 2))
		location := serve(t, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			requests++
			backEnd, edition := random.Int64N(4), edition
			mu.Unlock()
			w.Header().Set("ETag", fmt.Sprintf(`"%d-%d"`, backEnd, edition))
			http.ServeContent(w, r, "x.bin", time.Unix(1e9+skew*backEnd, 0), bytes.NewReader(content))
		}) + "/f"
		r := openFile(t, location, nil)
		readTail(t, r, 50)
		mu.Lock()
		if skew == 0 && requests > 70 {
			t.Errorf("%s: 50 reads took %d requests", name, requests)
		}
		mu.Unlock()
		for range 5 {
			if again := openFile(t, location, nil); again.Version() != r.Version() {
				t.Errorf("%s: one file has the versions %s and %s", name, r.Version(), again.Version())
			}
		}
		mu.Lock()
		edition++ // with the same size and times
		mu.Unlock()
		if err := r.ReadAt(t.Context(), make([]byte, 1), r.Size()-1); !errors.Is(err, storage.ErrChanged) {
			t.Errorf("%s: after a change, got %v", name, err)
		}
		readTail(t, openFile(t, location, nil), 10)
	}
}
