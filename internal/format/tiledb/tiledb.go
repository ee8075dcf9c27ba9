// Package tiledb reads and writes TileDB's arrays and groups, versions 1 to 23.
// Its sub-packages hold the structures on disk; here they meet the format contract.
package tiledb

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/fragment"
)

// Format is TileDB.
type Format struct{}

// Name implements format.Format.
func (Format) Name() string { return "tiledb" }

// Extensions implements format.Format.
func (Format) Extensions() []string { return []string{".tdb", ".tiledb"} }

// Capabilities implements format.Format.
func (Format) Capabilities() format.Capabilities {
	return format.Capabilities{Sparse: true, Encryption: true, History: true, Folders: true, Sharing: format.Detached}
}

// Detect implements format.Format.
func (Format) Detect(ctx context.Context, at format.Place, dir bool) (bool, error) {
	if !dir {
		return false, nil
	}
	kind, err := directory.Detect(ctx, at.Store, at.Name)
	return kind != directory.Neither, err
}

// Open implements format.Format.
func (Format) Open(ctx context.Context, at format.Place, opts format.Options) (format.Container, error) {
	if err := folder.Recover(ctx, at); err != nil {
		return nil, err
	}
	return newContainer(at, opts)
}

// container is a folder that is an array or a group, and all beneath it.
type container struct {
	env   *directory.Env
	root  string
	cache int64 // the bytes of metadata that it may keep

	transfer func(ctx context.Context, to format.ArrayWriter, from format.Dataset) error
	// listings keeps the folders of the members of the last few groups, by name. A copy asks
	// about each member in turn, and would otherwise read the whole group each time.
	listings *lru.Cache[string, map[string]string]

	mu      sync.Mutex
	readers map[*fragment.Fragment]*fragment.Reader
	tiles   *simplelru.LRU[tilesKey, *tiles]
	spare   int64 // how many more bytes tiles may hold
}

func newContainer(at format.Place, opts format.Options) (*container, error) {
	env, err := directory.NewEnv(at.Store, opts)
	if err != nil {
		return nil, err
	}
	c := &container{env: env, root: strings.TrimSuffix(at.Name, "/"), cache: opts.Cache, spare: opts.Cache,
		readers: map[*fragment.Fragment]*fragment.Reader{}}
	c.transfer = opts.Transfer
	c.listings, _ = lru.New[string, map[string]string](16) // only a size below 1 fails
	c.tiles, err = simplelru.NewLRU(math.MaxInt, func(_ tilesKey, t *tiles) { c.spare += t.footprint })
	return c, err
}

// Lookup implements format.Container.
func (c *container) Lookup(ctx context.Context, path string) (format.Object, error) {
	dir, kind, err := c.find(ctx, path)
	if err != nil {
		return nil, err
	}
	return c.open(ctx, dir, kind)
}

var errNoObject = format.Markf(format.ErrNoObject, "no such array or group")

// find follows a path through groups to a folder.
func (c *container) find(ctx context.Context, path string) (dir string, kind directory.Kind, err error) {
	dir = c.root
	if kind, err = directory.Detect(ctx, c.env.Store, dir); err == nil && kind == directory.Neither {
		err = format.Markf(fs.ErrNotExist, "no such array or group")
	}
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if err != nil {
			break
		}
		if kind != directory.IsGroup {
			return "", kind, errNoObject
		}
		var g *group
		if g, err = c.openGroup(ctx, dir); err == nil {
			dir, kind, err = g.child(ctx, name)
		}
	}
	return dir, kind, err
}

func (c *container) open(ctx context.Context, dir string, kind directory.Kind) (format.Object, error) {
	if kind == directory.IsGroup {
		g, err := c.openGroup(ctx, dir)
		if err != nil {
			return nil, err
		}
		return g.classify(ctx)
	}
	a, err := c.openArray(ctx, dir)
	if err != nil {
		return nil, err
	}
	return a.classify(ctx)
}

// reader is the one reader of a fragment, which the container closes.
func (c *container) reader(f *fragment.Fragment) *fragment.Reader {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readers[f] == nil {
		c.readers[f] = f.Open()
	}
	return c.readers[f]
}

// Close implements format.Container.
func (c *container) Close() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.readers {
		err = errors.Join(err, r.Close())
	}
	return err
}

// Sources implements format.Container.
func (*container) Sources(context.Context, string) ([]format.Source, error) { return nil, nil }
