package s3

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/ndslab/ndslab/storage/internal/remote"
)

// AbortUploads implements storage.Uploader. The parts of an upload whose writer was killed are billed until then.
func (s *store) AbortUploads(ctx context.Context, name string, before time.Time) (names []string, err error) {
	in := &s3.ListMultipartUploadsInput{Bucket: &s.bucket, Prefix: new(keyOf(name)), RequestPayer: s.payer}
	for {
		page, err := send(ctx, s, s.client.ListMultipartUploads, in)
		if err != nil {
			return names, remote.At("list the uploads of", s.location(name), err)
		}
		for _, u := range page.Uploads {
			key := aws.ToString(u.Key)
			if key != keyOf(name) && !strings.HasPrefix(key, prefixOf(name)) {
				continue
			}
			switch aborted, err := s.abortIfIdle(ctx, u, before); {
			case err != nil && !errors.Is(err, errNoUpload):
				return names, remote.At("abort the upload of", s.location(key), err)
			case aborted:
				names = append(names, "/"+key)
			}
		}
		if !aws.ToBool(page.IsTruncated) || aws.ToString(page.NextUploadIdMarker) == aws.ToString(in.UploadIdMarker) {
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
