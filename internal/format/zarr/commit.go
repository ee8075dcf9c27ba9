package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// Commit does all that can fail unseen, and only then changes what readers see.
func (t *tx) Commit(ctx context.Context) error {
	t.version = cmp.Or(t.version, t.likeVersion, 3)
	if err := t.each(ctx, t.finish); err != nil {
		return err
	}
	if err := t.overlap.wait(ctx); err != nil {
		return err
	}
	err := t.each(ctx, t.uncatalog)
	if err == nil {
		err = t.each(ctx, t.publish)
	}
	// Whatever became visible must not be left out, even if the rest failed.
	if stale := t.recatalog(context.WithoutCancel(ctx)); stale != nil && err == nil {
		err = fmt.Errorf("the change is made, but the consolidated metadata does not show it: %w", stale)
	}
	folders := make([]string, len(t.changes))
	for i, c := range t.changes {
		folders[i] = t.folder(c.path)
	}
	t.Abort()
	storage.Touch(t.store, t.root, folders...)
	return err
}

func (t *tx) each(ctx context.Context, do func(context.Context, *change) error) error {
	for _, c := range t.changes {
		if err := do(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// Abort also tidies up after Commit. What it cannot remove is left for vacuum.
func (t *tx) Abort() {
	t.overlap.cancel(fs.ErrClosed)
	ctx := context.WithoutCancel(t.overlap.ctx)
	_ = t.overlap.wait(ctx)
	t.spooled.discard()
	for _, c := range slices.Backward(t.changes) {
		if c.writer != nil {
			for _, file := range c.writer.targets {
				file.draft.discard()
			}
		}
		_ = t.clear(ctx, &c.site)
	}
	t.changes = nil
}

// finish starts to store the rest of a new object, or checks an edit.
func (t *tx) finish(ctx context.Context, c *change) error {
	w := c.writer
	if w != nil && !w.fresh {
		return w.checkEdit(ctx)
	}
	if w != nil {
		files := w.unretired()
		err := t.opts.Each(ctx, len(files), func(ctx context.Context, i int) error {
			if files[i].storing.Wait(); len(files[i].chunks) == 0 {
				return files[i].failure
			}
			return w.storeNew(ctx, files[i])
		})
		if err != nil {
			return err
		}
	}
	if !c.site.staged {
		return nil
	}
	return t.overlap.start(func(ctx context.Context) error { return t.writeDocuments(ctx, c) })
}

// document is what a new object's documents hold.
func (t *tx) document(c *change) *meta.Node {
	if c.array == nil {
		return meta.NewGroup(t.version, c.attrs)
	}
	n := &meta.Node{File: c.array.File, Doc: c.array.Doc.Without(), Attrs: c.attrs}
	if c.writer.grown() {
		n.Doc.Set("shape", c.array.meta.Info.Shape)
	}
	return n
}

// writeDocuments writes a new object's documents, and last the one that makes it an object.
func (t *tx) writeDocuments(ctx context.Context, c *change) error {
	write := func(file string, text []byte) error {
		return storage.WriteFile(ctx, t.store, c.site.dir+"/"+file, text, storage.Condition{})
	}
	n := t.document(c)
	main := n.Main().Text()
	if t.startsCatalog(c) {
		all := meta.NewConsolidated(n)
		for _, member := range t.changes {
			all.Add(relative(member.path, "/"), t.document(member))
		}
		if t.version == 3 {
			main = all.Text()
		} else if err := write(meta.ConsolidatedFile, all.Text()); err != nil {
			return err
		}
	}
	if t.version == 2 && n.Attrs.Len() > 0 {
		if err := write(meta.AttrsFile, n.Attrs.Text()); err != nil {
			return err
		}
	}
	return write(n.File, main)
}

// startsCatalog reports whether c is a new root group that gets consolidated metadata.
func (t *tx) startsCatalog(c *change) bool {
	wanted := t.consolidated == "true" || t.consolidated == "" && t.copiesRoot
	return wanted && c != nil && c.path == "/" && c.site.named && c.array == nil
}

// publish makes one change visible, with all that is new beneath it.
func (t *tx) publish(ctx context.Context, c *change) error {
	switch s := &c.site; {
	case s.inner:
		return nil
	case s.staged:
		if err := t.checkMarker(ctx, s); err != nil {
			return err
		}
		if err := t.store.Remove(ctx, s.marker); err != nil {
			return err
		}
		return t.move(ctx, c)
	case s.named:
		return t.reveal(ctx, c)
	case s.dir != "":
		return t.joinGroup(ctx, c)
	case c.writer != nil:
		if err := c.writer.storeEdit(ctx); err != nil {
			return err
		}
	}
	return t.updateAttrs(ctx, c)
}

// move gives a staged object its name. If another writer has made a group that
// was only needed to hold others, they go into that one.
func (t *tx) move(ctx context.Context, c *change) error {
	s := &c.site
	err := t.store.(storage.Renamer).Rename(ctx, s.dir, t.folder(c.path), s.replace)
	if err == nil {
		s.marker = ""
	}
	if s.named || !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := t.joinGroup(ctx, c); err != nil {
		return err
	}
	return t.each(ctx, func(ctx context.Context, member *change) error {
		if member == c || path.Dir(member.path) != c.path {
			return nil
		}
		return t.move(ctx, member)
	})
}

// joinGroup makes a folder a group, unless another writer has.
func (t *tx) joinGroup(ctx context.Context, c *change) error {
	n, err := t.readNode(ctx, c.path)
	if errors.Is(err, format.ErrNoObject) {
		n.Node = meta.NewGroup(t.version, meta.Object{})
		if err = storage.WriteFile(ctx, t.store, t.folder(c.path)+"/"+n.File, n.Main().Text(), storage.Condition{}); errors.Is(err, fs.ErrExist) {
			n, err = t.readNode(ctx, c.path)
		}
	}
	if err != nil {
		return err
	} else if n.IsArray() || n.Version() != t.version {
		return conflict(fmt.Sprintf("another writer has made %s, and not as a Zarr %d group", c.path, t.version))
	}
	return t.updateAttrs(ctx, c)
}

// reveal writes the documents of a tree that was built in place, its top last.
func (t *tx) reveal(ctx context.Context, top *change) error {
	s := &top.site
	if err := t.checkMarker(ctx, s); err != nil {
		return err
	}
	for _, c := range t.changes {
		if c != top && slices.Contains(lineage(c.path), top.path) {
			_ = t.overlap.start(func(ctx context.Context) error { return t.writeDocuments(ctx, c) }) // wait reports it
		}
	}
	if err := t.overlap.wait(ctx); err != nil {
		return err
	}
	if err := t.writeDocuments(ctx, top); err != nil {
		return err
	}
	err := t.checkMarker(ctx, s)
	if errors.Is(err, storage.ErrChanged) {
		return errors.Join(err, t.store.Remove(context.WithoutCancel(ctx), s.dir+"/"+t.document(top).File))
	}
	return err
}

// updateAttrs sets attributes on an object as it now is, keeping those of other writers.
func (t *tx) updateAttrs(ctx context.Context, c *change) error {
	if len(c.set) == 0 {
		return nil
	}
	return retry(ctx, func() error {
		n, err := t.readNode(ctx, c.path)
		if err == nil {
			n.Attrs, err = meta.WithAttrs(n.Attrs, c.set, c.arrayMeta())
		}
		if err != nil {
			return err
		}
		file, doc, version := n.File, n.Main(), n.version
		if n.Version() == 2 {
			file, doc, version = meta.AttrsFile, n.Attrs, n.attrsVersion
		}
		return storage.WriteFile(ctx, t.store, t.folder(c.path)+"/"+file, doc.Text(), storage.Condition{Version: version})
	})
}
