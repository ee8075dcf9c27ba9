package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// ErrRange is a Get's error for a range that begins past the end.
var ErrRange = errors.New("no such range")

// Get makes one request for a file, with the given Range header if it is not
// empty. It gives a response only for success, and fs.ErrNotExist only if the
// server says that the file is missing.
type Get func(ctx context.Context, span string) (*http.Response, error)

// answer is a response whose body is being read.
type answer struct {
	body    io.ReadCloser
	cancel  context.CancelFunc
	at, end int64 // what is left of the body, as offsets in the file
	size    int64 // of the file; -1 if the server does not say
	partial bool  // the server heeded the range
	version string
}

// ask requests the bytes from start to end, or all if end is 0. The answer outlives ctx.
func ask(ctx context.Context, get Get, start, end int64) (*answer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	span := ""
	if end > 0 {
		span = fmt.Sprintf("bytes=%d-%d", start, end-1)
	}
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	response, err := get(own, span)
	if err != nil {
		cancel()
		return nil, err
	}
	a, err := parse(response)
	a.body, a.cancel = response.Body, cancel
	if err == nil && a.partial && (a.at > start || a.end <= start) {
		err = fmt.Errorf("the server sent bytes %d to %d when asked for %s", a.at, a.end-1, span)
	}
	if err != nil {
		a.close()
		return nil, err
	}
	return a, nil
}

// parse finds which bytes of which version a response holds.
func parse(response *http.Response) (*answer, error) {
	a := &answer{end: response.ContentLength, size: response.ContentLength}
	span := response.Header.Get("Content-Range")
	if a.partial = response.StatusCode == http.StatusPartialContent || span != ""; a.partial {
		_, err := fmt.Sscanf(span, "bytes %d-%d/%d", &a.at, &a.end, &a.size)
		a.end++
		if err != nil || a.at < 0 || a.end <= a.at || a.end > a.size ||
			response.ContentLength >= 0 && response.ContentLength != a.end-a.at {
			return a, fmt.Errorf("the server sent a bad Content-Range, %q", span)
		}
	} else if response.StatusCode != http.StatusOK {
		return a, fmt.Errorf("the server answered with status %d and no file", response.StatusCode)
	}
	// Proxies weaken tags, some only for whole responses.
	tag := strings.TrimPrefix(response.Header.Get("ETag"), "W/")
	a.version = cmp.Or(tag, fmt.Sprint(response.Header.Get("Last-Modified"), " ", a.size))
	return a, nil
}

// read fills as much of p as the answer holds, from an offset within what is left of it.
func (a *answer) read(ctx context.Context, p []byte, offset int64) (int, error) {
	defer context.AfterFunc(ctx, a.cancel)()
	_, err := io.CopyN(io.Discard, a.body, offset-a.at)
	n := 0
	if err == nil {
		n, err = io.ReadFull(a.body, p[:min(int64(len(p)), a.end-offset)])
	}
	if a.at = offset + int64(n); err != nil {
		return n, &Transient{Cause: fmt.Errorf("the answer broke off: %w", err)}
	}
	return n, nil
}

func (a *answer) close() {
	_ = a.body.Close()
	a.cancel()
}
