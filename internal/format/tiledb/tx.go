package tiledb

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
	"github.com/ndslab/ndslab/internal/format/tiledb/schema"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// tx is a change to a container. Each new object, with all beneath it, appears in
// one step, and so do the cells written to each existing array.
type tx struct {
	*container
	stage  *folder.Stage
	nodes  []*txNode
	stored map[string]*txNode // by folder
	adopt  sync.Mutex
}

// Begin implements format.Format.
func (Format) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	t, err := begin(at, opts)
	if err != nil {
		return nil, err
	}
	return t, folder.Recover(ctx, at)
}

func begin(at format.Place, opts format.Options) (*tx, error) {
	c, err := newContainer(at, opts)
	if err != nil {
		return nil, err
	}
	c.env = c.env.ForWriting()
	return &tx{container: c, stage: folder.NewStage(at, opts, layout{}), stored: map[string]*txNode{}}, nil
}

// layout is a folder.Layout.
type layout struct{}

func (layout) Defines(entry string) bool { return directory.Defines(entry) }

func (layout) Stages(entry string) bool { return directory.Stages(entry) }

func (layout) Classify(ctx context.Context, store storage.Store, dir string) (format.Kind, error) {
	kind, err := directory.Detect(ctx, store, dir)
	return kinds[kind], err
}

var kinds = map[directory.Kind]format.Kind{directory.IsGroup: format.GroupKind, directory.IsArray: format.ArrayKind}

func isMissing(err error) bool {
	return errors.Is(err, format.ErrNoObject) || errors.Is(err, fs.ErrNotExist)
}

// Member implements format.Tx.
func (t *tx) Member(ctx context.Context, at format.Slot) (_ format.Link, _ format.Node, err error) {
	link, dir, listed := format.Link{Name: at.Name}, t.root, false
	var above *folder.Folder
	if group, ok := at.Group.(*txNode); ok {
		if link, listed, err = group.link(ctx, at.Name); err != nil || link.Kind != format.Hard {
			return link, nil, err
		}
		dir, above = link.Tag.(string), &group.folder
	}
	if n := t.stored[dir]; n != nil {
		return link, n, nil
	}
	kind, err := directory.Detect(ctx, t.env.Store, dir)
	if err != nil {
		return link, nil, err
	}
	if kind == directory.Neither && !listed {
		return link, nil, errNoObject
	}
	n := t.newNode(kind)
	t.stored[dir] = n
	if kind == directory.Neither {
		n.listing = func(ctx context.Context) error { return t.checkListed(ctx, above.Dir(), at.Name, dir) }
	}
	return link, n, t.stage.Open(ctx, n, above, dir)
}

func (t *tx) newNode(kind directory.Kind) *txNode {
	n := &txNode{tx: t, kind: kind, folders: map[string]string{}, taken: map[string]use{}}
	t.nodes = append(t.nodes, n)
	return n
}

// Create implements format.Tx.
func (t *tx) Create(ctx context.Context, d format.Draft) (created format.Created, err error) {
	name := ""
	if group, ok := d.At.Group.(*txNode); ok {
		if name, err = group.folderFor(ctx, d.At.Name); err != nil {
			return created, err
		}
	}
	switch {
	case d.Invitation != nil:
		return t.resume(ctx, d, name)
	case d.Kind == format.ArrayKind:
		return t.createDense(ctx, d, name)
	case d.Kind == format.SparseKind:
		like, _ := d.Like.(format.Sparse)
		stored, enums, err := sparseSchema(ctx, d.Schema, like)
		if err != nil {
			return created, err
		}
		n, err := t.createArray(ctx, d, name, stored, enums)
		if err != nil {
			return created, err
		}
		return format.Created{Node: n, Tiles: &tileWriter{change: n.change}}, nil
	}
	var timeless []directory.Entry
	if d.Kind == format.TypeKind { // an empty group that describes it
		typ := normal(d.Like.(format.NamedType).Type())
		if timeless, err = (description{Type: &typeJSON{typ}}).entries(); err != nil {
			return created, err
		}
	}
	n, err := t.draft(ctx, d, name, directory.IsGroup)
	if err != nil {
		return created, err
	}
	n.timeless = timeless
	return format.Created{Node: n}, nil
}

func (t *tx) draft(ctx context.Context, d format.Draft, name string, kind directory.Kind) (*txNode, error) {
	n := t.newNode(kind)
	err := t.stage.Draft(ctx, n, d, name)
	if err != nil {
		t.nodes = t.nodes[:len(t.nodes)-1]
	}
	return n, err
}

// createArray starts a new array, dense or sparse. It takes s.
func (t *tx) createArray(ctx context.Context, d format.Draft, name string, s *schema.Schema, enums []*schema.Enumeration) (*txNode, error) {
	if err := s.Check(); err != nil {
		return nil, err
	}
	n, err := t.draft(ctx, d, name, directory.IsArray)
	if err == nil {
		n.change = directory.NewArray(t.env, n.folder.Dir(), s, enums)
	}
	return n, err
}

func (t *tx) createDense(ctx context.Context, draft format.Draft, name string) (created format.Created, err error) {
	design, err := newDesign(ctx, draft.Spec)
	if err != nil {
		return created, err
	}
	timeless, err := design.description.entries()
	if err != nil {
		return created, err
	}
	n, err := t.createArray(ctx, draft, name, design.schema, design.enums)
	if err != nil {
		return created, err
	}
	n.timeless = timeless
	if n.writer, err = t.startWriter(ctx, n.change, design.description, draft.Spec.Shape); err != nil {
		t.Discard(n)
		return created, err
	}
	return format.Created{Node: n, Array: n.writer}, nil
}

// startWriter starts to write an array of which it knows only the schema.
func (t *tx) startWriter(ctx context.Context, change *directory.Change, description description, shape nd.Shape) (*writer, error) {
	d, err := newDense(ctx, &array{change.Base, t.container}, description)
	if err != nil {
		return nil, err
	}
	d.stretch(shape)
	return newWriter(d, change)
}

// Discard implements format.Tx.
func (t *tx) Discard(node format.Node) {
	n := node.(*txNode)
	if n.change != nil {
		n.change.Abort()
	}
	t.nodes = slices.DeleteFunc(t.nodes, func(other *txNode) bool { return other == n })
	t.stage.Discard(n)
}

// Edit implements format.Tx.
func (t *tx) Edit(ctx context.Context, node format.Node, invitation []byte) (format.ArrayWriter, error) {
	n := node.(*txNode)
	if invitation != nil {
		_, err := n.accept(ctx, invitation)
		return n.writer, err
	}
	a, err := n.storedArray(ctx)
	if err != nil {
		return nil, err
	} else if a.Schema.Sparse {
		return nil, format.Unsupportedf("it is a sparse array, which takes cells by ingest")
	}
	d, err := openDense(ctx, a)
	if err != nil {
		return nil, err
	}
	change, err := a.Change()
	if err != nil {
		return nil, err
	}
	w, err := newWriter(d, change)
	if err != nil {
		return nil, err
	}
	n.change, n.writer = change, w
	return w, nil
}

// Prepare implements format.Tx.
func (t *tx) Prepare(ctx context.Context, c *format.Change) (err error) {
	if group, ok := c.From.Group.(*txNode); ok && c.Op == format.Remove && group.sharesFolder(c.From.Name) {
		c.Tag = folder.Shared{}
	}
	n, _ := c.Node.(*txNode)
	from, _ := c.From.Group.(*txNode)
	if from != nil && !from.folder.Fresh() {
		if err := t.env.CanChangeMembers(ctx, from.folder.Dir()); err != nil {
			return err
		}
	}
	switch c.Op {
	case format.SetAttrs:
		if c.Tag, err = attrEntries(c.Attrs); err == nil {
			err = n.checkKey(ctx)
		}
	case format.RemoveAttrs:
		c.Tag, err = attrDeletions(c.Attrs...), n.checkKey(ctx)
	case format.Remove:
		err = t.stage.Prepare(c, "")
	case format.Move:
		if n == nil || n.kind == directory.Neither {
			return format.Unsupportedf("a member that is missing, or lies outside the container, cannot be moved")
		}
		name, err := c.To.Group.(*txNode).folderFor(ctx, c.To.Name)
		if err != nil {
			return err
		}
		return t.stage.Prepare(c, name)
	}
	return err
}

// Commit implements format.Tx.
func (t *tx) Commit(ctx context.Context, changes []format.Change) error {
	defer t.Abort()
	for _, c := range changes {
		n, _ := c.Node.(*txNode)
		if entries, ok := c.Tag.([]directory.Entry); ok {
			n.attrs = append(n.attrs, entries...)
		} else if c.Op == format.Move {
			n.moves = true
		}
	}
	for _, n := range t.nodes {
		if n.writer != nil && n.shared == nil {
			if err := cmp.Or(n.writer.reachEnds(ctx), n.change.RemoveDropped(ctx)); err != nil {
				return err
			}
		}
	}
	if err := t.stage.Commit(ctx, changes, func(context.Context) error { return nil }); err != nil {
		return err
	}
	for _, n := range t.nodes {
		if n.shared != nil {
			_ = n.shared.sweep(ctx, t, n.folder.Dir()) // at worst they are leftovers
		}
	}
	return nil
}

// Abort implements format.Tx. What cannot be removed is left for vacuum.
func (t *tx) Abort() {
	_ = t.Close() // it was only read
	for _, n := range slices.Backward(t.nodes) {
		if n.change != nil {
			n.change.Abort()
		}
	}
	t.nodes = nil
	t.stage.Abort()
}
