package s3

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// markKey is the metadata that tells which writer made an object. When the
// answer to a commit is lost, it shows whether the commit happened.
const markKey = "ndslab-write"

// writer keeps the whole file in a spool, since S3 can neither read back nor
// patch a part, and uploads each part as soon as it is full.
type writer struct {
	store  *store
	key    string
	mark   string
	spool  remote.Spool
	parts  *upload
	failed atomic.Pointer[error]
	ended  atomic.Bool
}

func (s *store) Create(ctx context.Context, name string) (storage.Writer, error) {
	if keyOf(name) == "" {
		return nil, remote.At("create", s.location(name), fs.ErrInvalid)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w := &writer{store: s, key: keyOf(name), mark: rand.Text()}
	w.parts = newUpload(ctx, w, s.partSize)
	return w, nil
}

func (w *writer) WriteAt(_ context.Context, p []byte, offset int64) error {
	_, err := w.spool.WriteAt(p, offset)
	if err == nil {
		err = w.parts.written(offset, int64(len(p)))
	}
	if err == nil {
		return nil
	}
	failure := remote.At("write", w.store.location(w.key), err)
	w.failed.Store(&failure)
	return failure
}

func (w *writer) ReadAt(_ context.Context, p []byte, offset int64) error {
	_, err := w.spool.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return storage.PastEnd(len(p), offset)
	}
	return err
}

func (w *writer) Abort() {
	if !w.ended.Swap(true) {
		w.release()
	}
}

func (w *writer) release() {
	w.parts.abort()
	w.spool.Close()
}

func (w *writer) Commit(ctx context.Context, when storage.Condition) error {
	location := w.store.location(w.key)
	if w.ended.Swap(true) {
		return remote.At("commit", location, fs.ErrClosed)
	}
	defer w.release()
	if failed := w.failed.Load(); failed != nil {
		return *failed
	}
	err := w.store.policy.Retry(ctx, func() error {
		err := w.publish(ctx, when)
		if errors.Is(err, errConflict) { // S3 wants the whole upload again
			w.restart(ctx, w.parts.size)
			return &remote.Transient{Cause: err}
		}
		return err
	})
	if errors.Is(err, errCondition) || errors.Is(err, fs.ErrNotExist) && when.Version != "" {
		return storage.Unmet(location, when)
	}
	return remote.At("write", location, err)
}

func (w *writer) restart(ctx context.Context, partSize int64) {
	w.parts.abort()
	w.parts = newUpload(ctx, w, partSize)
}

func (w *writer) publish(ctx context.Context, when storage.Condition) error {
	s, size := w.store, w.spool.Size()
	var ifNone *string
	if when == (storage.Condition{}) {
		ifNone = new("*")
	}
	if size <= w.parts.size {
		sum, err := w.checksum(0, size)
		if err != nil {
			return err
		}
		return w.finally(ctx, when, func() error {
			_, err := sendOnce(ctx, s, s.client.PutObject, &s3.PutObjectInput{
				Bucket: &s.bucket, Key: &w.key, Body: io.NewSectionReader(&w.spool, 0, size), ContentLength: &size, ContentMD5: sum,
				IfNoneMatch: ifNone, IfMatch: optional(when.Version), Metadata: map[string]string{markKey: w.mark},
				ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey, StorageClass: s.class, ACL: s.acl, RequestPayer: s.payer,
			})
			return err
		})
	}
	if size > w.parts.size*maxParts {
		w.restart(ctx, (size+maxParts-1)/maxParts)
	}
	parts, err := w.parts.finish(ctx, size)
	if err != nil {
		return err
	}
	err = w.finally(ctx, when, func() error {
		_, err := sendOnce(ctx, s, s.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
			Bucket: &s.bucket, Key: &w.key, UploadId: w.parts.id, MultipartUpload: parts,
			IfNoneMatch: ifNone, IfMatch: optional(when.Version), RequestPayer: s.payer,
		})
		return err
	})
	if err == nil {
		w.parts.id = nil
	}
	return err
}

// finally makes the request that publishes the object.
func (w *writer) finally(ctx context.Context, when storage.Condition, request func() error) error {
	if err := w.precheck(ctx, when); err != nil {
		return err
	}
	tries := 0
	err := w.store.policy.Retry(ctx, func() error { tries++; return request() })
	if err != nil && tries > 1 {
		if object, failed := w.store.head(ctx, w.key); failed == nil && object.Metadata[markKey] == w.mark {
			return nil
		}
	}
	return err
}

// precheck tests a condition ahead of the commit, for servers that ignore
// If-None-Match and If-Match, or heed them only in part.
func (w *writer) precheck(ctx context.Context, when storage.Condition) error {
	if w.store.otherHost == "" || when.Overwrite && when.Version == "" {
		return nil
	}
	object, err := w.store.head(ctx, w.key)
	switch {
	case err == nil && (when.Version == "" || aws.ToString(object.ETag) != when.Version):
		return errCondition
	case errors.Is(err, fs.ErrNotExist) && when.Version == "":
		return nil
	}
	return err
}

// checksum is the Content-MD5 of some of the file.
func (w *writer) checksum(offset, length int64) (*string, error) {
	sum := md5.New()
	if _, err := io.Copy(sum, io.NewSectionReader(&w.spool, offset, length)); err != nil {
		return nil, err
	}
	return new(base64.StdEncoding.EncodeToString(sum.Sum(nil))), nil
}
