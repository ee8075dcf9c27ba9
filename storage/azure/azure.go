// Package azure reads and writes az://container/blob locations, which TileDB spells azure://,
// by the Blob service's REST API and with Azure's usual credentials. Import it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/azure"
package azure

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() { storage.Register("az", Open) }

// Open is the [storage.Opener]. The blob's name is taken as it is written, with no escapes.
func Open(ctx context.Context, location string, options map[string]string) (storage.Store, string, error) {
	return bucket.Kind{Scheme: "az", Names: names, Environment: []string{"AZURE_"}, Connect: connect}.Open(ctx, location, options)
}

// markHeader is the metadata that holds [bucket.Draft.Mark]. Its name can have no hyphen.
const markHeader = "X-Ms-Meta-Ndslabwrite"

var errNotAzure = errors.New("the server's answer is not the Blob service's; check the endpoint")

// service is a [bucket.Service].
type service struct {
	client    *bucket.Client
	container string     // its URL
	sas       url.Values // a shared access signature
}

// address is the URL of a blob, or of the container if key is empty.
func (s *service) address(key string, query url.Values) string {
	if key != "" {
		key = (&url.URL{Path: "/" + key}).EscapedPath()
	}
	all := url.Values{}
	maps.Copy(all, s.sas)
	maps.Copy(all, query)
	return strings.TrimSuffix(s.container+key+"?"+strings.ReplaceAll(all.Encode(), "+", "%20"), "?")
}

// isFolder reports whether a blob is a folder of an account with a hierarchical namespace.
func isFolder(h http.Header) bool { return strings.EqualFold(h.Get("X-Ms-Meta-Hdi_isfolder"), "true") }

func (s *service) HeadObject(ctx context.Context, key string) (bucket.Object, error) {
	response, _, err := s.client.Call(ctx, bucket.Request{Method: http.MethodHead, URL: s.address(key, nil)})
	if err != nil {
		return bucket.Object{}, err
	}
	h := response.Header
	modified, _ := http.ParseTime(h.Get("Last-Modified"))
	return bucket.Object{
		Key: key, Dir: isFolder(h), Size: max(response.ContentLength, 0), ModTime: modified, Version: h.Get("ETag"), Mark: h.Get(markHeader),
	}, nil
}

func (s *service) GetObject(ctx context.Context, key, span string) (*http.Response, error) {
	response, err := s.client.Get(ctx, s.address(key, nil), span)
	if err == nil && isFolder(response.Header) {
		remote.Discard(response)
		return nil, fs.ErrNotExist
	}
	return response, err
}

func (s *service) DeleteObject(ctx context.Context, key string) error {
	_, _, err := s.client.Call(ctx, bucket.Request{Method: http.MethodDelete, URL: s.address(key, nil)})
	return err
}

func (s *service) ListObjects(ctx context.Context, q bucket.Query) (bucket.Page, error) {
	query := url.Values{"restype": {"container"}, "comp": {"list"}, "maxresults": {strconv.Itoa(q.Limit)}}
	for name, value := range map[string]string{"prefix": q.Prefix, "delimiter": q.Delimiter, "marker": q.Token} {
		if value != "" {
			query.Set(name, value)
		}
	}
	_, body, err := s.client.Call(ctx, bucket.Request{Method: http.MethodGet, URL: s.address("", query)})
	if err != nil {
		return bucket.Page{}, err
	}
	return parseListing(body)
}

func parseListing(body []byte) (page bucket.Page, err error) {
	var listing struct {
		XMLName xml.Name `xml:"EnumerationResults"`
		Blobs   struct {
			Entries []struct {
				XMLName xml.Name
				Name    struct {
					Text    string `xml:",chardata"`
					Encoded bool   `xml:",attr"` // it has a character that XML cannot hold
				}
				Size     int64  `xml:"Properties>Content-Length"`
				Modified string `xml:"Properties>Last-Modified"`
				Type     string `xml:"Properties>ResourceType"`
			} `xml:",any"`
		}
		NextMarker string
	}
	if xml.Unmarshal(body, &listing) != nil {
		return page, errNotAzure
	}
	for _, e := range listing.Blobs.Entries {
		object := bucket.Object{Key: e.Name.Text, Size: e.Size, Dir: e.XMLName.Local == "BlobPrefix" || e.Type == "directory"}
		object.ModTime, _ = http.ParseTime(e.Modified)
		if e.Name.Encoded {
			if object.Key, err = url.PathUnescape(object.Key); err != nil {
				return page, bucket.ErrBadKey
			}
		}
		page.Objects = append(page.Objects, object)
	}
	page.More, page.Token = listing.NextMarker != "", listing.NextMarker
	return page, nil
}

func (s *service) judge(response *http.Response, body []byte) error {
	var answer struct{ Code, Message string }
	_ = xml.Unmarshal(body, &answer) // that to HEAD is empty
	code := cmp.Or(response.Header.Get("X-Ms-Error-Code"), answer.Code)
	message, _, _ := strings.Cut(answer.Message, "\n") // the request's number and time follow
	signature := s.sas.Get("sig")
	text := bucket.Scrub(fmt.Sprintf("Azure answered %d %s: %s", response.StatusCode, code, message), signature, url.QueryEscape(signature))
	switch code {
	case "BlobNotFound":
		return fs.ErrNotExist
	case "ConditionNotMet", "BlobAlreadyExists":
		return bucket.ErrCondition
	case "InvalidBlockList": // another writer's commit drops the blocks that wait
		return bucket.ErrConflict
	case "DirectoryIsNotEmpty", "DirectoryNotEmpty":
		return bucket.ErrNotEmpty
	case "InvalidRange":
		return remote.ErrRange
	case "AuthorizationPermissionMismatch":
		return fmt.Errorf("%w: %s", storage.ErrHidden, text)
	case "ResourceNotFound", "PublicAccessNotPermitted": // what anonymous callers are told of what is private
		return fmt.Errorf("%w: %s", fs.ErrPermission, text)
	}
	return remote.Refused(response, text)
}
