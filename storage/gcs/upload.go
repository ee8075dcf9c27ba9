package gcs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

const (
	// chunkUnit divides the size of every chunk but the last.
	chunkUnit = 256 << 10
	// statusIncomplete answers each chunk but the last.
	statusIncomplete = http.StatusPermanentRedirect
)

// PutObject sends a large object in chunks, one after another. Parts that could go
// at once, or early, would have to be objects of their own, which others would see.
func (s *service) PutObject(ctx context.Context, d bucket.Draft, body *io.SectionReader, when storage.Condition) error {
	sum, err := bucket.Checksum(crc32.New(crc32.MakeTable(crc32.Castagnoli)), body)
	if err != nil {
		return err
	}
	description, err := json.Marshal(resource{Name: d.Key, CRC32C: sum, Metadata: map[string]string{markKey: d.Mark}})
	if err != nil {
		return err
	}
	query := url.Values{}
	if when.Version != "" || !when.Overwrite {
		query.Set("ifGenerationMatch", cmp.Or(when.Version, "0"))
	}
	if body.Size() <= s.chunkSize {
		return s.putWhole(ctx, query, description, d.Mark, body)
	}
	session, err := s.beginSession(ctx, query, description)
	if err != nil {
		return err
	}
	if err = s.putChunks(ctx, session, body); errors.Is(err, fs.ErrNotExist) { // the session, not the object
		return &remote.Transient{Cause: errors.New("the server lost the unfinished upload")}
	}
	return err
}

// putWhole sends a description and a body in one request. Neither may hold a line that begins with the boundary.
func (s *service) putWhole(ctx context.Context, query url.Values, description []byte, boundary string, body *io.SectionReader) error {
	query.Set("uploadType", "multipart")
	before := fmt.Appendf(nil, "--%s\r\nContent-Type: application/json\r\n\r\n%s\r\n--%[1]s\r\nContent-Type: application/octet-stream\r\n\r\n",
		boundary, description)
	after := fmt.Appendf(nil, "\r\n--%s--\r\n", boundary)
	_, _, err := s.client.Call(ctx, bucket.Request{
		Method: http.MethodPost, URL: s.address("/upload", "", query),
		Header: http.Header{"Content-Type": {"multipart/related; boundary=" + boundary}},
		Body:   io.MultiReader(bytes.NewReader(before), body, bytes.NewReader(after)), Size: int64(len(before)+len(after)) + body.Size(),
	})
	return noBucket(err)
}

// beginSession gives the URL of a resumable upload. That is at our own endpoint, whichever host the server names.
func (s *service) beginSession(ctx context.Context, query url.Values, description []byte) (string, error) {
	query.Set("uploadType", "resumable")
	response, _, err := s.client.Call(ctx, bucket.Request{
		Method: http.MethodPost, URL: s.address("/upload", "", query),
		Header: http.Header{"Content-Type": {"application/json"}, "X-Upload-Content-Type": {"application/octet-stream"}},
		Body:   bytes.NewReader(description), Size: int64(len(description)),
	})
	if err != nil {
		return "", noBucket(err)
	}
	session, err := response.Location()
	if err != nil {
		return "", errNotGoogle
	}
	return s.address("/upload", "", session.Query()), nil
}

// putChunks may send bytes twice, since the server passes over those that it has.
func (s *service) putChunks(ctx context.Context, session string, body *io.SectionReader) error {
	for sent := int64(0); sent < body.Size(); {
		length := min(s.chunkSize, body.Size()-sent)
		try := func() error {
			response, _, err := s.client.Call(ctx, bucket.Request{
				Method: http.MethodPut, URL: session,
				Header: http.Header{"Content-Range": {fmt.Sprintf("bytes %d-%d/%d", sent, sent+length-1, body.Size())}},
				Body:   io.NewSectionReader(body, sent, length), Size: length,
			})
			if err != nil {
				return err
			}
			if response.StatusCode != statusIncomplete {
				sent = body.Size()
				return nil
			}
			var last int64 // the server may have kept less than it was sent
			if _, err := fmt.Sscanf(response.Header.Get("Range"), "bytes=0-%d", &last); err != nil || last < sent || last >= body.Size()-1 {
				return &remote.Transient{Cause: errors.New("the upload does not get on")}
			}
			sent = last + 1
			return nil
		}
		if err := s.policy.Retry(ctx, try); err != nil {
			return err
		}
	}
	return nil
}
