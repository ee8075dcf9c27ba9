package ndslab

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
)

// Open opens the object at a location for reading. It takes no lock.
func Open(ctx context.Context, location string, opts *Options) (Object, error) {
	o, err := opts.settle()
	if err != nil {
		return nil, err
	}
	return locate.Open(ctx, location, o, func(t locate.Target) (Object, error) { return open(ctx, t, o) })
}

// OpenArray is [Open] for a dense array.
func OpenArray(ctx context.Context, location string, opts *Options) (*Array, error) {
	return as[*Array](Open(ctx, location, opts))
}

// OpenGroup is [Open] for a group.
func OpenGroup(ctx context.Context, location string, opts *Options) (*Group, error) {
	return as[*Group](Open(ctx, location, opts))
}

var errWrongKind = errors.New("another kind of object")

func as[T Object](obj Object, err error) (T, error) {
	want, ok := obj.(T)
	if err != nil || ok {
		return want, err
	}
	hint := map[string]string{"a group": "; list it to see its members", "a sparse array": "; query it for its cells"}[kindOf(obj)]
	err = obj.base().fail(format.Markf(errWrongKind, "it is %s, not %s%s", kindOf(obj), kindOf(want), hint))
	return want, errors.Join(err, obj.Close())
}

func kindOf(obj Object) string {
	switch obj.(type) {
	case *Array:
		return "a dense array"
	case *Group:
		return "a group"
	case *Sparse:
		return "a sparse array"
	}
	return "a named type"
}

func open(ctx context.Context, t locate.Target, o locate.Options) (Object, error) {
	c := &container{target: t, options: o}
	err := guard(t.File, "/", func() error {
		opts, err := o.For(t, false)
		if err == nil {
			c.Container, err = t.Format.Open(ctx, t.Place, opts)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	c.users.Store(1)
	obj, err := c.lookup(ctx, t.Path)
	_ = c.release() // it was only read
	if errors.Is(err, ErrNoObject) {
		if deeper, deeperErr := t.Deeper(ctx); deeperErr == nil {
			return open(ctx, deeper, o)
		}
	}
	return obj, err
}

// container is an open container, shared by the objects that came from it.
type container struct {
	format.Container
	target  locate.Target
	options locate.Options
	users   atomic.Int64
	cache   atomic.Pointer[engine.Cache]
}

// sharedCache serves all containers with the default budget, so that many open
// files keep no more than one does.
var sharedCache = sync.OnceValue(func() *engine.Cache { return engine.NewCache(engine.CacheShare(engine.DefaultMemory())) })

// cached is a job that keeps the chunks that it reads parts of, for later calls.
func (c *container) cached(j *engine.Job) *engine.Job {
	if c.cache.Load() == nil {
		if c.options.Memory == engine.DefaultMemory() {
			c.cache.Store(sharedCache())
		} else {
			c.cache.CompareAndSwap(nil, engine.NewCache(engine.CacheShare(c.options.Memory)))
		}
	}
	return j.Cached(c.cache.Load(), c)
}

// retain adds a user, unless the last one has gone.
func (c *container) retain() bool {
	for n := c.users.Load(); n > 0; n = c.users.Load() {
		if c.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (c *container) release() error {
	if c.users.Add(-1) > 0 {
		return nil
	}
	if cache := c.cache.Load(); cache != nil {
		cache.Forget(c)
	}
	return c.Close()
}

func (c *container) lookup(ctx context.Context, path string) (obj Object, err error) {
	err = guard(c.target.File, path, func() error {
		found, err := c.Lookup(ctx, path)
		if errors.Is(err, ErrNoObject) {
			return withSuggestions(ctx, c, path, err)
		} else if err == nil {
			obj, err = c.wrap(found, path)
		}
		return err
	})
	return obj, err
}

// wrap makes a user of the container, which the caller is one of.
func (c *container) wrap(found format.Object, path string) (Object, error) {
	o := &object{container: c, stored: found, path: path}
	var obj Object
	switch found := found.(type) {
	case format.Dataset:
		obj = &Array{object: o, data: found}
	case format.Group:
		obj = &Group{object: o, group: found}
	case format.Sparse:
		obj = &Sparse{object: o, sparse: found}
	case format.NamedType:
		obj = &NamedType{object: o, named: found}
	default:
		return nil, format.Unsupportedf("it is an object of an unknown kind")
	}
	c.users.Add(1)
	return obj, nil
}
