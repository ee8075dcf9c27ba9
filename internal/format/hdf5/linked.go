package hdf5

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/ndslab/ndslab/internal/format"
	"github.com/ndslab/ndslab/internal/format/hdf5/wire"
	"github.com/ndslab/ndslab/storage"
)

// resolve is the one name that all spellings of a name lead to.
func (c *container) resolve(ctx context.Context, name string) (string, error) {
	if r, ok := c.store.(storage.Resolver); ok {
		return r.Resolve(ctx, name)
	}
	if name = path.Clean(name); name == ".." || strings.HasPrefix(name, "../") {
		return "", fmt.Errorf("it lies outside the store: %w", fs.ErrNotExist)
	}
	return name, nil
}

func isAbsolute(name string) bool { return path.IsAbs(name) || filepath.IsAbs(name) }

// folders is where relative names start: the file's folder and, if the file is a
// symbolic link, that of its target. Each is empty or ends in a slash.
func (f *file) folders(ctx context.Context) ([]string, error) {
	target, err := f.container.resolve(ctx, f.name)
	own, _ := path.Split(f.name)
	other, _ := path.Split(target)
	if own == other {
		return []string{own}, err
	}
	return []string{own, other}, err
}

// linked opens the HDF5 file that a link or a mapping in f names. As in libhdf5,
// an absolute name that is missing is also sought in f's folder, for files that
// were moved together. A remote file has no use for absolute names but that one.
func (f *file) linked(ctx context.Context, name string) (*file, error) {
	folders, err := f.folders(ctx)
	if err != nil {
		return nil, err
	}
	var candidates []string
	relative := name
	if isAbsolute(name) {
		if relative = path.Base(filepath.ToSlash(name)); !f.container.remote() {
			candidates = append(candidates, filepath.ToSlash(name))
		}
	}
	for _, folder := range folders {
		candidates = append(candidates, folder+relative)
	}
	for _, candidate := range candidates {
		var other *file
		if other, err = f.container.openFile(ctx, candidate); err == nil {
			return other, nil
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("file %q: %w", candidate, err)
		}
	}
	return nil, format.Markf(fs.ErrNotExist, "file %q is missing", candidates[0])
}

// openFile opens each file once, so that its objects keep their IDs and their version.
func (c *container) openFile(ctx context.Context, name string) (*file, error) {
	resolved, err := c.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	if f, err := c.register(ctx, resolved, nil); f != nil || err != nil {
		return f, err
	}
	if c.remote() {
		name = resolved
	}
	r, err := storage.OpenLazy(ctx, c.store, name)
	if err != nil {
		return nil, err
	}
	f := &file{container: c, name: name, reader: r}
	var metadata format.ReaderAt = r
	if c.remote() {
		metadata = briefReadAhead{f}
	}
	var kept *file
	if err = f.open(ctx, metadata); err == nil {
		kept, err = c.register(ctx, resolved, f)
	}
	if kept != f { // it failed, or another goroutine came first
		err = errors.Join(err, r.Close())
	}
	return kept, err
}

// register gives the file with a resolved name. If there is none yet, that is f, which may be nil.
func (c *container) register(ctx context.Context, resolved string, f *file) (*file, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fs.ErrClosed
	}
	if c.files == nil {
		main, err := c.resolve(ctx, c.main.name)
		if err != nil {
			return nil, err
		}
		c.files = map[string]*file{main: c.main}
	}
	if c.files[resolved] == nil && f != nil {
		c.files[resolved] = f
	}
	return c.files[resolved], nil
}

// briefReadAhead reads ahead in a linked file. Its blocks are an entry of the
// container's cache, so thousands of linked files keep within the one limit.
type briefReadAhead struct{ *file }

func (b briefReadAhead) ReadAt(ctx context.Context, p []byte, offset int64) error {
	r, err := wire.Cached(b.source, 0, func() (*storage.Reader, int, error) {
		limit := min(b.container.opts.Cache/16, 512<<10)
		r := storage.ReadAhead(b.reader, limit)
		return &r, int(limit), nil
	})
	if err != nil {
		return err
	}
	return (*r).ReadAt(ctx, p, offset)
}
