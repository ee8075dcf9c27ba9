package remote

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"testing"
)

// Whatever a server says, a read ends, and leaves no connection held.
func FuzzAnswer(f *testing.F) {
	f.Add(206, "bytes 0-3/4", int64(4), []byte("abcd"))
	f.Add(206, "bytes 0-3/100000", int64(-1), []byte("ab"))
	f.Add(200, "", int64(-1), []byte("abcd"))
	f.Add(206, "bytes 0-9223372036854775807/5", int64(-1), []byte("a"))
	f.Fuzz(func(t *testing.T, status int, span string, length int64, body []byte) {
		r, err := Open(t.Context(), Policy{Attempts: 1}, "f", func(context.Context, string) (*http.Response, error) {
			return &http.Response{StatusCode: status, Header: http.Header{"Content-Range": {span}}, ContentLength: length,
				Body: io.NopCloser(bytes.NewReader(body))}, nil
		})
		if err != nil {
			return
		}
		p := make([]byte, min(r.Size(), 1<<16))
		if r.ReadAt(t.Context(), p, 0) == nil && !bytes.HasPrefix(body, p) {
			t.Errorf("read %q from %q", p, body)
		}
		if _ = r.Close(); heads.Load() != 0 {
			t.Errorf("%d connections are held", heads.Load())
		}
	})
}
