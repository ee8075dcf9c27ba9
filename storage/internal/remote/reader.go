package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ndslab/ndslab/internal/spool"
	"github.com/ndslab/ndslab/internal/vfs"
	"github.com/ndslab/ndslab/storage"
)

const (
	// Open asks for the first headSize bytes, and leaves them in the connection
	// for the first reads. So a chunk costs one round trip, and no memory.
	headSize = 8 << 20
	// headLife is how long they wait there.
	headLife = 5 * time.Second
	// A file of at most smallSize is read by Open, which frees the connection.
	smallSize = 16 << 10
	// maxDownload is the largest file taken from a server that ignores ranges.
	maxDownload = 4 << 30
)

var (
	heads    atomic.Int64 // connections that hold one
	maxHeads = sync.OnceValue(func() int64 { return int64(min(vfs.OpenLimit()/8, 256)) })
)

// reader is a file that is read by range requests, each checked to be of the
// version that was opened.
type reader struct {
	policy   Policy
	get      Get
	location string
	size     int64
	version  string
	small    []byte // the whole file, if it is small

	head   atomic.Pointer[answer] // nil while a read has it
	expiry *time.Timer
	closed atomic.Bool

	rangeless   atomic.Bool
	downloading sync.Mutex
	whole       atomic.Pointer[spool.Spool]
}

// Open opens a file with one request. Its errors name the location.
func Open(ctx context.Context, policy Policy, location string, get Get) (storage.Reader, error) {
	r := &reader{policy: policy, get: get, location: location}
	if err := policy.Retry(ctx, func() error { return r.open(ctx) }); err != nil {
		return nil, At("open", location, err)
	}
	return r, nil
}

func (r *reader) open(ctx context.Context) error {
	room := heads.Load() < maxHeads()
	end := int64(smallSize)
	if room {
		end = headSize
	}
	a, err := ask(ctx, r.get, 0, end)
	if errors.Is(err, ErrRange) { // it is empty
		a, err = ask(ctx, r.get, 0, 0)
	}
	if err != nil {
		return err
	}
	r.size, r.version, r.small = a.size, a.version, nil
	r.rangeless.Store(!a.partial)
	switch {
	case a.size < 0: // only the end of the answer will tell
		defer a.close()
		if err := r.keep(ctx, a); err != nil {
			return err
		}
		r.size = r.whole.Load().Size()
	case a.size <= smallSize && a.end == a.size:
		defer a.close()
		r.small = make([]byte, a.size)
		_, err := a.read(ctx, r.small, 0)
		return err
	case room:
		heads.Add(1)
		r.head.Store(a)
		r.expiry = time.AfterFunc(headLife, r.dropHead)
	default:
		_, _ = io.CopyN(io.Discard, a.body, smallSize) // so that the connection can be used again
		a.close()
	}
	return nil
}

func (r *reader) Size() int64     { return r.size }
func (r *reader) Version() string { return r.version }

func (r *reader) Close() error {
	r.closed.Store(true)
	if r.expiry != nil {
		r.expiry.Stop()
	}
	r.dropHead()
	if whole := r.whole.Load(); whole != nil {
		whole.Close()
	}
	return nil
}

func (r *reader) dropHead() {
	if a := r.head.Swap(nil); a != nil {
		heads.Add(-1)
		a.close()
	}
}

func (r *reader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	switch {
	case r.closed.Load():
		return At("read", r.location, fs.ErrClosed)
	case len(p) == 0:
		return nil
	case offset < 0 || offset > r.size-int64(len(p)):
		return storage.PastEnd(len(p), offset)
	case r.small != nil:
		copy(p, r.small[offset:])
		return nil
	}
	n := r.readHead(ctx, p, offset)
	for n < len(p) {
		err := r.policy.Retry(ctx, func() error {
			got, err := r.fetch(ctx, p[n:], offset+int64(n))
			if n += got; got >= smallSize { // a transfer that gets on has its tries anew
				return nil
			}
			return err
		})
		if err != nil {
			return At("read", r.location, err)
		}
	}
	return nil
}

// readHead reads what it can from Open's answer. Any failure is left to the request that follows.
func (r *reader) readHead(ctx context.Context, p []byte, offset int64) (n int) {
	a := r.head.Swap(nil)
	if a == nil {
		return 0
	}
	if offset >= a.at && offset < min(a.end, a.at+Gap) {
		var err error
		if n, err = a.read(ctx, p, offset); err == nil && a.at < a.end && !r.closed.Load() {
			r.head.Store(a)
			r.expiry.Reset(headLife)
			return n
		}
	}
	heads.Add(-1)
	a.close()
	return n
}

// fetch reads with one request. It fills some of p, or fails.
func (r *reader) fetch(ctx context.Context, p []byte, offset int64) (int, error) {
	if r.whole.Load() == nil && !r.rangeless.Load() {
		a, err := r.askAgain(ctx, offset, offset+int64(len(p)))
		if err != nil {
			return 0, err
		}
		if a.partial {
			defer a.close()
			return a.read(ctx, p, offset)
		}
		r.rangeless.Store(true)
		a.close()
	}
	if err := r.download(ctx); err != nil {
		return 0, err
	}
	return r.whole.Load().ReadAt(p, offset)
}

// askAgain is ask for the version that was opened.
func (r *reader) askAgain(ctx context.Context, start, end int64) (*answer, error) {
	a, err := ask(ctx, r.get, start, end)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrRange) {
		return nil, storage.ErrChanged
	}
	if err == nil && (a.version != r.version || a.size != r.size && a.size >= 0) {
		a.close()
		return nil, storage.ErrChanged
	}
	return a, err
}

// download fetches the whole file, once.
func (r *reader) download(ctx context.Context) error {
	r.downloading.Lock()
	defer r.downloading.Unlock()
	if r.whole.Load() != nil {
		return nil
	}
	a, err := r.askAgain(ctx, 0, 0)
	if err != nil {
		return err
	}
	defer a.close()
	return r.keep(ctx, a)
}

// keep spools an answer that holds the whole file.
func (r *reader) keep(ctx context.Context, a *answer) error {
	tooLarge := fmt.Errorf("the server ignores ranges, and the file is %w to fetch whole; download it first", storage.ErrTooLarge)
	if r.size > maxDownload {
		return tooLarge
	}
	defer context.AfterFunc(ctx, a.cancel)()
	whole := new(spool.Spool)
	n, err := io.Copy(io.NewOffsetWriter(whole, 0), transientReader{io.LimitReader(a.body, maxDownload+1)})
	switch {
	case err != nil:
	case n > maxDownload:
		err = tooLarge
	case n != r.size && r.size >= 0:
		err = &Transient{Cause: fmt.Errorf("the server sent %d bytes of %d", n, r.size)}
	default:
		r.whole.Store(whole)
		return nil
	}
	whole.Close()
	return err
}

// transientReader tells a connection's errors from those of the disk that it is copied to.
type transientReader struct{ io.Reader }

func (t transientReader) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &Transient{Cause: fmt.Errorf("the answer broke off: %w", err)}
	}
	return n, err
}
