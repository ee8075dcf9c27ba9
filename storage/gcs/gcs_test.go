package gcs

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket/buckettest"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// script gives the options that make a handler the only Google there is. The default
// credentials are a missing file, so that no test can go on to look for a metadata server.
func script(t *testing.T, handler http.HandlerFunc, more ...string) map[string]string {
	buckettest.Unset(t, "GOOGLE_", "STORAGE_EMULATOR_", "CLOUD_STORAGE_")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", t.TempDir()+"/credentials.json")
	url, ca := buckettest.ServeTLS(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Goog-Generation", "1")
		handler(w, r)
	})
	options := map[string]string{"vfs.gcs.endpoint": url, "ssl.ca_file": ca, "attempts": "2"}
	for i := 0; i < len(more); i += 2 {
		options[more[i]] = more[i+1]
	}
	return options
}

func TestCredentials(t *testing.T) {
	var grants atomic.Int64
	options := script(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/token":
			grants.Add(1)
			fmt.Fprintf(w, `{"access_token": "%s", "expires_in": 3600}`, map[bool]string{true: "user", false: "robot"}[bytes.Contains(body, []byte("refresh"))])
		case "/v1/projects/-/serviceAccounts/b@x:generateAccessToken":
			if r.Header.Get("Authorization") == "Bearer user" && bytes.Contains(body, []byte(`"delegates":["projects/-/serviceAccounts/a@x"]`)) {
				fmt.Fprint(w, `{"accessToken": "b", "expireTime": "2999-01-01T00:00:00Z"}`)
			}
		default:
			fmt.Fprint(w, r.Header.Get("Authorization"), r.URL.Query().Get("userProject"))
		}
	})
	if _, err := buckettest.Read(t, "gs://b/k", options); !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file of credentials gave %v", err)
	}
	endpoint := options["vfs.gcs.endpoint"]
	defer func(real string) { iamEndpoint = real }(iamEndpoint)
	iamEndpoint = endpoint
	user := fmt.Appendf(nil, `{"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "r", "token_uri": "%s/token"}`, endpoint)
	key, err := rsa.GenerateKey(rand.Reader, 1024)
	if err := errors.Join(err, os.WriteFile(os.Getenv("GOOGLE_APPLICATION_CREDENTIALS"), user, 0o600)); err != nil {
		t.Fatal(err)
	}
	robot, _ := json.Marshal(map[string]string{"type": "service_account", "client_email": "r@x", "token_uri": endpoint + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))})
	for want, more := range map[string]map[string]string{
		"Bearer user":  {},
		"Bearer robot": {"vfs.gcs.service_account_key": string(robot)},
		"Bearer b":     {"vfs.gcs.impersonate_service_account": "a@x,b@x"},
		"Bearer given": {"access_token": "given"},
		"payer":        {"anon": "true", "requester_pays": "true", "vfs.gcs.project_id": "payer"},
	} {
		maps.Copy(more, options)
		for _, location := range []string{"gs://b/k", "gcs://b/k"} {
			if got, err := buckettest.Read(t, location, more); got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	}
	if grants.Load() != 3 {
		t.Errorf("three stores asked for %d tokens", grants.Load())
	}
}

func TestOnlyAMissingObjectIsMissing(t *testing.T) {
	elsewhere, _ := buckettest.ServeTLS(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirection was followed") })
	for message, status := range map[string]int{
		"No such object: b/k": 404, "The specified bucket does not exist.": 404, "denied SECRET": 403, "expired": 401, "busy": 429, "moved": 307,
	} {
		_, err := buckettest.Read(t, "gs://b/k", script(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", elsewhere)
			http.Error(w, message, status)
		}, "access_token", "SECRET"))
		if err == nil || errors.Is(err, fs.ErrNotExist) != strings.HasPrefix(message, "No such") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", message, err)
		}
	}
}

// An object that is stored with Content-Encoding: gzip and Cache-Control: no-transform comes as it is stored.
func TestEncodedObject(t *testing.T) {
	got, err := buckettest.Read(t, "gs://b/zarr.json", script(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		packer := gzip.NewWriter(w)
		fmt.Fprint(packer, "{}")
		_ = packer.Close()
	}, "anon", "true"))
	if got != "{}" {
		t.Errorf("got %q, %v", got, err)
	}
}

// The server keeps only some of each chunk, loses an answer, and names another host for the session.
func TestUploadGoesOnFromWhatWasKept(t *testing.T) {
	var kept []byte
	var chunks int
	options := script(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var first, last, size int
		if _, err := fmt.Sscanf(r.Header.Get("Content-Range"), "bytes %d-%d/%d", &first, &last, &size); err != nil {
			w.Header().Set("Location", "https://127.0.0.1:0/upload?upload_id=u")
			return
		}
		kept = append(kept[:first], body[:min(len(body), chunkUnit)]...)
		if chunks++; chunks == 2 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if len(kept) < size && r.URL.Query().Get("upload_id") == "u" {
			w.Header().Set("Range", fmt.Sprint("bytes=0-", len(kept)-1))
			w.WriteHeader(statusIncomplete)
		}
	}, "anon", "true", "multi_part_size", fmt.Sprint(2*chunkUnit+5))
	s, name, _ := storage.Open(t.Context(), "gs://b/k", options)
	data := storagetest.Noise(3*chunkUnit + 7)
	if err := storage.WriteFile(t.Context(), s, name, data, storage.Condition{}); err != nil || !bytes.Equal(kept, data) {
		t.Errorf("the server has %d bytes of %d, %v", len(kept), len(data), err)
	}
}
