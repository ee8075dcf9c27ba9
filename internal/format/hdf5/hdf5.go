// Package hdf5 reads and writes HDF5 files. Its sub-packages each know one kind
// of on-disk structure; this one joins them into groups, datasets and attributes.
package hdf5

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// Format is HDF5, as a format.Format.
type Format struct{}

// Name implements format.Format.
func (Format) Name() string { return "hdf5" }

// Extensions implements format.Format.
func (Format) Extensions() []string { return []string{".h5", ".hdf5", ".nxs", ".cxi"} }

// Capabilities implements format.Format.
func (Format) Capabilities() format.Capabilities {
	return format.Capabilities{Links: true, Scales: true, Virtual: true, Sharing: format.Hosted}
}

// Vacuum implements format.Format. A file holds nothing that the next change does not drop.
func (Format) Vacuum(context.Context, format.Place, string, format.Options, time.Time) ([]string, error) {
	return nil, nil
}

// Detect implements format.Format.
func (Format) Detect(ctx context.Context, at format.Place, dir bool) (bool, error) {
	if dir {
		return false, nil
	}
	r, err := at.Store.Open(ctx, at.Name)
	if err != nil {
		return false, err
	}
	defer r.Close()
	start := make([]byte, len(wire.Signature))
	if r.Size() >= int64(len(start)) { // nearly always it is here, and no page need be read
		if err := r.ReadAt(ctx, start, 0); err != nil || string(start) == wire.Signature {
			return err == nil, err
		}
	}
	_, err = wire.FindSuperblock(ctx, wire.NewSource(r, r.Size(), wire.NewCache(minCache)))
	if errors.Is(err, wire.ErrNotHDF5) {
		return false, nil
	}
	return err == nil, err
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, at format.Place, opts format.Options) (format.Container, error) {
	r, err := storage.OpenLazy(ctx, at.Store, at.Name)
	if err != nil {
		return nil, err
	}
	c, err := newContainer(ctx, at, r, opts)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return c, nil
}

// minCache holds a few pages, without which every small structure would cost a read.
const minCache = 64 << 10

// container is an open file, and the others that its links and datasets have led to.
type container struct {
	store storage.Store
	opts  format.Options
	cache *wire.Cache
	main  *file

	mu     sync.Mutex
	files  map[string]*file    // by resolved name; nil until a link leaves the main file
	raw    map[string]*rawFile // the files of external storage
	closed bool
}

// newContainer reads the file at a place through r, which its Close closes.
func newContainer(ctx context.Context, at format.Place, r storage.Reader, opts format.Options) (_ *container, err error) {
	opts.Cache = max(opts.Cache, minCache)
	c := &container{store: at.Store, opts: opts}
	var metadata format.ReaderAt = r
	if c.remote() {
		opts.Cache /= 2
		metadata = storage.ReadAhead(r, opts.Cache)
	}
	c.cache = wire.NewCache(opts.Cache)
	c.main = &file{container: c, name: at.Name, reader: r}
	return c, c.main.open(ctx, metadata)
}

func (c *container) remote() bool { return c.store.Traits().Requests > 0 }

// Lookup implements format.Container. A path may start with an address, as a reference to an object with no path does.
func (c *container) Lookup(ctx context.Context, path string) (format.Object, error) {
	root, err := c.main.lookup(ctx, "")
	if err != nil {
		return nil, cmp.Or(c.main.confirm(ctx, func(*file) (bool, error) { return false, nil }), err)
	}
	return root.opened(ctx, func(from object) (object, error) {
		if strings.HasPrefix(path, "#") {
			return from.file.walkFromAddress(ctx, path)
		}
		return new(resolver).walk(ctx, from, path)
	})
}

// Close implements format.Container.
func (c *container) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	err := c.main.reader.Close()
	for _, f := range c.files {
		if f != c.main {
			err = errors.Join(err, f.reader.Close())
		}
	}
	for _, r := range c.raw {
		err = errors.Join(err, r.Close())
	}
	return err
}
