package zarr

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
)

// Begin implements [format.Format].
func (Format) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return newTx(ctx, at, opts), nil
}

func newTx(ctx context.Context, at format.Place, opts format.Options) *tx {
	return &tx{container: newContainer(at, opts), overlap: newOverlap(ctx), byPath: map[string]*change{}}
}

type tx struct {
	*container
	overlap *overlap
	drafts  atomic.Int64 // open files of new arrays

	spooling sync.Once
	spooled  *output // never committed: it holds chunks until their files are made

	changes []*change // each after the groups above it
	byPath  map[string]*change

	version      int    // of the objects to create; 0 until a group above them or an array settles it
	likeVersion  int    // that of a Zarr group being copied
	consolidated string // the setting
	copiesRoot   bool
}

// change is an object that a Tx creates, changes or merely relies on.
type change struct {
	path string
	site site // where it is built, if it is new

	attrs meta.Object   // all of them
	set   []format.Attr // those that this Tx sets

	array  *array // nil for a group
	writer *writer
}

func (c *change) arrayMeta() *meta.Array {
	if c.array == nil {
		return nil
	}
	return c.array.meta
}

func (t *tx) add(c *change) *change {
	t.changes, t.byPath[c.path] = append(t.changes, c), c
	return c
}

// existing finds an object of this Tx or of the store.
func (t *tx) existing(ctx context.Context, at string) (*change, error) {
	if c := t.byPath[at]; c != nil {
		return c, nil
	}
	if t.withinNamed(at) {
		return nil, format.ErrNoObject
	}
	found, err := t.documented(ctx, at)
	if err != nil {
		return nil, err
	}
	n := found.(interface{ documents() node }).documents()
	c := &change{path: at, attrs: n.Attrs, site: site{version: n.Version()}}
	c.array, _ = found.(*array)
	return t.add(c), nil
}

// withinNamed reports whether a path is, or lies in, an object that this Tx was asked to create.
func (t *tx) withinNamed(at string) bool {
	return slices.ContainsFunc(lineage(at), func(above string) bool { return t.byPath[above] != nil && t.byPath[above].site.named })
}

func (o *object) documents() node { return o.node }

// spool is where chunks wait. It lies beside the first array that needs it.
func (t *tx) spool(dir string) *output {
	t.spooling.Do(func() { t.spooled = &output{store: t.store, name: dir + "/spool"} })
	return t.spooled
}

func (t *tx) CreateGroup(ctx context.Context, at string, like format.Group) error {
	if own, ok := like.(*group); ok {
		t.likeVersion = cmp.Or(t.likeVersion, own.Version())
	}
	t.copiesRoot = t.copiesRoot || like != nil && clean(at) == "/"
	_, err := t.declare(ctx, clean(at), true)
	return err
}

func (t *tx) CreateType(ctx context.Context, at string, like format.NamedType) error {
	attrs, err := meta.NamedTypeAttrs(like.Type())
	if err != nil {
		return err
	}
	c, err := t.declare(ctx, clean(at), true)
	if err == nil {
		c.attrs = attrs
	}
	return err
}

func (t *tx) CreateLink(context.Context, string, format.Link) error {
	return format.Unsupportedf("Zarr has no links")
}

func (t *tx) CreateArray(ctx context.Context, at string, spec format.Spec) (format.ArrayWriter, error) {
	if err := meta.CheckSettings(spec.Settings); err != nil {
		return nil, err
	}
	t.consolidated = cmp.Or(spec.Settings["consolidated"], t.consolidated)
	c, err := t.declare(ctx, clean(at), true)
	if err != nil {
		return nil, err
	}
	r, err := t.request(ctx, spec)
	if err != nil {
		return nil, err
	}
	n, err := meta.NewArray(r)
	if err != nil {
		return nil, err
	}
	if spec.Like != nil && spec.Dims == nil { // xarray has no use for it, and would show the hint
		n.KeepASCII(spec.Type)
	}
	if err := t.startArray(c, n); err != nil {
		return nil, err
	}
	return c.writer, nil
}

// startArray makes a declared object the array that n describes.
func (t *tx) startArray(c *change, n *meta.Node) (err error) {
	if c.array, err = newArray(object{container: t.container, node: node{Node: n}, path: c.path, id: c.path}); err == nil {
		c.array.dir, c.attrs, c.writer = c.site.dir, n.Attrs, newWriter(t, c.array, true)
	}
	return err
}

// request settles the version, and gathers what is known of the array being copied.
func (t *tx) request(ctx context.Context, spec format.Spec) (r meta.Request, err error) {
	r.Spec = spec
	if own, ok := spec.Like.(*array); ok {
		r.Own = own.meta
		if len(spec.Shards) == 0 {
			t.likeVersion = cmp.Or(t.likeVersion, own.meta.Version)
		} else {
			t.likeVersion = 3
		}
	}
	asked, _ := strconv.Atoi(spec.Settings["version"]) // none gives 0
	t.version = cmp.Or(t.version, asked, t.likeVersion, 3)
	if r.Version = t.version; asked != 0 && asked != t.version {
		return r, fmt.Errorf("a Zarr %d group cannot hold a Zarr %d array", t.version, asked)
	}
	if spec.Like == nil || r.Version != 2 || spec.Dims == nil {
		return r, nil
	}
	attrs, err := spec.Like.Attrs(ctx)
	for _, a := range attrs {
		if mask, single := a.Value.Refit(nil); a.Name == meta.MaskAttr && a.Err == nil && single {
			if mask, unfit := mask.Convert(spec.Type); unfit == nil {
				r.Mask = mask
			}
		}
	}
	return r, err
}

func (t *tx) SetAttrs(ctx context.Context, at string, attrs []format.Attr) error {
	c, err := t.existing(ctx, clean(at))
	if err != nil {
		return err
	}
	if c.attrs, err = meta.WithAttrs(c.attrs, attrs, c.arrayMeta()); err == nil {
		c.set = append(c.set, attrs...)
	}
	return err
}
