package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/bucket"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

var errNoIfMatch = fmt.Errorf("%w: the server has no conditional writes (If-Match), without which a change could undo "+
	"another writer's; write a new object instead", errors.ErrUnsupported)

// condition is the headers that guard a commit.
type condition struct{ ifNoneMatch, ifMatch *string }

// quirks is what has been learned of a server that is not Amazon's.
type quirks struct {
	bareTags      atomic.Bool  // If-Match holds only without its quotes, as in some versions of Ceph
	noIfNoneMatch atomic.Bool  // as in Swift before 2.36
	conditions    atomic.Int32 // a support
}

// support is what a server does with a condition.
type support int32

const (
	untested support = iota
	heeded
	ignored
	refused
)

// publish makes the request that commits an object. On a server that is not Amazon's it
// also tests the condition just before, since some ignore it, or heed it only in part.
func (s *store) publish(ctx context.Context, key string, when storage.Condition, request func(condition) error) error {
	switch {
	case when.Version != "" && s.other:
		return s.replace(ctx, key, when.Version, request)
	case when.Version != "":
		return request(condition{ifMatch: &when.Version})
	case when.Overwrite:
		return request(condition{})
	case s.other:
		return s.create(ctx, key, request)
	}
	return request(condition{ifNoneMatch: new("*")})
}

func (s *store) create(ctx context.Context, key string, request func(condition) error) error {
	_, err := s.HeadObject(ctx, key)
	switch {
	case err == nil:
		return bucket.ErrCondition
	case errors.Is(err, fs.ErrPermission): // without ListBucket, that is also said of a missing key
		if found, _ := s.probe(ctx, key); found != heeded {
			return err
		}
		return request(condition{ifNoneMatch: new("*")})
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if !s.quirks.noIfNoneMatch.Load() {
		if err := request(condition{ifNoneMatch: new("*")}); !errors.Is(err, errNotImplemented) {
			return err
		}
	}
	if err = request(condition{}); err == nil {
		s.quirks.noIfNoneMatch.Store(true)
	}
	return err
}

// replace believes a failed condition only if the object has indeed changed.
func (s *store) replace(ctx context.Context, key, version string, request func(condition) error) error {
	bare := s.quirks.bareTags.Load()
	for range 2 {
		if err := s.checkVersion(ctx, key, version); err != nil {
			return err
		}
		tag := version
		if bare {
			tag = strings.Trim(version, `"`)
		}
		switch err := request(condition{ifMatch: &tag}); {
		case err == nil:
			s.quirks.bareTags.Store(bare)
			return nil
		case errors.Is(err, errNotImplemented):
			return errNoIfMatch
		case !errors.Is(err, bucket.ErrCondition):
			return err
		}
		bare = !bare
	}
	if err := s.checkVersion(ctx, key, version); err != nil {
		return err
	}
	return errNoIfMatch
}

func (s *store) checkVersion(ctx context.Context, key, version string) error {
	object, err := s.HeadObject(ctx, key)
	if err == nil && object.Version != version {
		return bucket.ErrCondition
	}
	return err
}

// ProbeVersions implements [storage.Prober].
func (s *store) ProbeVersions(ctx context.Context, name string) error {
	if !s.other {
		return nil
	}
	found, err := s.probe(ctx, bucket.Key(name))
	if found == refused {
		err = errNoIfMatch
	}
	return remote.At("change", s.Location(name), err)
}

// probe finds what the server does with conditions, by writes beside key that it should turn down.
func (s *store) probe(ctx context.Context, key string) (support, error) {
	if known := support(s.quirks.conditions.Load()); known != untested {
		return known, nil
	}
	draft := bucket.Draft{Key: storage.TempName(key), Mark: "probe"}
	put := func(c condition) error {
		return s.Policy.Retry(ctx, func() error { return s.put(ctx, draft, io.NewSectionReader(strings.NewReader(""), 0, 0), c) })
	}
	err := put(condition{ifMatch: new(`"00000000000000000000000000000000"`)})
	if err == nil { // MinIO has passed over If-Match where there is no object
		err = put(condition{ifNoneMatch: new("*")})
		// It also drops the connection after a refusal. If every try fails, vacuum finds the leftover.
		always := context.WithoutCancel(ctx)
		_ = s.Policy.Retry(always, func() error { return s.DeleteObject(always, draft.Key) })
	}
	found := ignored
	switch {
	case errors.Is(err, bucket.ErrCondition), errors.Is(err, fs.ErrNotExist):
		found = heeded
	case errors.Is(err, errNotImplemented):
		found = refused
	case err != nil:
		return untested, err
	}
	s.quirks.conditions.Store(int32(found))
	return found, nil
}
