package object

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/engine/dense"
	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/internal/view"
	"github.com/ndslab/ndslab/storage"
)

// OpenEither opens one side of a job whose key may be meant for the other side.
func OpenEither(ctx context.Context, location string, o locate.Options) (Object, error) {
	t, err := locate.Find(ctx, location, o)
	if err != nil {
		return nil, err
	}
	return OpenWithOrWithoutKey(ctx, t, o)
}

func OpenWithOrWithoutKey(ctx context.Context, t locate.Target, o locate.Options) (Object, error) {
	obj, err := OpenTarget(ctx, t, o)
	if o.Key != nil && errors.Is(err, ErrKey) {
		o.Key = nil
		if plain, plainErr := OpenTarget(ctx, t, o); plainErr == nil {
			return plain, nil
		}
	}
	return obj, err
}

// Open opens the object at a location for reading. It takes no lock.
func Open(ctx context.Context, location string, opts *Options) (Object, error) {
	o, err := locate.Settle(opts)
	if err != nil {
		return nil, err
	}
	return locate.Open(ctx, location, o, func(t locate.Target) (Object, error) { return OpenTarget(ctx, t, o) })
}

// OpenArray is [Open] for a dense array.
func OpenArray(ctx context.Context, location string, opts *Options) (*Array, error) {
	return As[*Array](Open(ctx, location, opts))
}

// OpenGroup is [Open] for a group.
func OpenGroup(ctx context.Context, location string, opts *Options) (*Group, error) {
	return As[*Group](Open(ctx, location, opts))
}

var ErrWrongKind = errors.New("another kind of object")

func As[T Object](obj Object, err error) (T, error) {
	want, ok := obj.(T)
	if err != nil || ok {
		return want, err
	}
	hint := map[string]string{"a group": "; list it to see its members", "a sparse array": "; query it for its cells"}[KindOf(obj)]
	err = obj.Base().Fail(format.Markf(ErrWrongKind, "it is %s, not %s%s", KindOf(obj), KindOf(want), hint))
	return want, errors.Join(err, obj.Close())
}

func KindOf(obj Object) string {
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

// OpenTarget is [Open] for a location that has been resolved. It starts again if a writer disturbs it.
func OpenTarget(ctx context.Context, t locate.Target, o locate.Options) (Object, error) {
	const tries = 8
	for try := 1; ; try++ {
		if obj, err := openOnce(ctx, t, o); try == tries || !errors.Is(err, storage.ErrChanged) {
			return obj, err
		}
	}
}

func openOnce(ctx context.Context, t locate.Target, o locate.Options) (Object, error) {
	c := &Container{Target: t, Options: o}
	err := Guard(t.File, "/", func() error {
		opts, err := o.For(t, false)
		if err == nil {
			c.Container, err = t.Format.Open(ctx, t.Place, opts)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if o.Decode {
		c.Container = view.Decoding(c.Container)
	} else if o.Raw {
		c.Container = view.Raw(c.Container)
	}
	c.users.Store(1)
	obj, err := c.Find(ctx, t.Path)
	_ = c.release() // it was only read
	if errors.Is(err, ErrNoObject) {
		if deeper, deeperErr := t.Deeper(ctx); deeperErr == nil {
			return OpenTarget(ctx, deeper, o)
		}
	}
	return obj, err
}

// Container is an open container, shared by the objects that came from it.
type Container struct {
	format.Container
	Target  locate.Target
	Options locate.Options
	users   atomic.Int64
	cache   atomic.Pointer[dense.ChunkCache]
	netcdf  bool // it is the view of [Group.NetCDF]
	changes bool // it is a transaction's, and so changes
}

// sharedCache serves all containers with the default budget, so that many open
// files keep no more than one does.
var sharedCache = sync.OnceValue(func() *dense.Cache { return dense.NewCache(dense.CacheShare(exec.DefaultMemory())) })

// cached is a job that keeps the chunks that it reads parts of, for later calls.
func (c *Container) cached(j *dense.Job) *dense.Job {
	if c.cache.Load() == nil {
		room := sharedCache()
		if c.Options.Memory != exec.DefaultMemory() {
			room = dense.NewCache(dense.CacheShare(c.Options.Memory))
		}
		c.cache.CompareAndSwap(nil, room.Open())
	}
	return j.Cached(c.cache.Load())
}

// retain adds a user, unless the last one has gone.
func (c *Container) retain() bool {
	for n := c.users.Load(); n > 0; n = c.users.Load() {
		if c.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (c *Container) release() error {
	if c.users.Add(-1) > 0 {
		return nil
	}
	if cache := c.cache.Load(); cache != nil {
		cache.Close()
	}
	return c.Close()
}

func (c *Container) Find(ctx context.Context, path string) (obj Object, err error) {
	err = Guard(c.Target.File, path, func() error {
		found, err := c.Lookup(ctx, path)
		if errors.Is(err, ErrNoObject) && !c.changes { // a transaction would depend on the whole listing
			return withSuggestions(ctx, c, path, err)
		} else if err == nil {
			obj, err = c.wrap(found, path)
		}
		return err
	})
	return obj, err
}

// wrap makes a user of the container, which the caller is one of.
func (c *Container) wrap(found format.Object, path string) (Object, error) {
	o := &Handle{Container: c, Stored: found, Name: path}
	if c.Options.Decode { // so that its snapshots differ from those of the stored cells
		o.viewNames = []string{"decoded"}
	}
	var obj Object
	switch found := found.(type) {
	case format.Dataset:
		obj = &Array{Handle: o, Data: found}
	case format.Group:
		obj = &Group{Handle: o, Listing: found}
	case format.Sparse:
		obj = &Sparse{Handle: o, Storage: found}
	case format.NamedType:
		obj = &NamedType{Handle: o, Named: found}
	default:
		return nil, format.Unsupportedf("it is an object of an unknown kind")
	}
	c.users.Add(1)
	return obj, nil
}
