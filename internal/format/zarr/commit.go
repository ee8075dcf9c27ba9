package zarr

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// txNode is an object that a Tx has made or met. It is a [folder.Object].
type txNode struct {
	tx     *tx
	folder folder.Folder
	kind   format.Kind

	// A stored object has these three.
	stored  format.Object
	damage  error // why it cannot be opened
	version int

	attrs   meta.Object     // those that a new object starts with
	changes []format.Change // to its attributes
	array   *array
	writer  *writer
}

func (n *txNode) Kind() format.Kind                             { return n.kind }
func (n *txNode) Folder() *folder.Folder                        { return &n.folder }
func (n *txNode) Stored(context.Context) (format.Object, error) { return n.stored, n.damage }

func (n *txNode) arrayMeta() *meta.Array {
	if n.array == nil {
		return nil
	}
	return n.array.meta
}

// revised is some attributes after the node's changes.
func (n *txNode) revised(attrs meta.Object) (_ meta.Object, err error) {
	for _, c := range n.changes {
		if c.Op == format.RemoveAttrs {
			attrs = meta.WithoutAttrs(attrs, c.Attrs)
		} else if attrs, err = meta.WithAttrs(attrs, c.Attrs, n.arrayMeta()); err != nil {
			return attrs, err
		}
	}
	return attrs, nil
}

// documents are those of a new object.
func (n *txNode) documents() (*meta.Node, error) {
	attrs, err := n.revised(n.attrs)
	if n.array == nil {
		return meta.NewGroup(n.tx.version, attrs), err
	}
	doc := &meta.Node{File: n.array.File, Doc: n.array.Doc.Without(), Attrs: attrs}
	if n.writer.resized() {
		doc.Doc.Set("shape", n.writer.Info().Shape)
	}
	return doc, err
}

// Finish writes a new object's documents, and last the one that makes it an object.
func (n *txNode) Finish(ctx context.Context) error {
	t := n.tx
	write := func(file string, text []byte) error {
		return storage.WriteFile(ctx, t.store, n.folder.Dir()+"/"+file, text, storage.Condition{})
	}
	doc, err := n.documents()
	if err != nil {
		return err
	}
	main := doc.Main().Text()
	if n.startsCatalog() {
		all := meta.NewConsolidated(doc)
		if err := n.addMembers(all, ""); err != nil {
			return err
		}
		if t.version == 3 {
			main = all.Text()
		} else if err := write(meta.ConsolidatedFile, all.Text()); err != nil {
			return err
		}
	}
	if t.version == 2 && doc.Attrs.Len() > 0 {
		if err := write(meta.AttrsFile, doc.Attrs.Text()); err != nil {
			return err
		}
	}
	return write(doc.File, main)
}

// startsCatalog reports whether n is a new root group that a copy gives consolidated metadata.
func (n *txNode) startsCatalog() bool {
	t := n.tx
	return t.copiesRoot && t.consolidated != "false" && n == t.nodes[0] && n.kind == format.GroupKind
}

func (n *txNode) addMembers(all *meta.Consolidated, at string) error {
	for _, m := range n.folder.Members() {
		member, where := m.Object.(*txNode), path.Join(at, m.Name)
		doc, err := member.documents()
		if err != nil {
			return err
		}
		all.Add(where, doc)
		if err := member.addMembers(all, where); err != nil {
			return err
		}
	}
	return nil
}

// Check implements [folder.Object].
func (n *txNode) Check(ctx context.Context) error {
	if n.kind == format.NoKind { // what seemed damaged may have been on its way out
		if _, err := n.tx.store.Stat(ctx, n.folder.Dir()); errors.Is(err, fs.ErrNotExist) && !errors.Is(err, storage.ErrDangling) {
			return format.Changedf("another writer has removed or moved it meanwhile; nothing was written, so try again")
		}
	}
	if n.writer == nil {
		return nil
	}
	return n.writer.checkEdit(ctx)
}

// Update implements [folder.Object].
func (n *txNode) Update(ctx context.Context) error {
	t := n.tx
	if len(n.changes) > 0 || n.writer != nil && n.writer.resized() {
		t.stale = append(t.stale, staleEntry{folder: &n.folder, version: n.ownVersion()})
	}
	if n.writer != nil && !n.writer.fresh {
		if err := n.writer.storeEdit(ctx); err != nil {
			return err
		}
		if t.edits--; t.edits == 0 {
			t.editSpool.discard()
		}
	}
	if len(n.changes) == 0 {
		return nil
	}
	return retry(ctx, func() error { return n.storeAttrs(ctx) })
}

func (n *txNode) ownVersion() int { return cmp.Or(n.version, n.tx.version) }

// storeAttrs changes the attributes of the object as it now is, and so keeps those of other writers.
func (n *txNode) storeAttrs(ctx context.Context) error {
	t, dir := n.tx, n.folder.Dir()
	now, err := t.readNode(ctx, t.pathOf(&n.folder))
	if errors.Is(err, format.ErrNoObject) && n.kind == format.GroupKind { // the folder was a group only by what it holds
		now.Node = meta.NewGroup(n.ownVersion(), meta.Object{})
		if err = storage.WriteFile(ctx, t.store, dir+"/"+now.File, now.Main().Text(), storage.Condition{}); err == nil {
			return n.storeAttrs(ctx)
		}
	}
	if err == nil {
		now.Attrs, err = n.revised(now.Attrs)
	}
	if err != nil {
		return err
	}
	file, doc, version := now.File, now.Main(), now.version
	if now.Version() == 2 {
		file, doc, version = meta.AttrsFile, now.Attrs, now.attrsVersion
	}
	return storage.WriteFile(ctx, t.store, dir+"/"+file, doc.Text(), storage.Condition{Version: version})
}

// List implements [folder.Object]. A group's members are the folders in it, so only consolidated metadata is behind.
func (n *txNode) List(_ context.Context, members []folder.Member) error {
	for _, m := range members {
		n.tx.stale = append(n.tx.stale, staleEntry{&n.folder, m.Name, n.ownVersion()})
	}
	return nil
}

// Unlist takes a member out of consolidated metadata, so that nobody reads other chunks, or none, by its documents.
func (n *txNode) Unlist(ctx context.Context, m folder.Member, _ bool) error {
	t, entry := n.tx, staleEntry{&n.folder, m.Name, n.ownVersion()}
	t.stale = append(t.stale, entry)
	return t.eachCatalog(ctx, []staleEntry{entry}, func(_ *container, in *catalog, at string, _ bool) error {
		in.Drop(relative(at, in.path))
		return nil
	})
}
