package netcdf

import (
	"context"
	"maps"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
)

// tx is a change to an HDF5 file. If that is netCDF, it refuses what netCDF cannot
// hold, and at the commit adds the changes that keep the dimensions right.
type tx struct {
	format.Tx
	hdf5       HDF5
	active     bool // the file is netCDF
	readOnly   bool // it has a classic format
	enhanced   bool // the change goes beyond the classic data model
	namedTypes bool // it has made one, which only a copy does

	root    format.Node
	parents map[format.Node]format.Node
	items   map[format.Node]*item
	edited  map[format.Node]format.Dataset
	planned map[format.Slot]plannedDim
	paths   map[string]format.Node // of all objects, once the commit has settled them
}

func begin(ctx context.Context, t *tx, at format.Place, opts format.Options) (_ format.Tx, err error) {
	t.parents, t.items = map[format.Node]format.Node{}, map[format.Node]*item{}
	t.edited, t.planned = map[format.Node]format.Dataset{}, map[format.Slot]plannedDim{}
	resolve := opts.Resolve
	opts.Resolve = func(ctx context.Context, path string) (format.Node, error) {
		if n := t.paths[path]; n != nil {
			return n, nil
		}
		return resolve(ctx, path)
	}
	if t.Tx, err = t.hdf5.Begin(ctx, at, opts); err != nil {
		return nil, err
	}
	return t, nil
}

// Member implements format.Tx. It hides a dimension that has no coordinates, so that they can be given to it.
func (t *tx) Member(ctx context.Context, at format.Slot) (format.Link, format.Node, error) {
	if t.readOnly {
		return format.Link{}, nil, format.Unsupportedf("a classic netCDF file cannot be changed; copy it to a new .nc file, which is netCDF-4, and change that")
	}
	link, n, err := t.Tx.Member(ctx, at)
	if n == nil || err != nil {
		return link, n, err
	}
	if t.parents[n] == nil && n != t.root {
		t.parents[n] = at.Group
	}
	if at.Group == nil {
		t.root = n
	}
	if bare, err := t.noteMarks(ctx, n); err != nil {
		return link, nil, err
	} else if bare {
		return link, nil, format.ErrNoObject
	}
	return link, n, nil
}

// noteMarks looks for signs of netCDF. Files from before netCDF 4.4.1 have them only in their variables.
func (t *tx) noteMarks(ctx context.Context, n format.Node) (bare bool, err error) {
	names := []string{idAttr, nameAttr}
	if n == t.root {
		names = []string{propertiesAttr, classicAttr}
	}
	found, err := t.hdf5.StoredAttrs(ctx, n, names...)
	a := attrs(found)
	t.active = t.active || a.marked()
	return a.isBareDimension(), format.UnlessDamage(err)
}

// Create implements format.Tx.
func (t *tx) Create(ctx context.Context, d format.Draft) (created format.Created, err error) {
	for i := 0; !t.active && d.At.Group != nil && i < len(d.Spec.Dims); i++ {
		if _, _, err := t.dimension(ctx, d.At.Group, d.Spec.Dims[i]); err != nil {
			return created, err
		}
	}
	it := &item{kind: d.Kind, fresh: true, id: noID, replaces: d.Replaces}
	if t.active && d.At.Group != nil {
		if err = checkName(d.At.Name); err == nil && d.Kind == format.ArrayKind {
			err = t.design(ctx, it, &d)
		}
		if err != nil {
			return created, err
		}
		t.enhanced = t.enhanced || d.Kind != format.ArrayKind || !isClassic(d.Spec.Type)
	}
	if created, err = t.Tx.Create(ctx, d); err != nil {
		return created, err
	}
	it.node, it.cells = created.Node, created.Array
	t.items[it.node], t.parents[it.node] = it, d.At.Group
	if d.At.Group == nil {
		t.root, t.readOnly = it.node, false
	}
	if t.active {
		t.hdf5.TrackOrder(it.node)
		t.plan(it, d.At)
	}
	if it.masked {
		created.Array = newMasked(created.Array)
	}
	return created, nil
}

// Discard implements format.Tx.
func (t *tx) Discard(n format.Node) {
	maps.DeleteFunc(t.planned, func(_ format.Slot, p plannedDim) bool { return p.by == n })
	delete(t.items, n)
	t.Tx.Discard(n)
}

// Edit implements format.Tx.
func (t *tx) Edit(ctx context.Context, n format.Node, invitation []byte) (format.ArrayWriter, error) {
	w, err := t.Tx.Edit(ctx, n, invitation)
	if err == nil {
		t.edited[n] = w
	}
	return w, err
}

// Invite implements format.Tx.
func (t *tx) Invite(ctx context.Context, n format.Node) ([]byte, error) {
	if it := t.items[n]; it != nil && it.masked {
		return nil, format.Unsupportedf("in netCDF only one process can write cells that may be null; give them a fill value")
	}
	return t.Tx.Invite(ctx, n)
}

// Prepare implements format.Tx.
func (t *tx) Prepare(ctx context.Context, c *format.Change) error {
	switch it := t.items[c.Node]; {
	case !t.active && c.Op == format.SetAttrs:
		t.prepareScale(c)
	case !t.active:
	case c.Op == format.Put && (it == nil || !it.fresh || it.put):
		return format.Unsupportedf("netCDF has no links")
	case c.Op == format.Put:
		it.put = true
	case c.Op == format.Move:
		if err := checkName(c.To.Name); err != nil {
			return err
		}
	case c.Op == format.SetAttrs || c.Op == format.RemoveAttrs:
		return t.prepareAttrs(ctx, c)
	}
	return t.Tx.Prepare(ctx, c)
}

// Commit implements format.Tx.
func (t *tx) Commit(ctx context.Context, changes []format.Change) error {
	defer t.Abort()
	removesRoot := func(c format.Change) bool { return c.Op == format.Remove && c.From.Group == nil }
	if n := len(changes); t.active && t.root != nil && (n == 0 || !removesRoot(changes[n-1])) {
		more, err := t.keepBooks(ctx, changes)
		if err != nil {
			return err
		}
		t.hdf5.Entangle(t.Tx)
		changes = slices.Concat(changes, more)
	}
	return t.Tx.Commit(ctx, changes)
}
