package s3

import (
	"context"
	"crypto/md5"
	"hash/crc32"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

// S3's limits.
const (
	minPart  = 5 << 20
	maxPart  = 5 << 30
	maxParts = 10_000
)

// markKey is the metadata that holds [bucket.Draft.Mark].
const markKey = "ndslab-write"

// checksums gives one of the two: every server checks Content-MD5, except that directory buckets refuse it.
func (s *store) checksums(body *io.SectionReader) (md5Sum, crc *string, err error) {
	if s.directory() {
		sum, err := bucket.Checksum(crc32.NewIEEE(), body)
		return nil, &sum, err
	}
	sum, err := bucket.Checksum(md5.New(), body)
	return &sum, nil, err
}

func (s *store) PutObject(ctx context.Context, d bucket.Draft, body *io.SectionReader, when storage.Condition) error {
	return s.publish(ctx, d.Key, when, func(c condition) error { return s.put(ctx, d, body, c) })
}

func (s *store) put(ctx context.Context, d bucket.Draft, body *io.SectionReader, c condition) error {
	md5Sum, crc, err := s.checksums(body)
	if err != nil {
		return err
	}
	_, err = sendOnce(ctx, s, s.client.PutObject, &s3.PutObjectInput{
		Bucket: &s.bucket, Key: &d.Key, Body: io.NewSectionReader(body, 0, body.Size()), ContentLength: new(body.Size()),
		ContentMD5: md5Sum, ChecksumCRC32: crc, IfNoneMatch: c.ifNoneMatch, IfMatch: c.ifMatch, Metadata: map[string]string{markKey: d.Mark},
		ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey, StorageClass: s.class, ACL: s.acl, RequestPayer: s.payer,
	})
	return err
}

// upload is a multipart upload.
type upload struct {
	*store
	key string
	id  *string
}

func (s *store) beginUpload(ctx context.Context, d bucket.Draft) (bucket.Upload, error) {
	in := &s3.CreateMultipartUploadInput{
		Bucket: &s.bucket, Key: &d.Key, Metadata: map[string]string{markKey: d.Mark},
		ServerSideEncryption: s.encryption, SSEKMSKeyId: s.kmsKey, StorageClass: s.class, ACL: s.acl, RequestPayer: s.payer,
	}
	if s.directory() {
		in.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	out, err := sendOnce(ctx, s, s.client.CreateMultipartUpload, in)
	if err != nil {
		return nil, err
	}
	return upload{s, d.Key, out.UploadId}, nil
}

// PutPart's tag is the part's CRC, if it has one, a space, and its ETag.
func (u upload) PutPart(ctx context.Context, index int64, body *io.SectionReader) (string, error) {
	md5Sum, crc, err := u.checksums(body)
	if err != nil {
		return "", err
	}
	out, err := sendOnce(ctx, u.store, u.client.UploadPart, &s3.UploadPartInput{
		Bucket: &u.bucket, Key: &u.key, UploadId: u.id, PartNumber: new(int32(index + 1)), RequestPayer: u.payer,
		Body: body, ContentLength: new(body.Size()), ContentMD5: md5Sum, ChecksumCRC32: crc,
	})
	if err != nil {
		return "", err
	}
	return aws.ToString(crc) + " " + aws.ToString(out.ETag), nil
}

func (u upload) Complete(ctx context.Context, tags []string, when storage.Condition) error {
	parts := make([]types.CompletedPart, len(tags))
	for i, tag := range tags {
		crc, etag, _ := strings.Cut(tag, " ")
		parts[i] = types.CompletedPart{PartNumber: new(int32(i + 1)), ETag: &etag, ChecksumCRC32: optional(crc)}
	}
	return u.publish(ctx, u.key, when, func(c condition) error {
		_, err := sendOnce(ctx, u.store, u.client.CompleteMultipartUpload, &s3.CompleteMultipartUploadInput{
			Bucket: &u.bucket, Key: &u.key, UploadId: u.id, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
			IfNoneMatch: c.ifNoneMatch, IfMatch: c.ifMatch, RequestPayer: u.payer,
		})
		return err
	})
}

func (u upload) Abort(ctx context.Context) error {
	_, err := sendOnce(ctx, u.store, u.client.AbortMultipartUpload,
		&s3.AbortMultipartUploadInput{Bucket: &u.bucket, Key: &u.key, UploadId: u.id, RequestPayer: u.payer})
	return err
}
