package object

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/locate"
	"github.com/ndslab/ndslab/storage"
)

// Group makes a group, unless one is there. The groups above any new object are made unasked.
func (tx *Tx) Group(ctx context.Context, where string) error {
	return tx.step(ctx, where, func(t *tree) error { return t.group(ctx, where, tx.Options.Overwrite) })
}

// Declare makes an object that must not be there, unless the options say to overwrite.
// The caller writes its cells, if it has any, through [Tx.Fill].
func (tx *Tx) Declare(ctx context.Context, where string, d format.Draft) (created format.Created, err error) {
	err = tx.step(ctx, where, func(t *tree) (err error) {
		_, created, err = tx.put(ctx, t, where, d, false)
		return err
	})
	return created, err
}

func (tx *Tx) put(ctx context.Context, t *tree, where string, d format.Draft, overwrite bool) (*node, format.Created, error) {
	if d.Kind == format.SparseKind && !t.caps.Sparse {
		return nil, format.Created{}, format.ErrNoSparse
	}
	n, created, err := t.put(ctx, where, d, overwrite || tx.Options.Overwrite)
	if err == nil {
		tx.orphan(where)
	}
	return n, created, err
}

// Fill runs work on the format's Tx and the node at a path. If that fails, the Tx is spoiled.
func (tx *Tx) Fill(ctx context.Context, where string, work func(store format.Tx, n format.Node) error) error {
	return tx.step(ctx, where, func(t *tree) error {
		n, err := t.find(ctx, where)
		if err != nil {
			return err
		}
		if err := work(t.store, n.handle); err != nil {
			return format.Partial{Cause: err}
		}
		return nil
	})
}

// Attach stores a file with a new object, or fails with errors.ErrUnsupported.
func (tx *Tx) Attach(ctx context.Context, where string, a format.Attachment) error {
	return tx.step(ctx, where, func(t *tree) error {
		n, err := t.find(ctx, where)
		if err != nil {
			return err
		}
		return t.store.Attach(ctx, n.handle, a)
	})
}

// Link adds a link. A hard one's Target is a path in the container.
func (tx *Tx) Link(ctx context.Context, where string, link format.Link, overwrite bool) error {
	return tx.step(ctx, where, func(t *tree) error {
		err := t.link(ctx, where, link, overwrite || tx.Options.Overwrite)
		if err == nil {
			tx.orphan(where)
		}
		return err
	})
}

// AddLink is [Tx.Link] for a caller's link, whose Name starts at the Tx's location.
func (tx *Tx) AddLink(ctx context.Context, l Link, overwrite bool) error {
	return tx.Link(ctx, tx.Path(l.Name), format.Link{Kind: l.Kind, Target: l.Target, File: l.File}, overwrite)
}

// Remove takes an object, with all beneath it, or a link, from its group. At the root it removes the container.
func (tx *Tx) Remove(ctx context.Context, where string) error {
	return tx.step(ctx, where, func(t *tree) error {
		if where == "/" && t.root == nil && !tx.Target.Exists && !tx.flushed {
			return errNoFile
		}
		err := t.remove(ctx, where)
		if err == nil {
			tx.orphan(where)
		}
		return err
	})
}

// Move gives an object, or a link, another path.
func (tx *Tx) Move(ctx context.Context, from, to string, overwrite bool) error {
	return tx.step(ctx, from, func(t *tree) error {
		if err := t.move(ctx, from, to, overwrite || tx.Options.Overwrite); errors.Is(err, format.ErrExists) {
			return &Error{File: tx.Target.File, Object: to, Err: err}
		} else if err != nil || from == to {
			return err
		}
		tx.orphan(to)
		for _, w := range tx.writers {
			if rest, ok := Beneath(w.path, from); ok {
				w.path = to + rest
			}
		}
		return nil
	})
}

// orphan ends the Writers of what was at and beneath a path, unless the step is taken back.
func (tx *Tx) orphan(where string) {
	for _, w := range tx.writers {
		if !w.orphaned && (w.path == where || where == "/" || strings.HasPrefix(w.path, where+"/")) {
			assign(tx.tree, &w.orphaned, true)
		}
	}
}

// SetAttrs adds attributes, replacing those of the same names. It keeps them until the commit.
func (tx *Tx) SetAttrs(ctx context.Context, where string, attrs []format.Attr) error {
	return tx.step(ctx, where, func(t *tree) error { return t.setAttrs(ctx, where, attrs) })
}

// CopyAttrs is [Tx.SetAttrs] for a caller's attributes, which it does not keep.
func (tx *Tx) CopyAttrs(ctx context.Context, where string, attrs []Attr) error {
	return tx.step(ctx, where, func(t *tree) error { return t.copyAttrs(ctx, where, attrs) })
}

func (t *tree) copyAttrs(ctx context.Context, where string, attrs []Attr) error {
	stored, err := CopyAttrs(attrs)
	if err != nil {
		return err
	}
	return t.setAttrs(ctx, where, stored)
}

// RemoveAttrs removes attributes, each of which must be there.
func (tx *Tx) RemoveAttrs(ctx context.Context, where string, names []string) error {
	return tx.step(ctx, where, func(t *tree) error { return t.removeAttrs(ctx, where, names) })
}

// CopyAttrs makes copies, which a format may keep until the commit.
func CopyAttrs(attrs []Attr) ([]format.Attr, error) {
	stored := make([]format.Attr, len(attrs))
	for i, a := range attrs {
		stored[i] = format.Attr{Name: a.Name, Null: a.Null}
		err := cmp.Or(a.Err, a.Value.Check())
		if err == nil {
			stored[i].Value, err = a.Value.Convert(a.Value.Type)
		}
		if err != nil {
			return nil, fmt.Errorf("attribute %q: %w", a.Name, err)
		}
	}
	return stored, nil
}

// Move is [Tx.Move] for two locations in one container.
func Move(ctx context.Context, from, to string, opts *Options) error {
	return Revise(ctx, from, opts, func(tx *Tx) error {
		t, err := locate.Destination(ctx, to, tx.Options)
		if err != nil {
			return err
		}
		if same, err := sameContainer(ctx, t, tx.Target); err != nil {
			return err
		} else if !same {
			err := format.Markf(fs.ErrInvalid, "it is not in %s; an object moves within its container, so copy it and then remove it", tx.Target.File)
			return &Error{File: t.File, Object: t.Path, Err: err}
		}
		return tx.Move(ctx, tx.Path(""), t.Path, false)
	})
}

// sameContainer sees through the spellings of a path.
func sameContainer(ctx context.Context, a, b locate.Target) (bool, error) {
	resolver, ok := a.Place.Store.(storage.Resolver)
	if _, both := b.Place.Store.(storage.Resolver); !ok || !both || a.Place.Store.Traits().Root != b.Place.Store.Traits().Root {
		return a.Location("/") == b.Location("/"), nil
	}
	first, err := resolver.Resolve(ctx, a.Place.Name)
	if err != nil {
		return false, err
	}
	second, err := resolver.Resolve(ctx, b.Place.Name)
	return first == second, err
}

// ErrNotEmpty refuses to remove much at once.
var ErrNotEmpty = format.Markf(fs.ErrInvalid, "it is a whole container, or a group that has members")

// Remove is [Tx.Remove] for a location. Unless recursive, it fails with ErrNotEmpty where more than one object would go.
func Remove(ctx context.Context, location string, recursive bool, opts *Options) error {
	return Revise(ctx, location, opts, func(tx *Tx) error {
		if where := tx.Path(""); !recursive {
			if err := tx.step(ctx, where, func(t *tree) error { return tx.checkEmpty(ctx, t, where) }); err != nil {
				return err
			}
		}
		return tx.Remove(ctx, tx.Path(""))
	})
}

func (tx *Tx) checkEmpty(ctx context.Context, t *tree, where string) error {
	if where == "/" {
		return ErrNotEmpty
	}
	_, e, err := t.occupant(ctx, where)
	if err != nil || e.node == nil || e.node.kind != format.GroupKind {
		return err
	}
	links, err := tx.currentLinks(ctx, e.node)
	if len(links) > 0 {
		return ErrNotEmpty
	}
	return err
}
