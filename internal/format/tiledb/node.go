package tiledb

import (
	"context"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/tiledb/directory"
)

// txNode is an array or a group that a Tx has made or met. It is a folder.Object.
type txNode struct {
	tx     *tx
	folder folder.Folder
	kind   directory.Kind

	attrs    []directory.Entry
	timeless []directory.Entry
	keyKnown bool
	moves    bool
	listing  func(context.Context) error // fails unless a member with no folder is still listed

	// An array has these.
	base   *array // as it was stored, once that is needed
	change *directory.Change
	writer *writer
	shared *invitation // set if guests have written it

	// A group has these.
	group   *group            // as it was stored, once that is needed
	folders map[string]string // the folder for each name that the Tx gives a member
	removed map[string]bool   // the names of stored members
	taken   map[string]use    // the names in its folder, in lower case, since some file systems ignore case
}

// use is what has a name in a group's folder.
type use uint8

const (
	memberFolder use = iota + 1
	otherFile
)

func (n *txNode) Kind() format.Kind      { return kinds[n.kind] }
func (n *txNode) Folder() *folder.Folder { return &n.folder }

var errNoFolder = format.Markf(format.ErrNoObject, "the member is listed, but its folder is no array or group")

func (n *txNode) Stored(ctx context.Context) (format.Object, error) {
	switch n.kind {
	case directory.Neither:
		return nil, errNoFolder
	case directory.IsGroup:
		return n.tx.open(ctx, n.folder.Dir(), n.kind)
	}
	a, err := n.storedArray(ctx)
	if err != nil {
		return nil, err
	}
	return a.classify(ctx)
}

// storedArray opens an array once, so that the Tx reads and edits one state of it.
func (n *txNode) storedArray(ctx context.Context) (*array, error) {
	if n.base == nil {
		a, err := n.tx.openArray(ctx, n.folder.Dir())
		if err != nil {
			return nil, err
		}
		n.base = a
	}
	return n.base, nil
}

func (n *txNode) checkKey(ctx context.Context) error {
	if n.kind == directory.Neither {
		return errNoFolder
	} else if n.folder.Fresh() || n.keyKnown {
		return nil
	}
	err := n.tx.env.CheckKey(ctx, n.folder.Dir(), n.kind)
	n.keyKnown = err == nil
	return err
}

// Finish implements folder.Object.
func (n *txNode) Finish(ctx context.Context) error {
	env, dir := n.tx.env, n.folder.Dir()
	if err := env.AddTimeless(ctx, dir, n.timeless); err != nil {
		return err
	}
	if err := env.AddMetadata(ctx, dir, n.attrs); err != nil {
		return err
	}
	if n.change == nil {
		return env.CreateGroup(ctx, dir, n.entries(n.folder.Members()))
	}
	n.change.Base.Dir = dir // the commit may have renamed it
	return n.change.Commit(ctx)
}

// Check implements folder.Object.
func (n *txNode) Check(ctx context.Context) error {
	if n.listing != nil {
		return n.listing(ctx)
	} else if n.change == nil {
		return nil
	}
	return n.change.Check(ctx)
}

// Update implements folder.Object.
func (n *txNode) Update(ctx context.Context) error {
	if n.change != nil {
		if err := n.change.Commit(ctx); err != nil {
			return err
		}
	}
	if n.moves && n.kind == directory.IsGroup {
		if err := n.tx.relativize(ctx, n.folder.Dir(), n.folder.Dir()); err != nil {
			return err
		}
	}
	return n.tx.env.AddMetadata(ctx, n.folder.Dir(), n.attrs)
}
