// Package gcs reads and writes gs://bucket/key locations, which TileDB also spells gcs://,
// by Google Cloud Storage's JSON API and with Google's usual credentials. Import it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/gcs"
package gcs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() { storage.Register("gs", Open) }

// Open is the [storage.Opener]. The key is taken as it is written, with no escapes.
func Open(ctx context.Context, location string, options map[string]string) (storage.Store, string, error) {
	return bucket.Kind{Scheme: "gs", Names: names, Environment: environment, Connect: connect}.Open(ctx, location, options)
}

// markKey is the metadata that holds [bucket.Draft.Mark].
const markKey = "ndslab-write"

var errNotGoogle = errors.New("the server's answer is not Google Cloud Storage's; check the endpoint")

// service is a [bucket.Service]. An object's version is its generation.
type service struct {
	client    *bucket.Client
	policy    remote.Policy
	endpoint  string
	bucket    string
	payer     string // the project that is billed
	chunkSize int64
}

// address is the URL of a key, or of all if it is empty, in one of the APIs: "", "/download" or "/upload".
func (s *service) address(api, key string, query url.Values) string {
	if key != "" {
		key = "/" + url.PathEscape(key)
	}
	if s.payer != "" {
		query.Set("userProject", s.payer)
	}
	return s.endpoint + api + "/storage/v1/b/" + url.PathEscape(s.bucket) + "/o" + key + "?" + query.Encode()
}

// resource is the description of an object.
type resource struct {
	Name       string            `json:"name"`
	Size       int64             `json:"size,string,omitempty"`
	Updated    time.Time         `json:"updated,omitzero"`
	Generation string            `json:"generation,omitempty"`
	CRC32C     string            `json:"crc32c"`
	Metadata   map[string]string `json:"metadata"`
}

func (r resource) object() bucket.Object {
	return bucket.Object{Key: r.Name, Size: r.Size, ModTime: r.Updated, Version: r.Generation, Mark: r.Metadata[markKey]}
}

func (s *service) HeadObject(ctx context.Context, key string) (bucket.Object, error) {
	_, body, err := s.client.Call(ctx, bucket.Request{Method: http.MethodGet, URL: s.address("", key, url.Values{})})
	if err != nil {
		return bucket.Object{}, err
	}
	var found resource
	if json.Unmarshal(body, &found) != nil || found.Generation == "" {
		return bucket.Object{}, errNotGoogle
	}
	return found.object(), nil
}

func (s *service) GetObject(ctx context.Context, key, span string) (*http.Response, error) {
	return remote.Decoded(func(ctx context.Context, span string) (*http.Response, error) {
		response, err := s.client.Get(ctx, s.address("/download", key, url.Values{"alt": {"media"}}), span)
		if err != nil {
			return nil, err
		}
		generation := response.Header.Get("X-Goog-Generation")
		if generation == "" {
			remote.Discard(response)
			return nil, errNotGoogle
		}
		response.Header.Set("ETag", generation)
		return response, nil
	})(ctx, span)
}

func (s *service) DeleteObject(ctx context.Context, key string) error {
	_, _, err := s.client.Call(ctx, bucket.Request{Method: http.MethodDelete, URL: s.address("", key, url.Values{})})
	return err
}

func (s *service) ListObjects(ctx context.Context, q bucket.Query) (bucket.Page, error) {
	query := url.Values{
		"prefix": {q.Prefix}, "maxResults": {strconv.Itoa(q.Limit)},
		"fields": {"kind,nextPageToken,prefixes,items(name,size,updated)"},
	}
	if q.Delimiter != "" {
		query.Set("delimiter", q.Delimiter)
	}
	if q.Token != "" {
		query.Set("pageToken", q.Token)
	}
	_, body, err := s.client.Call(ctx, bucket.Request{Method: http.MethodGet, URL: s.address("", "", query)})
	if err != nil {
		return bucket.Page{}, noBucket(err)
	}
	return parseListing(body)
}

func parseListing(body []byte) (page bucket.Page, _ error) {
	var listing struct {
		Kind, NextPageToken string
		Prefixes            []string
		Items               []resource
	}
	if json.Unmarshal(body, &listing) != nil || listing.Kind != "storage#objects" {
		return page, errNotGoogle
	}
	for _, item := range listing.Items {
		page.Objects = append(page.Objects, item.object())
	}
	for _, prefix := range listing.Prefixes {
		page.Objects = append(page.Objects, bucket.Object{Key: prefix, Dir: true})
	}
	page.More, page.Token = listing.NextPageToken != "", listing.NextPageToken
	return page, nil
}

// noBucket judges the error of a request that needs no object to exist.
func noBucket(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("the bucket does not exist")
	}
	return err
}

func judge(response *http.Response, body []byte) error {
	var answer struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &answer) // that to a download is plain text
	message := cmp.Or(answer.Error.Message, strings.TrimSpace(string(body)))
	text := fmt.Sprintf("Google Cloud Storage answered %d: %.500s", response.StatusCode, message)
	switch response.StatusCode {
	case statusIncomplete:
		if response.Request.Method == http.MethodPut {
			return nil
		}
	case http.StatusNotFound:
		if !strings.Contains(message, "bucket does not exist") {
			return fs.ErrNotExist
		}
	case http.StatusForbidden:
		return fmt.Errorf("%w: %s", storage.ErrHidden, text)
	case http.StatusGone: // an upload's session has ended
		return bucket.ErrConflict
	case http.StatusPreconditionFailed:
		return bucket.ErrCondition
	case http.StatusRequestedRangeNotSatisfiable:
		return remote.ErrRange
	}
	return remote.Refused(response, text)
}
