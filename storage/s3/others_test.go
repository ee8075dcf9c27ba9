package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// Google's front end rewrites Accept-Encoding before the signature is checked.
func TestSignatureThatGoogleTakes(t *testing.T) {
	script(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.Header.Get("Authorization"), "accept-encoding") || r.URL.Query().Has("x-id") || r.Header.Get("Accept-Encoding") != "identity" {
			refuse(w, http.StatusForbidden, "SignatureDoesNotMatch", "")
		}
	})
	check(t, reach(t, "s3://bucket/a", nil), nil)
	check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{Overwrite: true}), nil)
}

func TestIfMatchThatMustBeBare(t *testing.T) {
	for accepted, want := range map[string]error{"now": nil, "nothing": errors.ErrUnsupported} {
		requests := 0
		script(t, func(w http.ResponseWriter, r *http.Request) {
			requests++
			w.Header().Set("ETag", `"now"`)
			if r.Method == http.MethodPut && r.Header.Get("If-Match") != accepted {
				refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
			}
		})
		for range 2 {
			check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{Version: `"now"`}), want)
		}
		if want == nil && requests != 6 {
			t.Errorf("two writes took %d requests, want four and then two", requests)
		}
	}
}

// A writer that comes between the look and the write must not be taken for a quirk.
func TestRealChangeIsNotTriedAgain(t *testing.T) {
	tag, puts := `"old"`, 0
	script(t, func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("ETag", tag); r.Method == http.MethodPut {
			tag, puts = `"new"`, puts+1
			refuse(w, http.StatusPreconditionFailed, "PreconditionFailed", "")
		}
	})
	check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{Version: `"old"`}), storage.ErrChanged)
	if puts != 1 {
		t.Errorf("%d writes were tried", puts)
	}
}

// What may not be read might be there, so only a server that heeds conditions is written to.
func TestUnreadableObjectIsNotReplaced(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotImplemented} {
		script(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodHead:
				w.WriteHeader(http.StatusForbidden)
			case r.URL.Path == "/bucket/a":
				t.Error("the object was replaced")
			default:
				w.WriteHeader(status)
			}
		})
		check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{}), fs.ErrPermission)
	}
}

func TestDirectoryBucket(t *testing.T) {
	var log []string
	script(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Has("session"):
			fmt.Fprint(w, "<CreateSessionResult><Credentials><AccessKeyId>i</AccessKeyId><SecretAccessKey>s</SecretAccessKey>"+
				"<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>")
		case r.Header.Get("Content-MD5") != "":
			refuse(w, http.StatusNotImplemented, "NotImplemented", "This bucket does not support Content Md5 header.")
		case query.Has("uploads"):
			log = append(log, r.Header.Get("X-Amz-Checksum-Algorithm"))
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>")
		case r.Method == http.MethodPost:
			fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
		default:
			log = append(log, r.Header.Get("X-Amz-Checksum-Crc32"))
			w.Header().Set("ETag", `"p"`)
		}
	})
	s, name, err := storage.Open(t.Context(), "s3://fast--use1-az4--x-s3/a", nil)
	check(t, err, nil)
	check(t, storage.WriteFile(t.Context(), s, name, []byte("123456789"), storage.Condition{Overwrite: true}), nil)
	check(t, storage.WriteFile(t.Context(), s, name, make([]byte, 2*bucket.DefaultPart), storage.Condition{Overwrite: true}), nil)
	if len(log) != 4 || log[0] != "y/Q5Jg==" || log[1] != "CRC32" || log[2] == "" || log[3] != log[2] {
		t.Errorf("got the checksums %q", log)
	}
}

func TestFailedLookupIsNotRepeated(t *testing.T) {
	lookups := 0
	script(t, func(w http.ResponseWriter, _ *http.Request) {
		lookups++
		w.WriteHeader(http.StatusNotFound)
	})
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.Getenv("AWS_ENDPOINT_URL"))
	s := open(t, nil)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			for range 5 {
				if _, err := s.Stat(t.Context(), "a"); !errors.Is(err, fs.ErrPermission) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
	if readers.Wait(); lookups != 1 {
		t.Errorf("the credentials were looked for %d times", lookups)
	}
}

func TestRedirectionCarriesNoCredentials(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if got := fmt.Sprint(r.Header); strings.Contains(got, "SECRET") {
			t.Errorf("another server got %s", got)
		}
	}))
	defer elsewhere.Close()
	redirected := false
	script(t, func(w http.ResponseWriter, r *http.Request) {
		redirected = true
		http.Redirect(w, r, elsewhere.URL, http.StatusTemporaryRedirect)
	})
	if _ = reach(t, "s3://bucket/a", nil); !redirected {
		t.Error("no request was made")
	}
}
