// Package s3 reads and writes s3://bucket/key locations with the AWS SDK, its
// usual configuration and its credentials. Import it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/s3"
//
// A folder is the keys that begin with its name and a slash, so none is empty.
package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
)

func init() { storage.Register("s3", Open) }

// Open is the [storage.Opener]. The key is taken as it is written, with no escapes.
func Open(ctx context.Context, location string, options map[string]string) (storage.Store, string, error) {
	return bucket.Kind{Scheme: "s3", Names: names, Environment: []string{"AWS_"}, Connect: connect}.Open(ctx, location, options)
}

// store is also its own [bucket.Service].
type store struct {
	*bucket.Store
	client *s3.Client
	signer aws.CredentialsProvider // nil for anonymous access
	lookup bucket.Lookup
	bucket string
	region atomic.Pointer[string]
	payer  types.RequestPayer

	other  bool // the server is not Amazon's
	quirks quirks

	encryption types.ServerSideEncryption
	kmsKey     *string
	class      types.StorageClass
	acl        types.ObjectCannedACL
}

// directory reports whether this is a directory bucket, or an access point of one.
func (s *store) directory() bool {
	return strings.HasSuffix(s.bucket, "--x-s3") || strings.HasSuffix(s.bucket, "--xa-s3")
}

func (s *store) HeadObject(ctx context.Context, key string) (bucket.Object, error) {
	out, err := sendOnce(ctx, s, s.client.HeadObject, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
	if err != nil {
		return bucket.Object{}, err
	}
	return bucket.Object{
		Key: key, Size: aws.ToInt64(out.ContentLength), ModTime: aws.ToTime(out.LastModified),
		Version: strings.TrimPrefix(aws.ToString(out.ETag), "W/"), Mark: out.Metadata[markKey],
	}, nil
}

func (s *store) GetObject(ctx context.Context, key, span string) (*http.Response, error) {
	out, err := sendOnce(ctx, s, s.client.GetObject, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key, Range: optional(span), RequestPayer: s.payer})
	if err != nil {
		return nil, err
	}
	response := *awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response).Response
	response.Body = out.Body
	return &response, nil
}

func (s *store) DeleteObject(ctx context.Context, key string) error {
	_, err := sendOnce(ctx, s, s.client.DeleteObject, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
	return err
}

func (s *store) ListObjects(ctx context.Context, q bucket.Query) (page bucket.Page, _ error) {
	// Keys come escaped, since XML cannot hold every character that they can.
	out, err := sendOnce(ctx, s, s.client.ListObjectsV2, &s3.ListObjectsV2Input{
		Bucket: &s.bucket, Prefix: &q.Prefix, Delimiter: optional(q.Delimiter), MaxKeys: new(int32(q.Limit)),
		ContinuationToken: optional(q.Token), EncodingType: types.EncodingTypeUrl, RequestPayer: s.payer,
	})
	switch {
	case errors.Is(err, fs.ErrNotExist): // what some servers say of a prefix with no keys
		return page, nil
	case err != nil:
		return page, err
	case out.IsTruncated == nil && out.Name == nil:
		return page, errors.New("the server's answer is not an S3 listing; check the endpoint")
	}
	for _, object := range out.Contents {
		page.Objects = append(page.Objects, bucket.Object{Key: aws.ToString(object.Key), Size: aws.ToInt64(object.Size), ModTime: aws.ToTime(object.LastModified)})
	}
	for _, folder := range out.CommonPrefixes {
		page.Objects = append(page.Objects, bucket.Object{Key: aws.ToString(folder.Prefix), Dir: true})
	}
	if out.EncodingType == types.EncodingTypeUrl {
		for i, object := range page.Objects {
			if page.Objects[i].Key, err = url.QueryUnescape(object.Key); err != nil {
				return page, bucket.ErrBadKey
			}
		}
	}
	page.More, page.Token = aws.ToBool(out.IsTruncated), aws.ToString(out.NextContinuationToken)
	return page, nil
}
