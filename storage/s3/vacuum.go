package s3

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// AbortUploads implements storage.Uploader. The parts of an upload whose writer was killed are billed until then.
func (s *store) AbortUploads(ctx context.Context, name string, before time.Time) (names []string, err error) {
	in := &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: new(bucket.Key(name)), RequestPayer: s.payer}
	if s.directory() { // its prefixes must end in a slash
		in.Prefix = new(bucket.Prefix(path.Dir(name)))
	}
	for {
		page, err := send(ctx, s, s.client.ListMultipartUploads, in)
		if err != nil {
			return names, remote.At("list the uploads of", s.Location(name), err)
		}
		for _, u := range page.Uploads {
			key := aws.ToString(u.Key)
			if key != bucket.Key(name) && !strings.HasPrefix(key, bucket.Prefix(name)) {
				continue
			}
			switch aborted, err := s.abortIfIdle(ctx, u, before); {
			case err != nil && !errors.Is(err, errNoUpload):
				return names, remote.At("abort the upload of", s.Location(key), err)
			case aborted:
				names = append(names, "/"+key)
			}
		}
		stuck := aws.ToString(page.NextKeyMarker) == aws.ToString(in.KeyMarker) && aws.ToString(page.NextUploadIdMarker) == aws.ToString(in.UploadIdMarker)
		if !aws.ToBool(page.IsTruncated) || stuck {
			return names, nil
		}
		in.KeyMarker, in.UploadIdMarker = page.NextKeyMarker, page.NextUploadIdMarker
	}
}

func (s *store) abortIfIdle(ctx context.Context, u types.MultipartUpload, before time.Time) (bool, error) {
	if !aws.ToTime(u.Initiated).Before(before) {
		return false, nil
	}
	in := &s3.ListPartsInput{Bucket: &s.bucket, Key: u.Key, UploadId: u.UploadId, RequestPayer: s.payer}
	for more := true; more; {
		page, err := send(ctx, s, s.client.ListParts, in)
		if err != nil {
			return false, err
		}
		for _, part := range page.Parts {
			if !aws.ToTime(part.LastModified).Before(before) {
				return false, nil
			}
		}
		more = aws.ToBool(page.IsTruncated) && aws.ToString(page.NextPartNumberMarker) != aws.ToString(in.PartNumberMarker)
		in.PartNumberMarker = page.NextPartNumberMarker
	}
	_, err := send(ctx, s, s.client.AbortMultipartUpload,
		&s3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: u.Key, UploadId: u.UploadId, RequestPayer: s.payer})
	return err == nil, err
}
