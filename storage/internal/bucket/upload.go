package bucket

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	partsAtOnce = 8
	abortWait   = 20 * time.Second
)

// upload is a multipart upload of a writer's spool. It begins with its first part.
type upload struct {
	w      *writer
	size   int64           // of a part
	ctx    context.Context // outlives the calls that fill the parts
	cancel context.CancelFunc
	slots  chan struct{}
	early  sync.WaitGroup

	begin func() error
	begun Upload // nil once there is nothing to abort

	mu     sync.Mutex
	parts  map[int64]*part
	end    int64
	failed error
}

type part struct {
	written int64 // bytes, counted again when they are written again
	started bool
	sent    int64 // what written was when the upload that gave tag began
	tag     string
}

func newUpload(ctx context.Context, w *writer, size int64) *upload {
	u := &upload{w: w, size: size, slots: make(chan struct{}, partsAtOnce), parts: map[int64]*part{}}
	u.ctx, u.cancel = context.WithCancel(context.WithoutCancel(ctx))
	u.begin = sync.OnceValue(func() error {
		// An abort lets this finish, or it would never learn what to abort.
		ctx, cancel := context.WithCancel(context.WithoutCancel(u.ctx))
		defer cancel()
		defer context.AfterFunc(u.ctx, func() { time.AfterFunc(abortWait, cancel) })()
		return w.store.Policy.Retry(ctx, func() error {
			begun, err := w.store.parts.Begin(ctx, w.draft)
			if err == nil {
				u.begun = begun
			}
			return err
		})
	})
	return u
}

func (u *upload) part(index int64) *part {
	if u.parts[index] == nil {
		u.parts[index] = new(part)
	}
	return u.parts[index]
}

// written notes bytes that are now in the spool, and starts on the parts that
// they fill. It reports an upload that has failed.
func (u *upload) written(offset, length int64) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	end := offset + length
	u.end = max(u.end, end)
	for i := offset / u.size; i*u.size < end && i < u.w.store.parts.Max; i++ {
		u.part(i).written += min(end, (i+1)*u.size) - max(offset, i*u.size)
		// A part also waits for a byte beyond it, since a file of one part needs no multipart upload.
		for _, index := range []int64{i - 1, i} {
			if p := u.parts[index]; p != nil && !p.started && p.written >= u.size && u.end > (index+1)*u.size {
				p.started = true
				u.early.Go(func() { u.sendEarly(index) })
			}
		}
	}
	return u.failed
}

func (u *upload) sendEarly(index int64) {
	if changed, err := u.send(index, u.size); err != nil && !changed {
		u.mu.Lock()
		defer u.mu.Unlock()
		u.failed = cmp.Or(u.failed, err)
		u.cancel()
	}
}

// send uploads a part unless the service has it as it now is, and reports whether it was written to meanwhile.
func (u *upload) send(index, length int64) (changed bool, err error) {
	u.slots <- struct{}{}
	defer func() { <-u.slots }()
	u.mu.Lock()
	p := u.part(index)
	before := *p
	u.mu.Unlock()
	if before.tag != "" && before.sent == before.written {
		return false, nil
	}
	tag, err := u.put(index, length)
	u.mu.Lock()
	defer u.mu.Unlock()
	p.tag, p.sent = tag, before.written
	return p.written != before.written, err
}

func (u *upload) put(index, length int64) (tag string, err error) {
	if err := u.ctx.Err(); err != nil {
		return "", err
	}
	if err := u.begin(); err != nil {
		return "", err
	}
	err = u.w.store.Policy.Retry(u.ctx, func() (err error) {
		tag, err = u.begun.PutPart(u.ctx, index, io.NewSectionReader(&u.w.spool, index*u.size, length))
		return err
	})
	return tag, err
}

// finish uploads what the service still lacks of a file of the given size, and lists the parts.
func (u *upload) finish(ctx context.Context, size int64) ([]string, error) {
	defer context.AfterFunc(ctx, u.cancel)()
	if u.early.Wait(); u.failed != nil {
		return nil, u.failed
	}
	list := make([]string, (size+u.size-1)/u.size)
	group, work := errgroup.WithContext(ctx)
	group.SetLimit(partsAtOnce)
	for i := int64(0); i < int64(len(list)) && work.Err() == nil; i++ {
		group.Go(func() error {
			_, err := u.send(i, min(u.size, size-i*u.size))
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return nil, err
	}
	for i := range list {
		list[i] = u.parts[int64(i)].tag
	}
	return list, nil
}

// abort stops the uploads, and has the service drop the parts unless they became an object.
func (u *upload) abort() {
	u.cancel()
	if u.early.Wait(); u.begun == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(u.ctx), abortWait)
	defer cancel()
	_ = u.w.store.Policy.Retry(ctx, func() error { return u.begun.Abort(ctx) })
}
