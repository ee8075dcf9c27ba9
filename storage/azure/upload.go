package azure

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"encoding/xml"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// The limits of a block blob.
const (
	maxBlock  = 4000 << 20
	maxBlocks = 50_000
)

// put sends a body with its checksum.
func (s *service) put(ctx context.Context, key string, query url.Values, header http.Header, body *io.SectionReader) error {
	sum, err := bucket.Checksum(md5.New(), body)
	if err != nil {
		return err
	}
	header.Set("Content-MD5", sum)
	_, _, err = s.client.Call(ctx, bucket.Request{Method: http.MethodPut, URL: s.address(key, query), Header: header, Body: body, Size: body.Size()})
	return err
}

// commitHeader is that of a request that publishes a blob.
func commitHeader(d bucket.Draft, when storage.Condition) http.Header {
	header := http.Header{markHeader: {d.Mark}}
	if when.Version != "" {
		header.Set("If-Match", when.Version)
	} else if !when.Overwrite {
		header.Set("If-None-Match", "*")
	}
	return header
}

func (s *service) PutObject(ctx context.Context, d bucket.Draft, body *io.SectionReader, when storage.Condition) error {
	header := commitHeader(d, when)
	header.Set("X-Ms-Blob-Type", "BlockBlob")
	return s.put(ctx, d.Key, nil, header, body)
}

// upload is the blocks of one blob, which nobody sees until their list is committed.
type upload struct {
	*service
	draft bucket.Draft
}

func (s *service) beginUpload(_ context.Context, d bucket.Draft) (bucket.Upload, error) {
	return upload{s, d}, nil
}

// PutPart gives each block a new name, since all writers of a blob share the names.
func (u upload) PutPart(ctx context.Context, _ int64, body *io.SectionReader) (string, error) {
	id := base64.StdEncoding.EncodeToString([]byte(rand.Text()))
	return id, u.put(ctx, u.draft.Key, url.Values{"comp": {"block"}, "blockid": {id}}, http.Header{}, body)
}

func (u upload) Complete(ctx context.Context, tags []string, when storage.Condition) error {
	list := strings.NewReader(xml.Header + "<BlockList><Latest>" + strings.Join(tags, "</Latest><Latest>") + "</Latest></BlockList>")
	return u.put(ctx, u.draft.Key, url.Values{"comp": {"blocklist"}}, commitHeader(u.draft, when), io.NewSectionReader(list, 0, list.Size()))
}

// Abort leaves the blocks to the service, which drops them after a week. Only a write to the blob would do so sooner.
func (upload) Abort(context.Context) error { return nil }
