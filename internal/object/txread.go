package object

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/nd"
)

// Open opens an object as the transaction has left it so far. It follows later steps
// for as long as it keeps its path and its type, and works until the Tx ends.
func (tx *Tx) Open(ctx context.Context, where string) (Object, error) {
	c := &Container{Container: txContainer{tx}, Target: tx.Target, Options: tx.Options, changes: true}
	c.users.Store(1)
	defer func() { _ = c.release() }() // it holds nothing
	return c.Find(ctx, where)
}

// txContainer shows a transaction's tree as a format.Container.
type txContainer struct{ tx *Tx }

func (txContainer) Sources(context.Context, string) ([]format.Source, error) { return nil, nil }
func (txContainer) Audit(context.Context, string) ([]error, error)           { return nil, nil }
func (txContainer) Close() error                                             { return nil }

func (txContainer) Attachments(context.Context, string) ([]format.Attachment, error) {
	return nil, nil
}

func (c txContainer) Lookup(ctx context.Context, where string) (found format.Object, err error) {
	o := txObject{tx: c.tx, path: where}
	err = o.with(ctx, func(n *node) error {
		o.id = fmt.Sprintf("%p", n)
		if found, err = o.classify(n); err != nil || n.kind != format.ArrayKind {
			return err
		}
		return c.tx.noteRead(ctx, n, itsShape)
	})
	return found, err
}

// txObject is whatever is at a path of the tree.
type txObject struct {
	format.Bare
	tx   *Tx
	path string
	id   string
}

func (o txObject) with(ctx context.Context, work func(*node) error) error {
	return o.tx.step(ctx, o.path, func(t *tree) error {
		n, err := t.find(ctx, o.path)
		if err != nil {
			return err
		}
		return work(n)
	})
}

func (o txObject) classify(n *node) (format.Object, error) {
	switch {
	case n.array != nil:
		return &txArray{o, *n.array.Info()}, nil
	case n.origin == "" && n.kind == format.GroupKind:
		return txGroup{o}, nil
	case n.origin == "":
		return nil, format.Unsupportedf("it can be read only once it is committed")
	}
	stored, err := n.stored()
	switch stored := stored.(type) {
	case format.Dataset:
		return &txArray{o, *stored.Info()}, err
	case format.Group:
		return txGroup{o}, err
	case format.NamedType:
		return txType{o, stored.Type()}, err
	case format.Sparse:
		return nil, format.Unsupportedf("a sparse array is read by itself, and not through a transaction")
	}
	return nil, err
}

func (o txObject) ID() string { return o.id }

func (o txObject) Attrs(ctx context.Context) (attrs []format.Attr, err error) {
	err = o.with(ctx, func(n *node) error {
		if err := o.tx.noteRead(ctx, n, itsAttrs); err != nil {
			return err
		}
		attrs, err = n.currentAttrs(ctx)
		return err
	})
	return attrs, err
}

type txType struct {
	txObject
	typ nd.Type
}

func (t txType) Type() nd.Type { return t.typ }

type txGroup struct{ txObject }

func (g txGroup) Links(ctx context.Context) (links []format.Link, err error) {
	err = g.with(ctx, func(n *node) error {
		links, err = g.tx.currentLinks(ctx, n)
		return err
	})
	return links, err
}

func (tx *Tx) currentLinks(ctx context.Context, n *node) (links []format.Link, err error) {
	if err := tx.noteRead(ctx, n, itsMembers); err != nil {
		return nil, err
	}
	if n.origin != "" {
		stored, err := n.stored()
		if group, ok := stored.(format.Group); ok {
			links, err = group.Links(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	links = slices.DeleteFunc(slices.Clone(links), func(l format.Link) bool {
		e := n.entries[l.Name]
		return e != nil && e.changed
	})
	for _, e := range n.entries {
		if e != nil && e.changed && !e.gone {
			links = append(links, e.link)
		}
	}
	slices.SortFunc(links, func(a, b format.Link) int { return strings.Compare(a.Name, b.Name) })
	return links, nil
}

func (g txGroup) Open(ctx context.Context, link format.Link) (format.Object, error) {
	return txContainer{g.tx}.Lookup(ctx, MemberPath(g.path, link.Name))
}

type txArray struct {
	txObject
	info format.Info
}

func (a *txArray) Info() *format.Info { return &a.info }

// Plan reads a slab at a time, so that a large read stays within the budget.
func (a *txArray) Plan(_ context.Context, sel nd.Selection, p format.Planner) error {
	shape := sel.Shape()
	size := a.tx.Options.Memory / int64(8*max(a.tx.Options.Workers, runtime.GOMAXPROCS(0)))
	for box := range nd.Slabs(shape, max(size/int64(a.info.Type.Size), 1)).Touched(shape.All()) {
		at := box.Intersect(shape.Box()).Selection()
		if err := p.Later(func(ctx context.Context, p format.Planner) error { return a.read(ctx, at, sel.Then(at), p) }); err != nil {
			return err
		}
	}
	return nil
}

// read reads cells within one step, since a later one may move them.
func (a *txArray) read(ctx context.Context, at, sel nd.Selection, p format.Planner) error {
	result, err := exec.Alloc(a.info.Type, sel.Shape())
	if err != nil {
		return err
	}
	err = a.with(ctx, func(n *node) error {
		if err := a.tx.noteRead(ctx, n, itsCells); err != nil {
			return err
		}
		cells, err := a.tx.cellsOf(ctx, n)
		if err != nil {
			return err
		}
		if cells == nil || !sameCells(cells.Info().Type, a.info.Type) || sel.Check(cells.Info().Shape) != nil {
			return format.Changedf("the transaction has since replaced or shortened the array; open it again")
		}
		return a.tx.Job(ctx).Inner().Read(ctx, cells, sel, result)
	})
	if err != nil {
		return err
	}
	return p.Fill(at, result)
}

// sameCells reports whether two types differ at most in byte order and padding.
func sameCells(a, b nd.Type) bool { return a.Native().Packed().Equal(b.Native().Packed()) }

// cellsOf is a node as a dense array with all that was written to it, or nil if it is none.
func (tx *Tx) cellsOf(ctx context.Context, n *node) (format.Dataset, error) {
	if n.array != nil {
		return n.array.cells, n.array.Flush(ctx, tx.Job(ctx).Inner())
	} else if n.origin == "" {
		return nil, nil
	}
	stored, err := n.stored()
	cells, _ := stored.(format.Dataset)
	return cells, err
}
