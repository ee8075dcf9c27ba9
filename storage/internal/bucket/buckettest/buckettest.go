// Package buckettest holds what the tests of the bucket stores share.
package buckettest

import (
	"bytes"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// TroubledWrites spoils each request of a write in turn. Only a denial may fail the write, and
// then nothing is left. The answer to a spared request is never lost.
func TroubledWrites(t *testing.T, s storage.Store, dir string, proxy *storagetest.Proxy, large int, spared func(*http.Request) bool) {
	for _, data := range [][]byte{storagetest.Noise(10), storagetest.Noise(large)} {
		for _, trouble := range []storagetest.Trouble{storagetest.Busy, storagetest.Deny, storagetest.Lose, storagetest.CutBody} {
			for spoil, struck := 1, true; struck; spoil++ {
				var head atomic.Bool
				proxy.Plan(func(n int, r *http.Request) storagetest.Trouble {
					if n != spoil || spared(r) && trouble >= storagetest.Lose {
						return storagetest.None
					}
					head.Store(r.Method == http.MethodHead)
					return trouble
				})
				name := dir + "/" + rand.Text()
				failed := storage.WriteFile(t.Context(), s, name, data, storage.Condition{})
				struck = proxy.Requests() >= spoil
				proxy.Plan(nil)
				got, err := storage.ReadFile(t.Context(), s, name, int64(large))
				right := failed == nil && bytes.Equal(got, data)
				if trouble == storagetest.Deny && struck && !head.Load() { // a denied look leaves it to the condition
					right = errors.Is(failed, fs.ErrPermission) && errors.Is(err, fs.ErrNotExist)
				}
				if !right {
					t.Errorf("trouble %d at request %d: the write gave %v, and the read %d bytes, %v", trouble, spoil, failed, len(got), err)
				}
			}
		}
	}
}

// LongListing lists and removes more files than a page holds.
func LongListing(t *testing.T, s storage.Store, dir string, files int) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range files {
		group.Go(func() error {
			return storage.WriteFile(t.Context(), s, fmt.Sprintf("%s/%04d", dir, i), nil, storage.Condition{Overwrite: true})
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	if infos, err := s.List(t.Context(), dir); len(infos) != files || infos[files-1].Name != fmt.Sprintf("%04d", files-1) {
		t.Errorf("listed %d files, %v", len(infos), err)
	}
	removed := s.Remove(t.Context(), dir)
	if _, err := s.List(t.Context(), dir); removed != nil || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the removal gave %v, and the listing then %v", removed, err)
	}
}

// ServeTLS starts a server on 127.0.0.1, and gives its URL and a file that holds its certificate.
func ServeTLS(t *testing.T, handler http.HandlerFunc) (url, caFile string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	caFile = filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	return server.URL, caFile
}

// Unset empties, for one test, the variables whose names begin in the given ways.
func Unset(t *testing.T, starts ...string) {
	for _, variable := range os.Environ() {
		for _, start := range starts {
			if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, start) {
				t.Setenv(name, "")
			}
		}
	}
}

// Read reads a small file.
func Read(t *testing.T, location string, options map[string]string) (string, error) {
	s, name, err := storage.Open(t.Context(), location, options)
	if err != nil {
		return "", err
	}
	data, err := storage.ReadFile(t.Context(), s, name, 1<<20)
	return string(data), err
}
