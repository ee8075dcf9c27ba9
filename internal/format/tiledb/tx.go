package tiledb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/tiledb/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
)

// tx is a change to a container. Each new object, with all beneath it, appears in
// one step, and so do the cells written to each existing array.
type tx struct {
	*container
	overwrite bool
	nodes     []*node // every new one follows its parent
	byPath    map[string]*node
	ended     bool
}

// node is an array or a group that the change makes or touches. A ticket carries its exported fields.
type node struct {
	Path string
	Kind folder.Kind
	Dir  string // where its files are being written
	Site *site  // set if it is new, and its parent is not

	Fresh   bool
	Implied bool // it was made only to hold another
	AtOnce  bool // it is implied, and was made at once, on a store with no folders

	parent    *node
	children  []*node         // the new ones
	folders   map[string]bool // the names that their folders take, in lower case
	attrs     []folder.Entry
	timeless  []folder.Entry
	change    *folder.Change
	writer    *writer
	published bool
}

// Begin implements format.Format.
func (Format) Begin(_ context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return begin(at, opts)
}

func begin(at format.Place, opts format.Options) (*tx, error) {
	c, err := newContainer(at, opts)
	if err != nil {
		return nil, err
	}
	c.env = c.env.ForWriting()
	return &tx{container: c, overwrite: opts.Overwrite, byPath: map[string]*node{}}, nil
}

func (t *tx) add(n *node) *node {
	t.nodes, t.byPath[n.Path] = append(t.nodes, n), n
	if n.parent != nil {
		n.parent.children = append(n.parent.children, n)
	}
	return n
}

// node is the new or existing object at a path.
func (t *tx) node(ctx context.Context, where string) (*node, error) {
	if n := t.byPath[where]; n != nil {
		return n, nil
	}
	for above := where; above != "/"; {
		if above = path.Dir(above); t.byPath[above] != nil && t.byPath[above].Fresh {
			return nil, errNoObject
		}
	}
	dir, kind, err := t.find(ctx, where)
	if err != nil {
		return nil, err
	}
	return t.add(&node{Path: where, Kind: kind, Dir: dir}), nil
}

func isMissing(err error) bool {
	return errors.Is(err, format.ErrNoObject) || errors.Is(err, fs.ErrNotExist)
}

// group is the group at a path, which it makes if need be.
func (t *tx) group(ctx context.Context, where string) (*node, error) {
	n, err := t.node(ctx, where)
	if isMissing(err) {
		return t.create(ctx, where, folder.IsGroup, true)
	} else if err == nil && n.Kind != folder.IsGroup {
		return nil, fmt.Errorf("%s is an array, so it cannot hold other objects", describePath(where))
	}
	return n, err
}

func describePath(where string) string {
	if where == "/" {
		return "the container"
	}
	return where
}

// create starts a new object.
func (t *tx) create(ctx context.Context, where string, kind folder.Kind, implied bool) (n *node, err error) {
	if old := t.byPath[where]; old != nil {
		if old.Implied && kind == folder.IsGroup {
			return old, nil
		} else if !t.overwrite {
			return nil, errExists
		}
		return nil, format.Unsupportedf("one change cannot both write an object and replace it")
	}
	n = &node{Path: where, Kind: kind, Fresh: true, Implied: implied}
	home := t.root
	if where != "/" {
		if n.parent, err = t.group(ctx, path.Dir(where)); err != nil {
			return nil, err
		}
		if home, err = t.folderFor(ctx, n.parent, path.Base(where)); err != nil {
			return nil, err
		}
	}
	if n.Dir = home; n.parent != nil && n.parent.Fresh {
		return t.add(n), nil
	}
	for _, other := range t.nodes {
		if within(other.Dir, home) {
			return nil, format.Unsupportedf("one change cannot both write %s and replace the group above it", other.Path)
		}
	}
	return n, t.settle(ctx, t.add(n), home)
}

var errExists = format.Markf(fs.ErrExist, "it already exists")

func (t *tx) CreateGroup(ctx context.Context, where string, _ format.Group) error {
	_, err := t.create(ctx, where, folder.IsGroup, false)
	return err
}

// CreateType stores a named type as an empty group that describes it.
func (t *tx) CreateType(ctx context.Context, where string, like format.NamedType) error {
	entries, err := description{Type: &typeJSON{normal(like.Type())}}.entries()
	if err != nil {
		return err
	}
	n, err := t.create(ctx, where, folder.IsGroup, false)
	if err == nil {
		n.timeless = entries
	}
	return err
}

func (t *tx) CreateLink(context.Context, string, format.Link) error {
	return format.Unsupportedf("TileDB has no links")
}

// createArray starts a new array, dense or sparse. It takes s.
func (t *tx) createArray(ctx context.Context, where string, s *schema.Schema, enums []*schema.Enumeration) (*folder.Change, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	n, err := t.create(ctx, where, folder.IsArray, false)
	if err != nil {
		return nil, err
	}
	n.change = folder.NewArray(t.env, n.Dir, s, enums)
	return n.change, nil
}

// changeArray starts, or goes on with, a change to an existing array.
func (t *tx) changeArray(a *array) (_ *folder.Change, err error) {
	i := slices.IndexFunc(t.nodes, func(n *node) bool { return n.Dir == a.Dir })
	if i < 0 {
		i, t.nodes = len(t.nodes), append(t.nodes, &node{Kind: folder.IsArray, Dir: a.Dir})
	}
	if n := t.nodes[i]; n.change == nil {
		n.change, err = a.Change()
	}
	return t.nodes[i].change, err
}

func (t *tx) CreateArray(ctx context.Context, where string, spec format.Spec) (format.ArrayWriter, error) {
	return t.createDense(ctx, where, spec)
}

func (t *tx) createDense(ctx context.Context, where string, spec format.Spec) (*writer, error) {
	design, err := newDesign(ctx, spec)
	if err != nil {
		return nil, err
	}
	timeless, err := design.description.entries()
	if err != nil {
		return nil, err
	}
	change, err := t.createArray(ctx, where, design.schema, design.enums)
	if err != nil {
		return nil, err
	}
	d, err := newDense(ctx, &array{change.Base, t.container}, design.description)
	if err != nil {
		return nil, err
	}
	d.stretch(spec.Shape)
	n := t.byPath[where]
	n.timeless = timeless
	n.writer, err = newWriter(d, change)
	return n.writer, err
}

func (t *tx) EditArray(ctx context.Context, where string) (format.ArrayWriter, error) {
	return t.editDense(ctx, where)
}

func (t *tx) editDense(ctx context.Context, where string) (*writer, error) {
	n, err := t.node(ctx, where)
	switch {
	case err != nil:
		return nil, err
	case n.writer != nil:
		return n.writer, nil
	case n.Kind != folder.IsArray:
		return nil, errors.New("it is a group, not an array")
	}
	a, err := t.openArray(ctx, n.Dir)
	if err != nil {
		return nil, err
	} else if a.Schema.Sparse {
		return nil, format.Unsupportedf("it is a sparse array, which takes cells by ingest")
	}
	d, err := openDense(ctx, a)
	if err != nil {
		return nil, err
	}
	change, err := t.changeArray(a)
	if err != nil {
		return nil, err
	}
	n.writer, err = newWriter(d, change)
	return n.writer, err
}

func (t *tx) SetAttrs(ctx context.Context, where string, attrs []format.Attr) error {
	entries, err := attrEntries(attrs)
	if err != nil {
		return err
	}
	n, err := t.node(ctx, where)
	if err != nil {
		return err
	}
	if !n.Fresh && n.attrs == nil {
		err = t.env.CheckKey(ctx, n.Dir, n.Kind)
	}
	n.attrs = append(n.attrs, entries...)
	return err
}
