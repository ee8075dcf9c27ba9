package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

func check(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

// reach describes a file and reads it.
func reach(t *testing.T, location string, options map[string]string) error { //nolint:unparam // the server tests give others
	s, name, err := storage.Open(t.Context(), location, options)
	if err != nil {
		return err
	}
	_, described := s.Stat(t.Context(), name)
	_, err = storage.ReadFile(t.Context(), s, name, 100)
	return errors.Join(described, err)
}

// script makes a handler the only S3 there is, with made-up credentials.
func script(t *testing.T, handler http.HandlerFunc) {
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		mu.Lock()
		defer mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_MAX_ATTEMPTS": "3",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
		"AWS_ACCESS_KEY_ID": "SECRET1", "AWS_SECRET_ACCESS_KEY": "SECRET2", "AWS_SESSION_TOKEN": "SECRET3",
	} {
		t.Setenv(name, value)
	}
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func open(t *testing.T, options map[string]string) storage.Store {
	t.Helper()
	s, _, err := storage.Open(t.Context(), "s3://bucket", options)
	check(t, err, nil)
	return s
}

func TestOnlyNoSuchKeyIsMissing(t *testing.T) {
	for code, status := range map[string]int{"NoSuchKey": 404, "NoSuchBucket": 404, "": 404, "AccessDenied": 403, "ExpiredToken": 400, "SlowDown": 503} {
		script(t, func(w http.ResponseWriter, r *http.Request) {
			refuse(w, status, code, r.Header.Get("Authorization")+r.Header.Get("X-Amz-Security-Token"))
		})
		err := reach(t, "s3://bucket/a", nil)
		if err == nil || errors.Is(err, fs.ErrNotExist) != (code == "NoSuchKey") || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", code, err)
		}
	}
}

func TestMissingCredentials(t *testing.T) {
	script(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("an anonymous request was signed")
		}
	})
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	if err := reach(t, "s3://bucket/a", nil); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "AWS_NO_SIGN_REQUEST") {
		t.Errorf("got %v", err)
	}
	t.Setenv("AWS_NO_SIGN_REQUEST", "YES")
	check(t, reach(t, "s3://bucket/a", nil), nil)

	t.Setenv("AWS_NO_SIGN_REQUEST", "")
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::1:role/r")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", t.TempDir()+"/none")
	if err := reach(t, "s3://bucket/a", nil); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing token file gave %v", err)
	}
}

func TestBucketInAnotherRegion(t *testing.T) {
	script(t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-2/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			refuse(w, http.StatusMovedPermanently, "PermanentRedirect", "")
		}
	})
	check(t, reach(t, "s3://bucket/a", nil), nil)
}

func TestListingPagesAndMarkers(t *testing.T) {
	pages := map[string]string{
		"":  "<IsTruncated>true</IsTruncated><NextContinuationToken>1</NextContinuationToken>",
		"1": "<IsTruncated>true</IsTruncated><NextContinuationToken>2</NextContinuationToken><Contents><Key>d/</Key></Contents><Contents><Key>d/b</Key></Contents>",
		"2": "<IsTruncated>false</IsTruncated><Contents><Key>d/c+%2B</Key></Contents>" +
			"<CommonPrefixes><Prefix>d/../</Prefix></CommonPrefixes><CommonPrefixes><Prefix>d/b/</Prefix></CommonPrefixes>",
	}
	script(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, "<ListBucketResult><EncodingType>url</EncodingType>%s</ListBucketResult>", pages[r.URL.Query().Get("continuation-token")])
	})
	infos, err := open(t, nil).List(t.Context(), "d")
	if err != nil || len(infos) != 2 || infos[0] != (storage.Info{Name: "b", Dir: true}) || infos[1] != (storage.Info{Name: "c +"}) {
		t.Errorf("got %v, %v", infos, err)
	}
	if info, err := open(t, nil).Stat(t.Context(), "d"); !info.Dir {
		t.Errorf("after an empty page, got %v, %v", info, err)
	}
}

func TestServerThatIgnoresConditions(t *testing.T) {
	script(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"now"`)
		if r.Method == http.MethodPut {
			t.Error("the object was replaced")
		}
	})
	check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{}), fs.ErrExist)
	check(t, storage.WriteFile(t.Context(), open(t, nil), "a", nil, storage.Condition{Version: `"old"`}), storage.ErrChanged)
}

// After a conflict S3 wants a new upload. It may also fail a commit inside a 200.
func TestUploadStartsAgain(t *testing.T) {
	var log []string
	endings := []string{"ConditionalRequestConflict", "InternalError", ""}
	script(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Has("uploads"):
			log = append(log, "begin:"+r.Header.Get("X-Amz-Server-Side-Encryption"))
			fmt.Fprint(w, "<InitiateMultipartUploadResult><UploadId>u</UploadId></InitiateMultipartUploadResult>")
		case r.Method == http.MethodPost && endings[0] != "":
			refuse(w, map[string]int{"ConditionalRequestConflict": 409, "InternalError": 200}[endings[0]], endings[0], "")
			log, endings = append(log, "failed"), endings[1:]
		case r.Method == http.MethodPost:
			log = append(log, "complete")
			fmt.Fprint(w, "<CompleteMultipartUploadResult/>")
		default:
			log = append(log, r.Method)
			w.Header().Set("ETag", `"p"`)
		}
	})
	s := open(t, map[string]string{"vfs.s3.sse": "aes256"})
	check(t, storage.WriteFile(t.Context(), s, "a", make([]byte, bucket.DefaultPart+1), storage.Condition{Overwrite: true}), nil)
	if got, want := strings.Join(log, " "), "begin:AES256 PUT PUT failed DELETE begin:AES256 PUT PUT failed complete"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestOptions(t *testing.T) {
	var request *http.Request
	script(t, func(_ http.ResponseWriter, r *http.Request) { request = r })
	options := map[string]string{
		"vfs.s3.endpoint_override": strings.TrimPrefix(os.Getenv("AWS_ENDPOINT_URL"), "http://"), "vfs.s3.scheme": "http",
		"vfs.s3.use_virtual_addressing": "False", "vfs.s3.region": "mars", "vfs.s3.storage_class": "NOT_SET", "vfs.s3.proxy_host": "",
		"vfs.s3.aws_access_key_id": "id", "vfs.s3.aws_secret_access_key": "secret", "vfs.s3.requester_pays": "true",
		"vfs.s3.sse": "kms", "vfs.s3.sse_kms_key_id": "k", "vfs.s3.logging_level": "Off", "sm.tile_cache_size": "1",
	}
	before := maps.Clone(options)
	check(t, storage.WriteFile(t.Context(), open(t, options), "/a b", nil, storage.Condition{Overwrite: true}), nil)
	for _, want := range []string{"/bucket/a%20b", "Credential=id/", "/mars/s3/", "[aws:kms]", "Key-Id:[k]", "[requester]"} {
		if got := fmt.Sprint(request.URL, request.Header); !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
	if !maps.Equal(options, before) {
		t.Error("the options were changed")
	}
	for _, name := range []string{"sse", "sse_kms_key_id", "vfs.s3.sse_c_key", "secret", "anon", "aws_access_key_id", "attempts", "multipart_part_size"} {
		_, _, err := storage.Open(t.Context(), "s3://bucket", map[string]string{name: "SECRET"})
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
