// Package s3 reads and writes s3://bucket/key locations with the AWS SDK, its
// usual configuration and its credentials. Import it for its effect:
//
//	import _ "github.com/ndslab/ndslab/storage/s3"
//
// A folder is the keys that begin with its name and a slash, so none is empty.
package s3

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

func init() { storage.Register("s3", Open) }

// stores are kept by all that configures them, so that their connections and credentials serve again.
var stores, _ = lru.New[[sha256.Size]byte, *store](64)

type store struct {
	id        [sha256.Size]byte
	client    *s3.Client
	signer    aws.CredentialsProvider // nil for anonymous access
	policy    remote.Policy
	bucket    string
	otherHost string // the endpoint, unless it is Amazon's
	region    atomic.Pointer[string]
	payer     types.RequestPayer

	partSize   int64
	encryption types.ServerSideEncryption
	kmsKey     *string
	class      types.StorageClass
	acl        types.ObjectCannedACL
}

// Open is the [storage.Opener]. The key is taken as it is written, with no escapes.
func Open(ctx context.Context, location string, options map[string]string) (storage.Store, string, error) {
	_, rest, _ := strings.Cut(location, "://")
	bucket, key, _ := strings.Cut(rest, "/")
	if bucket == "" || strings.ContainsAny(bucket, ":@?") {
		return nil, "", errors.New("an S3 location is s3://bucket/key; endpoints and credentials go in the environment or the storage options")
	}
	set, err := parseOptions(options)
	if err != nil {
		return nil, "", err
	}
	environment := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", bucket, set, environment))
	s, ok := stores.Get(id)
	if !ok {
		if s, err = connect(ctx, bucket, set); err != nil {
			return nil, "", err
		}
		s.id = id
		stores.Add(id, s)
	}
	return s, path.Clean("/" + key), nil
}

func keyOf(name string) string { return path.Clean("/" + name)[1:] }

// prefixOf is what the keys in a folder begin with.
func prefixOf(dir string) string { return strings.TrimPrefix(keyOf(dir)+"/", "/") }

func (s *store) location(name string) string { return "s3://" + s.bucket + "/" + keyOf(name) }

// Traits leaves the endpoint out of Root: one server may have many names, and
// it is safer to take two buckets for one than one for two.
func (s *store) Traits() storage.Traits {
	return storage.Traits{Requests: s.policy.Requests, Gap: remote.Gap, Root: "s3://" + s.bucket}
}

func (s *store) head(ctx context.Context, key string) (*s3.HeadObjectOutput, error) {
	if key == "" {
		return nil, fs.ErrNotExist
	}
	return send(ctx, s, s.client.HeadObject, &s3.HeadObjectInput{Bucket: &s.bucket, Key: &key, RequestPayer: s.payer})
}

// Stat looks for an object and for a folder at once, in the time of one request.
func (s *store) Stat(ctx context.Context, name string) (storage.Info, error) {
	info := storage.Info{Name: path.Base(name), Dir: keyOf(name) == ""}
	var listed error
	var listing sync.WaitGroup
	listing.Go(func() {
		listed = s.pages(ctx, prefixOf(name), "/", 1, func(page *s3.ListObjectsV2Output) (bool, error) {
			info.Dir = info.Dir || len(page.Contents)+len(page.CommonPrefixes) > 0
			return !info.Dir, nil
		})
	})
	object, err := s.head(ctx, keyOf(name))
	listing.Wait()
	switch {
	case err == nil && (!info.Dir || aws.ToInt64(object.ContentLength) > 0): // some tools mark a folder with an empty object
		return storage.Info{Name: info.Name, Size: aws.ToInt64(object.ContentLength), ModTime: aws.ToTime(object.LastModified)}, nil
	case listed == nil && info.Dir && (err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
		return info, nil
	}
	return storage.Info{}, remote.At("stat", s.location(name), cmp.Or(listed, err))
}

// pages lists the keys with a prefix, for as long as visit wants more.
func (s *store) pages(ctx context.Context, prefix, delimiter string, size int32, visit func(*s3.ListObjectsV2Output) (bool, error)) error {
	// Keys come escaped, since XML cannot hold every character that they can.
	in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix, Delimiter: optional(delimiter), MaxKeys: &size,
		EncodingType: types.EncodingTypeUrl, RequestPayer: s.payer}
	for {
		page, err := send(ctx, s, s.client.ListObjectsV2, in)
		if errors.Is(err, fs.ErrNotExist) { // what some servers say of a prefix with no keys
			return nil
		}
		if err == nil {
			err = unescapeKeys(page)
		}
		if err != nil {
			return err
		}
		if more, err := visit(page); err != nil || !more || !aws.ToBool(page.IsTruncated) {
			return err
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(in.ContinuationToken) {
			return errors.New("the server's listing does not go on from where it stopped")
		}
		in.ContinuationToken = page.NextContinuationToken
	}
}

func unescapeKeys(page *s3.ListObjectsV2Output) error {
	if page.IsTruncated == nil && page.Name == nil {
		return errors.New("the server's answer is not an S3 listing; check the endpoint")
	}
	var keys []*string
	for _, object := range page.Contents {
		keys = append(keys, object.Key)
	}
	for _, folder := range page.CommonPrefixes {
		keys = append(keys, folder.Prefix)
	}
	for _, key := range keys {
		var err error
		if key != nil && page.EncodingType == types.EncodingTypeUrl {
			*key, err = url.QueryUnescape(*key)
		}
		if key == nil || err != nil {
			return errors.New("the server's listing holds a bad key")
		}
	}
	return nil
}

func (s *store) List(ctx context.Context, dir string) ([]storage.Info, error) {
	var infos []storage.Info
	prefix := prefixOf(dir)
	found := prefix == ""
	add := func(key *string, info storage.Info) {
		found, info.Name = true, strings.TrimSuffix(strings.TrimPrefix(*key, prefix), "/")
		// Others mark the folder itself, or would lead out of it.
		if info.Name != "" && info.Name != "." && info.Name != ".." && !strings.Contains(info.Name, "/") {
			infos = append(infos, info)
		}
	}
	err := s.pages(ctx, prefix, "/", 1000, func(page *s3.ListObjectsV2Output) (bool, error) {
		for _, object := range page.Contents {
			add(object.Key, storage.Info{Dir: strings.HasSuffix(*object.Key, "/"), Size: aws.ToInt64(object.Size), ModTime: aws.ToTime(object.LastModified)})
		}
		for _, folder := range page.CommonPrefixes {
			add(folder.Prefix, storage.Info{Dir: true})
		}
		return true, nil
	})
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, remote.At("list", s.location(dir), err)
	}
	// Where an object and a folder share a name, the choice is Stat's.
	rank := func(info storage.Info) int64 {
		if info.Dir {
			return 1
		}
		return 2 * info.Size
	}
	slices.SortFunc(infos, func(a, b storage.Info) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(rank(b), rank(a))) })
	return slices.CompactFunc(infos, func(a, b storage.Info) bool { return a.Name == b.Name }), nil
}

func (s *store) Open(ctx context.Context, name string) (storage.Reader, error) {
	return remote.Open(ctx, s.policy, s.location(name), func(ctx context.Context, span string) (*http.Response, error) {
		if keyOf(name) == "" {
			return nil, fs.ErrNotExist
		}
		out, err := sendOnce(ctx, s, s.client.GetObject,
			&s3.GetObjectInput{Bucket: &s.bucket, Key: new(keyOf(name)), Range: optional(span), RequestPayer: s.payer})
		if err != nil {
			return nil, err
		}
		response := *awsmiddleware.GetRawResponse(out.ResultMetadata).(*smithyhttp.Response).Response
		response.Body = out.Body
		return &response, nil
	})
}

// Remove is not one step for a folder: a failure leaves some of it.
func (s *store) Remove(ctx context.Context, name string) error {
	if keyOf(name) == "" {
		return remote.At("remove", s.location(name), fmt.Errorf("%w: it is a whole bucket", fs.ErrInvalid))
	}
	// Servers disagree on the checksum that a batch of deletions needs, and single ones are free.
	group, work := errgroup.WithContext(ctx)
	group.SetLimit(s.policy.Requests)
	remove := func(key *string) {
		group.Go(func() error {
			_, err := send(work, s, s.client.DeleteObject, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: key, RequestPayer: s.payer})
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
	}
	remove(new(keyOf(name)))
	err := s.pages(work, prefixOf(name), "", 1000, func(page *s3.ListObjectsV2Output) (bool, error) {
		for _, object := range page.Contents {
			remove(object.Key)
		}
		return true, nil
	})
	return remote.At("remove", s.location(name), cmp.Or(group.Wait(), err))
}
