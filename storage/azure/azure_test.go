package azure

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/bucket/buckettest"
)

// script gives the options that make a handler the only Azure there is. The chain of
// credentials is cut to the command az, so that no test can look for a metadata server.
func script(t *testing.T, handler http.HandlerFunc, more map[string]string) map[string]string {
	buckettest.Unset(t, "AZURE_")
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "AzureCLICredential")
	t.Setenv("PATH", t.TempDir())
	var mu sync.Mutex
	url, ca := buckettest.ServeTLS(t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		handler(w, r)
	})
	options := map[string]string{"vfs.azure.blob_endpoint": url, "ssl.ca_file": ca, "attempts": "2"}
	maps.Copy(options, more)
	return options
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("X-Ms-Error-Code", code)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func TestSignInByTheCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in for az is a shell script")
	}
	options := script(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/c/private" && r.Header.Get("Authorization") == "" {
			refuse(w, http.StatusNotFound, "ResourceNotFound", "")
		}
		fmt.Fprint(w, "as ", r.Header.Get("Authorization"))
	}, nil)
	az := func(answer string) {
		if err := os.WriteFile(os.Getenv("PATH")+"/az", []byte("#!/bin/sh\necho >>\"$0.log\"\n"+answer), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	az("echo 'Please run az login' >&2; exit 1")
	for range 3 {
		if got, err := buckettest.Read(t, "az://c/public", options); got != "as " {
			t.Errorf("with no credentials, got %q, %v", got, err)
		}
	}
	if _, err := buckettest.Read(t, "az://c/private", options); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "az login") {
		t.Errorf("got %v", err)
	}
	az(`echo '{"accessToken": "token", "expires_on": 32000000000}'`)
	for range 3 {
		if got, err := buckettest.Read(t, "azure://c/private", options); got != "as Bearer token" {
			t.Errorf("got %q, %v", got, err)
		}
	}
	if log, _ := os.ReadFile(os.Getenv("PATH") + "/az.log"); len(log) != 2 {
		t.Errorf("az ran %d times, want once before the login and once after", len(log))
	}
}

func TestOnlyBlobNotFoundIsMissing(t *testing.T) {
	elsewhere, _ := buckettest.ServeTLS(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirection was followed") })
	for code, status := range map[string]int{
		"BlobNotFound": 404, "ContainerNotFound": 404, "ResourceNotFound": 404, "": 404, "AuthenticationFailed": 403, "ServerBusy": 503, "Moved": 307, "Cut": 0,
	} {
		_, err := buckettest.Read(t, "az://c/k", script(t, func(w http.ResponseWriter, r *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Location", elsewhere)
			refuse(w, status, code, r.URL.RawQuery)
		}, map[string]string{"sas_token": "?sig=SECRET%2B"}))
		if err == nil || errors.Is(err, fs.ErrNotExist) != (code == "BlobNotFound") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestFindAccount(t *testing.T) {
	buckettest.Unset(t, "AZURE_")
	t.Setenv("AZURE_STORAGE_ACCOUNT", "home")
	t.Setenv("AZURE_STORAGE_KEY", "k")
	for want, set := range map[account]bucket.Settings{
		{"home", "https://home.blob.core.windows.net", "k", ""}:    {},
		{"home", "https://home.blob.core.windows.net", "", "sig="}: {"sas_token": "sig="},
		{"home", "https://host", "k", ""}:                          {"endpoint_url": "host"},
		{"away", "https://away.blob.core.windows.net", "", ""}:     {"account_name": "away"},
		{"a", "http://a.blob.example", "k==", ""}:                  {"connection_string": "DefaultEndpointsProtocol=http;AccountName=a;AccountKey=k==;EndpointSuffix=example"},
	} {
		if got := findAccount(set); got != want {
			t.Errorf("%v: got %v, want %v", set, got, want)
		}
	}
}

// An account with a hierarchical namespace has folders of its own, which must be empty to be deleted.
func TestRealFolders(t *testing.T) {
	blobs := map[string]bool{"d": true, "d/e": true, "d/e/f": false, "empty": true}
	s, _, _ := storage.Open(t.Context(), "az://c", script(t, func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.URL.Path, "/c/")
		beneath := func(prefix string) []string {
			return slices.DeleteFunc(slices.Sorted(maps.Keys(blobs)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		}
		switch folder, found := blobs[key]; {
		case r.URL.Query().Has("comp"):
			fmt.Fprint(w, "<EnumerationResults><Blobs>")
			for _, name := range beneath(r.URL.Query().Get("prefix")) {
				fmt.Fprintf(w, "<Blob><Name>%s</Name></Blob>", name)
			}
			fmt.Fprint(w, "</Blobs><NextMarker/></EnumerationResults>")
		case !found:
			refuse(w, http.StatusNotFound, "BlobNotFound", "")
		case r.Method != http.MethodDelete:
			w.Header().Set("x-ms-meta-hdi_isfolder", fmt.Sprint(folder))
		case len(beneath(key+"/")) > 0:
			refuse(w, http.StatusConflict, "DirectoryIsNotEmpty", "")
		default:
			delete(blobs, key)
		}
	}, map[string]string{"anon": "true"}))
	if info, err := s.Stat(t.Context(), "empty"); !info.Dir {
		t.Errorf("got %v, %v", info, err)
	}
	if _, err := s.Open(t.Context(), "empty"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("opening a folder gave %v", err)
	}
	if err := s.Remove(t.Context(), "d"); err != nil || len(blobs) != 1 {
		t.Errorf("%v is left, %v", blobs, err)
	}
}

func TestListing(t *testing.T) {
	page, err := parseListing([]byte("\ufeff" + `<?xml version="1.0" encoding="utf-8"?><EnumerationResults><Blobs>
		<BlobPrefix><Name>d/</Name></BlobPrefix>
		<Blob><Name Encoded="true">a%EF%BF%BF+</Name><Properties><Content-Length>7</Content-Length></Properties></Blob>
		</Blobs><NextMarker>m</NextMarker></EnumerationResults>`))
	if want := []bucket.Object{{Key: "d/", Dir: true}, {Key: "a\uffff+", Size: 7}}; !slices.Equal(page.Objects, want) || page.Token != "m" {
		t.Errorf("got %v, %v", page, err)
	}
	if _, err := parseListing([]byte("<html/>")); err == nil {
		t.Error("a web page passed for an empty listing")
	}
}
