package concat

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/ops/join"
	"github.com/ndslab/ndslab/nd"
)

// container is one survey of the files, as a tree whose root is the object that is joined.
type container struct {
	recipe     *recipe
	first      *file   // as given
	all        []*file // in order
	coordinate string  // the key of what ordered them, or ""
	shared     map[string]*join.Shared
	objects    map[string]format.Object
}

// build makes the objects. If held is not nil, the joined arrays get the meanings that they have in it.
func (c *container) build(held *file) error {
	c.objects = map[string]format.Object{}
	for _, key := range c.first.keys {
		if strings.HasPrefix(key, outside) {
			continue
		}
		m, n := c.first.members[key], &node{container: c, key: key}
		switch {
		case m.info != nil:
			a, err := newArray(n, held)
			if err != nil {
				return err
			}
			c.objects[key] = a
		case m.named.Kind != nd.Invalid:
			c.objects[key], n.attrs = &namedType{n, m.named}, c.shared[key].All()
		default:
			c.objects[key], n.attrs = &group{node: n}, c.shared[key].All()
		}
		if parent, ok := c.objects[path.Dir(key)].(*group); ok && key != "/" {
			parent.links = append(parent.links, format.Link{Name: path.Base(key)})
		} else if !c.holdsCoordinate() { // nothing else will tell which files a copy holds
			n.attrs = append(n.attrs, c.record(nil, 0)...)
		}
	}
	return nil
}

// lengthAttr is the length that the files in join.FilesAttr add up to. Where attributes
// commit apart from cells, it shows whether that list is whole.
const lengthAttr = "NDSLAB_LENGTH"

// record describes a result that holds the files after some earlier ones of a length.
func (c *container) record(earlier []string, length int64) []format.Attr {
	for _, f := range c.all {
		length += f.length()
	}
	return []format.Attr{join.Record(slices.Concat(earlier, c.locations())), {Name: lengthAttr, Value: nd.Scalar(length)}}
}

func (c *container) holdsCoordinate() bool { return strings.HasPrefix(c.coordinate, "/") }

func (c *container) locations() []string {
	names := make([]string, len(c.all))
	for i, f := range c.all {
		names[i] = f.location
	}
	return names
}

func (c *container) Lookup(_ context.Context, at string) (format.Object, error) {
	if o, ok := c.objects[path.Clean("/"+at)]; ok {
		return o, nil
	}
	return nil, format.ErrNoObject
}

// Sources lists the object in every file, even if its cells come from the first alone.
func (c *container) Sources(ctx context.Context, at string) (sources []format.Source, err error) {
	for _, f := range c.all {
		m := f.members[path.Clean("/"+at)]
		if m == nil {
			return nil, format.ErrNoObject
		}
		if sources = append(sources, format.Source{File: f.target.Place.Name, Path: m.path}); m.info == nil {
			continue
		}
		a, err := openFiles.borrow(ctx, m)
		if err != nil {
			return nil, err
		}
		more, err := a.Container.Sources(ctx, m.path)
		if err := errors.Join(err, a.Close()); err != nil {
			return nil, m.blame(err)
		}
		sources = append(sources, more...)
	}
	return sources, nil
}

func (*container) Attachments(context.Context, string) ([]format.Attachment, error) { return nil, nil }
func (*container) Audit(context.Context, string) ([]error, error)                   { return nil, nil }

func (c *container) Close() error {
	openFiles.drop(c.all)
	return nil
}

// node is what all of a container's objects share.
type node struct {
	format.Bare
	container *container
	key       string
	attrs     []format.Attr
}

func (n *node) ID() string { return Name + ":" + n.key }

func (n *node) Attrs(context.Context) ([]format.Attr, error) { return slices.Clone(n.attrs), nil }

func (n *node) Details(context.Context) ([]format.Detail, error) {
	return []format.Detail{{Name: "files", Value: n.container.locations()}}, nil
}

type namedType struct {
	*node
	named nd.Type
}

func (t *namedType) Type() nd.Type { return t.named }

type group struct {
	*node
	links []format.Link
}

func (g *group) Links(context.Context) ([]format.Link, error) { return slices.Clone(g.links), nil }

func (g *group) Open(ctx context.Context, link format.Link) (format.Object, error) {
	return g.container.Lookup(ctx, path.Join(g.key, link.Name))
}

// Version covers what the cells mean too, since attributes may change apart from them.
func (a *array) Version(context.Context) (string, error) {
	hash := sha256.New()
	for _, p := range a.pieces {
		m := &p.meaning
		fmt.Fprintf(hash, "%d %q\n", a.axis, []string{p.version, m.Packing, m.Units, m.Calendar})
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}
