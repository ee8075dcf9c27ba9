package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/nd"
	"github.com/ndslab/ndslab/storage"
)

// Begin implements [format.Format].
func (Format) Begin(ctx context.Context, at format.Place, opts format.Options) (format.Tx, error) {
	return newTx(ctx, at, opts), folder.Recover(ctx, at)
}

func newTx(ctx context.Context, at format.Place, opts format.Options) *tx {
	t := &tx{container: newContainer(at, opts), stage: folder.NewStage(at, opts, layout{}), overlap: newOverlap(ctx)}
	t.small.store, _ = at.Store.(storage.Depositor)
	return t
}

type tx struct {
	format.NoSparse
	*container
	stage   *folder.Stage
	overlap *overlap
	small   smallFiles
	drafts  atomic.Int64 // open files of new arrays
	nodes   []*txNode

	// Each spool goes before the commit renames a folder, which would take it along.
	newSpool, editSpool spool
	edits               int // not yet stored

	version      int    // of the objects to create; 0 until a group above them or an array settles it
	likeVersion  int    // that of a Zarr group being copied
	consolidated string // the setting
	copiesRoot   bool
	stale        []staleEntry
}

// pathOf is the path in the container of a visible folder.
func (t *tx) pathOf(f *folder.Folder) string { return clean(strings.TrimPrefix(f.Dir(), t.root)) }

// Member implements [format.Tx].
func (t *tx) Member(ctx context.Context, at format.Slot) (format.Link, format.Node, error) {
	link, where := format.Link{Name: at.Name}, "/"
	var parent *folder.Folder
	if at.Group != nil {
		parent = at.Group.(*txNode).Folder()
		where = path.Join(t.pathOf(parent), at.Name)
	}
	if folder.IsOwn(at.Name) {
		return link, nil, format.ErrNoObject
	}
	found, err := t.Lookup(ctx, where)
	if errors.Is(err, format.ErrNoObject) || format.UnlessDamage(err) != nil {
		return link, nil, err
	}
	if err != nil && at.Group == nil { // a link above the container is no damage to it
		if _, above := t.store.Stat(ctx, path.Dir(t.root)); errors.Is(above, storage.ErrDangling) {
			return link, nil, above
		}
	}
	n := &txNode{tx: t, stored: found, damage: err}
	switch found := found.(type) {
	case *array:
		n.kind, n.array, n.version = format.ArrayKind, found, found.Node.Version()
	case *namedType:
		n.kind, n.version = format.TypeKind, found.Node.Version()
	case *group:
		n.kind, n.version = format.GroupKind, found.Node.Version()
	}
	if err != nil {
		n.kind, n.array = format.NoKind, nil
	}
	t.nodes = append(t.nodes, n)
	return link, n, t.stage.Open(ctx, n, parent, t.folder(where))
}

// checkName refuses names that are not one folder to every reader.
func checkName(name string) error {
	reserved := slices.Concat(nodeFiles, []string{meta.AttrsFile, meta.ConsolidatedFile})
	if strings.Trim(name, ".") == "" || !utf8.ValidString(name) || strings.Contains(name, `\`) || strings.ContainsFunc(name, unicode.IsControl) ||
		slices.Contains(reserved, strings.ToLower(name)) || folder.IsOwn(name) || !filepath.IsLocal(name) {
		return format.Unsupportedf("Zarr cannot hold an object named %q", name)
	}
	return nil
}

// Create implements [format.Tx].
func (t *tx) Create(ctx context.Context, d format.Draft) (created format.Created, err error) {
	version, likeVersion := t.version, t.likeVersion
	defer func() {
		if err != nil {
			t.version, t.likeVersion = version, likeVersion
		}
	}()
	if group, ok := d.At.Group.(*txNode); ok {
		if err := checkName(d.At.Name); err != nil {
			return created, err
		}
		t.version = cmp.Or(t.version, group.version)
	}
	n := &txNode{tx: t, kind: d.Kind}
	var documents *meta.Node
	switch d.Kind {
	case format.GroupKind:
		if own, ok := d.Like.(*group); ok {
			t.likeVersion = cmp.Or(t.likeVersion, own.Node.Version())
		}
		t.copiesRoot = t.copiesRoot || d.Like != nil && d.At.Group == nil
	case format.TypeKind:
		n.attrs, err = meta.NamedTypeAttrs(d.Like.(format.NamedType).Type())
	case format.ArrayKind:
		documents, err = t.describe(ctx, d)
	default:
		err = format.ErrNoSparse
	}
	if err == nil && documents != nil {
		n.array, err = newArray(object{container: t.container, node: node{Node: documents}})
	}
	if err != nil {
		return created, err
	}
	d.Shared = false // guests write packs, which lie elsewhere
	if err := t.stage.Draft(ctx, n, d, d.At.Name); err != nil {
		return created, err
	}
	t.nodes = append(t.nodes, n)
	if n.array == nil {
		return format.Created{Node: n}, nil
	}
	n.array.dir, n.array.id = n.folder.Dir(), n.folder.Dir()
	n.attrs, n.writer = documents.Attrs, newWriter(t, n.array, true)
	if t.small.store != nil && !t.remote() && n.folder.Temporary() && len(n.array.meta.Shards) == 0 {
		n.writer.small = t.small.largest(n.folder.Dir())
	}
	return format.Created{Node: n, Array: n.writer}, n.writer.expect(d.Invitation)
}

// describe makes a new array's documents.
func (t *tx) describe(ctx context.Context, d format.Draft) (*meta.Node, error) {
	if d.Invitation != nil {
		return t.invited(d.Invitation)
	}
	spec := d.Spec
	if err := meta.CheckSettings(spec.Settings); err != nil {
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
	t.consolidated = cmp.Or(spec.Settings["consolidated"], t.consolidated)
	return n, nil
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
	if spec.Like == nil || r.Version != 2 {
		return r, nil
	}
	attrs, err := spec.Like.Attrs(ctx)
	if format.IsDamage(err) && r.Dims == nil { // the copy meets it, if it takes attributes
		return r, nil
	}
	for _, a := range attrs {
		if a.Name == meta.DimsAttr && a.Err == nil && r.Dims == nil { // in the copy it will name the axes
			r.Dims, _ = nd.Values[string](a.Value)
		}
		if mask, single := a.Value.Refit(nil); a.Name == meta.MaskAttr && a.Err == nil && single {
			if mask, unfit := mask.Convert(spec.Type); unfit == nil {
				r.Mask = mask
			}
		}
	}
	return r, err
}

// Discard implements [format.Tx].
func (t *tx) Discard(node format.Node) {
	n := node.(*txNode)
	if n.writer != nil {
		n.writer.discard()
		t.small.forget(n.writer.dir)
	}
	t.nodes = slices.DeleteFunc(t.nodes, func(other *txNode) bool { return other == n })
	t.stage.Discard(n)
}

// Edit implements [format.Tx].
func (t *tx) Edit(ctx context.Context, node format.Node, invitation []byte) (format.ArrayWriter, error) {
	n := node.(*txNode)
	if len(n.array.meta.Shards) > 1 {
		return nil, format.Unsupportedf("an array with shards inside shards cannot be edited; copy it first")
	}
	if slices.ContainsFunc(t.nodes, func(other *txNode) bool { return other.writer != nil && other.array.id == n.array.id }) {
		return nil, format.Unsupportedf("the transaction already writes this array under another name")
	}
	if err := n.array.settleKeys(ctx); err != nil {
		return nil, err
	}
	own, layout := *n.array, *n.array.meta // which Resize changes
	own.meta = &layout
	w := newWriter(t, &own, false)
	if err := w.expect(invitation); err != nil {
		return nil, err
	}
	n.writer = w
	t.edits++
	return w, nil
}

// Prepare implements [format.Tx].
func (t *tx) Prepare(_ context.Context, c *format.Change) (err error) {
	n, _ := c.Node.(*txNode)
	switch c.Op {
	case format.SetAttrs:
		if err = n.damage; err == nil {
			_, err = meta.WithAttrs(meta.Object{}, c.Attrs, n.arrayMeta())
		}
	case format.Move:
		if err = checkName(c.To.Name); err == nil {
			err = t.stage.Prepare(c, c.To.Name)
		}
		t.version = cmp.Or(t.version, n.version)
	case format.Remove:
		err = t.stage.Prepare(c, "")
	}
	return err
}

// Commit implements [format.Tx].
func (t *tx) Commit(ctx context.Context, changes []format.Change) error {
	defer t.Abort()
	t.version = cmp.Or(t.version, t.likeVersion, 3)
	for _, c := range changes {
		if c.Op == format.SetAttrs || c.Op == format.RemoveAttrs {
			n := c.Node.(*txNode)
			n.changes = append(n.changes, c)
		}
	}
	if err := t.storeNewFiles(ctx); err != nil {
		return t.stage.Explain(ctx, err)
	}
	if err := t.checkConditions(ctx); err != nil {
		return err
	}
	if err := t.stage.Commit(ctx, changes, t.recatalog); err != nil {
		return err
	}
	for _, n := range t.nodes {
		if n.writer != nil && n.writer.packs != "" {
			n.writer.discard()
			_ = t.store.Remove(ctx, n.writer.packs) // at worst a leftover for vacuum
		}
	}
	return nil
}

// storeNewFiles makes the chunks of all new arrays durable.
func (t *tx) storeNewFiles(ctx context.Context) error {
	for _, n := range t.nodes {
		if n.writer != nil && n.writer.fresh {
			if err := n.writer.storeRest(ctx); err != nil {
				return err
			}
		}
	}
	if err := t.overlap.wait(ctx); err != nil {
		return err
	}
	t.newSpool.discard()
	return t.small.sync(ctx)
}

// Abort also tidies up after Commit. What it cannot remove is left for vacuum.
func (t *tx) Abort() {
	t.overlap.cancel(fs.ErrClosed)
	_ = t.overlap.wait(context.WithoutCancel(t.overlap.ctx))
	t.newSpool.discard()
	t.editSpool.discard()
	for _, n := range t.nodes {
		if n.writer != nil {
			n.writer.discard()
		}
	}
	t.nodes = nil
	t.stage.Abort()
}

// Vacuum implements [format.Format].
func (Format) Vacuum(ctx context.Context, at format.Place, name string, opts format.Options, before time.Time) ([]string, error) {
	dir := newContainer(at, opts).folder(clean(name))
	return folder.NewStage(at, opts, layout{}).Vacuum(ctx, dir, before, func(string, format.Kind) error { return nil })
}

// layout is a [folder.Layout].
type layout struct{}

func (layout) Defines(entry string) bool { return slices.Contains(nodeFiles, entry) }

// Stages is false, since an edit's drafts make no folder.
func (layout) Stages(string) bool { return false }

func (layout) Classify(ctx context.Context, store storage.Store, dir string) (format.Kind, error) {
	c := &container{store: store, root: dir}
	n, err := c.readNode(ctx, "/")
	switch {
	case errors.Is(err, format.ErrNoObject):
		return format.NoKind, nil
	case format.UnlessDamage(err) != nil:
		return format.NoKind, err
	case err != nil || n.IsArray(): // a damaged document still makes it an object
		return format.ArrayKind, nil //nolint:nilerr // as the case says
	}
	return format.GroupKind, nil
}
