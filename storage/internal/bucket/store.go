package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ndslab/ndslab/storage"
	"github.com/ndslab/ndslab/storage/internal/remote"
)

// pageSize is the most keys that all services give at once.
var pageSize = 1000

// Store is a bucket as a [storage.Store].
type Store struct {
	Config
	service Service
	parts   Parts
}

// New makes a store. With nil parts, PutObject gets objects of every size.
func New(c Config, service Service, parts *Parts) *Store {
	return &Store{Config: c, service: service, parts: *cmp.Or(parts, &Parts{Size: 1 << 62})}
}

// Key is the key of a name.
func Key(name string) string { return path.Clean("/" + name)[1:] }

// Prefix is what the keys in a folder begin with.
func Prefix(dir string) string { return strings.TrimPrefix(Key(dir)+"/", "/") }

// Location is the URL of a name.
func (s *Store) Location(name string) string { return s.Scheme + "://" + s.Bucket + "/" + Key(name) }

// Traits leaves the endpoint out of Root: one server may have many names, and
// it is safer to take two buckets for one than one for two.
func (s *Store) Traits() storage.Traits {
	return storage.Traits{Requests: s.Policy.Requests, Gap: remote.Gap, Root: s.Scheme + "://" + s.Bucket}
}

func (s *Store) head(ctx context.Context, key string) (object Object, err error) {
	if key == "" {
		return object, fs.ErrNotExist
	}
	err = s.Policy.Retry(ctx, func() (err error) {
		object, err = s.service.HeadObject(ctx, key)
		return err
	})
	return object, err
}

// Stat looks for an object and for a folder at once, in the time of one request.
func (s *Store) Stat(ctx context.Context, name string) (storage.Info, error) {
	info := storage.Info{Name: path.Base(name), Dir: Key(name) == ""}
	var listed error
	var listing sync.WaitGroup
	listing.Go(func() {
		listed = s.pages(ctx, Query{Prefix: Prefix(name), Delimiter: "/", Limit: 1}, func(objects []Object) bool {
			info.Dir = info.Dir || len(objects) > 0
			return !info.Dir
		})
	})
	object, err := s.head(ctx, Key(name))
	listing.Wait()
	switch {
	case err == nil && (!info.Dir || object.Size > 0): // some tools mark a folder with an empty object
		return storage.Info{Name: info.Name, Dir: object.Dir, Size: object.Size, ModTime: object.ModTime}, nil
	case listed == nil && info.Dir && (err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)):
		return info, nil
	}
	return storage.Info{}, remote.At("stat", s.Location(name), cmp.Or(listed, err))
}

// pages lists keys for as long as visit wants more.
func (s *Store) pages(ctx context.Context, q Query, visit func([]Object) bool) error {
	for {
		var page Page
		err := s.Policy.Retry(ctx, func() (err error) {
			page, err = s.service.ListObjects(ctx, q)
			return err
		})
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(page.Objects, func(o Object) bool { return o.Key == "" || !strings.HasPrefix(o.Key, q.Prefix) }):
			return ErrBadKey
		case !visit(page.Objects) || !page.More:
			return nil
		case page.Token == "" || page.Token == q.Token:
			return errors.New("the server's listing does not go on from where it stopped")
		}
		q.Token = page.Token
	}
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, dir string) ([]storage.Info, error) {
	var infos []storage.Info
	prefix := Prefix(dir)
	found := prefix == ""
	err := s.pages(ctx, Query{Prefix: prefix, Delimiter: "/", Limit: pageSize}, func(objects []Object) bool {
		for _, o := range objects {
			found = true
			name, slash := strings.CutSuffix(o.Key[len(prefix):], "/")
			// Others mark the folder itself, or would lead out of it.
			if name != "" && name != "." && name != ".." && !strings.Contains(name, "/") {
				infos = append(infos, storage.Info{Name: name, Dir: o.Dir || slash, Size: o.Size, ModTime: o.ModTime})
			}
		}
		return true
	})
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	if err != nil {
		return nil, remote.At("list", s.Location(dir), err)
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

// Open implements [storage.Store].
func (s *Store) Open(ctx context.Context, name string) (storage.Reader, error) {
	return remote.Open(ctx, s.Policy, s.Location(name), func(ctx context.Context, span string) (*http.Response, error) {
		if Key(name) == "" {
			return nil, fs.ErrNotExist
		}
		return s.service.GetObject(ctx, Key(name), span)
	})
}

// Remove is not one step for a folder: a failure leaves some of it.
func (s *Store) Remove(ctx context.Context, name string) error {
	if Key(name) == "" {
		return remote.At("remove", s.Location(name), fmt.Errorf("%w: it is a whole bucket", fs.ErrInvalid))
	}
	// Servers disagree on how to ask for a batch of deletions, and single ones are free.
	group, work := errgroup.WithContext(ctx)
	group.SetLimit(s.Policy.Requests)
	var mu sync.Mutex
	var folders []string
	remove := func(key string) {
		group.Go(func() error {
			err := s.delete(work, key)
			if !errors.Is(err, ErrNotEmpty) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			folders = append(folders, key)
			return nil
		})
	}
	remove(Key(name))
	err := s.pages(work, Query{Prefix: Prefix(name), Limit: pageSize}, func(objects []Object) bool {
		for _, o := range objects {
			remove(o.Key)
		}
		return true
	})
	err = cmp.Or(group.Wait(), err)
	slices.Sort(folders)
	for i := len(folders) - 1; i >= 0 && err == nil; i-- {
		err = s.delete(ctx, folders[i])
	}
	return remote.At("remove", s.Location(name), err)
}

func (s *Store) delete(ctx context.Context, key string) error {
	err := s.Policy.Retry(ctx, func() error { return s.service.DeleteObject(ctx, key) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
