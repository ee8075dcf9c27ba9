// Package zarr reads and writes Zarr 2 and 3. A container is a tree of folders:
// each array or group has JSON documents, which package meta understands, and an
// array has a file for each chunk or shard.
package zarr

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/folder"
	"github.com/ndslab/ndslab/internal/format/zarr/meta"
	"github.com/ndslab/ndslab/storage"
)

// maxDocument has room for the consolidated metadata of some 200,000 arrays.
const maxDocument = 256 << 20

// nodeFiles are the documents of which one makes a folder an array or a group.
var nodeFiles = []string{meta.File3, meta.ArrayFile, meta.GroupFile}

// Format is Zarr.
type Format struct{}

// Name implements [format.Format].
func (Format) Name() string { return "zarr" }

// Extensions implements [format.Format].
func (Format) Extensions() []string { return []string{".zarr"} }

// Capabilities implements [format.Format].
func (Format) Capabilities() format.Capabilities {
	return format.Capabilities{Folders: true, JSONAttrs: true, Sharing: format.Detached}
}

// Detect implements [format.Format].
func (Format) Detect(ctx context.Context, at format.Place, dir bool) (bool, error) {
	if !dir {
		return false, nil
	}
	var trouble error
	for _, file := range nodeFiles {
		info, err := at.Store.Stat(ctx, at.Name+"/"+file)
		if err == nil && !info.Dir {
			return true, nil
		}
		trouble = cmp.Or(trouble, unlessMissing(err))
	}
	return false, trouble
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, at format.Place, opts format.Options) (format.Container, error) {
	c := newContainer(at, opts)
	c.reading = true
	return c, folder.Recover(ctx, at)
}

// container holds no file open, and sees each object as it is when it is looked up.
type container struct {
	store   storage.Store
	root    string
	opts    format.Options
	indexes *indexCache
	reading bool // it is no transaction's, so each of its arrays keeps to one version
}

func newContainer(at format.Place, opts format.Options) *container {
	return &container{store: at.Store, root: at.Name, opts: opts, indexes: newIndexCache(opts.Cache)}
}

func (c *container) Close() error { return nil }

func (c *container) remote() bool { return c.store.Traits().Requests > 0 }

// folder is the store's name for the object at a clean path.
func (c *container) folder(at string) string { return c.root + strings.TrimSuffix(at, "/") }

func clean(at string) string { return path.Clean("/" + at) }

func (c *container) Lookup(ctx context.Context, at string) (format.Object, error) {
	found, err := c.documented(ctx, at)
	if at = clean(at); errors.Is(err, format.ErrNoObject) && at != "/" && filepath.IsLocal(at[1:]) {
		return c.impliedGroup(ctx, at)
	}
	return found, err
}

// documented opens an object that has documents of its own.
func (c *container) documented(ctx context.Context, at string) (format.Object, error) {
	at = clean(at)
	if at != "/" && !filepath.IsLocal(at[1:]) { // on Windows, a backslash can lead out
		return nil, format.ErrNoObject
	}
	n, err := c.readNode(ctx, at)
	if err != nil {
		return nil, err
	}
	return c.object(ctx, at, n, nil)
}

// node is an object's documents, and the versions of the files that they came from.
type node struct {
	*meta.Node
	version, attrsVersion string
}

// readNode fails with format.ErrNoObject if the folder has no documents.
func (c *container) readNode(ctx context.Context, at string) (n node, err error) {
	var trouble error // a server may deny what it lacks, so a later file can still settle it
	for _, file := range nodeFiles {
		doc, version, err := c.readDocument(ctx, at, file)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && c.remote() {
			trouble = cmp.Or(trouble, unlessMissing(err))
			continue
		}
		if n.version = version; err == nil {
			n.Node, err = meta.NewNode(file, doc)
		}
		if err == nil && n.Version() == 2 {
			n.Attrs, n.attrsVersion, err = c.readDocument(ctx, at, meta.AttrsFile)
			err = unlessMissing(err)
		}
		return n, err
	}
	return n, cmp.Or(trouble, format.ErrNoObject)
}

func (c *container) readDocument(ctx context.Context, at, file string) (doc meta.Object, version string, err error) {
	text, version, err := storage.ReadVersion(ctx, c.store, c.folder(at)+"/"+file, maxDocument)
	if errors.Is(err, storage.ErrTooLarge) {
		return doc, "", format.Markf(format.ErrLimit, "%w", err)
	} else if err != nil {
		return doc, "", err
	}
	if doc, err = meta.ParseObject(text); err != nil {
		err = fmt.Errorf("%s: %w", file, err)
	}
	return doc, version, err
}

// unlessMissing forgives a file that was never stored. A link to one that is gone, as
// git-annex leaves for what it has not fetched, is no such file.
func unlessMissing(err error) error {
	if errors.Is(err, storage.ErrDangling) {
		return format.Corruptf("%s", err.Error())
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// object is what groups, arrays and named types share.
type object struct {
	*container
	node
	path string
	id   string
}

// object makes the object that n describes. from is the consolidated metadata that n came from, or nil.
func (c *container) object(ctx context.Context, at string, n node, from *catalog) (format.Object, error) {
	o := object{container: c, node: n, path: at}
	var err error
	if o.id, err = c.identify(ctx, at); err != nil {
		return nil, err
	}
	if n.IsArray() {
		return newArray(o)
	} else if t, ok := n.NamedType(); ok {
		return &namedType{o, t}, nil
	}
	return &group{o, from}, nil
}

// identify names a folder in a way that symbolic links do not change.
func (c *container) identify(ctx context.Context, at string) (string, error) {
	if c.remote() {
		return at, nil
	}
	info, err := c.store.Stat(ctx, c.folder(at))
	return cmp.Or(info.ID, at), err
}

func (o *object) ID() string { return o.id }

func (o *object) Attrs(context.Context) ([]format.Attr, error) { return o.ReadAttrs(nil), nil }

func (o *object) Details(context.Context) ([]format.Detail, error) {
	return []format.Detail{{Name: "zarr version", Value: o.Node.Version()}}, nil
}

func (*object) StoredSize(context.Context) (int64, error) { return 0, errors.ErrUnsupported }

func (*object) Version(context.Context) (string, error) { return "", errors.ErrUnsupported }

// Sources implements format.Container.
func (*container) Sources(context.Context, string) ([]format.Source, error) { return nil, nil }
