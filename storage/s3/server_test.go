//go:build servers

// These tests need a real server: run them under interop/stores/servers.

package s3

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket/buckettest"
	"github.com/ndslab/ndslab/storage/storagetest"
)

// large is two whole parts and a bit.
const large = 2*minPart + 12345

// behindProxy gives the server's store and a new folder in it.
func behindProxy(t *testing.T, timeout string) (*store, string, *storagetest.Proxy) {
	if os.Getenv("NDSLAB_TEST_S3") == "" {
		t.Fatal("run this under interop/stores/servers")
	}
	proxy := storagetest.NewProxy(t, os.Getenv("AWS_ENDPOINT_URL"))
	s, dir, err := storage.Open(t.Context(), os.Getenv("NDSLAB_TEST_S3")+"/"+rand.Text(), map[string]string{
		"endpoint_url": proxy.URL, "attempts": "4", "timeout": timeout, "vfs.s3.multipart_part_size": fmt.Sprint(minPart),
	})
	check(t, err, nil)
	return s.(*store), dir, proxy
}

func noUploads(t *testing.T, s *store) {
	t.Helper()
	out, err := send(t.Context(), s, s.client.ListMultipartUploads, &s3.ListMultipartUploadsInput{Bucket: &s.bucket})
	check(t, err, nil)
	for _, upload := range out.Uploads {
		t.Errorf("an upload of %s was left", *upload.Key)
	}
}

func TestServerConformance(t *testing.T) {
	s, dir, _ := behindProxy(t, "30")
	storagetest.Run(t, storagetest.Subject{Store: s, Dir: dir, Large: large})
	noUploads(t, s)
}

// Amazon's S3 gets no precheck, so the conditions on the requests must be enough.
func TestServerConditionsAlone(t *testing.T) {
	s, dir, proxy := behindProxy(t, "30")
	s.other = false
	for _, size := range []int{10, large} {
		name := fmt.Sprint(dir, "/", size)
		proxy.Plan(nil)
		check(t, storage.WriteFile(t.Context(), s, name, storagetest.Noise(size), storage.Condition{}), nil)
		if want := map[int]int{10: 1, large: 5}[size]; proxy.Requests() != want {
			t.Errorf("%d bytes took %d requests, want %d", size, proxy.Requests(), want)
		}
		check(t, storage.WriteFile(t.Context(), s, name, make([]byte, size), storage.Condition{}), fs.ErrExist)
		check(t, storage.WriteFile(t.Context(), s, name, make([]byte, size), storage.Condition{Version: `"00"`}), storage.ErrChanged)
	}
	noUploads(t, s)
}

func TestServerTroubledReads(t *testing.T) {
	s, dir, proxy := behindProxy(t, "0.5")
	storagetest.RunTroubled(t, storagetest.Subject{Store: s, Dir: dir}, proxy)
}

func TestServerTroubledWrites(t *testing.T) {
	s, dir, proxy := behindProxy(t, "30")
	// An upload whose number never arrived cannot be aborted, so that answer is spared.
	buckettest.TroubledWrites(t, s, dir, proxy, minPart+1, func(r *http.Request) bool { return r.URL.Query().Has("uploads") })
	noUploads(t, s)
}

func TestServerLongListing(t *testing.T) {
	s, dir, _ := behindProxy(t, "30")
	buckettest.LongListing(t, s, dir, 1010)
}

func TestServerHeedsConditions(t *testing.T) {
	s, dir, _ := behindProxy(t, "30")
	s.quirks.conditions.Store(int32(untested))
	if found, err := s.probe(t.Context(), dir[1:]+"/a"); found != heeded {
		t.Errorf("got %d, %v", found, err)
	}
	_, err := s.List(t.Context(), dir)
	check(t, err, fs.ErrNotExist)
}

func TestServerVacuum(t *testing.T) {
	s, dir, _ := behindProxy(t, "30")
	w, err := s.Create(t.Context(), dir+"/a.h5")
	check(t, err, nil)
	check(t, w.WriteAt(t.Context(), make([]byte, large), 0), nil)
	for parts := 0; parts < 2; time.Sleep(10 * time.Millisecond) { // they go in the background
		uploads, err := send(t.Context(), s, s.client.ListMultipartUploads, &s3.ListMultipartUploadsInput{Bucket: &s.bucket})
		check(t, err, nil)
		for _, u := range uploads.Uploads {
			listed, err := send(t.Context(), s, s.client.ListParts, &s3.ListPartsInput{Bucket: &s.bucket, Key: u.Key, UploadId: u.UploadId})
			check(t, err, nil)
			parts = len(listed.Parts)
		}
	}
	for _, c := range []struct {
		name string
		age  time.Duration
		want int
	}{{"/a.h5", time.Hour, 0}, {"/a", -time.Hour, 0}, {"/a.h5", -time.Hour, 1}} {
		if got, err := storage.Vacuum(t.Context(), s, dir+c.name, time.Now().Add(-c.age)); len(got) != c.want || err != nil {
			t.Errorf("%v: removed %q, %v", c, got, err)
		}
	}
	noUploads(t, s)
	check(t, w.Commit(t.Context(), storage.Condition{}), errNoUpload)
}

func TestServerAccess(t *testing.T) {
	s, dir, _ := behindProxy(t, "30")
	for _, name := range []string{"/private", "/public"} {
		check(t, storage.WriteFile(t.Context(), s, dir+name, []byte("x"), storage.Condition{}), nil)
	}
	_, err := send(t.Context(), s, s.client.PutBucketPolicy, &s3.PutBucketPolicyInput{Bucket: &s.bucket, Policy: new(fmt.Sprintf(
		`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Principal":"*","Action":"s3:GetObject","Resource":"arn:aws:s3:::%s%s/public"}]}`,
		s.bucket, dir))})
	check(t, err, nil)
	anonymous := map[string]string{"vfs.s3.no_sign_request": "true"}
	check(t, reach(t, s.Location(dir+"/public"), anonymous), nil)
	for _, options := range []map[string]string{
		anonymous,
		{"aws_access_key_id": "SECRET1", "aws_secret_access_key": "SECRET2", "aws_session_token": "SECRET3"},
		{"aws_access_key_id": os.Getenv("AWS_ACCESS_KEY_ID"), "aws_secret_access_key": "SECRET"},
	} {
		for _, name := range []string{"/private", "/missing"} {
			err := reach(t, s.Location(dir+name), options)
			if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
	if err := reach(t, "s3://no-such-bucket/a", nil); errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "NoSuchBucket") {
		t.Errorf("got %v", err)
	}
}
