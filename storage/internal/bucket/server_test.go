//go:build servers

// These tests need fake-gcs-server and Azurite: run them under interop/stores/servers.

package bucket_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/ndslab/ndslab/storage"
	_ "github.com/ndslab/ndslab/storage/azure"
	_ "github.com/ndslab/ndslab/storage/gcs"
	"github.com/ndslab/ndslab/storage/internal/bucket/buckettest"
	"github.com/ndslab/ndslab/storage/storagetest"
)

const (
	part = 256 << 10
	// large is some whole parts and a bit.
	large = 4*part + 12345
)

type server struct {
	location, endpoint string // the variables that hold them
	options            map[string]string
}

var servers = map[string]server{
	"Google": {"NDSLAB_TEST_GCS", "STORAGE_EMULATOR_HOST", map[string]string{"access_token": "test", "vfs.gcs.multi_part_size": "262144"}},
	"Azure":  {"NDSLAB_TEST_AZURE", "AZURE_BLOB_ENDPOINT", map[string]string{"vfs.azure.block_list_block_size": "262144"}},
}

// each runs a test with each server's store behind a proxy, and a new folder in it.
func each(t *testing.T, timeout string, test func(*testing.T, storage.Store, string, *storagetest.Proxy)) {
	for name, server := range servers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			endpoint, err := url.Parse(os.Getenv(server.endpoint))
			if err != nil || endpoint.Host == "" {
				t.Fatal("run this under interop/stores/servers")
			}
			proxy := storagetest.NewProxy(t, endpoint.String())
			options := map[string]string{"endpoint_url": proxy.URL + endpoint.Path, "attempts": "4", "timeout": timeout}
			maps.Copy(options, server.options)
			s, dir, err := storage.Open(t.Context(), os.Getenv(server.location)+"/"+rand.Text(), options)
			if err != nil {
				t.Fatal(err)
			}
			test(t, s, dir, proxy)
		})
	}
}

func TestServerConformance(t *testing.T) {
	each(t, "30", func(t *testing.T, s storage.Store, dir string, _ *storagetest.Proxy) {
		storagetest.Run(t, storagetest.Subject{Store: s, Dir: dir, Large: large})
	})
}

func TestServerTroubledReads(t *testing.T) {
	each(t, "0.5", func(t *testing.T, s storage.Store, dir string, proxy *storagetest.Proxy) {
		storagetest.RunTroubled(t, storagetest.Subject{Store: s, Dir: dir}, proxy)
	})
}

func TestServerTroubledWrites(t *testing.T) {
	each(t, "30", func(t *testing.T, s storage.Store, dir string, proxy *storagetest.Proxy) {
		// Unlike Google's server, the fake one appends a chunk that it gets twice.
		firstChunk := func(r *http.Request) bool { return strings.HasPrefix(r.Header.Get("Content-Range"), "bytes 0-") }
		buckettest.TroubledWrites(t, s, dir, proxy, part+1, firstChunk)
	})
}

func TestServerLongListing(t *testing.T) {
	each(t, "30", func(t *testing.T, s storage.Store, dir string, _ *storagetest.Proxy) {
		buckettest.LongListing(t, s, dir, 30)
	})
}

func TestServerHasNoSuchBucket(t *testing.T) {
	each(t, "30", func(t *testing.T, s storage.Store, _ string, _ *storagetest.Proxy) {
		other, name, _ := storage.Open(t.Context(), s.Traits().Root+"-none/a", nil)
		if _, err := other.Stat(t.Context(), name); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	})
}

// On Azure, one writer's commit drops the blocks that another has sent.
func TestServerLargeWritersOfOneName(t *testing.T) {
	each(t, "30", func(t *testing.T, s storage.Store, dir string, _ *storagetest.Proxy) {
		ctx, name, data := t.Context(), dir+"/a", storagetest.Noise(large)
		w, err := s.Create(ctx, name)
		if err != nil {
			t.Fatal(err)
		}
		defer w.Abort()
		overwrite := storage.Condition{Overwrite: true}
		err = errors.Join(w.WriteAt(ctx, data, 0), storage.WriteFile(ctx, s, name, make([]byte, large), overwrite), w.Commit(ctx, overwrite))
		if got, failed := storage.ReadFile(ctx, s, name, large); err != nil || !bytes.Equal(got, data) {
			t.Errorf("the writes gave %v, and the read %d bytes, %v", err, len(got), failed)
		}
	})
}
