package copy

import (
	"context"
	"errors"
	"path"
	"sync"

	"github.com/ndslab/ndslab/internal/exec"
	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/object"
	"github.com/ndslab/ndslab/internal/ops/convention"
)

// unnamed is the objects that only references lead to. Their copies go in a group of their own.
type unnamed struct {
	sync.Mutex
	paths   map[string]string // of each one's copy, by the target of its references; empty if that is stale
	waiting []string          // the targets that are not yet declared
	grouped bool              // their group is declared
	closed  bool              // cells are being written, so no more can be declared
}

// placeUnnamed is the path of the copy of an object that has none, or "" if there is no such object any more.
func (c *copier) placeUnnamed(ctx context.Context, target string) (string, error) {
	u := &c.unnamed
	u.Lock()
	defer u.Unlock()
	if to, known := u.paths[target]; known {
		return to, nil
	}
	container := c.source.Base().Container
	found, err := container.Lookup(ctx, target)
	_, tree := c.source.(*object.Group)
	to := ""
	switch {
	case convention.IsStale(err):
	case err != nil && !errors.Is(err, object.ErrNoObject):
		return "", err
	case err != nil || !tree || u.closed:
		return "", format.Unsupportedf("it refers to the object at %s, which has no path, and is not part of the copy", target)
	case c.placed[found.ID()].to != "": // it lies in an unnamed group
		to = c.placed[found.ID()].to
	default:
		name := convention.NameOfUnnamed(target)
		for c.sourceHas(ctx, name) { // from an earlier copy
			name += "_"
		}
		to, u.waiting = c.tx.Path(name), append(u.waiting, target)
	}
	u.paths[target] = to
	return to, nil
}

func (c *copier) sourceHas(ctx context.Context, name string) bool {
	_, err := c.source.Base().Container.Lookup(ctx, path.Join(c.source.Path(), name))
	return err == nil
}

// findUnnamed meets the references among an array's cells, while their targets can still be declared.
func (c *copier) findUnnamed(ctx context.Context, a *object.Array) error {
	if _, tree := c.source.(*object.Group); !tree || c.inPlace || !a.Capabilities().Links {
		return nil
	}
	for block, err := range a.Blocks(exec.WithProgress(ctx, nil), a.Type()) {
		if err == nil {
			err = c.moveRefs(ctx, block.Cells)
		}
		if err != nil {
			return format.UnlessDamage(err) // writing the cells meets it again
		}
	}
	return nil
}

// declareUnnamed declares the objects that references have led to so far, and those that they lead to in turn.
// Recorded links, which wait for their targets, go first.
func (c *copier) declareUnnamed(ctx context.Context) error {
	for u := &c.unnamed; ; u.waiting = u.waiting[1:] {
		if err := c.restoreLinks(); err != nil || len(u.waiting) == 0 {
			return err
		}
		to := u.paths[u.waiting[0]]
		if !u.grouped && !c.sourceHas(ctx, convention.UnnamedGroup) {
			if _, err := c.tx.Declare(ctx, path.Dir(to), format.Draft{Kind: format.GroupKind}); err != nil {
				return err
			}
		}
		u.grouped = true
		found, err := c.source.Base().Container.Find(ctx, u.waiting[0])
		if err != nil {
			return err
		}
		if err := c.declare(ctx, found, to); err != nil {
			return err
		}
	}
}
