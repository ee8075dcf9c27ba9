package remote

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Decoded is get for a server that may send a file with a Content-Encoding though asked
// for none. Its ranges are then of the encoded bytes, so the file is fetched whole.
func Decoded(get Get) Get {
	return func(ctx context.Context, span string) (*http.Response, error) {
		response, err := get(ctx, span)
		if err != nil || encodingOf(response) == "" {
			return response, err
		}
		if a, err := parse(response); span != "" && (err != nil || a.at > 0 || a.end < a.size) {
			Discard(response)
			if response, err = get(ctx, ""); err != nil || encodingOf(response) == "" {
				return response, err
			}
		}
		if encoding := encodingOf(response); encoding != "gzip" && encoding != "x-gzip" {
			Discard(response)
			return nil, fmt.Errorf("the server sends the file only with Content-Encoding %q; download it first", encoding)
		}
		plain, err := gzip.NewReader(response.Body)
		if err != nil {
			Discard(response)
			return nil, &Transient{Cause: fmt.Errorf("the file's Content-Encoding: %w", err)}
		}
		response.Body = struct {
			io.Reader
			io.Closer
		}{plain, response.Body}
		if response.StatusCode == http.StatusPartialContent {
			response.StatusCode = http.StatusOK
		}
		response.ContentLength = -1
		response.Header.Del("Content-Range")
		return response, nil
	}
}

// encodingOf leaves out aws-chunked, which some servers keep from the upload.
func encodingOf(response *http.Response) string {
	var encodings []string
	for name := range strings.SplitSeq(strings.ToLower(response.Header.Get("Content-Encoding")), ",") {
		if name = strings.TrimSpace(name); name != "" && name != "identity" && name != "aws-chunked" {
			encodings = append(encodings, name)
		}
	}
	return strings.Join(encodings, ",")
}

// Discard ends a response. It reads a short one, so that the connection can be used again.
func Discard(response *http.Response) {
	_, _ = io.CopyN(io.Discard, response.Body, 16<<10)
	_ = response.Body.Close()
}
